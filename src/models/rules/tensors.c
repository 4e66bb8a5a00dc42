/* The small steps that many rules take. */
#include "models/rules/rules.h"

#include "ndarray/array_handle.h"
#include "ops/shape/shape.h"
#include <inttypes.h>

int axis_within(int64_t axis, int ndim) {
    if (axis < -ndim || axis >= ndim) {
        fault_record(ND_ERROR_SHAPE, "axis %" PRId64 " is out of range for %d axes", axis, ndim);
        return 0;
    }
    return (int)(axis < 0 ? axis + ndim : axis);
}

static bool check_few_axes(size_t count) {
    return count <= ND_MAX_AXES ||
           FAIL(ND_ERROR_SHAPE, "an array has at most %d axes, not %zu", ND_MAX_AXES, count);
}

NDShape shape_from(NDIntegers extents) {
    NDShape shape = {check_few_axes(extents.count) ? (int)extents.count : -1};
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = extents.values[axis];
    }
    return shape;
}

NDAxes axes_from(NDIntegers axes, int ndim) {
    NDAxes resolved = {check_few_axes(axes.count) ? (int)axes.count : 0};
    for (int item = 0; item < resolved.count; item++) {
        resolved.axes[item] = axis_within(axes.values[item], ndim);
    }
    return resolved;
}

NDAxes listed_or_every_axis(NDIntegers axes, int ndim) {
    return axes.count > 0 ? axes_from(axes, ndim) : (NDAxes){ndim, {0, 1, 2, 3, 4, 5, 6, 7}};
}

bool check_rank(const char *name, NDArray *x, int fewest, int most) {
    NDShape shape = nd_shape(x);
    return call_status() == ND_OK &&
           ((shape.ndim >= fewest && shape.ndim <= most) ||
            FAIL(ND_ERROR_SHAPE, "%s has the shape %s, but needs %s %d axes", name,
                 SHAPE_TEXT(&shape), shape.ndim < fewest ? "at least" : "at most",
                 shape.ndim < fewest ? fewest : most));
}

NDArray *reshaped(NDArray *x, NDShape shape) {
    OWNED Array *array = array_from_handle(x);
    if (array == NULL || !shape_check(&shape)) {
        return NULL;
    }
    if (shape_size(&shape) != array_size(array)) {
        return REFUSE(ND_ERROR_SHAPE, "cannot reshape %s to %s", SHAPE_TEXT(array_shape(array)),
                      SHAPE_TEXT(&shape));
    }
    return array_into_handle(reshape_array(array, &shape));
}

NDArray *sliced(NDArray *x, int axis, int64_t start, int64_t stop, int64_t step) {
    NDIndexOptions key = {ND_DEFAULTS(NDIndexOptions)};
    for (int before = 0; before < axis; before++) {
        key.indices[before] = ND_ALL;
    }
    key.indices[axis] = ND_SLICE(start, stop, step);
    return (nd_index)(x, &key);
}

NDArray *moved_axis(NDArray *x, int from, int to) {
    NDAxes order = {rank_of(x)};
    for (int place = 0, next = 0; place < order.count; place++) {
        next += next == from && place != to;
        order.axes[place] = place == to ? from : next++;
    }
    return nd_permute(x, order);
}

NDArray *with_axis(NDArray *x, int axis) {
    NDShape shape = nd_shape(x);
    NDShape longer;
    return axis <= shape.ndim && shape_splice(&shape, axis, axis, &ND_SHAPE(1), &longer)
               ? reshaped(x, longer)
               : REFUSE(ND_ERROR_SHAPE, "an array has too few axes");
}

NDArray *without_axis(NDArray *x, int axis) {
    NDShape shape = nd_shape(x);
    return axis < shape.ndim ? reshaped(x, shape_without_axis(&shape, axis))
                             : REFUSE(ND_ERROR_SHAPE, "an array has too few axes");
}

NDArray *lined_up(NDArray *x, int axis, int ndim) {
    return reshaped(x, (NDShape){ndim - axis, {nd_size(x), 1, 1, 1, 1, 1, 1, 1}});
}

NDArray *as_matrix(NDArray *x, int axis) {
    NDShape shape = nd_shape(x);
    return reshaped(
        x, ND_SHAPE(shape_product(&shape, 0, axis), shape_product(&shape, axis, shape.ndim)));
}

NDArray *broadcast(NDArray *x, NDShape shape) {
    TEMPORARIES;
    Array *array = temporary(array_from_handle(x));
    if (array == NULL || !shape_check(&shape)) {
        return NULL;
    }
    bool is_whole = shape_equal(array_shape(array), &shape);
    return is_whole ? x : array_into_handle(array_retain(broadcast_exactly(array, &shape)));
}

NDArray *converted(NDArray *x, NDDType dtype) {
    return nd_dtype(x) == dtype ? x : nd_cast(x, dtype);
}

NDArray *widened(NDArray *x) {
    NDDType dtype = nd_dtype(x);
    return dtype == ND_FLOAT16 || dtype == ND_BFLOAT16 ? nd_cast(x, ND_FLOAT32) : x;
}

NDArray *counting(int64_t start, int64_t count, NDArray *beside) {
    return nd_arange(start, (Number)start + (Number)count, .dtype = ND_INT64,
                     .ctx = nd_context(beside));
}

/* A negative amount crops. */
NDArray *padded(NDArray *x, int axis, int64_t before, int64_t after, Number value) {
    NDShape shape = nd_shape(x);
    NDArray *parts[3];
    size_t count = 0;
    const int64_t amounts[] = {before, 0, after};
    for (size_t part = 0; part < COUNT_OF(amounts); part++) {
        shape.dims[axis] = amounts[part];
        if (part == 1) {
            parts[count++] = x;
        } else if (amounts[part] > 0) {
            parts[count++] = nd_full(shape, value, .dtype = nd_dtype(x), .ctx = nd_context(x));
        }
    }
    x = count > 1 ? nd_concat(((NDList){count, parts}), axis) : x;
    int64_t stop = max_int64(nd_shape(x).dims[axis] + min_int64(after, 0), 0);
    return before < 0 || after < 0 ? sliced(x, axis, max_int64(-before, 0), stop, 1) : x;
}

NDArray *selected(NDArray *condition, NDArray *x, NDArray *y) {
    bool is_ambiguous = rank_of(condition) == 1 && rank_of(x) > 1;
    return nd_where(is_ambiguous ? with_axis(condition, 0) : condition, x, y);
}

NDArray *taken(NDArray *x, NDArray *indices, int axis) {
    NDShape shape = nd_shape(x);
    NDShape chosen = nd_shape(indices);
    NDShape result;
    NDArray *slices = nd_take(x, indices, .axis = axis);
    return slices != NULL && shape_splice(&shape, axis, axis + 1, &chosen, &result)
               ? reshaped(slices, result)
               : NULL;
}

NDArray *rounded_to_even(NDArray *x) {
    NDArray *is_tie = nd_equal(nd_abs(nd_subtract(x, nd_trunc(x))), nd_scalar(0.5));
    return selected(is_tie, scaled(nd_round(scaled(x, 0.5)), 2), nd_round(x));
}

Number lowest_of(NDDType dtype) {
    bool is_integer = dtype > ND_DTYPE_DEFAULT && !dtype_is_float(dtype);
    return is_integer ? dtype_facts[dtype].lowest : -INFINITY;
}
