/* Python's arithmetic. Integers have 64 bits, and an overflow is an error. */
#include "values/operations.h"
#include <math.h>

static _Noreturn void raise_zero_division(void) {
    raise_error(ERROR_ZERO_DIVISION, "division by zero");
}

static int64_t integer_power(int64_t base, int64_t exponent) {
    int64_t result = 1;
    for (; exponent > 0; exponent /= 2) {
        check_overflow(exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result));
        check_overflow(exponent > 1 && __builtin_mul_overflow(base, base, &base));
    }
    return result;
}

static int64_t integer_division(Operation operation, int64_t left, int64_t right) {
    if (right == 0) {
        raise_zero_division();
    }
    if (right == -1) {
        check_overflow(left == INT64_MIN && operation != OP_MODULO);
        return operation == OP_MODULO ? 0 : -left;
    }
    bool rounds_down = left % right != 0 && (left < 0) != (right < 0);
    return operation == OP_MODULO ? left % right + (rounds_down ? right : 0)
                                  : left / right - rounds_down;
}

static int64_t integer_shift(Operation operation, int64_t left, int64_t right) {
    if (right < 0) {
        raise_error(ERROR_VALUE, "negative shift count");
    }
    if (operation == OP_SHIFT_RIGHT) {
        return left >> (right < 63 ? right : 63);
    }
    for (; left != 0 && right > 0; right--) {
        check_overflow(__builtin_mul_overflow(left, 2, &left));
    }
    return left;
}

static int64_t integer_result(Operation operation, int64_t left, int64_t right) {
    int64_t result = 0;
    switch (operation) {
    case OP_ADD:
        check_overflow(__builtin_add_overflow(left, right, &result));
        return result;
    case OP_SUBTRACT:
        check_overflow(__builtin_sub_overflow(left, right, &result));
        return result;
    case OP_MULTIPLY:
        check_overflow(__builtin_mul_overflow(left, right, &result));
        return result;
    case OP_FLOOR_DIVIDE:
    case OP_MODULO:
        return integer_division(operation, left, right);
    case OP_POWER:
        return integer_power(left, right);
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_XOR:
        return left ^ right;
    default:
        return integer_shift(operation, left, right);
    }
}

static double float_modulo(double left, double right) {
    double rest = fmod(left, right);
    if (rest == 0) {
        return copysign(0, right);
    }
    return (rest < 0) != (right < 0) ? rest + right : rest;
}

static double float_result(Operation operation, double left, double right) {
    switch (operation) {
    case OP_ADD:
        return left + right;
    case OP_SUBTRACT:
        return left - right;
    case OP_MULTIPLY:
        return left * right;
    case OP_DIVIDE:
        return left / right;
    case OP_FLOOR_DIVIDE:
        return round((left - float_modulo(left, right)) / right);
    case OP_MODULO:
        return float_modulo(left, right);
    default:
        return pow(left, right);
    }
}

/* A scalar from an array follows NumPy 1: it never raises an error, and the result is float32 only
 * if both operands are. */
static Value *apply_to_floats(Operation operation, Value *left, Value *right) {
    double first = as_number(left, "an operand");
    double second = as_number(right, "an operand");
    double result = float_result(operation, first, second);
    if (left->dtype != ND_DTYPE_DEFAULT || right->dtype != ND_DTYPE_DEFAULT) {
        bool stays = left->dtype == right->dtype && left->dtype == ND_FLOAT32;
        return new_typed_float(result, stays ? ND_FLOAT32 : ND_FLOAT64);
    }
    if (operation == OP_POWER ? first == 0 && second < 0 : operation >= OP_DIVIDE && second == 0) {
        raise_zero_division();
    }
    if (operation == OP_POWER && isfinite(first) && isfinite(second) && !isfinite(result)) {
        raise_error(isnan(result) ? ERROR_VALUE : ERROR_OVERFLOW, "%g ** %g is not a %s number",
                    first, second, isnan(result) ? "real" : "finite");
    }
    return new_float(result);
}

static Value *apply_to_numbers(Operation operation, Value *left, Value *right) {
    bool are_integers = is_integer(left) && is_integer(right);
    if (operation == OP_MATMUL || (operation > OP_MATMUL && !are_integers)) {
        raise_unsupported_operands(operation, left, right);
    }
    if (!are_integers || operation == OP_DIVIDE || (operation == OP_POWER && right->integer < 0)) {
        return apply_to_floats(operation, left, right);
    }
    int64_t result = integer_result(operation, left->integer, right->integer);
    bool is_truth = left->kind == KIND_BOOL && right->kind == KIND_BOOL && operation >= OP_AND &&
                    operation <= OP_XOR;
    return is_truth ? new_bool(result != 0) : new_int(result);
}

static Value *repeat(Value *sequence, int64_t times) {
    if (sequence->kind == KIND_STRING) {
        return add_repeated(new_text(""), as_text(sequence, "a repeated string"), times);
    }
    Value *result = new_value(sequence->kind);
    if (sequence->count > 0 && times > 0) {
        check_item_count((size_t)times);
        check_item_count((size_t)times * sequence->count);
        while (times-- > 0) {
            splice(result, result->count, 0, sequence);
        }
    }
    return result;
}

static bool is_repeatable(const Value *value) {
    return is_sequence(value) || value->kind == KIND_STRING;
}

Value *apply_binary(Operation operation, Value *left, Value *right) {
    if (is_number(left) && is_number(right)) {
        return apply_to_numbers(operation, left, right);
    }
    if (operation == OP_MODULO && left->kind == KIND_STRING) {
        return format_with_percent(left, right);
    }
    if (is_array(left) || is_array(right)) {
        return array_binary(operation, left, right, false);
    }
    if (operation == OP_ADD && left->kind == right->kind && is_repeatable(left)) {
        return is_sequence(left) ? extend(extend(new_value(left->kind), left), right)
                                 : add_string(add_string(new_text(""), left), right);
    }
    if (operation == OP_MULTIPLY && is_repeatable(left) && is_integer(right)) {
        return repeat(left, right->integer);
    }
    if (operation == OP_MULTIPLY && is_integer(left) && is_repeatable(right)) {
        return repeat(right, left->integer);
    }
    raise_unsupported_operands(operation, left, right);
}

Value *apply_in_place(Operation operation, Value *left, Value *right) {
    if (is_array(left)) {
        return array_binary(operation, left, right, true);
    }
    return operation == OP_ADD && left->kind == KIND_LIST ? extend(left, right)
                                                          : apply_binary(operation, left, right);
}

Value *apply_unary(Operation operation, Value *operand) {
    if (operation == OP_NOT) {
        return new_bool(!is_true(operand));
    }
    if (is_array(operand)) {
        return array_unary(operation, operand);
    }
    if (is_integer(operand)) {
        int64_t integer = operand->integer;
        return new_int(
            operation == OP_INVERT
                ? ~integer
                : integer_result(operation == OP_NEGATE ? OP_SUBTRACT : OP_ADD, 0, integer));
    }
    if (operand->kind != KIND_FLOAT || operation == OP_INVERT) {
        raise_unsupported_operands(operation, operand, NULL);
    }
    return operation == OP_NEGATE ? new_typed_float(-operand->number, operand->dtype) : operand;
}
