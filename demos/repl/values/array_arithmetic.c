/* Python's operators on arrays. */
#include "values/arrays.h"

Value *array_unary(Operation operation, Value *array) {
    if (operation == OP_PLUS) {
        return new_array(nd_identity(array->array, HERE), array->kind);
    }
    if (operation == OP_INVERT && nd_dtype(array->array) != ND_BOOL) {
        raise_unsupported_operands(operation, array, NULL);
    }
    return new_array(operation == OP_NEGATE ? nd_negative(array->array, HERE)
                                            : nd_logical_not(array->array, HERE),
                     array->kind);
}

static NDArray *matmul(NDArray *a, NDArray *b, const NDOptions *options) {
    return nd_matmul(a, b, .out = options->out, HERE);
}

typedef NDArray *(*BinaryFunction)(NDArray *a, NDArray *b, const NDOptions *options);

static const BinaryFunction binary_functions[OP_LIMIT] = {
    [OP_ADD] = nd_add,
    [OP_SUBTRACT] = nd_subtract,
    [OP_MULTIPLY] = nd_multiply,
    [OP_DIVIDE] = nd_divide,
    [OP_FLOOR_DIVIDE] = nd_floor_divide,
    [OP_MODULO] = nd_modulo,
    [OP_POWER] = nd_power,
    [OP_MATMUL] = matmul,
    [OP_AND] = nd_logical_and,
    [OP_OR] = nd_logical_or,
    [OP_XOR] = nd_logical_xor,
    [OP_EQUAL] = nd_equal,
    [OP_NOT_EQUAL] = nd_not_equal,
    [OP_LESS] = nd_lesser,
    [OP_LESS_EQUAL] = nd_lesser_equal,
    [OP_GREATER] = nd_greater,
    [OP_GREATER_EQUAL] = nd_greater_equal,
};

/* Returns NULL if the value cannot be an operand beside the array `model`. */
static NDArray *operand_of(Value *value, const Value *model) {
    if (is_number(value)) {
        return temporary(nd_scalar(exact_number(value)));
    }
    if (model->kind == KIND_NUMPY && is_sequence(value)) {
        return host_array_of(value);
    }
    return value->kind == model->kind ? value->array : NULL;
}

void check_division(const Value *dividend, const Value *divisor) {
    const Value *array = is_array(dividend) ? dividend : divisor;
    const Value *other = is_array(dividend) ? divisor : dividend;
    if (is_array(array) && other->kind == KIND_FLOAT && !is_float_dtype(nd_dtype(array->array))) {
        raise_error(ERROR_TYPE,
                    "dividing with an array of %s would drop the fraction; cast it first with "
                    ".astype('float32'), or use // or nd.floor_divide",
                    nd_dtype_name(nd_dtype(array->array)));
    }
}

Value *array_binary(Operation operation, Value *left, Value *right, bool in_place) {
    Value *model = is_array(left) ? left : right;
    Value *values[] = {left, right};
    NDArray *operands[] = {operand_of(left, model), operand_of(right, model)};
    bool is_logical = operation >= OP_AND && operation <= OP_XOR;
    if (operands[0] == NULL || operands[1] == NULL || binary_functions[operation] == NULL ||
        (is_logical && nd_dtype(model->array) != ND_BOOL)) {
        raise_unsupported_operands(operation, left, right);
    }
    if (model->kind == KIND_NUMPY) {
        numpy_promote(operation, values, operands, in_place);
    } else if (operation == OP_DIVIDE) {
        check_division(left, right);
    }
    bool writes_directly = in_place && model->kind != KIND_NUMPY;
    NDOptions options = {sizeof options, current_line(), writes_directly ? left->array : ND_ABSENT};
    NDArray *result = binary_functions[operation](operands[0], operands[1], &options);
    check_library();
    if (model->kind == KIND_NUMPY) {
        return numpy_result(operation, operands, temporary(result), in_place ? left : NULL);
    }
    return in_place ? left : new_array(result, KIND_ARRAY);
}
