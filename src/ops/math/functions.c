/* Element-wise operators of one array. In a gradient, x is the input, y the output, and g the
 * output's gradient. */
#include "ops/math/elementwise.h"

#include <math.h>

/* SMOOTH(name, opcode, dtypes, help, what the gradient needs, gradient)
 * FLAT(name, opcode, dtypes, help), whose gradient is zero */
/* clang-format off */
#define UNARY_OPERATORS(SMOOTH, FLAT)                                                              \
    SMOOTH(negative, NEGATIVE, NUMBERS, "-x.", 0, nd_negative(g))                                  \
    SMOOTH(abs, ABS, NUMBERS, "The absolute value.", SAVES_FIRST, chain(g, nd_sign(x)))            \
    FLAT(sign, SIGN, NUMBERS, "-1, 0 or 1; 0 for NaN.")                                            \
    SMOOTH(square, SQUARE, NUMBERS, "x * x.", SAVES_FIRST, chain(g, nd_add(x, x)))                 \
    SMOOTH(relu, RELU, NUMBERS, "max(x, 0).", SAVES_OUTPUT, nd_where(y, g, nd_scalar(0)))          \
    FLAT(floor, FLOOR, NUMBERS, "Rounds down.")                                                    \
    FLAT(ceil, CEIL, NUMBERS, "Rounds up.")                                                        \
    FLAT(trunc, TRUNC, NUMBERS, "Rounds toward 0.")                                                \
    FLAT(round, ROUND, NUMBERS, "Rounds to the nearest whole number; halves go away from 0.")      \
    FLAT(rint, RINT, NUMBERS, "Rounds to the nearest whole number; halves go down.")               \
    FLAT(logical_not, NOT, ANY, "1 where x is 0, and 0 elsewhere.")                                \
    FLAT(isnan, IS_NAN, ANY, "1 where x is NaN, and 0 elsewhere.")                                 \
    FLAT(isinf, IS_INFINITE, ANY, "1 where x is infinite, and 0 elsewhere.")                       \
    FLAT(isfinite, IS_FINITE, ANY, "1 where x is neither NaN nor infinite, and 0 elsewhere.")      \
    SMOOTH(reciprocal, RECIPROCAL, FLOATS, "1 / x.", SAVES_OUTPUT,                                 \
           nd_negative(chain(g, nd_square(y))))                                                    \
    SMOOTH(sqrt, SQRT, FLOATS, "The square root.", SAVES_OUTPUT, chain_over(g, nd_add(y, y)))      \
    SMOOTH(exp, EXP, FLOATS, "e to the power x.", SAVES_OUTPUT, chain(g, y))                       \
    SMOOTH(log, LOG, FLOATS, "The natural logarithm.", SAVES_FIRST, chain_over(g, x))              \
    SMOOTH(sin, SIN, FLOATS, "The sine of radians.", SAVES_FIRST, chain(g, nd_cos(x)))             \
    SMOOTH(cos, COS, FLOATS, "The cosine of radians.", SAVES_FIRST,                                \
           nd_negative(chain(g, nd_sin(x))))                                                       \
    SMOOTH(rsqrt, RSQRT, FLOATS, "1 / sqrt(x).", SAVES_FIRST | SAVES_OUTPUT,                       \
           times(chain(g, nd_divide(y, x)), -0.5))                                                 \
    SMOOTH(cbrt, CBRT, FLOATS, "The cube root.", SAVES_OUTPUT,                                     \
           chain_over(g, times(nd_square(y), 3)))                                                  \
    SMOOTH(rcbrt, RCBRT, FLOATS, "1 / cbrt(x).", SAVES_FIRST | SAVES_OUTPUT,                       \
           times(chain(g, nd_divide(y, x)), -1.0 / 3))                                             \
    SMOOTH(expm1, EXPM1, FLOATS, "exp(x) - 1, accurate near 0.", SAVES_FIRST,                      \
           chain(g, nd_exp(x)))                                                                    \
    SMOOTH(log2, LOG2, FLOATS, "The logarithm to base 2.", SAVES_FIRST,                            \
           chain_over(g, times(x, M_LN2)))                                                         \
    SMOOTH(log10, LOG10, FLOATS, "The logarithm to base 10.", SAVES_FIRST,                         \
           chain_over(g, times(x, M_LN10)))                                                        \
    SMOOTH(log1p, LOG1P, FLOATS, "log(1 + x), accurate near 0.", SAVES_FIRST,                      \
           chain_over(g, plus(x, 1)))                                                              \
    SMOOTH(erf, ERF, FLOATS, "The error function.", SAVES_FIRST, chain(g, erf_slope(x)))           \
    SMOOTH(erfc, ERFC, FLOATS, "1 - erf(x), accurate in the tail.", SAVES_FIRST,                   \
           nd_negative(chain(g, erf_slope(x))))                                                    \
    SMOOTH(erfinv, ERFINV, FLOATS, "The inverse of the error function.", SAVES_OUTPUT,             \
           chain_over(g, erf_slope(y)))                                                            \
    SMOOTH(gamma, TGAMMA, FLOATS, "The gamma function.", SAVES_FIRST | SAVES_OUTPUT,               \
           chain(g, nd_multiply(y, polygamma(x, nd_scalar(0)))))                                   \
    SMOOTH(gammaln, LGAMMA, FLOATS, "The logarithm of the gamma function's magnitude.",            \
           SAVES_FIRST, chain(g, polygamma(x, nd_scalar(0))))                                      \
    SMOOTH(tan, TAN, FLOATS, "The tangent of radians.", SAVES_OUTPUT,                              \
           chain(g, plus(nd_square(y), 1)))                                                        \
    SMOOTH(arcsin, ASIN, FLOATS, "The inverse sine.", SAVES_FIRST,                                 \
           chain(g, nd_rsqrt(one_minus_square(x))))                                                \
    SMOOTH(arccos, ACOS, FLOATS, "The inverse cosine.", SAVES_FIRST,                               \
           nd_negative(chain(g, nd_rsqrt(one_minus_square(x)))))                                   \
    SMOOTH(arctan, ATAN, FLOATS, "The inverse tangent.", SAVES_FIRST,                              \
           chain_over(g, plus(nd_square(x), 1)))                                                   \
    SMOOTH(sinh, SINH, FLOATS, "The hyperbolic sine.", SAVES_FIRST, chain(g, nd_cosh(x)))          \
    SMOOTH(cosh, COSH, FLOATS, "The hyperbolic cosine.", SAVES_FIRST, chain(g, nd_sinh(x)))        \
    SMOOTH(arcsinh, ASINH, FLOATS, "The inverse hyperbolic sine.", SAVES_FIRST,                    \
           chain_over(g, nd_hypot(x, nd_scalar(1))))                                               \
    SMOOTH(arccosh, ACOSH, FLOATS, "The inverse hyperbolic cosine.", SAVES_FIRST,                  \
           chain(g, nd_rsqrt(nd_multiply(plus(x, -1), plus(x, 1)))))                               \
    SMOOTH(arctanh, ATANH, FLOATS, "The inverse hyperbolic tangent.", SAVES_FIRST,                 \
           chain_over(g, one_minus_square(x)))                                                     \
    SMOOTH(degrees, DEGREES, FLOATS, "Radians to degrees.", 0, nd_degrees(g))                      \
    SMOOTH(radians, RADIANS, FLOATS, "Degrees to radians.", 0, nd_radians(g))                      \
    SMOOTH(tanh, TANH, FLOATS, "The hyperbolic tangent.", SAVES_OUTPUT,                            \
           squash_backward(OP_TANH_BACKWARD, g, y))                                                \
    SMOOTH(sigmoid, SIGMOID, FLOATS, "1 / (1 + exp(-x)).", SAVES_OUTPUT,                           \
           squash_backward(OP_SIGMOID_BACKWARD, g, y))
