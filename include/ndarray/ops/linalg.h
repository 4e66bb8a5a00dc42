/* Matrix products. Floats only; the 16-bit ones are multiplied and summed in float32. */
#ifndef NDARRAY_OPS_LINALG_H
#define NDARRAY_OPS_LINALG_H

#include <ndarray/types.h>

typedef struct NDDotOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool transpose_a;
    bool transpose_b;
} NDDotOptions;
#define ND_DETAIL_DEFAULTS_NDDotOptions .out = ND_ABSENT,

/* Contracts the last axis of a with the first axis of b. Two vectors give shape (1,). transpose_a
 * contracts a's first axis instead, and transpose_b the last of b. */
ND_API NDArray *nd_dot(NDArray *a, NDArray *b, const NDDotOptions *options);
#define nd_dot(...) ND_DETAIL_CALL(2, nd_dot, NDDotOptions, __VA_ARGS__)

/* NumPy's a @ b: products over the last two axes, with the others broadcast. A vector is one row on
 * the left or one column on the right. The keywords swap an operand's last two axes. */
ND_API NDArray *nd_matmul(NDArray *a, NDArray *b, const NDDotOptions *options);
#define nd_matmul(...) ND_DETAIL_CALL(2, nd_matmul, NDDotOptions, __VA_ARGS__)

/* The same for operands of three or more axes whose leading extents are equal. */
ND_API NDArray *nd_batch_dot(NDArray *a, NDArray *b, const NDDotOptions *options);
#define nd_batch_dot(...) ND_DETAIL_CALL(2, nd_batch_dot, NDDotOptions, __VA_ARGS__)

#endif
