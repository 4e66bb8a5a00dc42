/* Each view is a new layout of the same storage. */
#include "dispatch/views.h"

#include "base/indexing.h"
#include "dispatch/copy.h"

Array *view_through(Array *array, const Layout *layout) {
    return array != NULL ? temporary(array_view_with_history(array, layout)) : NULL;
}

Array *view_slice(Array *array, int axis, int64_t start, int64_t count) {
    Layout layout = layout_of(array);
    layout = layout_slice(&layout, axis, start, count);
    return view_through(array, &layout);
}

Array *view_at(Array *array, int axis, int64_t position) {
    Layout layout = layout_of(array);
    layout.offset += position * layout.strides[axis];
    layout = layout_select_axes(&layout, ~(1U << axis));
    return view_through(array, &layout);
}

Array *view_reversed(Array *array, int axis) {
    Layout layout = layout_of(array);
    layout.offset += max_int64(layout.shape.dims[axis] - 1, 0) * layout.strides[axis];
    layout.strides[axis] = -layout.strides[axis];
    return view_through(array, &layout);
}

Array *view_permuted(Array *array, const int *order) {
    Layout layout = layout_of(array);
    layout = layout_permute(&layout, order);
    return view_through(array, &layout);
}

Array *view_diagonal(Array *array, int row_axis, int column_axis, int64_t k) {
    Layout from = layout_of(array);
    k = clamp_diagonal(k, from.shape.dims[row_axis], from.shape.dims[column_axis]);
    int64_t first_row = max_int64(-k, 0);
    int64_t first_column = max_int64(k, 0);
    int64_t length = min_int64(from.shape.dims[row_axis] - first_row,
                               from.shape.dims[column_axis] - first_column);
    from = layout_slice(&from, row_axis, first_row, length);
    from = layout_slice(&from, column_axis, first_column, length);
    Layout diagonal = layout_select_axes(&from, ~(1U << row_axis | 1U << column_axis));
    diagonal.strides[diagonal.shape.ndim] = from.strides[row_axis] + from.strides[column_axis];
    shape_append(&diagonal.shape, length);
    return view_through(array, &diagonal);
}

Array *view_by_key(Array *array, const NDIndex *key) {
    Layout layout;
    return array != NULL && index_layout(&array->layout, key, &layout)
               ? view_through(array, &layout)
               : NULL;
}

Array *view_range(Array *array, int axis, int64_t begin, int64_t end) {
    NDIndex key[ND_MAX_INDICES] = {{0}};
    for (int earlier = 0; earlier < axis; earlier++) {
        key[earlier] = ND_ALL;
    }
    key[axis] = ND_RANGE(begin, end);
    return view_by_key(array, key);
}

Array *view_with_new_axis(Array *array, int axis) {
    NDShape shape = shape_of(array);
    int place = 0;
    bool valid = array != NULL && axis_resolve(axis, shape.ndim + 1, &place) &&
                 shape_splice(&shape, place, place, &ND_SHAPE(1), &shape);
    return valid ? reshape_exactly(array, &shape) : NULL;
}

Array *op_detach(Array *array) {
    return array != NULL ? temporary(array_view(array, &array->layout)) : NULL;
}

Array *reshape_array(Array *array, const NDShape *shape) {
    if (shape_equal(array_shape(array), shape)) {
        return array_retain(array);
    }
    Layout layout;
    if (layout_reshape(&array->layout, shape, &layout)) {
        return array_view_with_history(array, &layout);
    }
    OWNED Array *copy = recorded_copy(array, NULL);
    layout = layout_dense(shape);
    return copy != NULL ? array_view_with_history(copy, &layout) : NULL;
}

Array *reshape_exactly(Array *array, const NDShape *shape) {
    return array != NULL ? temporary(reshape_array(array, shape)) : NULL;
}

Array *reshape_around(Array *array, int axis) {
    NDShape shape = layout_of(array).shape;
    shape = shape_around(&shape, axis);
    return reshape_exactly(array, &shape);
}
