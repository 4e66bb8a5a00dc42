/* Arithmetic on strided layouts. */
#include "base/layout.h"

#include <stdlib.h>

Layout layout_dense(const NDShape *shape) {
    Layout layout;
    layout_make_dense(&layout, shape);
    return layout;
}

bool layout_is_dense(const Layout *layout) {
    int64_t stride = 1;
    bool dense = true;
    for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
        int64_t extent = layout->shape.dims[axis];
        dense = dense && (extent == 1 || layout->strides[axis] == stride);
        stride *= extent;
    }
    return dense || stride == 0;
}

Range layout_range(const Layout *layout) {
    Range range = {layout->offset, layout->offset + 1};
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        if (layout->shape.dims[axis] == 0) {
            return (Range){0, 0};
        }
        int64_t reach = (layout->shape.dims[axis] - 1) * layout->strides[axis];
        range.first += min_int64(reach, 0);
        range.end += max_int64(reach, 0);
    }
    return range;
}

/* Covers every position, but for the multiples of the period that some axes add. */
static Range range_within_period(const Layout *layout, int64_t period) {
    Layout rest = *layout;
    for (int axis = 0; axis < rest.shape.ndim; axis++) {
        rest.strides[axis] = rest.strides[axis] % period == 0 ? 0 : rest.strides[axis];
    }
    return layout_range(&rest);
}

static bool are_apart_modulo(const Layout *left, const Layout *right, int64_t period) {
    Range first = range_within_period(left, period);
    Range second = range_within_period(right, period);
    int64_t distance = ((second.first - first.first) % period + period) % period;
    return distance >= first.end - first.first && distance + second.end - second.first <= period;
}

static bool are_apart_by_a_stride(const Layout *layout, const Layout *other) {
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        int64_t period = llabs(layout->strides[axis]);
        if (period > 1 && are_apart_modulo(layout, other, period)) {
            return true;
        }
    }
    return false;
}

bool layouts_may_meet(const Layout *left, const Layout *right) {
    return ranges_overlap(layout_range(left), layout_range(right)) &&
           !are_apart_by_a_stride(left, right) && !are_apart_by_a_stride(right, left);
}

bool layout_equal(const Layout *left, const Layout *right) {
    if (left->offset != right->offset || !shape_equal(&left->shape, &right->shape)) {
        return false;
    }
    for (int axis = 0; axis < left->shape.ndim; axis++) {
        if (left->shape.dims[axis] > 1 && left->strides[axis] != right->strides[axis]) {
            return false;
        }
    }
    return true;
}

bool layout_same_order(const Layout *left, const Layout *right) {
    if (layout_equal(left, right)) {
        return true;
    }
    Layout simple_left = layout_simplified(left);
    Layout simple_right = layout_simplified(right);
    return layout_equal(&simple_left, &simple_right);
}

int64_t layout_position(const Layout *layout, int64_t element) {
    int64_t position = layout->offset;
    for (int axis = layout->shape.ndim - 1; axis > 0; axis--) {
        position += element % layout->shape.dims[axis] * layout->strides[axis];
        element /= layout->shape.dims[axis];
    }
    return layout->shape.ndim > 0 ? position + element * layout->strides[0] : position;
}

Layout layout_broadcast(const Layout *layout, const NDShape *shape) {
    Layout result = {.shape = *shape, .offset = layout->offset};
    int added = shape->ndim - layout->shape.ndim;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        result.strides[added + axis] = layout->shape.dims[axis] == 1 ? 0 : layout->strides[axis];
    }
    return result;
}

Layout layout_permute(const Layout *layout, const int *order) {
    Layout result = *layout;
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        result.shape.dims[axis] = layout->shape.dims[order[axis]];
        result.strides[axis] = layout->strides[order[axis]];
    }
    return result;
}

Layout layout_slice(const Layout *layout, int axis, int64_t start, int64_t count) {
    Layout result = *layout;
    result.shape.dims[axis] = count;
    result.offset += count > 0 ? start * layout->strides[axis] : 0;
    return result;
}

Layout layout_select_axes(const Layout *layout, AxisSet axes) {
    Layout result = {.offset = layout->offset};
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        if (axis_set_has(axes, axis)) {
            result.strides[result.shape.ndim] = layout->strides[axis];
            result.shape.dims[result.shape.ndim++] = layout->shape.dims[axis];
        }
    }
    return result;
}

/* Each run of the simplified layout must be cut into whole axes of the new shape. */
bool layout_reshape(const Layout *layout, const NDShape *shape, Layout *result) {
    Layout reshaped = layout_dense(shape);
    reshaped.offset = layout->offset;
    if (!layout_is_dense(layout)) {
        Layout runs = layout_simplified(layout);
        int run = runs.shape.ndim - 1;
        int64_t taken = 1;
        for (int axis = shape->ndim - 1; axis >= 0; axis--) {
            if (taken == runs.shape.dims[run] && run > 0) {
                run--;
                taken = 1;
            }
            reshaped.strides[axis] = runs.strides[run] * taken;
            taken *= shape->dims[axis];
            if (runs.shape.dims[run] % taken != 0) {
                return false;
            }
        }
    }
    *result = reshaped;
    return true;
}

static bool all_continue(Layout *const *layouts, int count, int outer, int inner, int64_t extent) {
    for (int item = 0; item < count; item++) {
        if (layouts[item]->strides[outer] != layouts[item]->strides[inner] * extent) {
            return false;
        }
    }
    return true;
}

void layouts_simplify(Layout *const *layouts, int count) {
    const NDShape old = layouts[0]->shape;
    NDShape shape = {.ndim = 0, .dims = {1}};
    for (int axis = 0; axis < old.ndim; axis++) {
        int64_t extent = old.dims[axis];
        if (extent == 1) {
            continue;
        }
        if (shape.ndim > 0 && all_continue(layouts, count, shape.ndim - 1, axis, extent)) {
            shape.dims[shape.ndim - 1] *= extent;
        } else {
            shape.dims[shape.ndim++] = extent;
        }
        for (int item = 0; item < count; item++) {
            layouts[item]->strides[shape.ndim - 1] = layouts[item]->strides[axis];
        }
    }
    for (int item = 0; item < count; item++) {
        layouts[item]->shape = shape;
        if (shape.ndim == 0) {
            layouts[item]->shape.ndim = 1;
            layouts[item]->strides[0] = 1;
        }
    }
}

Layout layout_simplified(const Layout *layout) {
    Layout result = *layout;
    layouts_simplify((Layout *[]){&result}, 1);
    return result;
}
