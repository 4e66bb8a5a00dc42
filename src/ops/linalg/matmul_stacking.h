/* Products in which one matrix meets many. A matrix that is broadcast along some axes is multiplied
 * once, by all the matrices along those axes stacked together. */
#ifndef OPS_LINALG_MATMUL_STACKING_H
#define OPS_LINALG_MATMUL_STACKING_H

#include "ops/linalg/linalg.h"

typedef struct Stacking {
    Array *left; /* both are (batch, rows, depth), or NULL after a failure */
    Array *right;
    int order[ND_MAX_AXES]; /* of the result's axes in their product */
} Stacking;

/* For operands whose product is known to have `ndim` axes. */
Stacking stack_operands(Array *a, Array *b, const NDDotOptions *options, int ndim);

/* From `left` times the transpose of `right`, to the product that was asked for. */
Array *unstack_product(const Stacking *stacking, Array *product, const NDShape *result);

#endif
