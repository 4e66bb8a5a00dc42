/* Transposes and broadcasts: values of their own that copy nothing until they must. */
#include "dispatch/masks.h"
#include "ndarray/fusion/recipe.h"
#include "ops/shape/shape.h"

static bool transpose_order(const NDAxes *axes, int ndim, int *order) {
    AxisSet listed = 0;
    if (!axes_resolve(axes, ndim, &listed)) {
        return false;
    }
    if (axes->count != 0 && axes->count != ndim) {
        return FAIL(ND_ERROR_SHAPE, "axes lists %d of the array's %d axes", axes->count, ndim);
    }
    for (int axis = 0; axis < ndim; axis++) {
        order[axis] = axes->count == 0 ? ndim - 1 - axis : (axes->axes[axis] + ndim) % ndim;
    }
    return true;
}

static bool transpose_infer(const Call *call, Signature *result) {
    int order[ND_MAX_AXES];
    const NDTransposeOptions *options = call->parameters;
    if (!transpose_order(&options->axes, result->shape.ndim, order)) {
        return false;
    }
    result->shape = layout_permute(&call->inputs[0]->layout, order).shape;
    return true;
}

static Array *transpose_produce(const Call *call, const Signature *result) {
    int order[ND_MAX_AXES];
    transpose_order(&((const NDTransposeOptions *)call->parameters)->axes, result->shape.ndim,
                    order);
    Array *source = array_source(call->inputs[0]);
    Layout layout = layout_permute(&source->layout, order);
    return array_alias(source, &layout);
}

static void transpose_backward(const Backward *step) {
    int order[ND_MAX_AXES] = {0};
    NDAxes inverse = {.count = input_shape(step, 0)->ndim};
    transpose_order(&((const NDTransposeOptions *)step->parameters)->axes, inverse.count, order);
    for (int axis = 0; axis < inverse.count; axis++) {
        inverse.axes[order[axis]] = axis;
    }
    step->shares[0] = op_transpose(step->gradients[0], inverse);
}

OPTIONS_SCHEMA(transpose_schema, NDTransposeOptions,
               KEYWORD(NDTransposeOptions, axes, "The new order; by default the axes are reversed.",
                       IMPLIES("()")));

OPERATOR(transpose, "", "data", "Permutes the axes.", .schema = &transpose_schema,
         EXAMPLE("x, axes=(1, 0)", "x, .axes = ND_AXES(1, 0)"),
         PRIMITIVE(.infer = transpose_infer, .produce = transpose_produce,
                   .gives_mask = moves_masks, .backward = transpose_backward));

Array *op_transpose(Array *array, NDAxes axes) {
    return op_apply(&transpose_operator, INPUTS(array), &(NDTransposeOptions){.axes = axes});
}

PUBLIC_UNARY(transpose, NDTransposeOptions)

NDArray *(nd_permute)(NDArray *data, NDAxes axes, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    int order[ND_MAX_AXES];
    OWNED Array *self = array_from_handle(data);
    if (self == NULL || !transpose_order(&axes, array_shape(self)->ndim, order)) {
        return NULL;
    }
    Layout layout = layout_permute(&self->layout, order);
    return array_into_handle(array_view_with_history(self, &layout));
}

typedef struct Broadcast {
    NDOptions options;
    NDShape shape;
    bool exact; /* 0 is an extent, not MXNet's code for "as it is" */
} Broadcast;

static bool broadcast_infer(const Call *call, Signature *result) {
    const Broadcast *broadcast = call->parameters;
    const NDShape *from = array_shape(call->inputs[0]);
    result->shape = broadcast->shape;
    if (!shape_check(&result->shape)) {
        return false;
    }
    int added = result->shape.ndim - from->ndim;
    for (int axis = 0; axis < from->ndim && added >= 0 && !broadcast->exact; axis++) {
        int64_t *extent = &result->shape.dims[added + axis];
        *extent = *extent == 0 ? from->dims[axis] : *extent;
    }
    return shape_broadcasts_to(from, &result->shape) ||
           FAIL(ND_ERROR_SHAPE, "shape %s does not broadcast to %s", SHAPE_TEXT(from),
                SHAPE_TEXT(&broadcast->shape));
}

static Array *broadcast_produce(const Call *call, const Signature *result) {
    Array *source = array_source(call->inputs[0]);
    Layout layout = layout_broadcast(&source->layout, &result->shape);
    return array_alias(source, &layout);
}

SCHEMA(broadcast_schema, NDOptions, Broadcast, (.options = {ND_DEFAULTS(NDOptions)}),
       KEYWORD(Broadcast, shape, "The extents; 0 keeps the input's.", REQUIRED));

OPERATOR(broadcast_to, "", "data",
         "Repeats the array along new leading axes and along axes of extent 1.",
         .schema = &broadcast_schema, EXAMPLE("i, (3, 2)", "i, ND_SHAPE(3, 2)"),
         PRIMITIVE(.infer = broadcast_infer, .produce = broadcast_produce,
                   .gives_mask = moves_masks, .backward = pass_gradient_on));

NDArray *(nd_broadcast_to)(NDArray *data, NDShape shape, const NDOptions *options) {
    return operator_call(&broadcast_to_operator, ND_LIST(data), options,
                         &(Broadcast){.shape = shape});
}

Array *broadcast_exactly(Array *array, const NDShape *shape) {
    return op_apply(&broadcast_to_operator, INPUTS(array),
                    &(Broadcast){.shape = *shape, .exact = true});
}
