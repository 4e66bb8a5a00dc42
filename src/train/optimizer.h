/* An optimizer: a rule, and the bookkeeping that all rules share. These need the library lock. */
#ifndef TRAIN_OPTIMIZER_H
#define TRAIN_OPTIMIZER_H

#include "ops/updates/update_rules.h"
#include "train/archive.h"
#include <ndarray/optimizer.h>

/* Checkpoints hold the names, so those never change. */
typedef struct Rule {
    const char *name;
    UpdateMethod method;
    int state_count; /* arrays like the parameter, zero at first */
    const char *state_names[MOST_STATES];
} Rule;

/* The state of the dict's entry at the same position. A tied weight's is under its first name. */
typedef struct Slot {
    Array *parameter; /* NULL until it is first due */
    Array *states[MOST_STATES];
    Array *steps; /* on the host: how many updates have really run */
    /* A 16-bit parameter in float32, which keeps updates that are too small to show in it. */
    Array *master;
    uint64_t master_version; /* of the parameter's storage, when it was the master, rounded */
    bool is_due;
    bool is_accounted_for; /* its lineage was up to date before this step */
    bool matches_pattern;
    size_t patterns_tried;
} Slot;

typedef struct RatePattern {
    char *pattern;
    double factor;
} RatePattern;

typedef struct RateFactors {
    RatePattern *patterns;
    size_t count;
    size_t capacity;
    double *of_entries; /* or NULL, while they must be found again */
    uint64_t changes;   /* of the dict, when they were found */
} RateFactors;

typedef struct Optimizer {
    size_t references;
    Dict *parameters;
    Rule rule;
    Hyperparameters values;
    Slot *slots;
    size_t slot_count;
    size_t slot_capacity;
    /* Exemptions from decay, as the names of these dicts. Only patterns need to be tried in turn.
     */
    Dict *exempt_names;
    Dict *exempt_patterns;
    RateFactors factors;
    /* Host arrays, which stand here only for their engine variables. */
    Array *verdict;
    Array *report; /* collects the cause of a skipped step until a step returns it */
    /* Two floats on the host, or NULL until a backward is scaled: the loss scale, and the number of
     * steps since it changed. */
    Array *loss_scale;
} Optimizer;

/* Fails unless 0 <= value < limit. */
bool check_range(const char *name, double value, double limit);

/* rules.c: the greatest gradient that overflows neither a state nor the parameter's step. */
double gradient_limit(const Optimizer *optimizer, size_t position);

NDOptimizer *optimizer_create(NDDict *parameters, Rule rule, const Hyperparameters *values);

/* A new reference. Releasing ignores NULL. */
Optimizer *optimizer_from_handle(NDOptimizer *handle);
void optimizer_release(Optimizer *optimizer);
void optimizer_release_subject(void *optimizer);

/* Gives the slot zeroed states for this parameter, unless it has its states already. */
bool slot_prepare(Slot *slot, const Rule *rule, Array *parameter);

/* Whether it has a master that no other write to the parameter has outdated. */
bool slot_has_master(const Slot *slot);

/* Whether the entry's name is exempt from decay. It must have a slot. */
bool optimizer_exempts(Optimizer *optimizer, size_t position);

/* The first brings the factors up to date. The second then gives an entry's learning rate. */
bool optimizer_find_factors(Optimizer *optimizer);
double optimizer_rate_of(const Optimizer *optimizer, size_t position);

/* loss_scale.c: queues the change of a scale's state that the verdict of a step calls for. */
bool loss_scale_follow_verdict(Array *state, Variable *verdict);

/* Leaves `*state` NULL if the archive has none. */
bool loss_scale_read(const Archive *archive, Array **state);

bool optimizer_save(const Optimizer *optimizer, const Archive *archive);

/* A saved state that has been checked, and is ready to take the present one's place. */
typedef struct OptimizerState {
    Slot *slots;
    size_t slot_count;
    double learning_rate;
    Array *loss_scale;
} OptimizerState;

/* The parameters are those that its dict will have. Clear the state afterwards, whether or not it
 * was read, or exchanged. */
bool optimizer_read_state(const Optimizer *optimizer, const Dict *parameters,
                          const Archive *archive, OptimizerState *state);

/* Call once the parameters have their saved values. */
void optimizer_exchange_state(Optimizer *optimizer, OptimizerState *state);
void optimizer_state_clear(OptimizerState *state);

#endif
