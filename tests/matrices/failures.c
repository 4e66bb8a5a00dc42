/* Matrices that have no answer, or no gradient. */
#include "support.h"

#include <dlfcn.h>

static NDArray *matrix(double a, double b, double c, double d) {
    return nd_array(ND_VALUES(a, b, c, d), ND_SHAPE(2, 2));
}

static NDArray *third_of_four(NDArray *bad) {
    NDArray *good = matrix(2, 1, 1, 2);
    return nd_stack(ND_LIST(good, good, bad, good), 0);
}

static void require_failure(int line, NDArray *result, const char *words) {
    check_error(__FILE__, line, nd_wait(result) != ND_OK, ND_ERROR_NUMERIC, words);
}
#define CHECK_FAILS(result, words) require_failure(__LINE__, result, words)

TEST(a_failure_names_the_matrix_and_the_cause, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDArray *singular = matrix(1, 2, 2, 4);
    CHECK_FAILS(nd_cholesky(matrix(1, 2, 2, 1)),
                "nd_cholesky: the matrix is not positive definite");
    CHECK_FAILS(nd_cholesky(third_of_four(singular)),
                "matrix 2 of the batch is not positive definite");
    CHECK_FAILS(nd_solve(third_of_four(singular), VECTOR(1, 1)),
                "matrix 2 of the batch is singular");
    CHECK_FAILS(nd_linalg_inverse(matrix(1, NAN, 0, 1)), "or is not finite");
    CHECK_FAILS(nd_solve_triangular(third_of_four(matrix(1, 1, 1, 0)), VECTOR(1, 1)),
                "matrix 2 of the batch is singular");
    CHECK_FAILS(nd_linalg_potri(matrix(0, 0, 1, 1)), "the matrix is singular");
    CHECK_FAILS(nd_eigh(third_of_four(matrix(1, 0, INFINITY, 1))).eigenvectors,
                "matrix 2 of the batch holds NaN");
    CHECK_FAILS(nd_pinv(matrix(1, NAN, 0, 1)), "the matrix holds NaN");
    CHECK_FAILS(nd_svd(matrix(3e38, 3e38, 3e38, 3e38)).s, "overflow");
    CHECK_CLOSE(nd_eigh(matrix(2, NAN, 1, 2)).eigenvalues, 1, 3);
}

REPEATED_TEST(large_matrices_fail_too, EACH_DEVICE | WITH_CPU_AS_DEFAULT, 2) {
    setenv("NDARRAY_LAPACK", test_repeat() == 0 ? "" : "none", 1);
    ND_CONTEXT(test_context());
    NDArray *a = nd_eye(70);
    nd_assign(nd_index(a, ND_AT(50), ND_AT(50)), nd_scalar(0));
    CHECK_FAILS(nd_cholesky(a), "not positive definite");
    CHECK_FAILS(nd_linalg_inverse(a), "singular");
    CHECK_VALUES(nd_linalg_det(a), 0);
    nd_assign(nd_index(a, ND_AT(50), ND_RANGE(49, 51)), VECTOR(NAN, 1));
    CHECK_FAILS(nd_cholesky(a), "not finite");
    CHECK_FAILS(nd_linalg_inverse(a), "not finite");
    CHECK_FAILS(nd_svd(a).u, "holds NaN");
}

TEST(a_pivot_that_is_only_rounding_is_singular_but_a_small_one_is_not, EACH_DEVICE) {
    NDArray *tenths = nd_reshape(nd_multiply(nd_arange(1, 10), nd_scalar(0.1)), ND_SHAPE(3, 3));
    CHECK_FAILS(nd_linalg_inverse(tenths), "singular to working precision");
    CHECK_VALUES(nd_solve(matrix(0, 0x1p-100, 0x1p100, 0), VECTOR(1, 1)), 0x1p-100, 0x1p100);
    CHECK_VALUES(nd_solve(matrix(1, 0x1p-60, 1, 0x1p-59), VECTOR(2, 3)), 1, 0x1p60);
}

TEST(a_singular_matrix_has_a_determinant_with_a_gradient, EACH_DEVICE) {
    NDArray *a = with_grad(matrix(1, 2, 2, 4));
    ND_RECORD;
    CHECK_VALUES(nd_abs(nd_linalg_det(a)), 0);
    CHECK_CLOSE(nd_gradient(nd_linalg_det(a), a), 4, -2, -2, 1);
    NDSlogdet parts = nd_linalg_slogdet(a);
    CHECK_VALUES(nd_abs(parts.sign), 0);
    CHECK_VALUES(parts.logabsdet, -INFINITY);
    CHECK_FAILS(nd_gradient(parts.logabsdet, a), "singular");
}

