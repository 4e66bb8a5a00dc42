/* What the files of this folder lend to each other. These need the library lock. */
#ifndef JIT_JIT_H
#define JIT_JIT_H

#include "ndarray/plan.h"
#include "transforms/tuple.h"

/* key.c: all that a plan takes as given about a call, in a form that can be compared as memory. */
typedef struct CallKey {
    int64_t *words;
    size_t count;
} CallKey;

/* The inputs are computed. Free the words. */
bool call_key_create(CallKey *key, const ArrayList *inputs, const void *user_data, size_t size);

/* guards.c: whether the objects from outside are as the plan found them, but for their values. */
bool plan_watches_hold(const Plan *plan);
bool plan_holds(const Plan *plan, Array *const *inputs);

/* Fails with the line at which the later plan first differs. */
bool plan_check_same(const Plan *earlier, const Plan *later);

/* improve.c: readies a captured plan for replay. After a failure it can only be freed. */
bool plan_improve(Plan *plan);

/* replay.c: queues the plan's work for these inputs. It never lets go of the lock. An action that
 * fails does not stop it, just as a failed call does not stop a function. It then succeeds, but
 * with that fault pending. */
bool plan_replay(const Plan *plan, Array *const *inputs, Results *results);

static inline Storage *bound_storage(const Binding *binding, Array *const *inputs) {
    return binding->input != NO_NUMBER ? inputs[binding->input]->storage : binding->storage;
}

#endif
