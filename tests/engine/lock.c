/* No thread waits while it holds the library lock. Each test holds back the worker, so a call that
 * waited for the lock would never get to open the gate. */
#include "support.h"

#include "device/device.h"
#include <ndarray/world.h>
#include <stdatomic.h>
#include <string.h>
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

static _Thread_local int open_waits;
static atomic_int questions;

static void note_begin(void) {
    ck_assert_int_eq(open_waits++, 0);
}

static void note_end(void) {
    ck_assert_int_eq(--open_waits, 0);
}

static bool interrupt_at_the_second_question(void) {
    ck_assert_int_eq(open_waits, 1);
    return ++questions >= 2;
}

TEST(a_binding_is_told_of_each_wait_and_can_end_one_for_a_full_queue, ON_HOST) {
    NDArray *ones = ready_ones();
    NDArray *total = nd_zeros_like(ones);
    nd_set_wait_hooks(&(NDWaitHooks){note_begin, note_end, interrupt_at_the_second_question});
    Gate *gate = close_gate(nd_cpu(0));
    int additions = 0;
    for (; questions == 0; additions++) {
        ck_assert_ptr_nonnull(nd_add(total, ones, .out = total));
    }
    ck_assert(questions == 2 && open_waits == 0);
    open_gate(gate);
    nd_save_array(scratch_path("total.npz"), total);
    CHECK_VALUES(nd_mean(nd_load_array(scratch_path("total.npz"))), additions);
    nd_set_wait_hooks(NULL);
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
    NDArray *tall = nd_ones(ND_SHAPE(8L * SIDE, SIDE));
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

static atomic_bool is_in_transport;
static atomic_bool may_leave_transport;

static const char *open_on_caller(void *state, int *rank, int *size, bool *needs_caller) {
    (void)state;
    *rank = 0;
    *size = 2;
    *needs_caller = true;
    return NULL;
}

/* The second rank says whatever the first does. */
static const char *gather_twin(void *state, void *parts, size_t bytes) {
    (void)state;
    is_in_transport = true;
    while (!may_leave_transport) {
        uv_sleep(1);
    }
    memcpy((char *)parts + bytes, parts, bytes);
    return NULL;
}

static const char *broadcast_zeros(void *state, void *data, size_t bytes, int root) {
    (void)state;
    memset(data, 0, root > 0 ? bytes : 0);
    return NULL;
}

static const char *refuse_to_reduce(void *state, void *data, size_t count, NDDType dtype,
                                    NDCombine combine) {
    (void)state, (void)data, (void)count, (void)dtype, (void)combine;
    return "it cannot reduce";
}

static NDWorld *world_on_caller(void) {
    NDTransport transport = {sizeof transport, NULL, open_on_caller, gather_twin, broadcast_zeros,
                             refuse_to_reduce};
    return nd_world(&transport);
}

static void gather(void *target) {
    ND_SCOPE;
    nd_all_gather(world_on_caller(), VECTOR(1, 2), .out = target);
}

TEST(a_call_returns_while_another_runs_a_collective_on_its_own_thread, ON_HOST) {
    NDArray *gathered = nd_zeros(ND_SHAPE(2, 2));
    uv_thread_t thread;
    uv_thread_create(&thread, gather, gathered);
    while (!is_in_transport) {
        uv_sleep(1);
    }
    ck_assert_int_eq(nd_size(gathered), 4);
    may_leave_transport = true;
    uv_thread_join(&thread);
    CHECK_VALUES(gathered, 1, 2, 1, 2);
}

static const Backend *real_backend;
static atomic_bool refuses_memory;

static bool acquire_unless_refused(Buffer *buffer) {
    return !refuses_memory && real_backend->acquire(buffer);
}

/* A queued kernel still uses a large cached buffer, so the pool expects memory to come free. */
static Gate *run_out_of_memory(void) {
    static Backend backend;
    real_backend = default_device()->backend;
    backend = *real_backend;
    backend.acquire = acquire_unless_refused;
    default_device()->backend = &backend;
    NDArray *tall = nd_ones(ND_SHAPE(8L * SIDE, SIDE));
    nd_wait(tall);
    Gate *gate = close_gate(nd_cpu(0));
    nd_free(nd_concat(ND_LIST(tall), 0));
    refuses_memory = true;
    return gate;
}

TEST(an_array_whose_memory_never_came_can_be_overwritten_later, ON_HOST) {
    NDArray *ones = ready_ones();
    Gate *gate = run_out_of_memory();
    NDArray *late = nd_concat(ND_LIST(ones, ones), 0);
    ck_assert(late != NULL);
    open_gate(gate);
    CHECK_ERROR(nd_wait(late) != ND_OK, ND_ERROR_MEMORY, "out of memory");
    refuses_memory = false;
    nd_assign(late, nd_scalar(2));
    CHECK_VALUES(nd_mean(late), 2);
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_MEMORY, "out of memory");
}

static void receive(void *argument) {
    ND_SCOPE;
    NDArray **arrays = argument;
    arrays[1] = nd_keep(nd_broadcast_from(world_on_caller(), arrays[0], 1));
}

TEST(a_broadcast_into_memory_that_never_came_fails, ON_HOST) {
    NDArray *arrays[] = {ready_ones(), NULL};
    may_leave_transport = true;
    Gate *gate = run_out_of_memory();
    uv_thread_t thread = start_and_watch(receive, arrays, ND_COUNTER_POOL_REQUESTS);
    open_gate(gate);
    uv_thread_join(&thread);
    CHECK_ERROR(nd_wait(arrays[1]) != ND_OK, ND_ERROR_MEMORY, "out of memory");
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_MEMORY, "out of memory");
    nd_free(arrays[1]);
}
