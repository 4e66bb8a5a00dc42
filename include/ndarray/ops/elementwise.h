/* Element-wise operators. Operands broadcast as in NumPy, and must share a dtype and a context. */
#ifndef NDARRAY_OPS_ELEMENTWISE_H
#define NDARRAY_OPS_ELEMENTWISE_H

#include <ndarray/types.h>

/* -x. */
ND_API NDArray *nd_negative(NDArray *x, const NDOptions *options);
#define nd_negative(...) ND_DETAIL_CALL(1, nd_negative, NDOptions, __VA_ARGS__)

/* |x|. */
ND_API NDArray *nd_abs(NDArray *x, const NDOptions *options);
#define nd_abs(...) ND_DETAIL_CALL(1, nd_abs, NDOptions, __VA_ARGS__)

/* -1, 0 or 1; 0 for NaN. */
ND_API NDArray *nd_sign(NDArray *x, const NDOptions *options);
#define nd_sign(...) ND_DETAIL_CALL(1, nd_sign, NDOptions, __VA_ARGS__)

/* x * x. */
ND_API NDArray *nd_square(NDArray *x, const NDOptions *options);
#define nd_square(...) ND_DETAIL_CALL(1, nd_square, NDOptions, __VA_ARGS__)

/* max(x, 0). */
ND_API NDArray *nd_relu(NDArray *x, const NDOptions *options);
#define nd_relu(...) ND_DETAIL_CALL(1, nd_relu, NDOptions, __VA_ARGS__)

/* Rounds down. */
ND_API NDArray *nd_floor(NDArray *x, const NDOptions *options);
#define nd_floor(...) ND_DETAIL_CALL(1, nd_floor, NDOptions, __VA_ARGS__)

/* Rounds up. */
ND_API NDArray *nd_ceil(NDArray *x, const NDOptions *options);
#define nd_ceil(...) ND_DETAIL_CALL(1, nd_ceil, NDOptions, __VA_ARGS__)

/* 1 / x. Floats only. */
ND_API NDArray *nd_reciprocal(NDArray *x, const NDOptions *options);
#define nd_reciprocal(...) ND_DETAIL_CALL(1, nd_reciprocal, NDOptions, __VA_ARGS__)

/* The square root. Floats only. */
ND_API NDArray *nd_sqrt(NDArray *x, const NDOptions *options);
#define nd_sqrt(...) ND_DETAIL_CALL(1, nd_sqrt, NDOptions, __VA_ARGS__)

/* e to the power x. Floats only. */
ND_API NDArray *nd_exp(NDArray *x, const NDOptions *options);
#define nd_exp(...) ND_DETAIL_CALL(1, nd_exp, NDOptions, __VA_ARGS__)

/* The natural logarithm. Floats only. */
ND_API NDArray *nd_log(NDArray *x, const NDOptions *options);
#define nd_log(...) ND_DETAIL_CALL(1, nd_log, NDOptions, __VA_ARGS__)

/* The sine of radians. Floats only. */
ND_API NDArray *nd_sin(NDArray *x, const NDOptions *options);
#define nd_sin(...) ND_DETAIL_CALL(1, nd_sin, NDOptions, __VA_ARGS__)

/* The cosine of radians. Floats only. */
ND_API NDArray *nd_cos(NDArray *x, const NDOptions *options);
#define nd_cos(...) ND_DETAIL_CALL(1, nd_cos, NDOptions, __VA_ARGS__)

/* The hyperbolic tangent. Floats only. */
ND_API NDArray *nd_tanh(NDArray *x, const NDOptions *options);
#define nd_tanh(...) ND_DETAIL_CALL(1, nd_tanh, NDOptions, __VA_ARGS__)

/* 1 / (1 + exp(-x)). Floats only. */
ND_API NDArray *nd_sigmoid(NDArray *x, const NDOptions *options);
#define nd_sigmoid(...) ND_DETAIL_CALL(1, nd_sigmoid, NDOptions, __VA_ARGS__)

/* Rounds toward 0. */
ND_API NDArray *nd_trunc(NDArray *x, const NDOptions *options);
#define nd_trunc(...) ND_DETAIL_CALL(1, nd_trunc, NDOptions, __VA_ARGS__)

/* Rounds to the nearest whole number; halves go away from 0. */
ND_API NDArray *nd_round(NDArray *x, const NDOptions *options);
#define nd_round(...) ND_DETAIL_CALL(1, nd_round, NDOptions, __VA_ARGS__)

