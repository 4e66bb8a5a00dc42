/* Calls return before their kernels run, devices work at once, and threads share the library. */
#include "support.h"

#include <uv.h>

enum {
    SIDE = 128, /* too large for its kernels to run on the caller */
    THREADS = 4
};

static NDArray *ready_ones(NDContext ctx) {
    NDArray *ones = nd_ones(ND_SHAPE(SIDE, SIDE), .ctx = ctx);
    nd_wait(nd_sum(nd_dot(ones, ones)));
    return ones;
}

/* A call that waited for its kernel would never get to open the gate. */
TEST(a_call_returns_before_its_kernel_ends, EACH_DEVICE) {
    NDArray *ones = ready_ones(nd_default_context());
    int64_t kernels = counter(ND_COUNTER_KERNELS);
    Gate *gate = close_gate(nd_default_context());
    NDArray *total = nd_sum(nd_dot(ones, ones));
    nd_add(ones, ones, .out = ones);
    CHECK_SHAPE(total, 1);
    ck_assert_int_eq(counter(ND_COUNTER_KERNELS), kernels + 3);
    open_gate(gate);
    CHECK_VALUES(total, SIDE * SIDE * SIDE);
    CHECK_VALUES(nd_mean(ones), 2);
}

static void check_one_works_while_the_other_is_busy(NDContext busy, NDContext working) {
    NDArray *waiting = ready_ones(busy);
    NDArray *ones = ready_ones(working);
    Gate *gate = close_gate(busy);
    NDArray *later = nd_sum(nd_dot(waiting, waiting));
    CHECK_VALUES(nd_sum(nd_dot(ones, ones)), SIDE * SIDE * SIDE);
    open_gate(gate);
    CHECK_VALUES(later, SIDE * SIDE * SIDE);
}

TEST(the_cpu_and_an_opencl_device_work_at_once, ON_OPENCL) {
    check_one_works_while_the_other_is_busy(nd_cpu(0), nd_default_context());
    check_one_works_while_the_other_is_busy(nd_default_context(), nd_cpu(0));
}

TEST(a_copy_between_devices_waits_for_its_source_but_the_caller_does_not, ON_OPENCL) {
    NDArray *ones = ready_ones(nd_cpu(0));
    Gate *gate = close_gate(nd_cpu(0));
    NDArray *mean = nd_mean(nd_copyto(nd_dot(ones, ones), nd_default_context()));
    open_gate(gate);
    CHECK_VALUES(mean, SIDE);
}

TEST(host_memory_may_be_reused_as_soon_as_the_call_returns, EACH_DEVICE) {
    float source[] = {1, 2};
    Gate *gate = close_gate(nd_default_context());
    NDArray *copy = nd_from_host(source, sizeof source, ND_SHAPE(2));
    memset(source, 0, sizeof source);
    open_gate(gate);
    CHECK_VALUES(copy, 1, 2);
}

typedef struct Job {
    NDArray *weights;
    double number;
    int wrong;
} Job;

static void run_job(void *argument) {
    Job *job = argument;
    ND_CONTEXT(nd_context(job->weights));
    for (int round = 0; round < 100; round++) {
        ND_SCOPE;
        NDArray *row = with_grad(nd_full(ND_SHAPE(1, SIDE), job->number));
        ND_RECORD;
        NDArray *total = nd_sum(nd_dot(row, job->weights));
        nd_backward(total);
        job->wrong += nd_asscalar(total) != SIDE * SIDE * job->number;
        job->wrong += nd_asscalar(nd_mean(nd_grad(row))) != SIDE;
    }
}

TEST(threads_train_at_once_on_shared_deferred_weights, EVERYWHERE) {
    NDArray *weights = nd_abs(nd_full(ND_SHAPE(SIDE, SIDE), -1));
    Job jobs[THREADS];
    uv_thread_t threads[THREADS];
    for (int item = 0; item < THREADS; item++) {
        jobs[item] = (Job){weights, item + 1, 0};
        uv_thread_create(&threads[item], run_job, &jobs[item]);
    }
    for (int item = 0; item < THREADS; item++) {
        uv_thread_join(&threads[item]);
        ck_assert_int_eq(jobs[item].wrong, 0);
    }
}
