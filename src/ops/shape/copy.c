/* Copies, casts, moves between contexts, and assignment. See also dispatch/copy.c. */
#include "dispatch/masks.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "ops/shape/shape.h"

PUBLIC_UNARY(identity, NDOptions)

NDArray *(nd_cast)(NDArray *data, NDDType dtype, const NDOptions *options) {
    return operator_call(&cast_operator, ND_LIST(data), options, &(Cast){.dtype = dtype});
}

OPERATOR(stop_gradient, "BlockGrad", "data", "A copy that passes no gradient back.",
         PRIMITIVE(.write = copy_write, .produce = copy_produce, .writes_anywhere = true,
                   .gives_mask = moves_masks));
PUBLIC_UNARY(stop_gradient, NDOptions)

typedef struct Move {
    NDOptions options;
    NDContext ctx;
} Move;

static bool move_infer(const Call *call, Signature *result) {
    result->device = device_for_context(((const Move *)call->parameters)->ctx);
    return result->device != NULL;
}

PARAMETERS_SCHEMA(move_schema, NDOptions, Move,
                  KEYWORD(Move, ctx, "Where the result lives.", REQUIRED));
OPERATOR(copyto, "", "data", "A copy on the given context.", .schema = &move_schema,
         EXAMPLE("x, mx.cpu(0)", "x, nd_cpu(0)"),
         PRIMITIVE(.infer = move_infer, .write = copy_write, .writes_anywhere = true,
                   .backward = pass_gradient_on, .gives_mask = moves_masks));

NDArray *(nd_copyto)(NDArray *data, NDContext ctx, const NDOptions *options) {
    return operator_call(&copyto_operator, ND_LIST(data), options, &(Move){.ctx = ctx});
}

static Array *as_in_context_compose(const Composition *self) {
    Device *device = device_for_context(((const Move *)self->parameters)->ctx);
    if (device == array_device(self->data)) {
        return view_through(self->data, &self->data->layout);
    }
    if (device != NULL && array_is_quantised(self->data)) {
        return temporary(array_on_device(self->data, device));
    }
    return op_apply_into(self->out, &copyto_operator, INPUTS(self->data), self->parameters);
}

COMPOSITE(as_in_context, "", "data",
          "A view of the array if it is already on the context, otherwise a copy there.",
          .schema = &move_schema, .traits = GIVES_VIEW, .weights = 1U << 0,
          EXAMPLE("x, mx.cpu(0)", "x, nd_cpu(0)"));

NDArray *(nd_as_in_context)(NDArray *data, NDContext ctx, const NDOptions *options) {
    return operator_call(&as_in_context_operator, ND_LIST(data), options, &(Move){.ctx = ctx});
}

static bool assign_infer(const Call *call, Signature *result) {
    if (call->out == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "needs out, the array to assign to");
    }
    result->shape = *array_shape(call->out);
    result->dtype = array_dtype(call->out);
    result->device = array_device(call->out);
    NDShape shape = shape_without_surplus_axes(array_shape(call->inputs[0]), result->shape.ndim);
    return shape_broadcasts_to(&shape, &result->shape) ||
           FAIL(ND_ERROR_SHAPE, "cannot assign a value of shape %s to a target of shape %s",
                SHAPE_TEXT(array_shape(call->inputs[0])), SHAPE_TEXT(&result->shape));
}

static bool assign_write(const Call *call, Array *target) {
    Array *value = call->inputs[0];
    NDShape shape = shape_without_surplus_axes(array_shape(value), array_shape(target)->ndim);
    OWNED Array *trimmed =
        shape.ndim < array_shape(value)->ndim ? array_read_as(value, &shape) : array_retain(value);
    return trimmed != NULL && array_assign(target, trimmed);
}

OPERATOR(assign, "", "value",
         "out[...] = value, which is broadcast, converted and moved to suit it.",
         EXAMPLE("x[0], out=x", "x, nd_index(x, ND_AT(0))"),
         PRIMITIVE(.infer = assign_infer, .write = assign_write, .writes_anywhere = true,
                   .backward = pass_gradient_on, .gives_mask = assigns_mask));

bool op_assign(Array *target, Array *value) {
    return target != NULL && op_apply_into(target, &assign_operator, INPUTS(value), NULL) != NULL;
}

NDStatus(nd_assign)(NDArray *target, NDArray *value, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    operator_invoke(&assign_operator, ND_LIST(value),
                    &(NDOptions){sizeof(NDOptions), NULL, target});
    return call_status();
}
