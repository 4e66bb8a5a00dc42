/* Running a model's nodes as calls of the public operators, which nest in the user's nd_call.
 *
 * A rule works on handles, which are freed after its node. As in a formula, a failure gives NULL,
 * which everything passes on, so a rule need check only what it uses as an index or a divisor. */
#ifndef MODELS_CORE_RUN_H
#define MODELS_CORE_RUN_H

#include "models/core/model.h"
#include "transforms/aside.h"
#include <ndarray.h>

/* A rule may lay its own options over the defaults. */
ND_DETAIL_ALLOW_OVERRIDES

typedef struct Run {
    Model *model;
    Slot *slots;
    Path path;
    bool has_cache; /* the slots of the cached values are filled */
} Run;

struct NodeCall {
    Run *run;
    const Node *node;
    Arena scratch;
};

/* Fills the results, which are the model's outputs. */
bool model_run(Model *model, const ArrayList *inputs, ArrayList *results);

/* For the nodes that have bodies. */
bool body_run(Run *run, const Body *body);

/* slots.c: the value on the model's device, or on the host. Both are borrowed. The second reads it
 * from the device if it is not static, which waits, and cannot be replayed. */
Array *slot_on_device(Run *run, const Value *value);
Array *slot_on_host(Run *run, const Value *value);

/* Whether that would need no read. */
bool slot_is_known(const Run *run, const Value *value);

/* These take over no reference. A NULL value is ignored. */
void slot_set(Run *run, const Value *value, Slot slot);
Slot slot_get(Run *run, const Value *value);

/* node_call.c */
static inline bool has_input(const NodeCall *self, size_t position) {
    return node_input(self->node, position) != NULL;
}

/* ND_ABSENT if it is left out. */
NDArray *input_at(NodeCall *self, size_t position);

/* Those from the position on. */
NDList inputs_from(NodeCall *self, size_t position);

/* These read an input on the host. One that is left out gives an empty list, or the fallback. */
NDIntegers input_integers(NodeCall *self, size_t position);
NDValues input_numbers(NodeCall *self, size_t position);
Number input_number(NodeCall *self, size_t position, Number fallback);
int64_t input_integer(NodeCall *self, size_t position, int64_t fallback);
int64_t value_integer(NodeCall *self, const Value *value);

bool wants_output(const NodeCall *self, size_t position);
void give_output(NodeCall *self, size_t position, NDArray *array);

/* Zeroed memory that lasts until the node ends. */
static inline void *node_scratch(NodeCall *self, size_t count, size_t item_size) {
    return arena_allocate(&self->scratch, count, item_size);
}

#endif
