/* Operators that copy a regular part of an array: slices, reversals, diagonals and triangles. */
#include "ops/index/index.h"

typedef struct Slice {
    NDSliceOptions options;
    NDIntegers begin;
    NDIntegers end;
} Slice;

static Array *slice_compose(const Composition *self) {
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
    NDIndex key[ND_MAX_INDICES] = {{0}};
    for (size_t axis = 0; axis < count; axis++) {
        key[axis] = ND_SLICE(slice->begin.values[axis], slice->end.values[axis],
                             step.count > 0 ? step.values[axis] : 1);
    }
    return view_by_key(self->data, key);
}

PARAMETERS_SCHEMA(slice_schema, NDSliceOptions, Slice,
                  KEYWORD(Slice, begin, "Where each slice starts.", REQUIRED),
                  KEYWORD(Slice, end, "Where each stops.", REQUIRED),
                  KEYWORD(NDSliceOptions, step, "The step of each."));
COMPOSITE(slice, "crop", "data",
          "A copy of Python's slices along the first axes. Any of the numbers may be None.",
          .schema = &slice_schema,
          EXAMPLE("x, begin=(0, 1), end=(1, None)",
                  "x, ND_INTEGERS(0, 1), ND_INTEGERS(1, ND_NONE)"));

NDArray *(nd_slice)(NDArray *data, NDIntegers begin, NDIntegers end,
                    const NDSliceOptions *options) {
    return operator_call(&slice_operator, ND_LIST(data), options,
                         &(Slice){.begin = begin, .end = end});
}

typedef struct SliceAxis {
    NDOptions options;
    int axis;
    int64_t begin;
    int64_t end;
} SliceAxis;

static Array *slice_axis_compose(const Composition *self) {
    const SliceAxis *slice = self->parameters;
    int axis = 0;
    return axis_resolve(slice->axis, self->shape.ndim, &axis)
               ? view_range(self->data, axis, slice->begin, slice->end)
               : NULL;
}

SCHEMA(slice_axis_schema, NDOptions, SliceAxis,
       (.options = {ND_DEFAULTS(NDOptions)}, .end = ND_NONE),
       KEYWORD(SliceAxis, axis, "The axis to slice.", REQUIRED),
       KEYWORD(SliceAxis, begin, "Where the slice starts.", REQUIRED),
       KEYWORD(SliceAxis, end, "Where it stops."));
COMPOSITE(slice_axis, "", "data", "A copy of one slice along one axis.",
          .schema = &slice_axis_schema, EXAMPLE("x, axis=1, begin=0, end=2", "x, 1, 0, 2"));

NDArray *(nd_slice_axis)(NDArray *data, int axis, int64_t begin, int64_t end,
                         const NDOptions *options) {
    return operator_call(&slice_axis_operator, ND_LIST(data), options,
                         &(SliceAxis){.axis = axis, .begin = begin, .end = end});
}

static Array *slice_like_compose(const Composition *self) {
    const NDSliceLikeOptions *options = self->parameters;
    NDShape other = shape_of(self->inputs[1]);
    AxisSet listed = 0;
    if (!axes_resolve(&options->axes, self->shape.ndim, &listed)) {
        return NULL;
    }
    Array *part = self->data;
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
               KEYWORD(NDSliceLikeOptions, axes, "The axes to cut; by default all.",
                       IMPLIES("()")));
COMPOSITE(slice_like, "", "data shape_like", "The leading elements, up to another array's extents.",
          .schema = &slice_like_schema, ROLES(ND_ROLE_VALUE, ND_ROLE_SHAPE),
          EXAMPLE("x, x.T, axes=1", "x, nd_transpose(x), .axes = ND_AXES(1)"));
PUBLIC_BINARY(slice_like, NDSliceLikeOptions)

typedef struct Reverse {
    NDOptions options;
    NDAxes axes;
} Reverse;

