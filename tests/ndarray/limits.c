/* Limits on a device's memory. */
#include "support.h"

#include "cpu/cpu.h"

enum {
    MEGABYTE = 1 << 20
};

static NDArray *megabytes(int count) {
    NDArray *array = nd_ones(ND_SHAPE((int64_t)count * MEGABYTE / 4));
    nd_wait(array);
    return array;
}

static int64_t bytes_held(void) {
    return counter(ND_COUNTER_BYTES_IN_USE) + counter(ND_COUNTER_BYTES_CACHED);
}

TEST(the_cache_gives_way_to_a_memory_limit_and_then_a_call_fails, EVERYWHERE | IN_OPENCL_SAMPLE) {
    nd_set_memory_limit(nd_default_context(), (int64_t)5 * MEGABYTE);
    nd_free(megabytes(2));
    NDArray *kept = megabytes(4);
    ck_assert_int_eq(bytes_held(), (int64_t)4 * MEGABYTE);
    NDArray *doubled = nd_add(kept, kept);
    CHECK_ERROR(nd_wait(doubled) != ND_OK, ND_ERROR_MEMORY, "nd_set_memory_limit allows 5242880");
    CHECK_VALUES(nd_max(kept), 1);
    nd_set_memory_limit(nd_default_context(), ND_NO_LIMIT);
    CHECK_VALUES(nd_max(doubled), 2);
}

/* Its patches take some hundred kilobytes for each thread. */
static NDArray *small_convolution(void) {
    return nd_convolution(nd_ones(ND_SHAPE(1, 4, 32, 32)), nd_ones(ND_SHAPE(4, 4, 5, 5)));
}

TEST(a_kernels_scratch_counts_against_the_limit, ON_HOST) {
    nd_set_memory_limit(nd_cpu(0), 100000);
    CHECK_ERROR(nd_wait(small_convolution()) != ND_OK, ND_ERROR_MEMORY, "bytes to work in");
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_MEMORY, "nd_set_memory_limit allows 100000");
    nd_set_memory_limit(nd_cpu(0), ND_NO_LIMIT);
    CHECK_VALUES(nd_min(small_convolution()), 100);
}

TEST(the_cache_and_scratch_give_way_to_each_other, ON_HOST) {
    setenv("NDARRAY_NUM_THREADS", "2", 1);
    nd_set_memory_limit(nd_cpu(0), 4 * MEGABYTE + 100000);
    nd_free(megabytes(4));
    CHECK_VALUES(nd_min(small_convolution()), 100);
    ck_assert_int_lt(bytes_held(), MEGABYTE);
    ck_assert_int_gt(cpu_device()->pool.bytes_of_scratch, 100000);
    nd_free(megabytes(4));
    ck_assert_int_eq(cpu_device()->pool.bytes_of_scratch, 0);
}

TEST(wrapped_memory_counts_against_no_limit, ON_HOST) {
    static float elements[MEGABYTE];
    nd_set_memory_limit(nd_cpu(0), (int64_t)2 * MEGABYTE);
    NDArray *wrapped = nd_wrap_host(elements, sizeof elements, ND_SHAPE(MEGABYTE), .frozen = true);
    CHECK_VALUES(nd_max(nd_add(megabytes(1), nd_max(wrapped))), 1);
}

static void run_layers(int64_t batch) {
    ND_SCOPE;
    for (int64_t width = 4096; width > 1000; width = width * 3 / 4) {
        nd_wait(nd_ones(ND_SHAPE(batch, width)));
    }
}

TEST(a_batch_that_keeps_changing_leaves_little_more_than_its_peak, EACH_DEVICE) {
    for (int step = 0; step < 40; step++) {
        run_layers(1 + step * 37 % 80 * 6);
        ck_assert_int_le(bytes_held(), counter(ND_COUNTER_PEAK_BYTES) * 3 / 2 + 24L * MEGABYTE);
    }
    run_layers(300);
    run_layers(300);
    int64_t allocations = counter(ND_COUNTER_SYSTEM_ALLOCATIONS);
    run_layers(300);
    ck_assert_int_eq(counter(ND_COUNTER_SYSTEM_ALLOCATIONS), allocations);
}

/* A buffer of each of these sizes would take several times the peak. */
static void run_widening_layers(void) {
    NDArray *last = nd_empty(ND_SHAPE(1));
    for (int64_t size = MEGABYTE / 2; size < 12L * MEGABYTE; size += size / 8) {
        NDArray *next = nd_empty(ND_SHAPE(size));
        nd_wait(next);
        nd_free(last);
        last = next;
    }
    nd_free(last);
}

TEST(a_warm_loop_through_many_sizes_allocates_nothing, ON_HOST) {
    for (int step = 0; step < 3; step++) {
        run_widening_layers();
    }
    int64_t allocations = counter(ND_COUNTER_SYSTEM_ALLOCATIONS);
    run_widening_layers();
    ck_assert_int_eq(counter(ND_COUNTER_SYSTEM_ALLOCATIONS), allocations);
    ck_assert_int_le(bytes_held(), 170L * MEGABYTE);
}

TEST(a_lower_limit_spares_arrays_and_frees_the_cache_at_once, EACH_DEVICE) {
    NDArray *kept = megabytes(2);
    nd_free(megabytes(1));
    nd_set_memory_limit(nd_default_context(), MEGABYTE);
    ck_assert_int_eq(bytes_held(), (int64_t)2 * MEGABYTE);
    nd_free(kept);
    ck_assert_int_eq(bytes_held(), 0);
    CHECK_ERROR(nd_set_cache_limit(nd_default_context(), -1) != ND_OK, ND_ERROR_ARGUMENT,
                "ND_NO_LIMIT");
}

TEST(a_cache_limit_keeps_only_so_much, EACH_DEVICE) {
    NDArray *arrays[] = {megabytes(1), megabytes(1), megabytes(1)};
    nd_set_cache_limit(nd_default_context(), (int64_t)2 * MEGABYTE);
    for (int item = 0; item < 3; item++) {
        nd_free(arrays[item]);
    }
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_CACHED), (int64_t)2 * MEGABYTE);
    nd_set_cache_limit(nd_default_context(), 0);
    ck_assert_int_eq(bytes_held(), 0);
}

TEST(a_buffer_that_is_not_cached_outlasts_the_work_that_needs_it, EACH_DEVICE) {
    nd_set_cache_limit(nd_default_context(), 0);
    NDArray *ones = megabytes(1);
    Gate *gate = close_gate(nd_default_context());
    NDArray *sum = nd_sum(ones);
    nd_free(ones);
    open_gate(gate);
    CHECK_VALUES(sum, MEGABYTE / 4.0);
}
