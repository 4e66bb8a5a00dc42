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
OF_ONE(rint, ceil(x - 0.5))
OF_ONE(not, x == 0)
OF_ONE(isnan, isnan(x) != 0)
OF_ONE(isinf, isinf(x) != 0)
OF_ONE(isfinite, isfinite(x) != 0)
OF_ONE(rsqrt, pow(x, -0.5))
OF_ONE(rcbrt, pow(x, -1.0 / 3))
OF_ONE(degrees, x / M_PI * 180)
OF_ONE(radians, x / 180 * M_PI)
OF_ONE(softsign, x / (1 + fabs(x)))
OF_ONE(softrelu, log(1 + exp(x)))
OF_ONE(gelu, x / 2 * (1 + erf(x / sqrt(2))))
OF_ONE(silu, x / (1 + exp(-x)))
OF_ONE(hard_sigmoid, fmin(fmax(0.4 * x + 0.3, 0), 1))
OF_ONE(clip, fmin(fmax(x, 0), 1))
OF_ONE(leaky, x > 0 ? x : x / 4)
OF_ONE(elu, x > 0 ? x : 0.7 * (exp(x) - 1))
OF_ONE(selu, 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * (exp(x) - 1)))
OF_TWO(modulo, b == 0 ? 0 : a - b * floor(a / b))
OF_TWO(and, a != 0 && b != 0)
OF_TWO(or, a != 0 || b != 0)
OF_TWO(xor, (a != 0) + (b != 0) == 1)
OF_TWO(isclose, fabs(a - b) <= 1.03 + 0.21 * fabs(b))
OF_TWO(add, a + b)
OF_TWO(subtract, a - b)
OF_TWO(multiply, (a * b))
OF_TWO(divide, a / b)
OF_TWO(floor_divide, floor(a / b))
OF_TWO(equal, a == b)
OF_TWO(not_equal, a != b)
OF_TWO(greater, a > b)
OF_TWO(greater_equal, a >= b)
OF_TWO(lesser, a < b)
OF_TWO(lesser_equal, a <= b)

double inverse_erf(double x) {
    double low = -7;
    double high = 7;
    for (int step = 0; step < 70; step++) {
        double middle = (low + high) / 2;
        *(erf(middle) < x ? &low : &high) = middle;
    }
    return low;
}

static void add_all(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        result->values[item] = 0;
        for (int input = 0; input < problem->input_count; input++) {
            result->values[item] = problem->inputs[input].values[item] + result->values[item];
        }
    }
}

static void allclose(const Problem *problem, Tensor *result) {
    map_binary(problem, result);
    double all = 1;
    EACH_ELEMENT(item, result) {
        all *= result->values[item];
    }
    result->shape = ND_SHAPE(1);
    result->values[0] = all;
}

static void prelu(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        double x = problem->inputs[0].values[item];
        result->values[item] =
            x > 0 ? x : x * problem->inputs[1].values[coordinates_of(&result->shape, item).dims[1]];
    }
}

/* 37 columns reach both a vector loop and its tail. */
/* clang-format off */
#define UNARY_WITH(op, dtypes, domain, keywords, function)                                         \
    {op, dtypes, "2x37:" domain, keywords, map_unary, .unary = (function)},                        \
    {op, dtypes, "0d:" domain, keywords, map_unary, .unary = (function)},                          \
    {op, dtypes, "0x3:" domain, keywords, map_unary, .unary = (function)}
#define UNARY(op, dtypes, domain, function) UNARY_WITH(op, dtypes, domain, "", function)
#define PAIRS(op, dtypes, left, right, keywords, reference, function)                              \
    {op, dtypes, "2x37:" left " 2x37:" right, keywords, reference, .binary = (function)},          \
    {op, dtypes, "2x1x4:" left " 3x1:" right, keywords, reference, .binary = (function)},          \
    {op, dtypes, "0d:" left " 0d:" right, keywords, reference, .binary = (function)},              \
    {op, dtypes, "0x3:" left " 3:" right, keywords, reference, .binary = (function)}
