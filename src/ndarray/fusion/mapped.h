/* Kernels whose operands are stacks (see stack.h). These need the library lock. */
#ifndef NDARRAY_FUSION_MAPPED_H
#define NDARRAY_FUSION_MAPPED_H

#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/stack.h"

/* The newest level that the kernel must run at, or NULL. Its inputs are computed. */
static inline const Level *request_newest_level(const Request *request) {
    const Level *level = request->drawn_levels != NULL ? &request->drawn_levels->newest : NULL;
    for (int item = 0; item < request->kernel->input_count; item++) {
        level = newer_level(level, storage_level(array_source(request->inputs[item])->storage));
    }
    for (int item = 0; item < request->kernel->output_count; item++) {
        const Write *write = &request->outputs[item];
        if (storage_is_stack(write->storage) && !write_covers_storage(write)) {
            level = newer_level(level, storage_level(write->storage));
        }
    }
    return level;
}

/* Runs the kernel for every example of that level. Its outputs become stacks. */
bool launch_mapped(const Request *request, Level level);

enum {
    MOST_MAPPED_OPERANDS = 32
};

/* A kernel for all the examples at once. Its operands start with an axis for them. */
typedef struct Lifted {
    Kernel kernel;
    int64_t examples;
    bool draws; /* its positions are meant to count on from one example to the next */
    Array *operands[MOST_MAPPED_OPERANDS]; /* inputs, then outputs; it has a reference to each */
} Lifted;

/* batching.c: applies the rule of the kernel's kind, which makes it a valid kernel again. False
 * with no fault means that there is no such rule, so that the examples must take turns. */
bool lifted_apply_rule(Lifted *lifted);

#endif