/* The same, but halves go down, as in MXNet. */
ND_API NDArray *nd_rint(NDArray *x, const NDOptions *options);
#define nd_rint(...) ND_DETAIL_CALL(1, nd_rint, NDOptions, __VA_ARGS__)

/* 1 where x is 0, and 0 elsewhere. */
ND_API NDArray *nd_logical_not(NDArray *x, const NDOptions *options);
#define nd_logical_not(...) ND_DETAIL_CALL(1, nd_logical_not, NDOptions, __VA_ARGS__)

/* 1 where x is NaN, and 0 elsewhere, in x's dtype. */
ND_API NDArray *nd_isnan(NDArray *x, const NDOptions *options);
#define nd_isnan(...) ND_DETAIL_CALL(1, nd_isnan, NDOptions, __VA_ARGS__)

/* 1 where x is infinite, and 0 elsewhere. */
ND_API NDArray *nd_isinf(NDArray *x, const NDOptions *options);
#define nd_isinf(...) ND_DETAIL_CALL(1, nd_isinf, NDOptions, __VA_ARGS__)

/* 1 where x is neither NaN nor infinite, and 0 elsewhere. */
ND_API NDArray *nd_isfinite(NDArray *x, const NDOptions *options);
#define nd_isfinite(...) ND_DETAIL_CALL(1, nd_isfinite, NDOptions, __VA_ARGS__)

/* 1 / sqrt(x). Floats only. */
ND_API NDArray *nd_rsqrt(NDArray *x, const NDOptions *options);
#define nd_rsqrt(...) ND_DETAIL_CALL(1, nd_rsqrt, NDOptions, __VA_ARGS__)

/* The cube root. Floats only. */
ND_API NDArray *nd_cbrt(NDArray *x, const NDOptions *options);
#define nd_cbrt(...) ND_DETAIL_CALL(1, nd_cbrt, NDOptions, __VA_ARGS__)

/* 1 / cbrt(x). Floats only. */
ND_API NDArray *nd_rcbrt(NDArray *x, const NDOptions *options);
#define nd_rcbrt(...) ND_DETAIL_CALL(1, nd_rcbrt, NDOptions, __VA_ARGS__)

/* exp(x) - 1, accurate near 0. Floats only. */
ND_API NDArray *nd_expm1(NDArray *x, const NDOptions *options);
#define nd_expm1(...) ND_DETAIL_CALL(1, nd_expm1, NDOptions, __VA_ARGS__)

/* The logarithm to base 2. Floats only. */
ND_API NDArray *nd_log2(NDArray *x, const NDOptions *options);
#define nd_log2(...) ND_DETAIL_CALL(1, nd_log2, NDOptions, __VA_ARGS__)

/* The logarithm to base 10. Floats only. */
ND_API NDArray *nd_log10(NDArray *x, const NDOptions *options);
#define nd_log10(...) ND_DETAIL_CALL(1, nd_log10, NDOptions, __VA_ARGS__)

/* log(1 + x), accurate near 0. Floats only. */
ND_API NDArray *nd_log1p(NDArray *x, const NDOptions *options);
#define nd_log1p(...) ND_DETAIL_CALL(1, nd_log1p, NDOptions, __VA_ARGS__)

/* The error function. Floats only. */
ND_API NDArray *nd_erf(NDArray *x, const NDOptions *options);
#define nd_erf(...) ND_DETAIL_CALL(1, nd_erf, NDOptions, __VA_ARGS__)

/* 1 - erf(x), accurate in the tail. Floats only. */
ND_API NDArray *nd_erfc(NDArray *x, const NDOptions *options);
#define nd_erfc(...) ND_DETAIL_CALL(1, nd_erfc, NDOptions, __VA_ARGS__)

/* The inverse of the error function. Floats only. */
ND_API NDArray *nd_erfinv(NDArray *x, const NDOptions *options);
#define nd_erfinv(...) ND_DETAIL_CALL(1, nd_erfinv, NDOptions, __VA_ARGS__)

/* The gamma function. Floats only. */
ND_API NDArray *nd_gamma(NDArray *x, const NDOptions *options);
#define nd_gamma(...) ND_DETAIL_CALL(1, nd_gamma, NDOptions, __VA_ARGS__)

/* The logarithm of the gamma function's magnitude. Floats only. */
ND_API NDArray *nd_gammaln(NDArray *x, const NDOptions *options);
#define nd_gammaln(...) ND_DETAIL_CALL(1, nd_gammaln, NDOptions, __VA_ARGS__)

