/* Limits on a device's memory. */
#include "support.h"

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

TEST(the_cache_gives_way_to_a_memory_limit_and_then_a_call_fails, EVERYWHERE) {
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
