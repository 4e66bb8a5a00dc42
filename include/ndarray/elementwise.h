/* Element-wise operators. Operands broadcast as in NumPy, and must share a dtype and a context. */
#ifndef NDARRAY_ELEMENTWISE_H
#define NDARRAY_ELEMENTWISE_H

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

/* a + b. */
ND_API NDArray *nd_add(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_add(...) ND_DETAIL_CALL(2, nd_add, NDOptions, __VA_ARGS__)

/* a - b. */
ND_API NDArray *nd_subtract(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_subtract(...) ND_DETAIL_CALL(2, nd_subtract, NDOptions, __VA_ARGS__)

/* a * b. */
ND_API NDArray *nd_multiply(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_multiply(...) ND_DETAIL_CALL(2, nd_multiply, NDOptions, __VA_ARGS__)

/* a / b. Integers truncate, and give 0 where b is 0. */
ND_API NDArray *nd_divide(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_divide(...) ND_DETAIL_CALL(2, nd_divide, NDOptions, __VA_ARGS__)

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

/* x where the condition, of any dtype, is not 0, and y elsewhere. A 1-D condition as long as the
 * first axis of x and y selects along that axis, as in MXNet; any other broadcasts. */
ND_API NDArray *nd_where(NDArray *condition, NDArray *x, NDArray *y, const NDOptions *options);
#define nd_where(...) ND_DETAIL_CALL(3, nd_where, NDOptions, __VA_ARGS__)

#endif
