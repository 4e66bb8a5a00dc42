/* Factorisations of awkward matrices, judged by their residuals. On the CPU each test runs with
 * LAPACK and then without it, which takes the same panels as OpenCL does. */
#include "support.h"

#include "base/memory.h"
#include <float.h>

typedef enum Spectrum {
    SPREAD,
    GRADED,
    REPEATED,
    DEFICIENT,
    ZERO,
    SPECTRUM_LIMIT
} Spectrum;

typedef struct Size {
    int64_t count;
    int64_t rows;
    int64_t columns;
} Size;

static NDDType dtype;
static double epsilon;

/* A size of 128 floats is one at which LAPACK's rows are padded. */
static const Size sizes[] = {{3, 5, 5},   {2, 9, 4}, {1, 4, 9}, {2, 45, 45},
                             {1, 80, 35}, {0, 3, 3}, {2, 0, 3}, {1, 128, 128}};

enum {
    REPEATS = 4
};

/* Returns how many of the sizes to take, or 0 if this repeat is not for this device. */
static size_t begin(void) {
    bool is_host = test_context().type == ND_DEVICE_CPU;
    if (test_repeat() >= 2) {
        setenv("NDARRAY_LAPACK", "none", 1);
    }
    dtype = test_repeat() % 2 == 0 ? ND_FLOAT32 : ND_FLOAT64;
    epsilon = dtype == ND_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    if (!device_has(dtype) || (!is_host && test_repeat() >= (is_full() ? 2 : 1))) {
        return 0;
    }
    return COUNT_OF(sizes) - (is_thorough() || test_repeat() < 2 * is_host ? 0 : 1);
}

static NDArray *turned(NDArray *stack) {
    return nd_permute(stack, ND_AXES(0, 2, 1));
}

static NDArray *scaled_columns(NDArray *stack, NDArray *values) {
    return nd_multiply(stack, nd_expand_dims(values, -2));
}

static double greatest(NDArray *array) {
    return nd_size(array) > 0 ? nd_asscalar(nd_max(nd_abs(array))) : 0;
}

static void require_near(const char *what, NDArray *actual, NDArray *expected, double scale) {
    NDShape shape = nd_shape(actual);
    double error = greatest(nd_subtract(actual, expected));
    double side = (double)(shape.dims[shape.ndim - 1] + shape.dims[shape.ndim - 2]);
    REQUIRE(error <= 8 * epsilon * sqrt(side) * scale, "%s of %d elements is %g off, in %s", what,
            (int)nd_size(actual), error / scale, nd_dtype_name(dtype));
}

static void require_orthonormal(const char *what, NDArray *columns) {
    require_near(what, nd_matmul(turned(columns), columns),
                 nd_eye(nd_shape(columns).dims[2], .dtype = dtype), 1);
}

static NDArray *values_of(Spectrum spectrum, int64_t count) {
    NDArray *shares =
        nd_divide(nd_arange(0, (double)count, .dtype = dtype), nd_scalar((double)count));
    NDArray *const spectra[] = {
        nd_subtract(nd_scalar(1), nd_multiply(shares, nd_scalar(0.9))),
        nd_power(nd_scalar(1e4 * epsilon), shares),
        nd_power(nd_scalar(0.5), nd_floor(nd_multiply(shares, nd_scalar(3)))),
        nd_lesser(shares, nd_scalar(0.4)),
        nd_zeros_like(shares),
    };
    return spectra[spectrum];
}

static NDArray *basis(int64_t count, int64_t rows, int64_t columns) {
    NDArray *noise = nd_random_normal(0, 1, ND_SHAPE(count, rows, columns), .dtype = ND_FLOAT64,
                                      .ctx = nd_cpu(0));
    return nd_as_in_context(nd_cast(nd_qr(noise).q, dtype), nd_default_context());
}

static NDArray *matrices(Size size, Spectrum spectrum, bool is_symmetric) {
    int64_t rank = size.rows < size.columns ? size.rows : size.columns;
    NDArray *left = basis(size.count, size.rows, rank);
    return nd_matmul(scaled_columns(left, values_of(spectrum, rank)),
                     turned(is_symmetric ? left : basis(size.count, size.columns, rank)));
}

#define EACH_PROBLEM(size, spectrum, spectra)                                                      \
    for (const Size *size = sizes, *end = sizes + begin(); size < end; size++)                     \
        for (Spectrum spectrum = SPREAD; spectrum < (spectra); spectrum++)
#define RESIDUAL_TEST(name) REPEATED_TEST(name, EACH_DEVICE | WITH_CPU_AS_DEFAULT, REPEATS)
#define ON_THE_DEVICE                                                                              \
    ND_SCOPE;                                                                                      \
    ND_CONTEXT(test_context())

