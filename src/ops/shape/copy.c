/* Copies, casts, moves between contexts, and assignment. */
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "ops/math/elementwise.h"

/* Back to the input's dtype and context, whichever of them changed. */
static NDArray *copy_gradient(const Backward *step) {
    const Edge *edge = &step->edges[0];
    NDArray *gradient = sum_to_shape(step->gradient, input_shape(step, 0));
    if (nd_dtype(gradient) == edge->dtype &&
        nd_context_equal(nd_context(gradient), edge->device->context)) {
        return gradient;
    }
    if (nd_context_equal(nd_context(gradient), edge->device->context)) {
        return nd_cast(gradient, edge->dtype);
    }
    NDArray *moved =
        nd_empty(*input_shape(step, 0), .dtype = edge->dtype, .ctx = edge->device->context);
    return nd_assign(moved, gradient) == ND_OK ? moved : NULL;
}

static bool copy_write(const Call *call, Array *target) {
    return array_assign(target, call->inputs[0]);
}

static Array *identity_produce(const Call *call, const Signature *result) {
    (void)result;
    return array_snapshot(call->inputs[0]);
}

const Operator identity_operator = {
    {"identity", "nd_identity", "copy", "data", "A copy."},
    .traits = WRITES_ANYWHERE,
    .produce = identity_produce,
    .write = copy_write,
    .gives_mask = moves_masks,
    .gradient = copy_gradient,
};

NDArray *(nd_identity)(NDArray *data, const NDOptions *options) {
    return operator_call(&identity_operator, ND_LIST(data), options, NULL);
}

static const Operator stop_gradient_operator = {
    {"stop_gradient", "nd_stop_gradient", "BlockGrad", "data",
     "A copy that passes no gradient back."},
    .traits = WRITES_ANYWHERE,
    .produce = identity_produce,
    .write = copy_write,
    .gives_mask = moves_masks,
};

NDArray *(nd_stop_gradient)(NDArray *data, const NDOptions *options) {
    return operator_call(&stop_gradient_operator, ND_LIST(data), options, NULL);
}

static NDArray *tie_gradient(const Backward *step) {
    return step->input == 0 ? step->gradient : ND_ABSENT;
}

static bool tie_gives_mask(const Call *call) {
    return array_is_mask(call->inputs[0]);
}

Array *tie_to_tape(Array *value, Array *anchor) {
    static const Operator tie_operator = {{"tie", "", "", "value anchor", ""},
                                          .traits = MIXES_INPUTS,
                                          .produce = identity_produce,
                                          .gives_mask = tie_gives_mask,
                                          .gradient = tie_gradient};
    return operator_apply_to(&tie_operator, value, anchor, NULL);
}

typedef struct Cast {
    NDOptions options;
    NDDType dtype;
} Cast;

static bool cast_infer(const Call *call, Signature *result) {
    result->dtype = ((const Cast *)call->parameters)->dtype;
    return dtype_check(result->dtype);
}

/* A cast to integers asks for positions. */
static bool cast_gives_mask(const Call *call) {
    return array_is_mask(call->inputs[0]) &&
           dtype_is_float(((const Cast *)call->parameters)->dtype);
}

SCHEMA(cast_schema, NDOptions, Cast, (.options = {ND_DEFAULTS(NDOptions)}),
       KEYWORD("dtype", DTYPE, Cast, dtype, REQUIRED, "The new element type."));

static const Operator cast_operator = {
    {"cast", "nd_cast", "Cast astype", "data",
     "A copy in another dtype. Floats become integers by truncation, and NaN becomes 0."},
    &cast_schema,
    .infer = cast_infer,
    ELEMENTWISE(OP_COPY),
    .gives_mask = cast_gives_mask,
    .gradient = copy_gradient,
};

NDArray *(nd_cast)(NDArray *data, NDDType dtype, const NDOptions *options) {
    return operator_call(&cast_operator, ND_LIST(data), options, &(Cast){.dtype = dtype});
}

typedef struct Move {
    NDOptions options;
    NDContext ctx;
} Move;

static bool move_infer(const Call *call, Signature *result) {
    result->device = device_for_context(((const Move *)call->parameters)->ctx);
    return result->device != NULL;
}

SCHEMA(move_schema, NDOptions, Move, (.options = {ND_DEFAULTS(NDOptions)}),
       KEYWORD("ctx", CONTEXT, Move, ctx, REQUIRED, "Where the result lives."));

static const Operator copyto_operator = {
    {"copyto", "nd_copyto", "", "data", "A copy on the given context."},
    &move_schema,
    .traits = WRITES_ANYWHERE,
    .infer = move_infer,
    .write = copy_write,
    .gives_mask = moves_masks,
    .gradient = copy_gradient,
};

NDArray *(nd_copyto)(NDArray *data, NDContext ctx, const NDOptions *options) {
    return operator_call(&copyto_operator, ND_LIST(data), options, &(Move){.ctx = ctx});
}

static Array *view_or_move(const Call *call, const Signature *result) {
    Array *input = call->inputs[0];
    if (array_device(input) == result->device) {
        return array_view_with_history(input, &input->layout);
    }
    return operator_apply(&(Call){&copyto_operator, call->parameters, call->inputs, 1, call->out});
}

static const Operator as_in_context_operator = {
    {"as_in_context", "nd_as_in_context", "", "data",
     "A view of the array if it is already on the context, otherwise a copy there."},
    &move_schema,
    .traits = COMPOSITE,
    .infer = move_infer,
    .produce = view_or_move,
};

NDArray *(nd_as_in_context)(NDArray *data, NDContext ctx, const NDOptions *options) {
    return operator_call(&as_in_context_operator, ND_LIST(data), options, &(Move){.ctx = ctx});
}

static bool assign_infer(const Call *call, Signature *result) {
    if (call->out == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "needs out, the array to assign to");
    }
    *result = (Signature){*array_shape(call->out), array_dtype(call->out), array_device(call->out)};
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

static const Operator assign_operator = {
    {"assign", "nd_assign", "", "value",
     "out[...] = value, which is broadcast, converted and moved to suit it."},
    .traits = WRITES_ANYWHERE,
    .infer = assign_infer,
    .write = assign_write,
    .gives_mask = assigns_mask,
    .gradient = copy_gradient,
};

NDStatus(nd_assign)(NDArray *target, NDArray *value, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    operator_invoke(&assign_operator, ND_LIST(value),
                    &(NDOptions){sizeof(NDOptions), NULL, target});
    return call_status();
}

const Operator *const copy_operators[] = {
    &identity_operator,
    &cast_operator,
    &copyto_operator,
    &as_in_context_operator,
    &assign_operator,
    &stop_gradient_operator,
    NULL,
};
