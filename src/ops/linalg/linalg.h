/* Matrix products, for formulas (see dispatch/composite.h), and the parts that they share. */
#ifndef OPS_LINALG_LINALG_H
#define OPS_LINALG_LINALG_H

#include "ops/math/math.h"

Array *op_dot(Array *out, Array *a, Array *b, const NDDotOptions *options);

/* op_dot, for a weight that may be narrower than the data, or quantised. */
Array *op_times_weight(Array *data, Array *weight);

Array *op_matmul(Array *a, Array *b, bool transpose_a, bool transpose_b);

/* The float32 row of a quantised matrix for each position, in an array of any shape. */
Array *dequantise_rows(Array *matrix, Array *positions);

/* How one side of a product is read as a matrix. */
typedef struct Factor {
    NDShape stored; /* two axes, in the array's own order */
    bool transposed;
} Factor;

/* The axes before `split` become the rows, and the rest the columns. */
Factor factor_of(const NDShape *shape, int split, bool transposed);

/* The kernel and the backward rule of a product of the first two inputs, plus any third. */
bool factors_write(Array *target, Array *const *inputs, const Factor *factors, Array *addend);
void factors_backward(const Backward *step, const Factor *factors);

/* The elements as `stored`, which is (batch, rows, columns), and then with the last two axes
 * swapped if asked. They are copied only if BLAS cannot walk them. */
Array *product_read_factor(Array *array, const NDShape *stored, bool transposed);

/* target = a times b, plus the addend if there is one. The target is dense, in any shape. */
bool product_write(Array *target, Array *a, Array *b, Array *addend);

#endif