/* The tangent of radians. Floats only. */
ND_API NDArray *nd_tan(NDArray *x, const NDOptions *options);
#define nd_tan(...) ND_DETAIL_CALL(1, nd_tan, NDOptions, __VA_ARGS__)

/* The inverse sine. Floats only. */
ND_API NDArray *nd_arcsin(NDArray *x, const NDOptions *options);
#define nd_arcsin(...) ND_DETAIL_CALL(1, nd_arcsin, NDOptions, __VA_ARGS__)

/* The inverse cosine. Floats only. */
ND_API NDArray *nd_arccos(NDArray *x, const NDOptions *options);
#define nd_arccos(...) ND_DETAIL_CALL(1, nd_arccos, NDOptions, __VA_ARGS__)

/* The inverse tangent. Floats only. */
ND_API NDArray *nd_arctan(NDArray *x, const NDOptions *options);
#define nd_arctan(...) ND_DETAIL_CALL(1, nd_arctan, NDOptions, __VA_ARGS__)

/* The hyperbolic sine. Floats only. */
ND_API NDArray *nd_sinh(NDArray *x, const NDOptions *options);
#define nd_sinh(...) ND_DETAIL_CALL(1, nd_sinh, NDOptions, __VA_ARGS__)

/* The hyperbolic cosine. Floats only. */
ND_API NDArray *nd_cosh(NDArray *x, const NDOptions *options);
#define nd_cosh(...) ND_DETAIL_CALL(1, nd_cosh, NDOptions, __VA_ARGS__)

/* The inverse hyperbolic sine. Floats only. */
ND_API NDArray *nd_arcsinh(NDArray *x, const NDOptions *options);
#define nd_arcsinh(...) ND_DETAIL_CALL(1, nd_arcsinh, NDOptions, __VA_ARGS__)

/* The inverse hyperbolic cosine. Floats only. */
ND_API NDArray *nd_arccosh(NDArray *x, const NDOptions *options);
#define nd_arccosh(...) ND_DETAIL_CALL(1, nd_arccosh, NDOptions, __VA_ARGS__)

/* The inverse hyperbolic tangent. Floats only. */
ND_API NDArray *nd_arctanh(NDArray *x, const NDOptions *options);
#define nd_arctanh(...) ND_DETAIL_CALL(1, nd_arctanh, NDOptions, __VA_ARGS__)

/* Radians to degrees. Floats only. */
ND_API NDArray *nd_degrees(NDArray *x, const NDOptions *options);
#define nd_degrees(...) ND_DETAIL_CALL(1, nd_degrees, NDOptions, __VA_ARGS__)

/* Degrees to radians. Floats only. */
ND_API NDArray *nd_radians(NDArray *x, const NDOptions *options);
#define nd_radians(...) ND_DETAIL_CALL(1, nd_radians, NDOptions, __VA_ARGS__)

