/* An element-wise operator is a formula of one instruction. */
#include "ops/math/elementwise.h"

#include "ndarray/fusion/recipe.h"
#include <math.h>

/* Dividing pixels by 255 is so common that the 0s and 1s would go unnoticed. */
static bool check_division(const Call *call, NDDType dtype) {
    return dtype_size(dtype) > 1 || !call->inputs[1]->storage->is_number ||
           FAIL(ND_ERROR_DTYPE,
                "dividing %s by a number would drop the fraction; cast the array to float32 "
                "first (nd_cast, or astype), or use floor_divide",
                nd_dtype_name(dtype));
}

bool elementwise_infer(const Call *call, Signature *result) {
    if (call->op->variant == OP_DIVIDE && !check_division(call, result->dtype)) {
        return false;
    }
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

/* The usual exponents need no general power, which is twenty times slower. */
static void simplify_power(Formula *formula) {
    static const struct {
        double exponent;
        Opcode opcode;
    } powers[] = {{2, OP_SQUARE},      {3, OP_CUBE},     {1, OP_COPY},    {0.5, OP_SQRT},
                  {-1, OP_RECIPROCAL}, {-2, OP_RSQUARE}, {-0.5, OP_RSQRT}};
    const Storage *exponent = formula->operands[1]->storage;
    if (!dtype_is_float(formula->dtype)) {
        formula->opcode = OP_INTEGER_POWER;
        return;
    }
    for (size_t item = 0; item < COUNT_OF(powers) && exponent->is_number; item++) {
        if (exponent->number == powers[item].exponent) {
            *formula = (Formula){powers[item].opcode, formula->dtype, {formula->operands[0]}};
            return;
        }
    }
}

static bool is_beyond_float32(const Storage *storage) {
    return storage->is_number && dtype_compute(storage->dtype) == COMPUTE_FLOAT &&
           isnormal(storage->number) && !isnormal((float)storage->number);
}

/* A factor such as 1e-50 is 0 as a float32, though its product with 1e30 is not. `wide` gets the
 * reference to the number as a float64. */
static bool widen_for_number(Formula *formula, Array **wide) {
    bool is_sum = formula->opcode == OP_ADD || formula->opcode == OP_SUBTRACT;
    for (int item = 0; formula_has(formula, item) && *wide == NULL; item++) {
        const Storage *storage = formula->operands[item]->storage;
        if (is_beyond_float32(storage) && !(is_sum && fabsl(storage->number) < 1)) {
            *wide = array_constant(&ND_SHAPE_0D, ND_FLOAT64, storage->device, storage->number);
            formula->operands[item] = *wide;
            formula->dtype = ND_FLOAT64;
            if (*wide == NULL) {
                fault_prefix("%Lg is beyond the range of float32: ", storage->number);
                return false;
            }
        }
    }
    return true;
}

/* It is computed in the dtype of the last input, which is never a condition. */
static inline bool describe(const Call *call, Formula *formula, Array **wide) {
    *formula =
        (Formula){(Opcode)call->op->variant, array_dtype(call->inputs[call->input_count - 1])};
    bool has_number = false;
    for (int item = 0; item < call->input_count; item++) {
        formula->operands[item] = call->inputs[item];
        has_number |= call->inputs[item]->storage->is_number;
    }
    if (formula->opcode == OP_POWER && formula_has(formula, 1)) {
        simplify_power(formula);
    }
    return !has_number || (call->op->traits & WIDENS) == 0 || widen_for_number(formula, wide);
}

Array *elementwise_produce(const Call *call, const Signature *result) {
    Formula formula;
    OWNED Array *wide = NULL;
    return describe(call, &formula, &wide) ? array_defer(&formula, &result->shape, result->dtype)
                                           : NULL;
}

bool elementwise_write(const Call *call, Array *target) {
    Formula formula;
    OWNED Array *wide = NULL;
    return describe(call, &formula, &wide) && array_compute_into(target, &formula);
}
