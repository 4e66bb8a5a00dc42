/* References for the element-wise operators. */
#include "conformance/conformance.h"

static void map_unary(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        result->values[item] = problem->source->unary(problem->inputs[0].values[item]);
    }
}

static void broadcast_inputs(const Problem *problem, Tensor *result) {
    for (int item = 0; item < problem->input_count; item++) {
        shape_broadcast(&result->shape, &problem->inputs[item].shape, &result->shape);
    }
}

static void map_binary(const Problem *problem, Tensor *result) {
    broadcast_inputs(problem, result);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = problem->source->binary(value_at(&problem->inputs[0], &at),
                                                       value_at(&problem->inputs[1], &at));
    }
}

static void where(const Problem *problem, Tensor *result) {
    broadcast_inputs(problem, result);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        bool chooses_x = value_at(&problem->inputs[0], &at) != 0;
        result->values[item] = value_at(&problem->inputs[chooses_x ? 1 : 2], &at);
    }
}

static void where_by_rows(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        bool chooses_x =
            problem->inputs[0].values[coordinates_of(&result->shape, item).dims[0]] != 0;
        result->values[item] = problem->inputs[chooses_x ? 1 : 2].values[item];
    }
}

#define OF_ONE(name, formula)                                                                      \
    static double name##_of(double x) {                                                            \
        return formula;                                                                            \
    }
#define OF_TWO(name, formula)                                                                      \
    static double name##_of(double a, double b) {                                                  \
        return formula;                                                                            \
    }

OF_ONE(negative, -x)
OF_ONE(sign, x == 0 ? 0 : copysign(1, x))
OF_ONE(square, pow(x, 2))
OF_ONE(relu, fmax(x, 0))
OF_ONE(reciprocal, 1 / x)
OF_ONE(sigmoid, 1 / (1 + exp(-x)))
OF_TWO(add, a + b)
OF_TWO(subtract, a - b)
OF_TWO(multiply, (a * b))
OF_TWO(divide, a / b)
OF_TWO(equal, a == b)
OF_TWO(not_equal, a != b)
OF_TWO(greater, a > b)
OF_TWO(greater_equal, a >= b)
OF_TWO(lesser, a < b)
OF_TWO(lesser_equal, a <= b)

/* 37 columns reach both a vector loop and its tail. */
/* clang-format off */
#define UNARY(op, dtypes, domain, function)                                                        \
    {op, dtypes, "2x37:" domain, "", map_unary, .unary = (function)},                              \
    {op, dtypes, "0d:" domain, "", map_unary, .unary = (function)},                                \
    {op, dtypes, "0x3:" domain, "", map_unary, .unary = (function)}
#define BINARY(op, dtypes, left, right, function)                                                  \
    {op, dtypes, "2x37:" left " 2x37:" right, "", map_binary, .binary = (function)},               \
    {op, dtypes, "2x1x4:" left " 3x1:" right, "", map_binary, .binary = (function)},               \
    {op, dtypes, "0d:" left " 0d:" right, "", map_binary, .binary = (function)},                   \
    {op, dtypes, "0x3:" left " 3:" right, "", map_binary, .binary = (function)}
/* clang-format on */

const Case elementwise_cases[] = {
    UNARY("negative", NUMBERS, "", negative_of),
    UNARY("abs", NUMBERS, "", fabs),
    UNARY("sign", NUMBERS, "", sign_of),
    UNARY("square", NUMBERS, "", square_of),
    UNARY("relu", NUMBERS, "", relu_of),
    UNARY("floor", NUMBERS, "", floor),
    UNARY("ceil", NUMBERS, "", ceil),
    UNARY("reciprocal", FLOATS, "positive", reciprocal_of),
    UNARY("sqrt", FLOATS, "positive", sqrt),
    UNARY("exp", FLOATS, "", exp),
    UNARY("log", FLOATS, "positive", log),
    UNARY("sin", FLOATS, "", sin),
    UNARY("cos", FLOATS, "", cos),
    UNARY("tanh", FLOATS, "", tanh),
    UNARY("sigmoid", FLOATS, "", sigmoid_of),
    BINARY("add", ANY_DTYPE, "", "", add_of),
    BINARY("subtract", NUMBERS, "", "", subtract_of),
    BINARY("multiply", ANY_DTYPE, "", "", multiply_of),
    BINARY("divide", NUMBERS, "", "positive", divide_of),
    BINARY("power", NUMBERS, "positive", "", pow),
    BINARY("maximum", ANY_DTYPE, "", "", fmax),
    BINARY("minimum", ANY_DTYPE, "", "", fmin),
    BINARY("equal", ANY_DTYPE, "", "", equal_of),
    BINARY("not_equal", ANY_DTYPE, "", "", not_equal_of),
    BINARY("greater", ANY_DTYPE, "", "", greater_of),
    BINARY("greater_equal", ANY_DTYPE, "", "", greater_equal_of),
    BINARY("lesser", ANY_DTYPE, "", "", lesser_of),
    BINARY("lesser_equal", ANY_DTYPE, "", "", lesser_equal_of),
    {"where", ANY_DTYPE, "3x5:index2 3x5 3x5", "", where},
    {"where", ANY_DTYPE, "3x1:index2f 4 0d", "", where},
    {"where", ANY_DTYPE, "4:index2 4x4 4x4", "", where_by_rows},
    {"where", ANY_DTYPE, "0d:index2 0d 0d", "", where},
    {"where", ANY_DTYPE, "0x2:index2 2 2", "", where},
    {NULL},
};
