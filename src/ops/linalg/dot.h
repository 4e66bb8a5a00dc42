/* What the products share: getting operands into the form that the GEMM kernel takes. */
#ifndef OPS_LINALG_DOT_H
#define OPS_LINALG_DOT_H

#include "ndarray/array.h"

/* The elements as `stored`, which is (batch, rows, columns), and then with the last two axes
 * swapped if asked. They are copied only if BLAS cannot walk them, or if their dtype has 16 bits.
 */
Array *product_read_factor(Array *array, const NDShape *stored, bool transposed);

/* target = a times b, plus the addend if there is one. The target is dense, in any shape. */
bool product_write(Array *target, Array *a, Array *b, Array *addend);

#endif
