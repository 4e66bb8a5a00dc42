/* Arithmetic for gradients and losses, in which 0 wins over an infinity or a NaN. In plain
 * arithmetic, an element that the loss does not depend on would get 0 times its slope, which is NaN
 * wherever that slope is not finite. These take floats, broadcast, and have gradients of every
 * order. */
#ifndef OPS_MATH_CHAIN_H
#define OPS_MATH_CHAIN_H

#include <ndarray/types.h>

/* a * b and a / b, which are 0 where a, the incoming gradient, is. */
NDArray *chain(NDArray *a, NDArray *b);
NDArray *chain_over(NDArray *a, NDArray *b);

/* a * b, which is 0 where either is. */
NDArray *product_or_zero(NDArray *a, NDArray *b);

/* a - b, which is 0 where the two are the same infinity. No gradient flows to b. */
NDArray *gap_from(NDArray *a, NDArray *b);

/* The slope of a Euclidean length by one of its sides: side / length. It is 0 where the length is,
 * and an infinite side gets its limit, which is its sign. */
NDArray *share_of_length(NDArray *side, NDArray *length);

#endif
