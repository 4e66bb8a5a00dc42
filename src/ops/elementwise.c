/* An element-wise operator is a formula of one instruction. */
#include "ops/elementwise.h"

#include "ndarray/recipe.h"

bool elementwise_infer(const Call *call, Signature *result) {
    result->shape = *array_shape(call->inputs[0]);
    for (int item = 1; item < call->input_count; item++) {
        const NDShape *shape = array_shape(call->inputs[item]);
        if (!shape_equal(shape, &result->shape) &&
            !shape_broadcast(&result->shape, shape, &result->shape)) {
            return false;
        }
    }
    return true;
}

/* It is computed in the dtype of the last input, which is never a condition. */
static void describe(const Call *call, Formula *formula) {
    formula->dtype = array_dtype(call->inputs[call->input_count - 1]);
    bool is_integer_power = call->op->variant == OP_POWER && !dtype_is_float(formula->dtype);
    formula->opcode = is_integer_power ? OP_INTEGER_POWER : (Opcode)call->op->variant;
    for (int item = 0; item < MOST_ARGUMENTS; item++) {
        formula->operands[item] = item < call->input_count ? call->inputs[item] : NULL;
    }
}

Array *elementwise_produce(const Call *call, const Signature *result) {
    Formula formula;
    describe(call, &formula);
    return array_defer(&formula, &result->shape, result->dtype);
}

bool elementwise_write(const Call *call, Array *target) {
    Formula formula;
    describe(call, &formula);
    return array_compute_into(target, &formula);
}
