/* Devices and kernels that allow less than PoCL does. */
#include "opencl/mock.h"
#include "support.h"

static void check_rows_of_ones(int64_t length) {
    ND_SCOPE;
    NDArray *ones = nd_ones(ND_SHAPE(3, length));
    nd_wait(ones);
    CHECK_VALUES(nd_sum(ones, .axis = 1), (double)length, (double)length, (double)length);
    NDArray *shares = nd_copyto(nd_softmax(ones), nd_cpu(0));
    CHECK_CLOSE(nd_multiply(nd_min(shares), nd_scalar((double)length)), 1);
    CHECK_CLOSE(nd_multiply(nd_max(shares), nd_scalar((double)length)), 1);
    ND_CONTEXT(nd_cpu(0));
    NDArray *counts = nd_arange(1, (double)length + 1);
    CHECK_VALUES(nd_all(nd_equal(nd_copyto(nd_cumsum(ones, .axis = 1), nd_cpu(0)), counts)), 1);
    NDArray *order = nd_copyto(nd_argsort(nd_index(ones, ND_AT(0))), nd_cpu(0));
    CHECK_VALUES(nd_all(nd_equal(nd_add(order, nd_scalar(1)), counts)), 1);
}

/* A kernel's own limit may be below its device's, and need not be a power of two. */
REPEATED_TEST(every_size_works_under_a_kernels_own_limit_on_work_groups, ON_OPENCL, 4) {
    const size_t limits[] = {1, 64, 96, 256};
    const int64_t lengths[] = {1, 63, 255, 257, 897, 1025, 70001};
    default_driver()->is_serial = false;
    mock.kernel_group_limit = limits[test_repeat()];
    for (size_t item = 0; item < sizeof lengths / sizeof *lengths; item++) {
        check_rows_of_ones(lengths[item]);
    }
}

TEST(little_local_memory_makes_work_groups_smaller, ON_OPENCL) {
    default_driver()->is_serial = false;
    default_driver()->limits.local_bytes = 4096;
    NDArray *ones = nd_ones(ND_SHAPE(129, 129));
    nd_wait(ones);
    NDArray *total = nd_cumsum(nd_transpose(ones));
    CHECK_VALUES(nd_index(total, ND_AT(-1)), 129 * 129);
    ck_assert_uint_le(mock.most_local_bytes, 4096);
    ck_assert_uint_gt(mock.most_local_bytes, 0);
}

/* An odd count, so that the last work-items have turns with nothing to do. */
TEST(a_work_item_of_a_gpu_takes_several_elements_of_a_large_array, ON_OPENCL) {
    default_driver()->is_serial = false;
    const int64_t rows = 2051;
    const int64_t columns = 1031;
    NDArray *padded = nd_ones(ND_SHAPE(rows + 1, columns), .dtype = ND_INT32);
    NDArray *matrix = nd_index(padded, ND_RANGE(0, rows));
    nd_add(matrix, nd_iota(ND_SHAPE(columns), 0, .dtype = ND_INT32), .out = matrix);
    NDArray *expected = nd_arange(1, (double)columns + 1, .dtype = ND_INT32);
    CHECK_VALUES(nd_all(nd_equal(matrix, expected)), 1);
    CHECK_VALUES(nd_sum(nd_index(padded, ND_AT(rows))), (double)columns);
}