RESIDUAL_TEST(cholesky_factors_and_solutions_leave_small_residuals) {
    EACH_PROBLEM(size, spectrum, DEFICIENT) {
        ON_THE_DEVICE;
        Size square = {size->count, size->rows, size->rows};
        NDArray *a = matrices(square, spectrum, true);
        NDArray *factor = nd_cholesky(nd_tril(a));
        require_near("L L'", nd_matmul(factor, turned(factor)), a, 1);
        require_near("L", factor, nd_tril(factor), 0);
        NDArray *b = nd_random_uniform(-1, 1, ND_SHAPE(size->count, size->rows, 2 * size->columns),
                                       .dtype = dtype);
        NDArray *x = nd_solve_triangular(factor, b, .lower = true, .trans = true);
        require_near("L' x", nd_matmul(turned(factor), x), b, greatest(x));
        a = matrices(square, spectrum, false);
        x = nd_solve(a, b);
        require_near("A x", nd_matmul(a, x), b, greatest(x));
        double logarithm = nd_asscalar(nd_sum(nd_log(values_of(spectrum, size->rows))));
        REQUIRE(greatest(nd_subtract(nd_linalg_slogdet(a).logabsdet, nd_scalar(logarithm))) < 0.01,
                "slogdet is wrong");
    }
}

RESIDUAL_TEST(qr_factors_leave_small_residuals) {
    EACH_PROBLEM(size, spectrum, SPECTRUM_LIMIT) {
        ON_THE_DEVICE;
        NDArray *a = matrices(*size, spectrum, false);
        NDQr factors = nd_qr(a, .mode = spectrum % 2 == 1 ? ND_QR_COMPLETE : ND_QR_REDUCED);
        require_near("Q R", nd_matmul(factors.q, factors.r), a, 1);
        require_near("R", factors.r, nd_triu(factors.r), 0);
        require_orthonormal("Q", factors.q);
    }
}

/* The squares of these scales are out of range. */
static double scale_for(Spectrum spectrum) {
    double extreme = dtype == ND_FLOAT32 ? 0x1p90 : 0x1p900;
    return spectrum == SPREAD ? extreme : spectrum == REPEATED ? 1 / extreme : 1;
}

RESIDUAL_TEST(eigenvectors_leave_small_residuals) {
    EACH_PROBLEM(size, spectrum, SPECTRUM_LIMIT) {
        ON_THE_DEVICE;
        double scale = scale_for(spectrum);
        NDArray *a =
            nd_multiply(matrices((Size){size->count, size->rows, size->rows}, spectrum, true),
                        nd_scalar(-scale));
        NDEigh found = nd_eigh(nd_triu(a), .triangle = ND_TRIANGLE_UPPER);
        require_near("A V", nd_matmul(a, found.eigenvectors),
                     scaled_columns(found.eigenvectors, found.eigenvalues), scale);
        require_near("the values", found.eigenvalues,
                     nd_multiply(values_of(spectrum, size->rows), nd_scalar(-scale)), scale);
        require_orthonormal("V", found.eigenvectors);
    }
}

RESIDUAL_TEST(singular_vectors_leave_small_residuals) {
    EACH_PROBLEM(size, spectrum, SPECTRUM_LIMIT) {
        ON_THE_DEVICE;
        double scale = scale_for(spectrum);
        NDArray *a = nd_multiply(matrices(*size, spectrum, false), nd_scalar(scale));
        NDSvd found = nd_svd(a);
        int64_t rank = nd_shape(found.s).dims[1];
        NDArray *u = nd_index(found.u, ND_ALL, ND_ALL, ND_RANGE(0, rank));
        require_near(
            "U S V'",
            nd_matmul(scaled_columns(u, found.s), nd_index(found.vh, ND_ALL, ND_RANGE(0, rank))), a,
            scale);
        require_near("the values", found.s,
                     nd_multiply(values_of(spectrum, rank), nd_scalar(scale)), scale);
        require_orthonormal("U", found.u);
        require_orthonormal("V", found.vh);
    }
}

RESIDUAL_TEST(least_squares_solve_what_can_be_solved) {
    EACH_PROBLEM(size, spectrum, SPECTRUM_LIMIT) {
        ON_THE_DEVICE;
        NDArray *a = matrices(*size, spectrum, false);
        NDArray *b = nd_matmul(a, nd_ones(ND_SHAPE(size->columns, 1), .dtype = dtype));
        NDLstsq found = nd_lstsq(a, b, .rcond = 100 * epsilon);
        require_near("A x", nd_matmul(a, found.x), b, 4);
        NDArray *rank =
            nd_sum(nd_cast(nd_sign(values_of(spectrum, nd_shape(found.s).dims[1])), ND_INT64));
        REQUIRE(greatest(nd_subtract(found.rank, rank)) == 0, "the rank is wrong");
        if (spectrum != GRADED && size->rows < 20) {
            NDArray *inverse = nd_pinv(a, .rcond = 100 * epsilon);
            require_near("P A P", nd_matmul(inverse, nd_matmul(a, inverse)), inverse, 100);
        }
    }
}
