/* Element-wise operators of one array. In a gradient, x is the input, y the output, and g the
 * output's gradient. */
#include "ops/elementwise.h"

/* SMOOTH(name, opcode, dtypes, help, what the gradient needs, gradient)
 * FLAT(name, opcode, dtypes, help), whose gradient is zero */
/* clang-format off */
#define UNARY_OPERATORS(SMOOTH, FLAT)                                                              \
    SMOOTH(negative, NEGATIVE, NUMBERS, "-x.", 0, nd_negative(g))                                  \
    SMOOTH(abs, ABS, NUMBERS, "The absolute value.", SAVES_FIRST, nd_multiply(g, nd_sign(x)))      \
    FLAT(sign, SIGN, NUMBERS, "-1, 0 or 1; 0 for NaN.")                                            \
    SMOOTH(square, SQUARE, NUMBERS, "x * x.", SAVES_FIRST, nd_multiply(g, nd_add(x, x)))           \
    SMOOTH(relu, RELU, NUMBERS, "max(x, 0).", SAVES_OUTPUT, nd_where(y, g, nd_scalar(0)))          \
    FLAT(floor, FLOOR, NUMBERS, "Rounds down.")                                                    \
    FLAT(ceil, CEIL, NUMBERS, "Rounds up.")                                                        \
    SMOOTH(reciprocal, RECIPROCAL, FLOATS, "1 / x.", SAVES_OUTPUT,                                 \
           nd_negative(nd_multiply(g, nd_square(y))))                                              \
    SMOOTH(sqrt, SQRT, FLOATS, "The square root.", SAVES_OUTPUT, nd_divide(g, nd_add(y, y)))       \
    SMOOTH(exp, EXP, FLOATS, "e to the power x.", SAVES_OUTPUT, nd_multiply(g, y))                 \
    SMOOTH(log, LOG, FLOATS, "The natural logarithm.", SAVES_FIRST, nd_divide(g, x))               \
    SMOOTH(sin, SIN, FLOATS, "The sine of radians.", SAVES_FIRST, nd_multiply(g, nd_cos(x)))       \
    SMOOTH(cos, COS, FLOATS, "The cosine of radians.", SAVES_FIRST,                                \
           nd_negative(nd_multiply(g, nd_sin(x))))                                                 \
    SMOOTH(tanh, TANH, FLOATS, "The hyperbolic tangent.", SAVES_OUTPUT,                            \
           nd_multiply(g, one_minus(nd_square(y))))                                                \
    SMOOTH(sigmoid, SIGMOID, FLOATS, "1 / (1 + exp(-x)).", SAVES_OUTPUT,                           \
           nd_multiply(g, nd_multiply(y, one_minus(y))))
/* clang-format on */

static NDArray *one_minus(NDArray *x) {
    return nd_subtract(nd_scalar(1), x);
}

#define DEFINE_OPERATOR(name, opcode, dtypes, help, ...)                                           \
    static const Operator name##_operator = {{#name, "nd_" #name, "", "data", help},               \
                                             .accepts = ACCEPTS_##dtypes,                          \
                                             ELEMENTWISE(OP_##opcode),                             \
                                             __VA_ARGS__};                                         \
    NDArray *(nd_##name)(NDArray * x, const NDOptions *options) {                                  \
        return operator_call(&name##_operator, ND_LIST(x), options, NULL);                         \
    }

#define DEFINE_SMOOTH(name, opcode, dtypes, help, needs, formula)                                  \
    static NDArray *name##_gradient(const Backward *step) {                                        \
        NDArray *g = step->gradient;                                                               \
        __attribute__((unused)) NDArray *x = step->inputs[0];                                      \
        __attribute__((unused)) NDArray *y = step->output;                                         \
        return formula;                                                                            \
    }                                                                                              \
    DEFINE_OPERATOR(name, opcode, dtypes, help, .gradient = name##_gradient, .saves = {needs})
#define DEFINE_FLAT(...) DEFINE_OPERATOR(__VA_ARGS__, .gradient = NULL)

UNARY_OPERATORS(DEFINE_SMOOTH, DEFINE_FLAT)

const Operator *const unary_operators[] = {UNARY_OPERATORS(LIST_OPERATOR, LIST_OPERATOR) NULL};
