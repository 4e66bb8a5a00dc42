/* Where NumPy's operators differ from MXNet's: they promote, compare to bools, and give scalars. */
#include "values/arrays.h"
#include <math.h>

/* The narrowest dtype that holds both. NumPy's int16 is int32 here. */
static NDDType common_dtype(NDDType first, NDDType second) {
    if (first == second || first == ND_BOOL || second == ND_BOOL) {
        return first == ND_BOOL ? second : first;
    }
    if (is_float_dtype(first) != is_float_dtype(second)) {
        NDDType integer = is_float_dtype(first) ? second : first;
        return nd_dtype_size(integer) > 1 ? ND_FLOAT64 : integer == first ? second : first;
    }
    if (nd_dtype_size(first) == nd_dtype_size(second)) {
        return is_float_dtype(first) ? ND_FLOAT32 : ND_INT32;
    }
    return nd_dtype_size(first) > nd_dtype_size(second) ? first : second;
}

/* A number changes an array's dtype only if it is of a higher kind. */
static NDDType with_number(NDDType dtype, const Value *number) {
    if (number->kind == KIND_FLOAT) {
        return is_float_dtype(dtype) ? dtype : ND_FLOAT64;
    }
    return number->kind == KIND_INT && dtype == ND_BOOL ? ND_INT64 : dtype;
}

static NDDType promoted(Operation operation, Value *const *values, NDArray *const *operands) {
    int array = is_number(values[0]);
    NDDType dtype = nd_dtype(operands[array]);
    dtype = is_number(values[!array]) ? with_number(dtype, values[!array])
                                      : common_dtype(dtype, nd_dtype(operands[!array]));
    return operation == OP_DIVIDE && !is_float_dtype(dtype) ? ND_FLOAT64 : dtype;
}

static int rank_of_kind(NDDType dtype) {
    return (dtype != ND_BOOL) + is_float_dtype(dtype);
}

static bool has_negative(NDArray *exponent) {
    NDArray *is_negative = temporary(nd_lesser(exponent, temporary(nd_scalar(0)), HERE));
    return nd_asscalar(temporary(nd_any(is_negative, HERE)), HERE) == 1;
}

void numpy_promote(Operation operation, Value *const *values, NDArray **operands, bool in_place) {
    NDDType dtype = promoted(operation, values, operands);
    if (in_place && rank_of_kind(dtype) > rank_of_kind(nd_dtype(operands[0]))) {
        raise_error(ERROR_TYPE, "the result is %s, which an array of %s cannot hold",
                    nd_dtype_name(dtype), nd_dtype_name(nd_dtype(operands[0])));
    }
    if (operation == OP_POWER && !is_float_dtype(dtype) &&
        (is_number(values[1]) ? exact_number(values[1]) < 0 : has_negative(operands[1]))) {
        raise_error(ERROR_VALUE, "integers cannot be raised to negative integer powers");
    }
    for (int side = 0; side < 2; side++) {
        if (!is_number(values[side]) && nd_dtype(operands[side]) != dtype) {
            operands[side] = temporary(nd_cast(operands[side], dtype, HERE));
        }
    }
}

static NDArray *with_nan_for_zero(NDArray *remainder, NDArray *divisor) {
    NDArray *zeros = temporary(nd_zeros_like(remainder, HERE));
    NDArray *is_zero = temporary(nd_equal(divisor, zeros, HERE));
    return temporary(nd_where(is_zero, temporary(nd_scalar(NAN)), remainder, HERE));
}

Value *numpy_result(Operation operation, NDArray *const *operands, NDArray *result, Value *target) {
    if (operation == OP_MODULO && is_float_dtype(nd_dtype(result))) {
        result = with_nan_for_zero(result, operands[1]);
    }
    if (target != NULL) {
        nd_assign(target->array, result, HERE);
        check_library();
        return target;
    }
    NDDType dtype = operation >= OP_EQUAL ? ND_BOOL : nd_dtype(result);
    Value *array = new_array(nd_cast(result, dtype, HERE), KIND_NUMPY);
    bool is_scalar = operation == OP_MATMUL && nd_shape(operands[0]).ndim == 1 &&
                     nd_shape(operands[1]).ndim == 1;
    return is_scalar ? array_scalar(array) : array;
}
