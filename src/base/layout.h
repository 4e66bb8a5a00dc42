/* Where the elements of a view lie in its memory. Strides and offsets count elements. */
#ifndef BASE_LAYOUT_H
#define BASE_LAYOUT_H

#include "base/shape.h"
#include <string.h>

typedef struct Layout {
    NDShape shape;
    int64_t strides[ND_MAX_AXES];
    int64_t offset;
} Layout;

/* The positions from `first` up to but not including `end`. */
typedef struct Range {
    int64_t first;
    int64_t end;
} Range;

static inline bool ranges_overlap(Range left, Range right) {
    return max_int64(left.first, right.first) < min_int64(left.end, right.end);
}

/* Row-major, from position 0. */
Layout layout_dense(const NDShape *shape);

static inline void layout_make_dense(Layout *layout, const NDShape *shape) {
    layout->shape = *shape;
    layout->offset = 0;
    memset(layout->strides, 0, sizeof layout->strides);
    int64_t stride = 1;
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        layout->strides[axis] = stride;
        stride *= max_int64(shape->dims[axis], 1);
    }
}

/* Whether the elements form one ascending run, wherever it starts. */
bool layout_is_dense(const Layout *layout);

/* The least range that covers every element. */
Range layout_range(const Layout *layout);

/* False only if the two have no position in common. Unlike their ranges, it tells apart blocks of
 * columns, which interleave. */
bool layouts_may_meet(const Layout *left, const Layout *right);

/* Whether both have one shape, and put each element in the same place. */
bool layout_equal(const Layout *left, const Layout *right);

/* Whether both visit the same positions in the same order, whatever their shapes. */
bool layout_same_order(const Layout *left, const Layout *right);

/* The position of the element with this row-major number. */
int64_t layout_position(const Layout *layout, int64_t element);

/* The shape must be one that the layout's broadcasts to. */
Layout layout_broadcast(const Layout *layout, const NDShape *shape);

/* Axis i of the result is axis order[i] of the layout. */
Layout layout_permute(const Layout *layout, const int *order);
Layout layout_slice(const Layout *layout, int axis, int64_t start, int64_t count);

/* Only the given axes, as if the index of every other were 0. */
Layout layout_select_axes(const Layout *layout, AxisSet axes);

/* The same elements in a shape of equal size. False, with no fault, if strides cannot do that. */
bool layout_reshape(const Layout *layout, const NDShape *shape, Layout *result);

/* Drops axes of extent 1, and joins neighbours that every one of these layouts, which share a
 * shape, can walk with one stride. At least one axis remains. */
void layouts_simplify(Layout *const *layouts, int count);
Layout layout_simplified(const Layout *layout);

#endif
