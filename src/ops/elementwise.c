/* An element-wise operator is a formula of one instruction. */
#include "ops/elementwise.h"

#include "ndarray/recipe.h"

bool elementwise_infer(const Call *call, Signature *result) {
    result->shape = *array_shape(call->inputs[0]);
    for (int item = 1; item < call->input_count; item++) {
        if (!shape_broadcast(&result->shape, array_shape(call->inputs[item]), &result->shape)) {
            return false;
        }
    }
    return true;
}

/* It is computed in the dtype of the last input, which is never a condition. */
static Formula formula_of(const Call *call) {
    Formula formula = {
        (Opcode)call->op->variant, array_dtype(call->inputs[call->input_count - 1]), {NULL}};
    if (formula.opcode == OP_POWER && !dtype_is_float(formula.dtype)) {
        formula.opcode = OP_INTEGER_POWER;
    }
    for (int item = 0; item < call->input_count; item++) {
        formula.operands[item] = call->inputs[item];
    }
    return formula;
}

Array *elementwise_produce(const Call *call, const Signature *result) {
    Formula formula = formula_of(call);
    return array_defer(&formula, &result->shape, result->dtype);
}

bool elementwise_write(const Call *call, Array *target) {
    Formula formula = formula_of(call);
    return array_compute_into(target, &formula);
}
