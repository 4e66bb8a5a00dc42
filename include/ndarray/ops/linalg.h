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

/* NumPy's einsum, as in nd_einsum("bij,bjk->bik", ND_LIST(a, b)). It finds a good order in which
 * to contract up to 32 operands. A single number has shape (1,). */
ND_API NDArray *nd_einsum(const char *subscripts, NDList operands, const NDOptions *options);
#define nd_einsum(...) ND_DETAIL_CALL(2, nd_einsum, NDOptions, __VA_ARGS__)

typedef struct NDTensordotOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axes;      /* how many of a's last axes meet b's first */
    NDAxes a_axes; /* these two take the place of that */
    NDAxes b_axes;
} NDTensordotOptions;
#define ND_DETAIL_DEFAULTS_NDTensordotOptions .out = ND_ABSENT, .axes = 2,

/* Sums products over pairs of axes. The result has a's other axes, and then b's. */
ND_API NDArray *nd_tensordot(NDArray *a, NDArray *b, const NDTensordotOptions *options);
#define nd_tensordot(...) ND_DETAIL_CALL(2, nd_tensordot, NDTensordotOptions, __VA_ARGS__)

/* A matrix of each element of a times each of b. This and the rest take integers too. */
ND_API NDArray *nd_outer(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_outer(...) ND_DETAIL_CALL(2, nd_outer, NDOptions, __VA_ARGS__)

/* The Kronecker product: blocks of b, each times an element of a. */
ND_API NDArray *nd_kron(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_kron(...) ND_DETAIL_CALL(2, nd_kron, NDOptions, __VA_ARGS__)

/* The Kronecker product of the matrices' columns. */
ND_API NDArray *nd_khatri_rao(NDList matrices, const NDOptions *options);
#define nd_khatri_rao(...) ND_DETAIL_CALL(1, nd_khatri_rao, NDOptions, __VA_ARGS__)

typedef struct NDTraceOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int offset;
    int axis1;
    int axis2;
} NDTraceOptions;
#define ND_DETAIL_DEFAULTS_NDTraceOptions .out = ND_ABSENT, .axis2 = 1,

/* The sum of a diagonal, by default of the first two axes, as in NumPy. */
ND_API NDArray *nd_trace(NDArray *a, const NDTraceOptions *options);
#define nd_trace(...) ND_DETAIL_CALL(1, nd_trace, NDTraceOptions, __VA_ARGS__)

#endif
