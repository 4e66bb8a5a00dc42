/* Asking whether an array is ready, and callbacks when it is. */
#include "support.h"

#include <stdatomic.h>

static NDArray *slow_total(void) {
    return nd_sum(nd_exp(nd_zeros(ND_SHAPE(100, 100))));
}

TEST(an_array_is_ready_only_after_its_kernel_and_asking_never_waits, EACH_DEVICE) {
    Gate *gate = close_gate(nd_default_context());
    NDArray *deferred = nd_negative(slow_total());
    ck_assert(!nd_is_ready(deferred));
    open_gate(gate);
    while (!nd_is_ready(deferred)) {
        uv_sleep(1);
    }
    CHECK_VALUES(deferred, -10000);
}

TEST(what_was_waited_for_or_has_failed_is_ready_at_once, EVERYWHERE) {
    NDArray *total = slow_total();
    NDArray *failed = poisoned_array();
    nd_wait(total);
    CHECK_ERROR(nd_wait(failed) != ND_OK, ND_ERROR_INDEX, "label");
    ck_assert(nd_is_ready(total) && nd_is_ready(failed) && nd_is_ready(nd_zeros(ND_SHAPE(0))));
}

typedef struct Request {
    NDArray *result;
    uv_async_t wake;
    double value;
    NDStatus status;
    atomic_int calls;
} Request;

static void note_result(const NDError *error, void *user_data) {
    Request *request = user_data;
    request->status = error != NULL ? error->status : ND_OK;
    request->value = error != NULL ? NAN : nd_asscalar(request->result);
    request->calls++;
}

TEST(a_callback_comes_once_may_use_the_library_and_hears_of_failure, EVERYWHERE) {
    Request good = {slow_total()};
    Request bad = {nd_exp(poisoned_array())};
    nd_on_ready(good.result, note_result, &good);
    nd_on_ready(bad.result, note_result, &bad);
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_INDEX, "label");
    ck_assert(good.calls == 1 && good.status == ND_OK && good.value == 10000);
    ck_assert(bad.calls == 1 && bad.status == ND_ERROR_INDEX);
}

static void wake_loop(const NDError *error, void *user_data) {
    (void)error;
    uv_async_send(&((Request *)user_data)->wake);
}

static void answer(uv_async_t *wake) {
    Request *request = wake->data;
    request->calls += nd_is_ready(request->result);
    uv_close((uv_handle_t *)wake, NULL);
}

TEST(a_libuv_loop_is_woken_and_not_blocked, EACH_DEVICE) {
    uv_loop_t loop;
    uv_loop_init(&loop);
    Gate *gate = close_gate(nd_default_context());
    Request request = {slow_total()};
    uv_async_init(&loop, &request.wake, answer);
    request.wake.data = &request;
    nd_on_ready(request.result, wake_loop, &request);
    uv_run(&loop, UV_RUN_NOWAIT);
    ck_assert_int_eq(request.calls, 0);
    open_gate(gate);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(request.calls, 1);
    nd_wait_all();
    uv_loop_close(&loop);
}
