/* Operators that copy a regular part of an array: slices, reversals, diagonals and triangles. */
#include "dispatch/composite.h"

typedef struct Slice {
    NDSliceOptions options;
    NDIntegers begin;
    NDIntegers end;
} Slice;

static NDArray *slice_compose(const Composition *self) {
    const Slice *slice = self->parameters;
    NDIntegers step = slice->options.step;
    size_t count = slice->begin.count;
    if (!integers_check("begin", slice->begin, ND_MAX_AXES) ||
        !integers_check("end", slice->end, ND_MAX_AXES) ||
        !integers_check("step", step, ND_MAX_AXES)) {
        return NULL;
    }
    if (slice->end.count != count || (step.count != 0 && step.count != count)) {
        return REFUSE(ND_ERROR_ARGUMENT, "begin, end and any step must be equally long");
    }
    NDIndexOptions key = {ND_DEFAULTS(NDIndexOptions)};
    for (size_t axis = 0; axis < count; axis++) {
        key.indices[axis] = ND_SLICE(slice->begin.values[axis], slice->end.values[axis],
                                     step.count > 0 ? step.values[axis] : 1);
    }
    return (nd_index)(self->data, &key);
}

PARAMETERS_SCHEMA(slice_schema, NDSliceOptions, Slice,
                  KEYWORD("begin", INTEGERS, Slice, begin, REQUIRED, "Where each slice starts."),
                  KEYWORD("end", INTEGERS, Slice, end, REQUIRED, "Where each stops."),
                  KEYWORD("step", INTEGERS, Slice, options.step, "()", "The step of each."));
COMPOSED_OPERATOR(slice, "crop", "data",
                  "A copy of Python's slices along the first axes. Any of the numbers may be None.",
                  .schema = &slice_schema);

NDArray *(nd_slice)(NDArray *data, NDIntegers begin, NDIntegers end,
                    const NDSliceOptions *options) {
    return operator_call(&slice_operator, ND_LIST(data), options,
                         &(Slice){.begin = begin, .end = end});
}

NDArray *view_range(NDArray *array, int axis, int64_t begin, int64_t end) {
    NDIndexOptions key = {ND_DEFAULTS(NDIndexOptions)};
    for (int earlier = 0; earlier < axis; earlier++) {
        key.indices[earlier] = ND_ALL;
    }
    key.indices[axis] = ND_RANGE(begin, end);
    return (nd_index)(array, &key);
}

typedef struct SliceAxis {
    NDOptions options;
    int axis;
    int64_t begin;
    int64_t end;
} SliceAxis;

static NDArray *slice_axis_compose(const Composition *self) {
    const SliceAxis *slice = self->parameters;
    int axis = 0;
    return axis_resolve(slice->axis, self->shape.ndim, &axis)
               ? view_range(self->data, axis, slice->begin, slice->end)
               : NULL;
}

SCHEMA(slice_axis_schema, NDOptions, SliceAxis,
       (.options = {ND_DEFAULTS(NDOptions)}, .end = ND_NONE),
       KEYWORD("axis", INT, SliceAxis, axis, REQUIRED, "The axis to slice."),
       KEYWORD("begin", INT64, SliceAxis, begin, REQUIRED, "Where the slice starts."),
       KEYWORD("end", INT64, SliceAxis, end, "None", "Where it stops."));
COMPOSED_OPERATOR(slice_axis, "", "data", "A copy of one slice along one axis.",
                  .schema = &slice_axis_schema);

NDArray *(nd_slice_axis)(NDArray *data, int axis, int64_t begin, int64_t end,
                         const NDOptions *options) {
    return operator_call(&slice_axis_operator, ND_LIST(data), options,
                         &(SliceAxis){.axis = axis, .begin = begin, .end = end});
}

static NDArray *slice_like_compose(const Composition *self) {
    const NDSliceLikeOptions *options = self->parameters;
    NDShape other = nd_shape(self->inputs[1]);
    AxisSet listed = 0;
    if (!axes_resolve(&options->axes, self->shape.ndim, &listed)) {
        return NULL;
    }
    NDArray *part = self->data;
    for (int axis = 0; axis < self->shape.ndim; axis++) {
        if (listed != 0 && !axis_set_has(listed, axis)) {
            continue;
        }
        if (axis >= other.ndim || other.dims[axis] > self->shape.dims[axis] ||
            (listed == 0 && other.ndim != self->shape.ndim)) {
            return REFUSE(ND_ERROR_SHAPE, "shape %s cannot be cut to shape %s along axis %d",
                          SHAPE_TEXT(&self->shape), SHAPE_TEXT(&other), axis);
        }
        part = view_slice(part, axis, 0, other.dims[axis]);
    }
    return part;
}

OPTIONS_SCHEMA(slice_like_schema, NDSliceLikeOptions,
               KEYWORD("axes", AXES, NDSliceLikeOptions, axes, "()",
                       "The axes to cut; by default all."));
COMPOSED_OPERATOR(slice_like, "", "data shape_like",
                  "The leading elements, up to another array's extents.",
                  .schema = &slice_like_schema, .index_inputs = SECOND_INPUT);

NDArray *(nd_slice_like)(NDArray *data, NDArray *shape_like, const NDSliceLikeOptions *options) {
    return operator_call(&slice_like_operator, ND_LIST(data, shape_like), options, NULL);
}

