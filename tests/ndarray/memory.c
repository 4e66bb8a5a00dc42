/* The pool, and what deferred values cost. */
#include "support.h"

enum {
    LENGTH = 100000
};

static NDArray *ready(NDArray *array) {
    nd_wait(array);
    return array;
}

TEST(a_loop_of_out_calls_takes_nothing_from_the_pool, EVERYWHERE) {
    NDArray *a = ready(nd_ones(ND_SHAPE(64, 64)));
    NDArray *b = ready(nd_ones(ND_SHAPE(64, 64)));
    NDArray *sums = ready(nd_zeros(ND_SHAPE(64)));
    int64_t requests = counter(ND_COUNTER_POOL_REQUESTS);
    for (int round = 0; round < 20; round++) {
        ND_SCOPE;
        nd_dot(a, a, .out = b);
        nd_add(b, nd_scalar(1), .out = b);
        nd_softmax(b, .out = a);
        nd_sum(a, .axis = 1, .out = sums);
        nd_assign(nd_index(b, ND_AT(round)), sums);
    }
    ck_assert_int_eq(counter(ND_COUNTER_POOL_REQUESTS), requests);
    CHECK_CLOSE(nd_mean(sums), 1);
}

TEST(a_loop_that_never_waits_uses_flat_memory, EACH_DEVICE) {
    static float source[128 * 128];
    NDArray *ones = nd_ones(ND_SHAPE(128, 128));
    NDArray *total = nd_keep(nd_zeros(ND_SHAPE(1)));
    for (int round = 0; round < 3000; round++) {
        ND_SCOPE;
        NDArray *former = total;
        NDArray *batch = nd_from_host(source, sizeof source, ND_SHAPE(128, 128));
        total = nd_keep(nd_add(total, nd_mean(nd_add(batch, ones))));
        nd_free(former);
    }
    CHECK_VALUES(total, 3000);
    nd_free(total);
    ck_assert_int_le(counter(ND_COUNTER_PEAK_BYTES), 8 * sizeof source);
    NDContext host = nd_cpu(0);
    ck_assert_int_le(nd_counter(host, ND_COUNTER_BYTES_CACHED), 520 * sizeof source);
}

TEST(the_counters_follow_buffers_through_the_pool, EACH_DEVICE) {
    NDArray *array = ready(nd_ones(ND_SHAPE(1 << 18)));
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_IN_USE), 1 << 20);
    nd_free(array);
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_IN_USE), 0);
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_CACHED), 1 << 20);
    nd_free(ready(nd_ones(ND_SHAPE(1 << 18))));
    ck_assert_int_eq(counter(ND_COUNTER_SYSTEM_ALLOCATIONS), 1);
    nd_empty_cache(nd_default_context());
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_CACHED), 0);
    ck_assert_int_eq(counter(ND_COUNTER_PEAK_BYTES), 1 << 20);
}

static int64_t kernels_for_chain(void) {
    NDArray *a = ready(nd_arange(0, LENGTH));
    int64_t before = counter(ND_COUNTER_KERNELS);
    ready(nd_add(nd_multiply(nd_sigmoid(nd_multiply(a, a)), nd_tanh(a)), nd_scalar(1)));
    return counter(ND_COUNTER_KERNELS) - before;
}

TEST(a_chain_is_one_kernel, EACH_DEVICE) {
    setenv("NDARRAY_FUSION", "1", 1);
    ck_assert_int_eq(kernels_for_chain(), 1);
    ck_assert_int_eq(counter(ND_COUNTER_POOL_REQUESTS), 2);
}

TEST(without_fusion_a_chain_is_a_kernel_for_each_operator, EACH_DEVICE) {
    setenv("NDARRAY_FUSION", "0", 1);
    ck_assert_int_eq(kernels_for_chain(), 5);
}

TEST(a_result_that_nobody_reads_is_never_computed, EACH_DEVICE) {
    setenv("NDARRAY_FUSION", "1", 1);
    NDArray *a = ready(nd_arange(0, LENGTH));
    nd_exp(a);
    nd_assign(a, nd_scalar(0));
    nd_wait_all();
    ck_assert_int_eq(counter(ND_COUNTER_KERNELS), 2);
}

TEST(an_endless_chain_keeps_a_bounded_amount_alive, ON_HOST) {
    NDArray *total = nd_keep(nd_zeros(ND_SHAPE(LENGTH)));
    for (int round = 0; round < 500; round++) {
        ND_SCOPE;
        NDArray *former = total;
        total = nd_keep(nd_add(total, nd_arange(1, LENGTH + 1)));
        nd_free(former);
    }
    CHECK_VALUES(nd_min(total), 500);
    nd_free(total);
    ck_assert_int_le(counter(ND_COUNTER_PEAK_BYTES), (size_t)20 * LENGTH * sizeof(float));
}
