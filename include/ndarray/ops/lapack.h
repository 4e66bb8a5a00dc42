/* MXNet's linalg operators, which have the names of BLAS and LAPACK. What matrices.h says of
 * batches and failures holds here too. A' is the transpose of A. */
#ifndef NDARRAY_OPS_LAPACK_H
#define NDARRAY_OPS_LAPACK_H

#include <ndarray/types.h>

typedef struct NDGemmOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool transpose_a;
    bool transpose_b;
    double alpha;
    double beta;
    int axis; /* of the matrices' rows */
} NDGemmOptions;
#define ND_DETAIL_DEFAULTS_NDGemmOptions .out = ND_ABSENT, .alpha = 1, .beta = 1, .axis = -2,

/* alpha A B + beta C. */
ND_API NDArray *nd_linalg_gemm(NDArray *a, NDArray *b, NDArray *c, const NDGemmOptions *options);
#define nd_linalg_gemm(...) ND_DETAIL_CALL(3, nd_linalg_gemm, NDGemmOptions, __VA_ARGS__)

/* alpha A B. */
ND_API NDArray *nd_linalg_gemm2(NDArray *a, NDArray *b, const NDGemmOptions *options);
#define nd_linalg_gemm2(...) ND_DETAIL_CALL(2, nd_linalg_gemm2, NDGemmOptions, __VA_ARGS__)

typedef struct NDSyrkOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool transpose;
    double alpha;
} NDSyrkOptions;
#define ND_DETAIL_DEFAULTS_NDSyrkOptions .out = ND_ABSENT, .alpha = 1,

/* alpha A A', or alpha A' A. */
ND_API NDArray *nd_linalg_syrk(NDArray *a, const NDSyrkOptions *options);
#define nd_linalg_syrk(...) ND_DETAIL_CALL(1, nd_linalg_syrk, NDSyrkOptions, __VA_ARGS__)

typedef struct NDTriangularOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool transpose; /* use A' */
    bool rightside; /* A multiplies from the right */
    bool lower;     /* which triangle of A is read */
    double alpha;
} NDTriangularOptions;
#define ND_DETAIL_DEFAULTS_NDTriangularOptions .out = ND_ABSENT, .lower = true, .alpha = 1,

/* alpha A B, for a triangular A. */
ND_API NDArray *nd_linalg_trmm(NDArray *a, NDArray *b, const NDTriangularOptions *options);
#define nd_linalg_trmm(...) ND_DETAIL_CALL(2, nd_linalg_trmm, NDTriangularOptions, __VA_ARGS__)

/* The X of A X = alpha B, for a triangular A. */
ND_API NDArray *nd_linalg_trsm(NDArray *a, NDArray *b, const NDTriangularOptions *options);
#define nd_linalg_trsm(...) ND_DETAIL_CALL(2, nd_linalg_trsm, NDTriangularOptions, __VA_ARGS__)

/* nd_cholesky. */
ND_API NDArray *nd_linalg_potrf(NDArray *a, const NDOptions *options);
#define nd_linalg_potrf(...) ND_DETAIL_CALL(1, nd_linalg_potrf, NDOptions, __VA_ARGS__)

/* The inverse of A A', from that lower factor. */
ND_API NDArray *nd_linalg_potri(NDArray *a, const NDOptions *options);
#define nd_linalg_potri(...) ND_DETAIL_CALL(1, nd_linalg_potri, NDOptions, __VA_ARGS__)

typedef struct NDLq {
    NDArray *q; /* orthonormal rows */
    NDArray *l; /* a lower triangle */
} NDLq;

/* The factors for which l q is A. */
ND_API NDLq nd_linalg_gelqf(NDArray *a, const NDOutsOptions *options);
#define nd_linalg_gelqf(...) ND_DETAIL_CALL(1, nd_linalg_gelqf, NDOutsOptions, __VA_ARGS__)

typedef struct NDSyevd {
    NDArray *u; /* the eigenvectors, as rows */
    NDArray *l; /* the eigenvalues, ascending */
} NDSyevd;

/* nd_eigh, in MXNet's order. */
ND_API NDSyevd nd_linalg_syevd(NDArray *a, const NDOutsOptions *options);
#define nd_linalg_syevd(...) ND_DETAIL_CALL(1, nd_linalg_syevd, NDOutsOptions, __VA_ARGS__)

/* The inverse. To multiply by it, nd_solve is quicker and more accurate. */
ND_API NDArray *nd_linalg_inverse(NDArray *a, const NDOptions *options);
#define nd_linalg_inverse(...) ND_DETAIL_CALL(1, nd_linalg_inverse, NDOptions, __VA_ARGS__)

/* The determinant. That of a lone matrix has shape (1,). */
ND_API NDArray *nd_linalg_det(NDArray *a, const NDOptions *options);
#define nd_linalg_det(...) ND_DETAIL_CALL(1, nd_linalg_det, NDOptions, __VA_ARGS__)

typedef struct NDSlogdet {
    NDArray *sign; /* 0 for a singular matrix */
    NDArray *logabsdet;
} NDSlogdet;

/* The determinant in a form that cannot overflow. */
ND_API NDSlogdet nd_linalg_slogdet(NDArray *a, const NDOutsOptions *options);
#define nd_linalg_slogdet(...) ND_DETAIL_CALL(1, nd_linalg_slogdet, NDOutsOptions, __VA_ARGS__)

/* The sum of the logarithms of the diagonal. */
ND_API NDArray *nd_linalg_sumlogdiag(NDArray *a, const NDOptions *options);
#define nd_linalg_sumlogdiag(...) ND_DETAIL_CALL(1, nd_linalg_sumlogdiag, NDOptions, __VA_ARGS__)

typedef struct NDDiagonalOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int offset; /* above the main diagonal if it is positive */
} NDDiagonalOptions;
#define ND_DETAIL_DEFAULTS_NDDiagonalOptions .out = ND_ABSENT,

/* A diagonal of each matrix. */
ND_API NDArray *nd_linalg_extractdiag(NDArray *a, const NDDiagonalOptions *options);
#define nd_linalg_extractdiag(...)                                                                 \
    ND_DETAIL_CALL(1, nd_linalg_extractdiag, NDDiagonalOptions, __VA_ARGS__)

/* A square matrix with each row as a diagonal. */
ND_API NDArray *nd_linalg_makediag(NDArray *a, const NDDiagonalOptions *options);
#define nd_linalg_makediag(...)                                                                    \
    ND_DETAIL_CALL(1, nd_linalg_makediag, NDDiagonalOptions, __VA_ARGS__)

typedef struct NDPackedOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int offset; /* the triangle lies above a positive diagonal, and below a negative one */
    bool lower; /* if the offset is 0 */
} NDPackedOptions;
#define ND_DETAIL_DEFAULTS_NDPackedOptions .out = ND_ABSENT, .lower = true,

/* The elements of a triangle of each matrix: the lower row by row, or the upper column by column.
 */
ND_API NDArray *nd_linalg_extracttrian(NDArray *a, const NDPackedOptions *options);
#define nd_linalg_extracttrian(...)                                                                \
    ND_DETAIL_CALL(1, nd_linalg_extracttrian, NDPackedOptions, __VA_ARGS__)

/* The other way, with zeros elsewhere. */
ND_API NDArray *nd_linalg_maketrian(NDArray *a, const NDPackedOptions *options);
#define nd_linalg_maketrian(...)                                                                   \
    ND_DETAIL_CALL(1, nd_linalg_maketrian, NDPackedOptions, __VA_ARGS__)

#endif