/* clang-format on */

/* As a product, which keeps its precision near 1. */
static NDArray *one_minus_square(NDArray *x) {
    return nd_multiply(one_minus(x), plus(x, 1));
}

static NDArray *erf_slope(NDArray *x) {
    return times(nd_exp(nd_negative(nd_square(x))), M_2_SQRTPI);
}

static NDArray *polygamma(NDArray *x, NDArray *order);

static NDArray *polygamma_gradient(const Backward *step) {
    return chain(step->gradient, polygamma(step->inputs[0], plus(step->inputs[1], 1)));
}

static NDArray *polygamma(NDArray *x, NDArray *order) {
    static const Operator polygamma_operator = {{"polygamma", "", "", "x order", ""},
                                                ELEMENTWISE(OP_POLYGAMMA),
                                                .gradient = polygamma_gradient,
                                                .saves = {SAVES_BOTH}};
    return operator_call(&polygamma_operator, ND_LIST(x, order), NULL, NULL);
}

static NDArray *squash_backward(Opcode opcode, NDArray *g, NDArray *y);

static NDArray *squash_backward_gradient(const Backward *step) {
    Opcode opcode = (Opcode)step->op->variant;
    NDArray *y = step->inputs[1];
    if (step->input == 0) {
        return squash_backward(opcode, step->gradient, y);
    }
    NDArray *bend = opcode == OP_TANH_BACKWARD ? times(y, -2) : one_minus(nd_add(y, y));
    return chain(step->gradient, chain(step->inputs[0], bend));
}

#define SQUASH_BACKWARD(name, opcode)                                                              \
    {                                                                                              \
        {name, "", "", "gradient output", ""}, ELEMENTWISE(opcode),                                \
            .gradient = squash_backward_gradient, .saves = {SAVES_SECOND, SAVES_BOTH},             \
    }

/* Recurrent cells are full of these two gradients, so each is one instruction. */
static NDArray *squash_backward(Opcode opcode, NDArray *g, NDArray *y) {
    static const Operator of_tanh = SQUASH_BACKWARD("tanh_backward", OP_TANH_BACKWARD);
    static const Operator of_sigmoid = SQUASH_BACKWARD("sigmoid_backward", OP_SIGMOID_BACKWARD);
    return operator_call(opcode == OP_TANH_BACKWARD ? &of_tanh : &of_sigmoid, ND_LIST(g, y), NULL,
                         NULL);
}

#define ALIASES(opcode) ((opcode) == OP_TRUNC ? "fix" : "")

#define DEFINE_OPERATOR(name, opcode, dtypes, help, ...)                                           \
    static const Operator name##_operator = {                                                      \
        {#name, "nd_" #name, ALIASES(OP_##opcode), "data", help},                                  \
        .accepts = ACCEPTS_##dtypes,                                                               \
        .gives_mask = OPCODE_IS_TEST(OP_##opcode) ? is_always_mask : NULL,                         \
        ELEMENTWISE(OP_##opcode),                                                                  \
        __VA_ARGS__};                                                                              \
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
