/* Arithmetic for gradients and losses, in which 0 wins over an infinity or a NaN. In plain
 * arithmetic, an element that the loss does not depend on would get 0 times its slope, which is NaN
 * wherever that slope is not finite. These take floats, broadcast, and have gradients of every
 * order. */
#ifndef OPS_CHAIN_H
#define OPS_CHAIN_H

#include <ndarray/types.h>

/* gradient * slope and gradient / divisor, which are 0 where the gradient is. */
NDArray *chain(NDArray *gradient, NDArray *slope);
NDArray *chain_over(NDArray *gradient, NDArray *divisor);

/* a * b, which is 0 where either is. */
NDArray *product_or_zero(NDArray *a, NDArray *b);

/* a - b, which is 0 where the two are the same infinity. No gradient flows to b. */
NDArray *gap_from(NDArray *a, NDArray *b);

#endif
