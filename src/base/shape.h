/* Shapes and axes: checking, broadcasting and naming them. */
#ifndef BASE_SHAPE_H
#define BASE_SHAPE_H

#include <ndarray/types.h>

typedef struct ShapeText {
    char text[ND_MAX_AXES * 22 + 4];
} ShapeText;

/* "(2, 3)", "(4,)" or "()". The text lasts to the end of the enclosing statement. */
ShapeText shape_text(const NDShape *shape);
#define SHAPE_TEXT(shape) (shape_text(shape).text)

/* Checks only the number of axes, for shapes that hold special codes. */
bool shape_check_rank(const NDShape *shape);

/* Also fails on negative extents and on sizes that overflow. What follows assumes it passed. */
bool shape_check(const NDShape *shape);

/* The product of the extents from axis `first` up to but not including `end`. */
static inline int64_t shape_product(const NDShape *shape, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++) {
        product *= shape->dims[axis];
    }
    return product;
}

static inline int64_t shape_size(const NDShape *shape) {
    return shape_product(shape, 0, shape->ndim);
}

static inline bool shape_equal(const NDShape *left, const NDShape *right) {
    if (left->ndim != right->ndim) {
        return false;
    }
    for (int axis = 0; axis < left->ndim; axis++) {
        if (left->dims[axis] != right->dims[axis]) {
            return false;
        }
    }
    return true;
}

/* Fails if the shape already has the most axes allowed. */
bool shape_append(NDShape *shape, int64_t extent);
NDShape shape_without_axis(const NDShape *shape, int axis);

/* Appends the extents of `other` from axis `first` up to but not including `end`. */
bool shape_extend(NDShape *shape, const NDShape *other, int first, int end);

/* The shape with its axes from `first` up to `end` replaced by those of `middle`. */
bool shape_splice(const NDShape *shape, int first, int end, const NDShape *middle, NDShape *result);

/* For assignment: drops leading axes of extent 1 until there are no more than `ndim`, as NumPy
 * does. */
NDShape shape_without_surplus_axes(const NDShape *shape, int ndim);

/* (all axes before this one, this one, all after) */
NDShape shape_around(const NDShape *shape, int axis);

/* NumPy's rule. `result` may be one of the inputs. */
bool shape_broadcast(const NDShape *left, const NDShape *right, NDShape *result);

/* Records no fault. */
bool shape_broadcasts_to(const NDShape *from, const NDShape *to);

/* Turns a negative axis into the positive one, and fails if it is out of range. */
bool axis_resolve(int axis, int ndim, int *resolved);

/* A set of axes, one bit each. */
typedef unsigned AxisSet;

static inline bool axis_set_has(AxisSet set, int axis) {
    return (set >> axis & 1U) != 0;
}

/* Fails on an axis that is out of range or listed twice. */
bool axes_resolve(const NDAxes *axes, int ndim, AxisSet *set);

/* The same for the pair of options `axis` and `axes`, of which at most one may be given. */
bool axes_choose(int axis, const NDAxes *axes, int ndim, AxisSet *set);

static inline size_t min_size(size_t left, size_t right) {
    return left < right ? left : right;
}

static inline int64_t min_int64(int64_t left, int64_t right) {
    return left < right ? left : right;
}

static inline int64_t max_int64(int64_t left, int64_t right) {
    return left > right ? left : right;
}

/* Where a part starts, if `count` things are dealt into parts of which the first have one more. */
static inline int64_t part_start(int64_t count, int64_t parts, int64_t part) {
    return count / parts * part + min_int64(part, count % parts);
}

static inline int64_t divide_up(int64_t count, int64_t group) {
    return count / group + (count % group != 0);
}

static inline int64_t common_divisor(int64_t left, int64_t right) {
    return right == 0 ? left : common_divisor(right, left % right);
}

#endif
