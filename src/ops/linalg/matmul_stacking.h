/* Products in which one matrix meets many. */
#ifndef OPS_LINALG_MATMUL_STACKING_H
#define OPS_LINALG_MATMUL_STACKING_H

#include <ndarray/linalg.h>

/* nd_matmul, for operands that are known to give this shape. A matrix that is broadcast along some
 * axes is multiplied once, by all the matrices along those axes stacked together. */
NDArray *multiply_stacked(NDArray *a, NDArray *b, const NDDotOptions *options,
                          const NDShape *result);

#endif
