/* A copy's gradient is the one that it gets, which backward converts to suit the input. */
#include "dispatch/copy.h"

#include "dispatch/masks.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"

void pass_gradient_on(const Backward *step) {
    SHARE(step, 0, step->gradients[0]);
}

bool copy_write(const Call *call, Array *target) {
    return array_assign(target, call->inputs[0]);
}

Array *copy_produce(const Call *call, const Signature *result) {
    (void)result;
    return array_snapshot(call->inputs[0]);
}

const Operator identity_operator = {
    {"identity", "nd_identity", "copy", "data", "A copy."},
    PRIMITIVE(.write = copy_write, .produce = copy_produce, .writes_anywhere = true,
              .backward = pass_gradient_on, .gives_mask = moves_masks),
};
REGISTER(identity_operator);

Array *recorded_copy(Array *value, Array *out) {
    return primitive_apply(&(Call){&identity_operator, NULL, &value, 1, out});
}

static bool tie_gives_mask(const Call *call) {
    return array_is_mask(call->inputs[0]);
}

PRIVATE_OPERATOR(tie, "tie", "value anchor", .traits = MIXES_INPUTS,
                 PRIMITIVE(.produce = copy_produce, .backward = pass_gradient_on,
                           .gives_mask = tie_gives_mask));

Array *tie_to_tape(Array *value, Array *anchor) {
    return primitive_apply(&(Call){&tie_operator, NULL, (Array *[]){value, anchor}, 2});
}

static bool cast_infer(const Call *call, Signature *result) {
    result->dtype = ((const Cast *)call->parameters)->dtype;
    return dtype_check(result->dtype);
}

static Array *cast_produce(const Call *call, const Signature *result) {
    Array *input = call->inputs[0];
    return array_defer(&(Formula){OP_COPY, array_dtype(input), {input}}, &result->shape,
                       result->dtype);
}

/* A cast to integers asks for positions. */
static bool cast_gives_mask(const Call *call) {
    return array_is_mask(call->inputs[0]) &&
           dtype_is_float(((const Cast *)call->parameters)->dtype);
}

PARAMETERS_SCHEMA(cast_schema, NDOptions, Cast,
                  KEYWORD(Cast, dtype, "The new element type.", DTYPE, REQUIRED));

const Operator cast_operator = {
    {"cast", "nd_cast", "Cast astype", "data",
     "A copy in another dtype. Floats become integers by truncation, and NaN becomes 0."},
    &cast_schema,
    EXAMPLE("x, dtype='int32'", "x, ND_INT32"),
    PRIMITIVE(.infer = cast_infer, .write = copy_write, .produce = cast_produce,
              .writes_anywhere = true, .backward = pass_gradient_on, .gives_mask = cast_gives_mask),
};
REGISTER(cast_operator);

Array *recorded_cast(Array *value, NDDType dtype) {
    return primitive_apply(&(Call){&cast_operator, &(Cast){.dtype = dtype}, &value, 1});
}
