/* Element-wise powers, roots, and transcendental functions. */
#include "ops/math/elementwise.h"

#include <math.h>

/* As a product, which keeps its precision near 1. */
static Array *one_minus_square(Array *x) {
    return op_multiply(one_minus(x), plus(x, 1));
}

static Array *erf_slope(Array *x) {
    return times(op_exp(op_negative(op_square(x))), M_2_SQRTPI);
}

static Array *polygamma(Array *x, Array *order);

static void polygamma_backward(const Backward *step) {
    step->shares[0] =
        chain(step->gradients[0], polygamma(step->inputs[0], plus(step->inputs[1], 1)));
}

PRIVATE_OPERATOR(polygamma, "polygamma", "x order",
                 ELEMENTWISE(OP_POLYGAMMA, .backward = polygamma_backward, .saves = {SAVES_BOTH}));

static Array *polygamma(Array *x, Array *order) {
    return op_apply(&polygamma_operator, INPUTS(x, order), NULL);
}

/* Recurrent cells are full of these two gradients, so each is one instruction of (g, y). */
#define SQUASH_GRADIENT(name, opcode, bend)                                                        \
    static BinaryFunction name##_gradient;                                                         \
    BINARY_BACKWARD(name##_gradient, name##_gradient(g, b), chain(g, chain(a, bend)))              \
    PRIVATE_OPERATOR(name##_gradient, #name "_backward", "gradient output",                        \
                     ELEMENTWISE(opcode, .backward = name##_gradient_backward,                     \
                                 .saves = {SAVES_SECOND, SAVES_BOTH}));                            \
    static Array *name##_gradient(Array *a, Array *b) {                                            \
        return op_apply(&name##_gradient_operator, INPUTS(a, b), NULL);                            \
    }

SQUASH_GRADIENT(tanh, OP_TANH_BACKWARD, times(b, -2))
SQUASH_GRADIENT(sigmoid, OP_SIGMOID_BACKWARD, one_minus(op_add(b, b)))

/* b * a^(b - 1), except that a^0 is flat even at a = 0, where the formula gives 0 * inf. */
static Array *slope_by_base(Array *a, Array *b) {
    if (b->storage->is_number) {
        double power = (double)b->storage->number;
        return power == 0 ? op_full_like(a, 0) : times(op_power(a, op_scalar(power - 1)), power);
    }
    Array *is_flat = op_multiply(op_equal(a, op_scalar(0)), op_equal(b, op_scalar(0)));
    return op_multiply(b, op_power(a, op_add(op_subtract(b, op_scalar(1)), is_flat)));
}

/* y * log(a), except that 0^b is flat in b. */
static Array *slope_by_exponent(Array *a, Array *y) {
    if (a->storage->is_number) {
        double number = (double)a->storage->number;
        return number == 0 || number == 1 ? op_full_like(y, 0) : times(y, log(number));
    }
    return product_or_zero(y, op_log(op_add(a, op_equal(a, op_scalar(0)))));
}

Array *share_of_length(Array *side, Array *length) {
    Array *share = op_divide(side, choose(length, length, op_scalar(1)));
    return choose(op_isinf(side), op_sign(side), share);
}

/* side / (a^2 + b^2), which is taken to be 0 at the origin. */
static Array *over_square_of_length(Array *side, Array *a, Array *b) {
    Array *length = op_hypot(a, b);
    return op_divide(share_of_length(side, length), choose(length, length, op_scalar(1)));
}

/* clang-format off */
BINARY(arctan2, ATAN2, FLOATS, "", "The angle of the point (b, a), from -pi to pi.",
       SAVES_BOTH, chain(g, over_square_of_length(b, a, b)),
       SAVES_BOTH, op_negative(chain(g, over_square_of_length(a, a, b))), NULL)
BINARY(power, POWER, NUMBERS, "broadcast_power", "a to the power b.",
       SAVES_BOTH, chain(g, slope_by_base(a, b)),
       SAVES_FIRST | SAVES_OUTPUT, chain(g, slope_by_exponent(a, y)), NULL)
BINARY(hypot, HYPOT, FLOATS, "broadcast_hypot", "sqrt(a * a + b * b), without overflow.",
       SAVES_FIRST | SAVES_OUTPUT, chain(g, share_of_length(a, y)),
       SAVES_SECOND | SAVES_OUTPUT, chain(g, share_of_length(b, y)), NULL)

UNARY(reciprocal, RECIPROCAL, FLOATS, "1 / x.", SAVES_OUTPUT,
      op_negative(chain(g, op_square(y))))
UNARY(sqrt, SQRT, FLOATS, "The square root.", SAVES_OUTPUT, chain_over(g, op_add(y, y)))
UNARY(exp, EXP, FLOATS, "e to the power x.", SAVES_OUTPUT, chain(g, y))
UNARY(log, LOG, FLOATS, "The natural logarithm.", SAVES_FIRST, chain_over(g, x))
UNARY(sin, SIN, FLOATS, "The sine of radians.", SAVES_FIRST, chain(g, op_cos(x)))
UNARY(cos, COS, FLOATS, "The cosine of radians.", SAVES_FIRST,
      op_negative(chain(g, op_sin(x))))
UNARY(rsqrt, RSQRT, FLOATS, "1 / sqrt(x).", SAVES_FIRST | SAVES_OUTPUT,
      times(chain(g, op_divide(y, x)), -0.5))
UNARY(cbrt, CBRT, FLOATS, "The cube root.", SAVES_OUTPUT,
      chain_over(g, times(op_square(y), 3)))
UNARY(rcbrt, RCBRT, FLOATS, "1 / cbrt(x).", SAVES_FIRST | SAVES_OUTPUT,
      times(chain(g, op_divide(y, x)), -1.0 / 3))
UNARY(expm1, EXPM1, FLOATS, "exp(x) - 1, accurate near 0.", SAVES_FIRST,
      chain(g, op_exp(x)))
UNARY(log2, LOG2, FLOATS, "The logarithm to base 2.", SAVES_FIRST,
      chain_over(g, times(x, M_LN2)))
UNARY(log10, LOG10, FLOATS, "The logarithm to base 10.", SAVES_FIRST,
      chain_over(g, times(x, M_LN10)))
UNARY(log1p, LOG1P, FLOATS, "log(1 + x), accurate near 0.", SAVES_FIRST,
      chain_over(g, plus(x, 1)))
UNARY(erf, ERF, FLOATS, "The error function.", SAVES_FIRST, chain(g, erf_slope(x)))
UNARY(erfc, ERFC, FLOATS, "1 - erf(x), accurate in the tail.", SAVES_FIRST,
      op_negative(chain(g, erf_slope(x))))
UNARY(erfinv, ERFINV, FLOATS, "The inverse of the error function.", SAVES_OUTPUT,
      chain_over(g, erf_slope(y)))
UNARY(gamma, TGAMMA, FLOATS, "The gamma function.", SAVES_FIRST | SAVES_OUTPUT,
      chain(g, op_multiply(y, polygamma(x, op_scalar(0)))))
UNARY(gammaln, LGAMMA, FLOATS, "The logarithm of the gamma function's magnitude.",
      SAVES_FIRST, chain(g, polygamma(x, op_scalar(0))))
UNARY(tan, TAN, FLOATS, "The tangent of radians.", SAVES_OUTPUT,
      chain(g, plus(op_square(y), 1)))
UNARY(arcsin, ASIN, FLOATS, "The inverse sine.", SAVES_FIRST,
      chain(g, op_rsqrt(one_minus_square(x))))
UNARY(arccos, ACOS, FLOATS, "The inverse cosine.", SAVES_FIRST,
      op_negative(chain(g, op_rsqrt(one_minus_square(x)))))
UNARY(arctan, ATAN, FLOATS, "The inverse tangent.", SAVES_FIRST,
      chain_over(g, plus(op_square(x), 1)))
UNARY(sinh, SINH, FLOATS, "The hyperbolic sine.", SAVES_FIRST, chain(g, op_cosh(x)))
UNARY(cosh, COSH, FLOATS, "The hyperbolic cosine.", SAVES_FIRST, chain(g, op_sinh(x)))
UNARY(arcsinh, ASINH, FLOATS, "The inverse hyperbolic sine.", SAVES_FIRST,
      chain_over(g, op_hypot(x, op_scalar(1))))
UNARY(arccosh, ACOSH, FLOATS, "The inverse hyperbolic cosine.", SAVES_FIRST,
      chain(g, op_rsqrt(op_multiply(plus(x, -1), plus(x, 1)))))
UNARY(arctanh, ATANH, FLOATS, "The inverse hyperbolic tangent.", SAVES_FIRST,
      chain_over(g, one_minus_square(x)))
UNARY(degrees, DEGREES, FLOATS, "Radians to degrees.", 0, op_degrees(g))
UNARY(radians, RADIANS, FLOATS, "Degrees to radians.", 0, op_radians(g))
UNARY(tanh, TANH, FLOATS, "The hyperbolic tangent.", SAVES_OUTPUT, tanh_gradient(g, y))
UNARY(sigmoid, SIGMOID, FLOATS, "1 / (1 + exp(-x)).", SAVES_OUTPUT, sigmoid_gradient(g, y))
/* clang-format on */
