/* Questions about arrays, and views of them, for formulas (see composite.h). A view is no operator:
 * it shares its source's history, and the tape records nothing for it. All take NULL. */
#ifndef DISPATCH_VIEWS_H
#define DISPATCH_VIEWS_H

#include "dispatch/temporaries.h"
#include <ndarray/views.h>

/* For NULL, these answer as their public twins do after a failure. */
static inline NDShape shape_of(const Array *array) {
    return array != NULL ? *array_shape(array) : (NDShape){.ndim = -1};
}

static inline int64_t size_of(const Array *array) {
    return array != NULL ? array_size(array) : -1;
}

static inline NDDType dtype_of(const Array *array) {
    return array != NULL ? array_dtype(array) : ND_DTYPE_INVALID;
}

static inline NDContext context_of(const Array *array) {
    return array != NULL ? array_device(array)->context : (NDContext){ND_DEVICE_INVALID, 0};
}

/* It has no axes for NULL. */
static inline Layout layout_of(const Array *array) {
    return array != NULL ? array->layout : (Layout){.offset = 0};
}

/* Axes are not negative here, and bounds are in range. */
Array *view_through(Array *array, const Layout *layout);
Array *view_slice(Array *array, int axis, int64_t start, int64_t count);
Array *view_at(Array *array, int axis, int64_t position);
Array *view_reversed(Array *array, int axis);
Array *view_permuted(Array *array, const int *order);

/* Any diagonal beyond the corner is as good as the first such, and that one cannot overflow. */
static inline int64_t clamp_diagonal(int64_t k, int64_t rows, int64_t columns) {
    return max_int64(-rows, min_int64(k, columns));
}

/* The k-th diagonal of two axes, as the last axis. */
Array *view_diagonal(Array *array, int row_axis, int column_axis, int64_t k);

/* These take what a user might: a key without arrays, Python's bounds, and an axis that is negative
 * or out of range. */
Array *view_by_key(Array *array, const NDIndex *key);
Array *view_range(Array *array, int axis, int64_t begin, int64_t end);
Array *view_with_new_axis(Array *array, int axis);

/* A view with no history. */
Array *op_detach(Array *array);

/* A view if the strides allow one, and otherwise a view of a recorded copy. The shape has no
 * special codes, so it may be empty. The first returns a new reference. */
Array *reshape_array(Array *array, const NDShape *shape);
Array *reshape_exactly(Array *array, const NDShape *shape);

/* The same, as (all axes before this one, this one, all after). */
Array *reshape_around(Array *array, int axis);

#endif
