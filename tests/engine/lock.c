/* No thread waits while it holds the library lock. Each test holds back the worker, so a call that
 * waited for the lock would never get to open the gate. */
#include "support.h"

#include <stdatomic.h>
#include <uv.h>

enum {
    SIDE = 128, /* too large for its kernels to run on the caller */
    MORE_THAN_FIT = 2000
};

static float memory[SIDE * SIDE];
static atomic_bool has_returned;

static NDArray *wrapped_ones(void (*release)(void *)) {
    for (int item = 0; item < SIDE * SIDE; item++) {
        memory[item] = 1;
    }
    return nd_wrap_host(memory, sizeof memory, ND_SHAPE(SIDE, SIDE), .release = release);
}

static NDArray *ready_ones(void) {
    NDArray *ones = nd_ones(ND_SHAPE(SIDE, SIDE));
    nd_wait(ones);
    return ones;
}

/* Returns once the other thread's call has moved the counter. */
static uv_thread_t start_and_watch(void (*work)(void *), void *argument, NDCounter which) {
    int64_t before = counter(which);
    uv_thread_t thread;
    uv_thread_create(&thread, work, argument);
    while (counter(which) == before) {
        uv_sleep(1);
    }
    return thread;
}

static void multiply(void *argument) {
    NDArray **arrays = argument;
    nd_dot(arrays[0], arrays[0], .out = arrays[1]);
    has_returned = true;
}

TEST(a_call_returns_while_another_waits_for_a_kernel_on_wrapped_memory, ON_HOST) {
    NDArray *arrays[] = {ready_ones(), wrapped_ones(NULL)};
    Gate *gate = close_gate(nd_cpu(0));
    uv_thread_t thread = start_and_watch(multiply, arrays, ND_COUNTER_KERNELS);
    ck_assert_int_eq(nd_size(arrays[0]), (int64_t)SIDE * SIDE);
    CHECK_VALUES(nd_add(VECTOR(1, 2), nd_scalar(1)), 2, 3);
    ck_assert(!has_returned);
    open_gate(gate);
    uv_thread_join(&thread);
    ck_assert(memory[0] == SIDE && memory[SIDE * SIDE - 1] == SIDE);
}

static void flood(void *ones) {
    ND_SCOPE;
    NDArray *total = nd_zeros_like(ones);
    for (int item = 0; item < MORE_THAN_FIT; item++) {
        nd_add(total, ones, .out = total);
    }
    has_returned = true;
    nd_assign(ones, total);
}

TEST(a_call_returns_while_another_waits_for_a_full_queue, ON_HOST) {
    NDArray *ones = ready_ones();
    Gate *gate = close_gate(nd_cpu(0));
    uv_thread_t thread = start_and_watch(flood, ones, ND_COUNTER_CALLER_WAITS);
    ck_assert_int_eq(nd_size(ones), (int64_t)SIDE * SIDE);
    ck_assert(!has_returned);
    open_gate(gate);
    uv_thread_join(&thread);
    CHECK_VALUES(nd_mean(ones), MORE_THAN_FIT);
}

static void empty_the_cache(void *unused) {
    (void)unused;
    nd_empty_cache(nd_cpu(0));
    has_returned = true;
}

TEST(a_call_returns_while_another_waits_to_empty_the_cache, ON_HOST) {
    NDArray *ones = ready_ones();
    Gate *gate = close_gate(nd_cpu(0));
    uv_thread_t thread = start_and_watch(empty_the_cache, NULL, ND_COUNTER_CALLER_WAITS);
    ck_assert_int_eq(nd_size(ones), (int64_t)SIDE * SIDE);
    ck_assert(!has_returned);
    open_gate(gate);
    uv_thread_join(&thread);
}

TEST(making_room_under_a_memory_limit_does_not_wait, ON_HOST) {
    NDArray *tall = nd_ones(ND_SHAPE(8 * SIDE, SIDE));
    NDArray *ones = ready_ones();
    nd_wait(tall);
    nd_set_memory_limit(nd_cpu(0), 19 * (int64_t)sizeof memory);
    Gate *gate = close_gate(nd_cpu(0));
    nd_free(nd_concat(ND_LIST(tall), 0));
    NDArray *other = nd_concat(ND_LIST(ones, ones, ones, ones), 0);
    open_gate(gate);
    CHECK_VALUES(nd_mean(other), 1);
}

static _Atomic float last_element_at_release;

static void note_release(void *unused) {
    (void)unused;
    last_element_at_release = memory[SIDE * SIDE - 1];
}

static void free_handle(void *array) {
    nd_free(array);
}

TEST(wrapped_memory_is_not_released_under_another_threads_kernel, ON_HOST) {
    NDArray *arrays[] = {ready_ones(), wrapped_ones(note_release)};
    Gate *gate = close_gate(nd_cpu(0));
    uv_thread_t multiplier = start_and_watch(multiply, arrays, ND_COUNTER_KERNELS);
    uv_thread_t freer = start_and_watch(free_handle, arrays[1], ND_COUNTER_BYTES_IN_USE);
    open_gate(gate);
    uv_thread_join(&multiplier);
    uv_thread_join(&freer);
    ck_assert(last_element_at_release == SIDE);
}
