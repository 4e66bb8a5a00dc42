/* Arithmetic and reductions, for formulas (see dispatch/composite.h). Each op_ function is the
 * public operator of that name. */
#ifndef OPS_MATH_MATH_H
#define OPS_MATH_MATH_H

#include "ops/shape/shape.h"

typedef Array *UnaryFunction(Array *x);
typedef Array *BinaryFunction(Array *a, Array *b);

/* comparison.c */
UnaryFunction op_sign, op_floor, op_round, op_trunc, op_logical_not, op_isnan, op_isinf,
    op_isfinite;
BinaryFunction op_equal, op_not_equal, op_greater, op_greater_equal, op_lesser, op_lesser_equal,
    op_logical_and, op_logical_or;

/* arithmetic.c */
UnaryFunction op_negative, op_abs, op_square, op_relu;
BinaryFunction op_add, op_subtract, op_multiply, op_divide, op_modulo, op_maximum, op_minimum;

/* functions.c */
UnaryFunction op_reciprocal, op_sqrt, op_rsqrt, op_cbrt, op_exp, op_expm1, op_log, op_log1p, op_sin,
    op_cos, op_sinh, op_cosh, op_tanh, op_sigmoid, op_erfc, op_gammaln, op_degrees, op_radians;
BinaryFunction op_power, op_hypot;

static inline Array *times(Array *x, double number) {
    return op_multiply(x, op_scalar(number));
}

static inline Array *plus(Array *x, double number) {
    return op_add(x, op_scalar(number));
}

static inline Array *one_minus(Array *x) {
    return op_subtract(op_scalar(1), x);
}

/* a + b, written to `out` unless that is NULL. The first returns a new reference. */
Array *recorded_add(Array *a, Array *b, Array *out);

static inline Array *op_add_into(Array *out, Array *a, Array *b) {
    return temporary(recorded_add(a, b, out));
}

/* nd_where with plain broadcasting. */
Array *choose_into(Array *out, Array *condition, Array *x, Array *y);

static inline Array *choose(Array *condition, Array *x, Array *y) {
    return choose_into(NULL, condition, x, y);
}

Array *op_clip(Array *x, double least, double greatest);

/* `value`, but poisoned whenever `witness`, of the same dtype and shape, is. */
Array *depend_on(Array *value, Array *witness);

/* `value`, with the gradient of a formula that equals it but for rounding. */
Array *with_gradient_of(Array *value, Array *formula);

/* In the next four, 0 wins over an infinity or a NaN. In plain arithmetic, an element that the loss
 * does not depend on would get 0 times its slope, which is NaN wherever that slope is not finite.
 * Each is one instruction, so it costs no more. */

/* a * b and a / b, which are 0 where a, the incoming gradient, is. */
Array *chain(Array *a, Array *b);
Array *chain_over(Array *a, Array *b);

/* a * b, which is 0 where either is. */
Array *product_or_zero(Array *a, Array *b);

/* a - b, which is 0 where the two are the same infinity. No gradient flows to b. */
Array *gap_from(Array *a, Array *b);

/* The slope of a Euclidean length by one of its sides: side / length. It is 0 where the length is,
 * and an infinite side gets its limit, which is its sign. */
Array *share_of_length(Array *side, Array *length);

/* These take keywords, as the public ones do, but for `out`. */
typedef Array *ReduceFunction(Array *data, const NDReduceOptions *options);
ReduceFunction op_sum, op_mean, op_prod, op_max, op_min, op_any, op_all, op_logsumexp;
Array *op_norm(Array *data, const NDNormOptions *options);
#define op_sum(...) ND_DETAIL_CALL(1, op_sum, NDReduceOptions, __VA_ARGS__)
#define op_mean(...) ND_DETAIL_CALL(1, op_mean, NDReduceOptions, __VA_ARGS__)
#define op_prod(...) ND_DETAIL_CALL(1, op_prod, NDReduceOptions, __VA_ARGS__)
#define op_max(...) ND_DETAIL_CALL(1, op_max, NDReduceOptions, __VA_ARGS__)
#define op_min(...) ND_DETAIL_CALL(1, op_min, NDReduceOptions, __VA_ARGS__)
#define op_any(...) ND_DETAIL_CALL(1, op_any, NDReduceOptions, __VA_ARGS__)
#define op_all(...) ND_DETAIL_CALL(1, op_all, NDReduceOptions, __VA_ARGS__)
#define op_logsumexp(...) ND_DETAIL_CALL(1, op_logsumexp, NDReduceOptions, __VA_ARGS__)
#define op_norm(...) ND_DETAIL_CALL(1, op_norm, NDNormOptions, __VA_ARGS__)

/* As int64, with the axis kept. */
Array *op_argmax(Array *data, int axis);

/* Running sums along the middle of three axes. */
Array *running_sums(Array *rows);

/* The sum of the squares of floats, over their count less `ddof`, and the root of that. Only the
 * result itself can overflow or underflow. */
Array *mean_square(Array *data, const NDReduceOptions *options, int ddof);
Array *root_mean_square(Array *data, const NDReduceOptions *options, int ddof);

/* The inverse of a broadcast. */
Array *sum_to_shape(Array *array, const NDShape *shape);

#endif