typedef struct Reverse {
    NDOptions options;
    NDAxes axes;
} Reverse;

static NDArray *reverse_compose(const Composition *self) {
    AxisSet listed = 0;
    if (!axes_resolve(&((const Reverse *)self->parameters)->axes, self->shape.ndim, &listed)) {
        return NULL;
    }
    NDArray *view = self->data;
    for (int axis = 0; axis < self->shape.ndim; axis++) {
        view = axis_set_has(listed, axis) ? view_reversed(view, axis) : view;
    }
    return view;
}

PARAMETERS_SCHEMA(reverse_schema, NDOptions, Reverse,
                  KEYWORD("axis", AXES, Reverse, axes, REQUIRED, "The axes to reverse."));
COMPOSED_OPERATOR(reverse, "flip", "data", "Reverses the order of the elements along some axes.",
                  .schema = &reverse_schema);

NDArray *(nd_reverse)(NDArray *data, NDAxes axes, const NDOptions *options) {
    return operator_call(&reverse_operator, ND_LIST(data), options, &(Reverse){.axes = axes});
}

/* Any diagonal beyond the corner is as good as the first such, and that one cannot overflow. */
static int64_t clamp_diagonal(int64_t k, int64_t rows, int64_t columns) {
    return max_int64(-rows, min_int64(k, columns));
}

static NDArray *view_diagonal(NDArray *array, int row_axis, int column_axis, int64_t k) {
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

static NDArray *diagonal_matrix(const Composition *self, int64_t k) {
    int64_t side = self->shape.dims[0] + llabs(clamp_diagonal(k, INT64_MAX / 2, INT64_MAX / 2));
    NDArray *matrix = nd_zeros(ND_SHAPE(side, side), .dtype = self->dtype, .ctx = self->ctx);
    return nd_assign(view_diagonal(matrix, 0, 1, k), self->data) == ND_OK ? matrix : NULL;
}

static NDArray *diag_compose(const Composition *self) {
    const NDDiagOptions *options = self->parameters;
    int ndim = self->shape.ndim;
    AxisSet both = 0;
    if (ndim == 1) {
        return diagonal_matrix(self, options->k);
    }
    if (!axes_resolve(&ND_AXES(options->axis1, options->axis2), ndim, &both)) {
        return NULL;
    }
    return view_diagonal(self->data, (options->axis1 + ndim) % ndim, (options->axis2 + ndim) % ndim,
                         options->k);
}

#define DIAGONAL_KEYWORD(Options)                                                                  \
    KEYWORD("k", INT64, Options, k, "0", "Which diagonal: above the main one if positive.")

OPTIONS_SCHEMA(diag_schema, NDDiagOptions, DIAGONAL_KEYWORD(NDDiagOptions),
               KEYWORD("axis1", INT, NDDiagOptions, axis1, "0", "The axis of the rows."),
               KEYWORD("axis2", INT, NDDiagOptions, axis2, "1", "The axis of the columns."));
COMPOSED_OPERATOR(
    diag, "", "data",
    "The diagonal of two axes, as the last axis; or, of a vector, the matrix with that diagonal.",
    .schema = &diag_schema);

NDArray *(nd_diag)(NDArray *data, const NDDiagOptions *options) {
    return operator_call(&diag_operator, ND_LIST(data), options, NULL);
}

static NDArray *keep_triangle(const Composition *self, bool is_lower) {
    int ndim = self->shape.ndim;
    if (ndim < 2) {
        return REFUSE(ND_ERROR_SHAPE, "needs at least two axes, but the shape is %s",
                      SHAPE_TEXT(&self->shape));
    }
    int64_t k = clamp_diagonal(((const NDTriangleOptions *)self->parameters)->k,
                               self->shape.dims[ndim - 2], self->shape.dims[ndim - 1]);
    NDArray *border = plus(counting_along(&self->shape, ndim - 2, self->ctx), (double)k);
    NDArray *columns = counting_along(&self->shape, ndim - 1, self->ctx);
    return choose(is_lower ? nd_lesser_equal(columns, border) : nd_greater_equal(columns, border),
                  self->data, nd_scalar(0));
}

static NDArray *tril_compose(const Composition *self) {
    return keep_triangle(self, true);
}

static NDArray *triu_compose(const Composition *self) {
    return keep_triangle(self, false);
}

OPTIONS_SCHEMA(triangle_schema, NDTriangleOptions, DIAGONAL_KEYWORD(NDTriangleOptions));
COMPOSED_OPERATOR(tril, "", "data", "Zeroes what is above a diagonal of the last two axes.",
                  .schema = &triangle_schema);
COMPOSED_OPERATOR(triu, "", "data", "Zeroes what is below a diagonal of the last two axes.",
                  .schema = &triangle_schema);

NDArray *(nd_tril)(NDArray *data, const NDTriangleOptions *options) {
    return operator_call(&tril_operator, ND_LIST(data), options, NULL);
}

NDArray *(nd_triu)(NDArray *data, const NDTriangleOptions *options) {
    return operator_call(&triu_operator, ND_LIST(data), options, NULL);
}

const Operator *const slicing_operators[] = {
    &slice_operator, &slice_axis_operator, &slice_like_operator, &reverse_operator,
    &diag_operator,  &tril_operator,       &triu_operator,       NULL,
};