/* a + b. */
ND_API NDArray *nd_add(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_add(...) ND_DETAIL_CALL(2, nd_add, NDOptions, __VA_ARGS__)

/* a - b. */
ND_API NDArray *nd_subtract(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_subtract(...) ND_DETAIL_CALL(2, nd_subtract, NDOptions, __VA_ARGS__)

/* a * b. */
ND_API NDArray *nd_multiply(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_multiply(...) ND_DETAIL_CALL(2, nd_multiply, NDOptions, __VA_ARGS__)

/* a / b. Integers truncate, and give 0 where b is 0. Dividing an 8-bit array by a number is an
 * error. */
ND_API NDArray *nd_divide(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_divide(...) ND_DETAIL_CALL(2, nd_divide, NDOptions, __VA_ARGS__)

/* Python's a // b, which rounds down. Integers give 0 where b is 0. */
ND_API NDArray *nd_floor_divide(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_floor_divide(...) ND_DETAIL_CALL(2, nd_floor_divide, NDOptions, __VA_ARGS__)

/* a to the power b. */
ND_API NDArray *nd_power(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_power(...) ND_DETAIL_CALL(2, nd_power, NDOptions, __VA_ARGS__)

/* The greater of the two; NaN if either is. */
ND_API NDArray *nd_maximum(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_maximum(...) ND_DETAIL_CALL(2, nd_maximum, NDOptions, __VA_ARGS__)

/* The lesser of the two; NaN if either is. */
ND_API NDArray *nd_minimum(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_minimum(...) ND_DETAIL_CALL(2, nd_minimum, NDOptions, __VA_ARGS__)

/* a == b. Like every comparison, it gives 0 or 1 in the operands' dtype. */
ND_API NDArray *nd_equal(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_equal(...) ND_DETAIL_CALL(2, nd_equal, NDOptions, __VA_ARGS__)

/* a != b. */
ND_API NDArray *nd_not_equal(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_not_equal(...) ND_DETAIL_CALL(2, nd_not_equal, NDOptions, __VA_ARGS__)

/* a > b. */
ND_API NDArray *nd_greater(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_greater(...) ND_DETAIL_CALL(2, nd_greater, NDOptions, __VA_ARGS__)

/* a >= b. */
ND_API NDArray *nd_greater_equal(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_greater_equal(...) ND_DETAIL_CALL(2, nd_greater_equal, NDOptions, __VA_ARGS__)

/* a < b. */
ND_API NDArray *nd_lesser(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_lesser(...) ND_DETAIL_CALL(2, nd_lesser, NDOptions, __VA_ARGS__)

/* a <= b. */
ND_API NDArray *nd_lesser_equal(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_lesser_equal(...) ND_DETAIL_CALL(2, nd_lesser_equal, NDOptions, __VA_ARGS__)

/* The remainder, with b's sign as in Python; 0 where b is 0. */
ND_API NDArray *nd_modulo(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_modulo(...) ND_DETAIL_CALL(2, nd_modulo, NDOptions, __VA_ARGS__)

/* sqrt(a * a + b * b), without overflow. Floats only. */
ND_API NDArray *nd_hypot(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_hypot(...) ND_DETAIL_CALL(2, nd_hypot, NDOptions, __VA_ARGS__)

/* The angle of the point (x, y), from -pi to pi. Floats only. */
ND_API NDArray *nd_arctan2(NDArray *y, NDArray *x, const NDOptions *options);
#define nd_arctan2(...) ND_DETAIL_CALL(2, nd_arctan2, NDOptions, __VA_ARGS__)

/* 1 where neither is 0, and 0 elsewhere. */
ND_API NDArray *nd_logical_and(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_logical_and(...) ND_DETAIL_CALL(2, nd_logical_and, NDOptions, __VA_ARGS__)

/* 1 where either is not 0, and 0 elsewhere. */
ND_API NDArray *nd_logical_or(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_logical_or(...) ND_DETAIL_CALL(2, nd_logical_or, NDOptions, __VA_ARGS__)

/* 1 where exactly one is not 0, and 0 elsewhere. */
ND_API NDArray *nd_logical_xor(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_logical_xor(...) ND_DETAIL_CALL(2, nd_logical_xor, NDOptions, __VA_ARGS__)

/* The sum of one or more arrays. */
ND_API NDArray *nd_add_n(NDList arrays, const NDOptions *options);
#define nd_add_n(...) ND_DETAIL_CALL(1, nd_add_n, NDOptions, __VA_ARGS__)

/* x, held within the bounds. Either may be infinite. */
ND_API NDArray *nd_clip(NDArray *x, double a_min, double a_max, const NDOptions *options);

/* What the macro calls, so that an int64 is not rounded to a double on its way. */
ND_API NDArray *nd_clip_exact(NDArray *x, long double a_min, long double a_max,
                              const NDOptions *options);
#define nd_clip(...) ND_DETAIL_CALL(3, nd_clip_exact, NDOptions, __VA_ARGS__)

typedef struct NDCloseOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double rtol;
    double atol;
    bool equal_nan;
} NDCloseOptions;
#define ND_DETAIL_DEFAULTS_NDCloseOptions .out = ND_ABSENT, .rtol = 1e-5, .atol = 1e-8,

/* 1 where |a - b| <= atol + rtol * |b|, or the two are equal, and 0 elsewhere. */
ND_API NDArray *nd_isclose(NDArray *a, NDArray *b, const NDCloseOptions *options);
#define nd_isclose(...) ND_DETAIL_CALL(2, nd_isclose, NDCloseOptions, __VA_ARGS__)

/* Waits, and says whether that holds everywhere; false on failure. `out` has shape (1,). */
ND_API bool nd_allclose(NDArray *a, NDArray *b, const NDCloseOptions *options);
#define nd_allclose(...) ND_DETAIL_CALL(2, nd_allclose, NDCloseOptions, __VA_ARGS__)

/* x where the condition, of any dtype, is not 0, and y elsewhere. A 1-D condition as long as the
 * first axis of x and y selects along that axis, as in MXNet; any other broadcasts. */
ND_API NDArray *nd_where(NDArray *condition, NDArray *x, NDArray *y, const NDOptions *options);
#define nd_where(...) ND_DETAIL_CALL(3, nd_where, NDOptions, __VA_ARGS__)

#endif