static Array *reverse_compose(const Composition *self) {
    AxisSet listed = 0;
    if (!axes_resolve(&((const Reverse *)self->parameters)->axes, self->shape.ndim, &listed)) {
        return NULL;
    }
    Array *view = self->data;
    for (int axis = 0; axis < self->shape.ndim; axis++) {
        view = axis_set_has(listed, axis) ? view_reversed(view, axis) : view;
    }
    return view;
}

PARAMETERS_SCHEMA(reverse_schema, NDOptions, Reverse,
                  KEYWORD(Reverse, axes, "The axes to reverse.", NAMED("axis"), REQUIRED));
COMPOSITE(reverse, "flip", "data", "Reverses the order of the elements along some axes.",
          .schema = &reverse_schema, EXAMPLE("x, axis=1", "x, ND_AXES(1)"));

NDArray *(nd_reverse)(NDArray *data, NDAxes axes, const NDOptions *options) {
    return operator_call(&reverse_operator, ND_LIST(data), options, &(Reverse){.axes = axes});
}

static Array *diagonal_matrix(const Composition *self, int64_t k) {
    int64_t side = self->shape.dims[0] + llabs(clamp_diagonal(k, INT64_MAX / 2, INT64_MAX / 2));
    Array *matrix = op_zeros(ND_SHAPE(side, side), self->dtype, self->ctx);
    return op_assign(view_diagonal(matrix, 0, 1, k), self->data) ? matrix : NULL;
}

static Array *diag_compose(const Composition *self) {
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
    KEYWORD(Options, k, "Which diagonal: above the main one if positive.")

OPTIONS_SCHEMA(diag_schema, NDDiagOptions, DIAGONAL_KEYWORD(NDDiagOptions),
               KEYWORD(NDDiagOptions, axis1, "The axis of the rows."),
               KEYWORD(NDDiagOptions, axis2, "The axis of the columns."));
COMPOSITE(
    diag, "", "data",
    "The diagonal of two axes, as the last axis; or, of a vector, the matrix with that diagonal.",
    .schema = &diag_schema, EXAMPLE("x, k=1", "x, .k = 1"));
PUBLIC_UNARY(diag, NDDiagOptions)

/* In 32 bits where those suffice, since they take half the time. */
Array *distances_from_diagonal(int64_t rows, int64_t columns, int64_t k, NDContext ctx) {
    NDDType dtype = max_int64(rows, columns) <= INT32_MAX / 2 ? ND_INT32 : ND_INT64;
    Array *border = plus(op_arange(rows, dtype, ctx), (double)clamp_diagonal(k, rows, columns));
    return op_subtract(op_arange(columns, dtype, ctx), reshape_exactly(border, &ND_SHAPE(rows, 1)));
}

Array *triangle_of(Array *matrices, bool is_lower, int64_t k) {
    NDShape shape = shape_of(matrices);
    int ndim = shape.ndim;
    if (ndim < 2) {
        return REFUSE(ND_ERROR_SHAPE, "needs at least two axes, but the shape is %s",
                      SHAPE_TEXT(&shape));
    }
    Array *distances = distances_from_diagonal(shape.dims[ndim - 2], shape.dims[ndim - 1], k,
                                               context_of(matrices));
    return choose((is_lower ? op_lesser_equal : op_greater_equal)(distances, op_scalar(0)),
                  matrices, op_scalar(0));
}

static Array *tril_compose(const Composition *self) {
    return triangle_of(self->data, true, ((const NDTriangleOptions *)self->parameters)->k);
}

static Array *triu_compose(const Composition *self) {
    return triangle_of(self->data, false, ((const NDTriangleOptions *)self->parameters)->k);
}

OPTIONS_SCHEMA(triangle_schema, NDTriangleOptions, DIAGONAL_KEYWORD(NDTriangleOptions));
COMPOSITE(tril, "", "data", "Zeroes what is above a diagonal of the last two axes.",
          .schema = &triangle_schema);
COMPOSITE(triu, "", "data", "Zeroes what is below a diagonal of the last two axes.",
          .schema = &triangle_schema);
PUBLIC_UNARY(tril, NDTriangleOptions)
PUBLIC_UNARY(triu, NDTriangleOptions)
