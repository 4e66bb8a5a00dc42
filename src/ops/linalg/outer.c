/* Products of every element with every other, and the trace. */
#include "ops/math/math.h"

static Array *outer_compose(const Composition *self) {
    Array *a = self->inputs[0];
    Array *b = self->inputs[1];
    return op_multiply(reshape_exactly(a, &ND_SHAPE(size_of(a), 1)),
                       reshape_exactly(b, &ND_SHAPE(size_of(b))));
}

static int64_t extent_among(const Array *array, int ndim, int axis) {
    const NDShape *shape = array_shape(array);
    return axis >= ndim - shape->ndim ? shape->dims[axis - ndim + shape->ndim] : 1;
}

/* Each axis of the result is one of a's, then one of b's. Pairs of extent 1 need no axes. */
static Array *kron_compose(const Composition *self) {
    Array *const *inputs = self->inputs;
    int ndim = (int)max_int64(array_shape(inputs[0])->ndim, array_shape(inputs[1])->ndim);
    NDShape spread[2] = {{0}, {0}};
    for (int part = 0; part < 2 * ndim; part++) {
        int64_t extent = extent_among(inputs[part % 2], ndim, part / 2);
        if (extent != 1 &&
            !(shape_append(&spread[part % 2], extent) && shape_append(&spread[1 - part % 2], 1))) {
            return NULL;
        }
    }
    Array *products =
        op_multiply(reshape_exactly(inputs[0], &spread[0]), reshape_exactly(inputs[1], &spread[1]));
    NDShape shape = {ndim};
    for (int axis = 0; axis < ndim; axis++) {
        shape.dims[axis] =
            extent_among(inputs[0], ndim, axis) * extent_among(inputs[1], ndim, axis);
    }
    return reshape_exactly(products, &shape);
}

static Array *khatri_rao_compose(const Composition *self) {
    Array *result = self->data;
    for (int item = 0; item < self->input_count && result != NULL; item++) {
        NDShape shape = shape_of(self->inputs[item]);
        if (shape.ndim != 2 || shape.dims[1] != self->shape.dims[1]) {
            return REFUSE(ND_ERROR_SHAPE, "needs matrices with equally many columns, but one is %s",
                          SHAPE_TEXT(&shape));
        }
        if (item > 0) {
            shape.dims[0] *= shape_of(result).dims[0];
            result = reshape_exactly(op_multiply(view_with_new_axis(result, 1), self->inputs[item]),
                                     &shape);
        }
    }
    return result;
}

static Array *trace_compose(const Composition *self) {
    const NDTraceOptions *options = self->parameters;
    int ndim = self->shape.ndim;
    AxisSet both = 0;
    if (!axes_resolve(&ND_AXES(options->axis1, options->axis2), ndim, &both)) {
        return NULL;
    }
    return op_sum(view_diagonal(self->data, (options->axis1 + ndim) % ndim,
                                (options->axis2 + ndim) % ndim, options->offset),
                  .axis = -1);
}

OPTIONS_SCHEMA(trace_schema, NDTraceOptions,
               KEYWORD(NDTraceOptions, offset, "Which diagonal: above the main one if positive."),
               KEYWORD(NDTraceOptions, axis1, "The axis of the rows."),
               KEYWORD(NDTraceOptions, axis2, "The axis of the columns."));
COMPOSITE(outer, "", "a b", "A matrix of each element of a times each of b.",
          .accepts = ACCEPTS_NUMBERS, EXAMPLE("i, x", "i, x"));
COMPOSITE(kron, "", "a b", "The Kronecker product: blocks of b, each times an element of a.",
          .accepts = ACCEPTS_NUMBERS);
COMPOSITE(khatri_rao, "", "arrays...", "The Kronecker product of the matrices' columns.",
          .accepts = ACCEPTS_NUMBERS, .traits = WIDENS, EXAMPLE("x, x", "ND_LIST(x, x)"));
COMPOSITE(trace, "", "a", "The sum of a diagonal.", .schema = &trace_schema,
          .traits = AUTOCAST_WIDE);
PUBLIC_BINARY(outer, NDOptions)
PUBLIC_BINARY(kron, NDOptions)
PUBLIC_UNARY(trace, NDTraceOptions)

NDArray *(nd_khatri_rao)(NDList arrays, const NDOptions *options) {
    return operator_call(&khatri_rao_operator, arrays, options, NULL);
}