TEST(vectors_of_values_that_repeat_have_no_gradient_unless_they_are_unused, EACH_DEVICE) {
    NDArray *a = with_grad(nd_diag(VECTOR(1, 1, 3)));
    ND_RECORD;
    CHECK_CLOSE(nd_gradient(nd_square(nd_eigh(a).eigenvalues), a), 2, 0, 0, 0, 2, 0, 0, 0, 6);
    NDArray *top = nd_index(nd_eigh(a).eigenvectors, ND_ALL, ND_AT(2));
    CHECK_CLOSE(nd_gradient(top, a), 0, 0, 0.25, 0, 0, 0.25, 0.25, 0.25, 0);
    CHECK_FAILS(nd_gradient(nd_eigh(a).eigenvectors, a), "values that repeat");
    CHECK_FAILS(nd_gradient(nd_svd(a).u, a), "values that repeat");
    CHECK_CLOSE(nd_gradient(nd_trace(nd_pinv(a)), a), -1, 0, 0, 0, -1, 0, 0, 0, -1 / 9.0);
    NDArray *flat = with_grad(nd_array(ND_VALUES(1, 0, 0, 0, 0, 0), ND_SHAPE(3, 2)));
    CHECK_FAILS(nd_gradient(nd_qr(flat).q, flat), "full rank");
    CHECK_FAILS(nd_gradient(nd_svd(flat, .full_matrices = false).u, flat), "singular value of 0");
}

/* The projector onto the columns that complete a basis does not depend on which are chosen. */
static NDArray *projector(NDArray *const *inputs, void *uses_svd) {
    NDArray *whole =
        uses_svd != NULL ? nd_svd(inputs[0]).u : nd_qr(inputs[0], .mode = ND_QR_COMPLETE).q;
    return nd_sin(nd_linalg_syrk(nd_index(whole, ND_ALL, ND_RANGE(2, 5))));
}

TEST(the_columns_that_complete_a_basis_have_a_gradient, ON_HOST) {
    NDList inputs = ND_LIST(nd_random_normal(0, 1, ND_SHAPE(5, 2), .dtype = ND_FLOAT64));
    ck_assert_int_eq(nd_check_gradient(projector, inputs), ND_OK);
    ck_assert_int_eq(nd_check_gradient(projector, inputs, .user_data = &inputs), ND_OK);
}

static NDArray *factor_sum(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_sum(nd_cholesky(inputs[0]));
}

/* Large enough for the gradient to go by bands. Its slope along the matrix itself is half the sum.
 */
TEST(a_large_factor_has_the_right_gradient, ON_HOST) {
    NDArray *a =
        nd_add(nd_linalg_syrk(nd_random_normal(0, 0.1, ND_SHAPE(260, 9), .dtype = ND_FLOAT64)),
               nd_eye(260, .dtype = ND_FLOAT64));
    NDArray *gradient = NULL;
    double total = nd_asscalar(nd_value_and_grad(factor_sum, ND_LIST(a), &gradient));
    ck_assert_double_eq_tol(nd_asscalar(nd_sum(nd_multiply(gradient, a))), total / 2, 1e-9);
    NDArray *nudge = nd_multiply(nd_linalg_syrk(nd_random_normal_like(a, 0, 1)), nd_scalar(1e-10));
    double moved = nd_asscalar(factor_sum(&(NDArray *){nd_add(a, nudge)}, NULL));
    ck_assert_double_eq_tol((moved - total) / nd_asscalar(nd_sum(nd_multiply(gradient, nudge))), 1,
                            1e-5);
}

static bool has_lapack_mapped(void) {
    char line[512];
    bool is_mapped = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) != NULL) {
        is_mapped = is_mapped || strstr(line, "lapack") != NULL || strstr(line, "openblas") != NULL;
    }
    fclose(maps);
    return is_mapped;
}

TEST(lapack_is_loaded_only_for_a_matrix_that_needs_it, ON_HOST) {
    CHECK_VALUES(nd_cholesky(matrix(4, 0, 0, 9)), 2, 0, 0, 3);
    ck_assert(!has_lapack_mapped());
    CHECK_VALUES(nd_trace(nd_cholesky(nd_eye(40))), 40);
    bool was_loaded = has_lapack_mapped();
    bool is_installed = dlopen("libopenblas.so.0", RTLD_LAZY) != NULL ||
                        dlopen("liblapack.so.3", RTLD_LAZY) != NULL;
    ck_assert_int_eq(was_loaded, is_installed);
}

TEST(a_lapack_that_is_named_must_exist, ON_HOST) {
    setenv("NDARRAY_LAPACK", "libm.so.6", 1);
    CHECK_ERROR(nd_eigh(nd_eye(2)).eigenvalues == NULL, ND_ERROR_ARGUMENT,
                "NDARRAY_LAPACK names no LAPACK");
}
