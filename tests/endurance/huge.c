/* Arrays past 2^31 elements. These take 10 GB, so they run only when NDARRAY_TEST_HUGE is set. */
#include "support.h"

#define HUGE_TEST(name) REPEATED_TEST(name, EACH_DEVICE, getenv("NDARRAY_TEST_HUGE") != NULL)

static const int64_t rows = 65536 + 2;
static const int64_t columns = 32768;

/* Either the value is right, or the error says what the limit is. */
static void check_or_refused(NDArray *result, double expected) {
    double value = nd_asscalar(result);
    const NDError *error = nd_last_error();
    if (error == NULL) {
        ck_assert_double_eq(value, expected);
        return;
    }
    REQUIRE(nd_default_context().type == ND_DEVICE_GPU, "the host refused it");
    CHECK_ERROR(true, error->status, "at most");
    if (nd_wait_all() != ND_OK) {
        CHECK_ERROR(true, nd_last_error()->status, "at most");
    }
}

/* Zeros, but for a 1 at the last row's start. */
static NDArray *marked(NDDType dtype) {
    NDArray *matrix = nd_zeros(ND_SHAPE(rows, columns), .dtype = dtype);
    nd_assign(nd_index(matrix, ND_AT(-1), ND_AT(0)), nd_scalar(1));
    return matrix;
}

HUGE_TEST(positions_past_2_to_the_31_work) {
    NDArray *flat = nd_reshape(marked(ND_UINT8), ND_SHAPE(-1));
    NDArray *position = nd_argmax(flat, .axis = 0, .dtype = ND_INT64);
    check_or_refused(position, (double)((rows - 1) * columns));
    if (flat != NULL) {
        check_or_refused(nd_take(flat, position), 1);
        check_or_refused(nd_index(nd_cumsum(flat), ND_AT(-1)), 1);
    }
}

HUGE_TEST(element_wise_work_and_copies_past_2_to_the_31_work) {
    NDArray *matrix = marked(ND_UINT8);
    check_or_refused(nd_max(nd_add(matrix, nd_scalar(2), .out = matrix)), 3);
    if (matrix != NULL) {
        check_or_refused(nd_index(nd_max(matrix, .axis = 1), ND_AT(-1)), 3);
        NDArray *turned = nd_copyto(nd_reverse(matrix, ND_AXES(1)), nd_cpu(0));
        check_or_refused(nd_index(turned, ND_AT(-1), ND_AT(-1)), 3);
    }
}

HUGE_TEST(a_product_past_2_to_the_31_works) {
    NDArray *product = nd_dot(marked(ND_FLOAT32), nd_full(ND_SHAPE(columns), 5));
    check_or_refused(nd_index(product, ND_AT(-1)), 5);
}
