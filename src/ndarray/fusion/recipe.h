/* Element-wise results, deferred as recipes so that a chain of them runs as one program.
 * These need the library lock. Operands are on the result's device, and broadcast to its shape. */
#ifndef NDARRAY_FUSION_RECIPE_H
#define NDARRAY_FUSION_RECIPE_H

#include "ndarray/array.h"

/* One instruction in `dtype`. The operands are converted to that first, and the result from it. */
typedef struct Formula {
    Opcode opcode;
    NDDType dtype;
    Array *operands[MOST_ARGUMENTS]; /* NULL after the last */
} Formula;

static inline bool formula_has(const Formula *formula, int operand) {
    return operand < MOST_ARGUMENTS && formula->operands[operand] != NULL;
}

Array *array_defer(const Formula *formula, const NDShape *shape, NDDType dtype);

/* Computes at once, absorbing the operands' recipes. The target may overlap the operands. */
bool array_compute_into(Array *target, const Formula *formula);

/* The value that `source` has now, seen through a layout of its storage. No element is copied
 * until one of the two is written. Unlike other recipes, it does not depend on NDARRAY_FUSION. */
Array *array_alias(Array *source, const Layout *layout);

/* An alias of the array as it is. */
Array *array_snapshot(Array *array);

/* A dense copy, computed at once. */
Array *array_copy(Array *array, NDDType dtype);

/* For reading at once: the same elements in a shape of equal size, copied only if need be. */
Array *array_read_as(Array *array, const NDShape *shape);

/* The same, as (all axes before this one, this one, all after). */
Array *array_read_around(Array *array, int axis);

/* For reading at once: the elements repeated to a shape that they broadcast to, with no copy. */
Array *array_read_broadcast(Array *array, const NDShape *shape);

/* Makes sure that the storage has a buffer and no recipe, or else is a stack. */
bool storage_compute(Storage *storage);

/* The same, but it fails on a stack. */
bool storage_compute_single(Storage *storage);

#endif
