/* Linear algebra under NumPy's names. The matrices are the last two axes, and any others are a
 * batch. 16-bit floats are computed in float32. A matrix that has no answer, such as a singular
 * one, fails the result with ND_ERROR_NUMERIC when that is read. After a refused call, every array
 * of a struct is NULL. */
#ifndef NDARRAY_OPS_MATRICES_H
#define NDARRAY_OPS_MATRICES_H

#include <ndarray/types.h>

typedef struct NDCholeskyOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool upper; /* read the upper triangle, and give L's transpose */
} NDCholeskyOptions;
#define ND_DETAIL_DEFAULTS_NDCholeskyOptions .out = ND_ABSENT,

/* The lower triangle L for which L L' is a. That is taken to be symmetric: only its lower triangle
 * is read, and its gradient is symmetric. */
ND_API NDArray *nd_cholesky(NDArray *a, const NDCholeskyOptions *options);
#define nd_cholesky(...) ND_DETAIL_CALL(1, nd_cholesky, NDCholeskyOptions, __VA_ARGS__)

/* The x of a x = b. The batches broadcast, and a b with one axis is a column. */
ND_API NDArray *nd_solve(NDArray *a, NDArray *b, const NDOptions *options);
#define nd_solve(...) ND_DETAIL_CALL(2, nd_solve, NDOptions, __VA_ARGS__)

typedef struct NDSolveTriangularOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool trans; /* solve with the transpose of a */
    bool lower;
    bool unit_diagonal;
} NDSolveTriangularOptions;
#define ND_DETAIL_DEFAULTS_NDSolveTriangularOptions .out = ND_ABSENT,

/* The same from one triangle of a, which is the upper unless you give `.lower`, as in SciPy. */
ND_API NDArray *nd_solve_triangular(NDArray *a, NDArray *b,
                                    const NDSolveTriangularOptions *options);
#define nd_solve_triangular(...)                                                                   \
    ND_DETAIL_CALL(2, nd_solve_triangular, NDSolveTriangularOptions, __VA_ARGS__)

typedef enum NDQrMode {
    ND_QR_REDUCED = 0,
    ND_QR_COMPLETE = 1, /* Q is square */
} NDQrMode;

typedef struct NDQrOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    NDQrMode mode;
} NDQrOptions;
#define ND_DETAIL_DEFAULTS_NDQrOptions .out = ND_ABSENT,

typedef struct NDQr {
    NDArray *q; /* orthonormal columns */
    NDArray *r; /* an upper triangle, whose diagonal may have either sign */
} NDQr;

/* The factors whose product is a. */
ND_API NDQr nd_qr(NDArray *a, const NDQrOptions *options);
#define nd_qr(...) ND_DETAIL_CALL(1, nd_qr, NDQrOptions, __VA_ARGS__)

typedef enum NDTriangle {
    ND_TRIANGLE_LOWER = 0,
    ND_TRIANGLE_UPPER = 1,
} NDTriangle;

typedef struct NDEighOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    NDTriangle triangle; /* the one that is read */
} NDEighOptions;
#define ND_DETAIL_DEFAULTS_NDEighOptions .out = ND_ABSENT,

typedef struct NDEigh {
    NDArray *eigenvalues;  /* ascending */
    NDArray *eigenvectors; /* as columns; the element of greatest magnitude in each is positive */
} NDEigh;

/* For a matrix that is taken to be symmetric, as in nd_cholesky. */
ND_API NDEigh nd_eigh(NDArray *a, const NDEighOptions *options);
#define nd_eigh(...) ND_DETAIL_CALL(1, nd_eigh, NDEighOptions, __VA_ARGS__)

typedef struct NDSvdOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    bool full_matrices; /* u and vh are square; otherwise they have as many vectors as s has values
                         */
} NDSvdOptions;
#define ND_DETAIL_DEFAULTS_NDSvdOptions .out = ND_ABSENT, .full_matrices = true,

typedef struct NDSvd {
    NDArray *u;
    NDArray *s; /* descending */
    NDArray *vh;
} NDSvd;

/* The singular value decomposition: a is u diag(s) vh. */
ND_API NDSvd nd_svd(NDArray *a, const NDSvdOptions *options);
#define nd_svd(...) ND_DETAIL_CALL(1, nd_svd, NDSvdOptions, __VA_ARGS__)

typedef struct NDPinvOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double rcond; /* singular values up to this share of the greatest count as 0 */
} NDPinvOptions;
#define ND_DETAIL_DEFAULTS_NDPinvOptions .out = ND_ABSENT, .rcond = __builtin_nan(""),

/* The pseudo-inverse. By default rcond is the dtype's epsilon times the longer side, or times 1024
 * if that is less. */
ND_API NDArray *nd_pinv(NDArray *a, const NDPinvOptions *options);
#define nd_pinv(...) ND_DETAIL_CALL(1, nd_pinv, NDPinvOptions, __VA_ARGS__)

typedef struct NDLstsqOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    double rcond; /* as in nd_pinv */
} NDLstsqOptions;
#define ND_DETAIL_DEFAULTS_NDLstsqOptions .out = ND_ABSENT, .rcond = __builtin_nan(""),

typedef struct NDLstsq {
    NDArray *x;
    NDArray *residuals; /* each column's sum of squares, whatever the rank */
    NDArray *rank;      /* int64 */
    NDArray *s;         /* a's singular values */
} NDLstsq;

/* The shortest x that brings a x nearest to b. */
ND_API NDLstsq nd_lstsq(NDArray *a, NDArray *b, const NDLstsqOptions *options);
#define nd_lstsq(...) ND_DETAIL_CALL(2, nd_lstsq, NDLstsqOptions, __VA_ARGS__)

#endif