#define BINARY(op, dtypes, left, right, function)                                                  \
    PAIRS(op, dtypes, left, right, "", map_binary, function)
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
    UNARY("trunc", NUMBERS, "", trunc),
    UNARY("round", NUMBERS, "", round),
    UNARY("rint", NUMBERS, "", rint_of),
    UNARY("logical_not", ANY_DTYPE, "", not_of),
    UNARY("isnan", ANY_DTYPE, "", isnan_of),
    UNARY("isinf", ANY_DTYPE, "", isinf_of),
    UNARY("isfinite", ANY_DTYPE, "", isfinite_of),
    UNARY("rsqrt", FLOATS, "positive", rsqrt_of),
    UNARY("cbrt", FLOATS, "positive", cbrt),
    UNARY("rcbrt", FLOATS, "positive", rcbrt_of),
    UNARY("expm1", FLOATS, "", expm1),
    UNARY("log2", FLOATS, "positive", log2),
    UNARY("log10", FLOATS, "positive", log10),
    UNARY("log1p", FLOATS, "positive", log1p),
    UNARY("erf", FLOATS, "", erf),
    UNARY("erfc", FLOATS, "", erfc),
    UNARY("erfinv", FLOATS, "unit", inverse_erf),
    UNARY("gamma", FLOATS, "positive", tgamma),
    UNARY("gammaln", FLOATS, "positive", lgamma),
    UNARY("tan", FLOATS, "unit", tan),
    UNARY("arcsin", FLOATS, "unit", asin),
    UNARY("arccos", FLOATS, "unit", acos),
    UNARY("arctan", FLOATS, "", atan),
    UNARY("sinh", FLOATS, "", sinh),
    UNARY("cosh", FLOATS, "", cosh),
    UNARY("arcsinh", FLOATS, "", asinh),
    UNARY("arccosh", FLOATS, "above_one", acosh),
    UNARY("arctanh", FLOATS, "unit", atanh),
    UNARY("degrees", FLOATS, "", degrees_of),
    UNARY("radians", FLOATS, "", radians_of),
    UNARY("softsign", FLOATS, "", softsign_of),
    UNARY("softrelu", FLOATS, "wide", softrelu_of),
    UNARY("gelu", FLOATS, "wide", gelu_of),
    UNARY("silu", FLOATS, "wide", silu_of),
    {"gammaln", FLOATS, "5:wide", "", map_unary, .unary = lgamma},
    UNARY_WITH("hard_sigmoid", FLOATS, "", "alpha=0.4 beta=0.3", hard_sigmoid_of),
    UNARY_WITH("clip", NUMBERS, "", "a_min=0 a_max=1", clip_of),
    UNARY_WITH("Activation", FLOATS, "", "act_type=softrelu", softrelu_of),
    {"Activation", FLOATS, "5", "act_type=relu", map_unary, .unary = relu_of},
    {"Activation", FLOATS, "5", "act_type=sigmoid", map_unary, .unary = sigmoid_of},
    {"Activation", FLOATS, "5", "act_type=tanh", map_unary, .unary = tanh},
    {"Activation", FLOATS, "5", "act_type=softsign", map_unary, .unary = softsign_of},
    UNARY("LeakyReLU", FLOATS, "", leaky_of),
    {"LeakyReLU", FLOATS, "9", "act_type=elu slope=0.7", map_unary, .unary = elu_of},
    {"LeakyReLU", FLOATS, "9", "act_type=selu", map_unary, .unary = selu_of},
    {"LeakyReLU", FLOATS, "9", "act_type=gelu", map_unary, .unary = gelu_of},
    {"LeakyReLU", FLOATS, "9", "act_type=rrelu lower_bound=0.25 upper_bound=0.25 training",
     map_unary, .unary = leaky_of},
    {"LeakyReLU", FLOATS, "2x3x2 3", "act_type=prelu gamma=@1", prelu},
    BINARY("modulo", NUMBERS, "wide", "positive", modulo_of),
    {"modulo", NUMBERS, "9 9", "", map_binary, .binary = modulo_of},
    BINARY("hypot", FLOATS, "", "", hypot),
    BINARY("arctan2", FLOATS, "", "", atan2),
    BINARY("logical_and", ANY_DTYPE, "", "", and_of),
    BINARY("logical_or", ANY_DTYPE, "", "", or_of),
    BINARY("logical_xor", ANY_DTYPE, "", "", xor_of),
    PAIRS("isclose", ANY_DTYPE, "", "", "atol=1.03 rtol=0.21", map_binary, isclose_of),
    PAIRS("allclose", ANY_DTYPE, "", "", "atol=1.03 rtol=0.21", allclose, isclose_of),
    {"add_n", ANY_DTYPE, "2x5 2x5 2x5", "", add_all},
    {"add_n", ANY_DTYPE, "0d", "", add_all},
    {"add_n", ANY_DTYPE, "0x2 0x2", "", add_all},
    BINARY("add", ANY_DTYPE, "", "", add_of),
    BINARY("subtract", NUMBERS, "", "", subtract_of),
    BINARY("multiply", ANY_DTYPE, "", "", multiply_of),
    BINARY("divide", NUMBERS, "", "positive", divide_of),
    BINARY("floor_divide", NUMBERS, "wide", "positive", floor_divide_of),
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
