/* Arithmetic on shapes and axes. */
#include "base/shape.h"

#include "base/error.h"
#include <inttypes.h>
#include <stdio.h>

/* Leaves room to multiply by an element's size, and to add two such sizes. */
static const int64_t most_elements = INT64_MAX / 32;

ShapeText shape_text(const NDShape *shape) {
    ShapeText result = {"("};
    size_t length = 1;
    for (int axis = 0; axis < shape->ndim && axis < ND_MAX_AXES; axis++) {
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis > 0 ? ", " : "", shape->dims[axis]);
    }
    snprintf(result.text + length, sizeof result.text - length, shape->ndim == 1 ? ",)" : ")");
    return result;
}

bool shape_check_rank(const NDShape *shape) {
    if (shape->ndim < 0) {
        return fault_from_failed_call(ND_ERROR_SHAPE, "the shape came from a failed call");
    }
    return shape->ndim <= ND_MAX_AXES ||
           FAIL(ND_ERROR_SHAPE, "%d axes are more than the limit of %d", shape->ndim, ND_MAX_AXES);
}

bool shape_check(const NDShape *shape) {
    if (!shape_check_rank(shape)) {
        return false;
    }
    /* Empty axes count as 1, so that an empty array's strides cannot overflow either. */
    int64_t size = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        int64_t extent = shape->dims[axis];
        if (extent < 0) {
            return FAIL(ND_ERROR_SHAPE, "shape %s has a negative extent", SHAPE_TEXT(shape));
        }
        if (__builtin_mul_overflow(size, max_int64(extent, 1), &size) || size > most_elements) {
            return FAIL(ND_ERROR_SHAPE, "shape %s has too many elements", SHAPE_TEXT(shape));
        }
    }
    return true;
}

bool nd_shape_equal(NDShape left, NDShape right) {
    return left.ndim >= 0 && left.ndim <= ND_MAX_AXES && shape_equal(&left, &right);
}

bool shape_append(NDShape *shape, int64_t extent) {
    if (shape->ndim >= ND_MAX_AXES) {
        return FAIL(ND_ERROR_SHAPE, "the result would have more than %d axes", ND_MAX_AXES);
    }
    shape->dims[shape->ndim++] = extent;
    return true;
}

NDShape shape_without_axis(const NDShape *shape, int axis) {
    NDShape result = {0};
    for (int other = 0; other < shape->ndim; other++) {
        if (other != axis) {
            result.dims[result.ndim++] = shape->dims[other];
        }
    }
    return result;
}

static int64_t extent_from_end(const NDShape *shape, int back) {
    return back <= shape->ndim ? shape->dims[shape->ndim - back] : 1;
}

bool shape_broadcast(const NDShape *left, const NDShape *right, NDShape *result) {
    NDShape joined = {.ndim = left->ndim > right->ndim ? left->ndim : right->ndim};
    for (int back = 1; back <= joined.ndim; back++) {
        int64_t from_left = extent_from_end(left, back);
        int64_t from_right = extent_from_end(right, back);
        if (from_left != from_right && from_left != 1 && from_right != 1) {
            return FAIL(ND_ERROR_SHAPE, "shapes %s and %s do not broadcast", SHAPE_TEXT(left),
                        SHAPE_TEXT(right));
        }
        joined.dims[joined.ndim - back] = from_left == 1 ? from_right : from_left;
    }
    *result = joined;
    return true;
}

bool shape_broadcasts_to(const NDShape *from, const NDShape *to) {
    for (int back = 1; back <= from->ndim; back++) {
        int64_t extent = extent_from_end(from, back);
        if (back > to->ndim || (extent != 1 && extent != extent_from_end(to, back))) {
            return false;
        }
    }
    return true;
}

bool axis_resolve(int axis, int ndim, int *resolved) {
    if (axis < -ndim || axis >= ndim) {
        return FAIL(ND_ERROR_SHAPE, "axis %d is out of range for an array of %d %s", axis, ndim,
                    ndim == 1 ? "axis" : "axes");
    }
    *resolved = axis < 0 ? axis + ndim : axis;
    return true;
}

bool axes_resolve(const NDAxes *axes, int ndim, AxisSet *set) {
    if (axes->count < 0 || axes->count > ND_MAX_AXES) {
        return FAIL(ND_ERROR_SHAPE, "a list of axes cannot have %d items", axes->count);
    }
    *set = 0;
    for (int item = 0; item < axes->count; item++) {
        int axis = 0;
        if (!axis_resolve(axes->axes[item], ndim, &axis)) {
            return false;
        }
        if (axis_set_has(*set, axis)) {
            return FAIL(ND_ERROR_SHAPE, "axis %d is listed twice", axis);
        }
        *set |= 1U << axis;
    }
    return true;
}

bool shape_extend(NDShape *shape, const NDShape *other, int first, int end) {
    bool fits = true;
    for (int axis = first; axis < end && fits; axis++) {
        fits = shape_append(shape, other->dims[axis]);
    }
    return fits;
}

bool shape_splice(const NDShape *shape, int first, int end, const NDShape *middle,
                  NDShape *result) {
    NDShape joined = {0};
    bool fits = shape_extend(&joined, shape, 0, first) &&
                shape_extend(&joined, middle, 0, middle->ndim) &&
                shape_extend(&joined, shape, end, shape->ndim) && shape_check(&joined);
    *result = joined;
    return fits;
}

NDShape shape_around(const NDShape *shape, int axis) {
    return ND_SHAPE(shape_product(shape, 0, axis), shape->dims[axis],
                    shape_product(shape, axis + 1, shape->ndim));
}

NDShape shape_without_surplus_axes(const NDShape *shape, int ndim) {
    NDShape result = *shape;
    while (result.ndim > ndim && result.dims[0] == 1) {
        result = shape_without_axis(&result, 0);
    }
    return result;
}

bool axes_choose(int axis, const NDAxes *axes, int ndim, AxisSet *set) {
    if (axis != ND_NO_AXIS && axes->count != 0) {
        return FAIL(ND_ERROR_ARGUMENT, "give axis or axes, not both");
    }
    return axes_resolve(axis != ND_NO_AXIS ? &ND_AXES(axis) : axes, ndim, set);
}
