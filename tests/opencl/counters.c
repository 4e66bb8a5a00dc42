/* What a training step costs on a device, once it is warm. */
#include "opencl/mock.h"
#include "support.h"

#include "base/call.h"

static NDArray *layer(NDDict *model, const char *weight, const char *bias, NDArray *x) {
    return nd_fully_connected(x, nd_dict_get(model, weight), .bias = nd_dict_get(model, bias));
}

static void step(NDDict *model, NDOptimizer *optimizer, NDArray *images, NDArray *labels) {
    ND_SCOPE;
    ND_RECORD;
    NDArray *hidden = nd_relu(layer(model, "w1", "b1", images));
    nd_backward(nd_mean(nd_cross_entropy(layer(model, "w2", "b2", hidden), labels)));
    nd_optimizer_step(optimizer);
}

typedef struct Counts {
    int64_t of[ND_COUNTER_WORKER_WAITS + 1];
} Counts;

/* Draining the engine is not a wait for the device, and counts as none. */
static Counts counts_after_queueing(void) {
    PUBLIC_CALL(NULL);
    engine_drain();
    Counts counts;
    for (NDCounter which = 0; which <= ND_COUNTER_WORKER_WAITS; which++) {
        counts.of[which] = counter(which);
    }
    return counts;
}

#define GROWTH(name) (after.of[ND_COUNTER_##name] - before.of[ND_COUNTER_##name])

REPEATED_TEST(a_warm_mlp_step_makes_few_launches_and_two_waits, ON_OPENCL, 2) {
    NDDict *model = nd_dict();
    nd_parameter(model, "w1", nd_random_uniform(-0.03, 0.03, ND_SHAPE(256, 784)));
    nd_parameter(model, "b1", nd_zeros(ND_SHAPE(256)));
    nd_parameter(model, "w2", nd_random_uniform(-0.06, 0.06, ND_SHAPE(10, 256)));
    nd_parameter(model, "b2", nd_zeros(ND_SHAPE(10)));
    NDOptimizer *optimizer = test_repeat() == 0 ? nd_sgd(model, 0.1) : nd_adam(model, 0.001);
    NDArray *images = nd_random_uniform(0, 1, ND_SHAPE(256, 784));
    NDArray *labels = nd_random_randint(0, 10, ND_SHAPE(256), .dtype = ND_INT32);
    for (int turn = 0; turn < 2; turn++) {
        step(model, optimizer, images, labels);
    }
    Counts before = counts_after_queueing();
    long buffers = mock.buffers;
    step(model, optimizer, images, labels);
    Counts after = counts_after_queueing();
    ck_assert_int_gt(GROWTH(LAUNCHES), 10);
    ck_assert_int_le(GROWTH(LAUNCHES), 21);
    ck_assert_int_eq(GROWTH(CALLER_WAITS), 0);
    ck_assert_int_eq(GROWTH(WORKER_WAITS), 2); /* to check the labels, and the gradients */
    ck_assert_int_eq(GROWTH(SYSTEM_ALLOCATIONS), 0);
    ck_assert_int_eq(GROWTH(KERNEL_BUILDS), 0);
    ck_assert_int_eq(mock.buffers, buffers);

    before = after;
    nd_wait(images);
    after = counts_after_queueing();
    ck_assert_int_eq(GROWTH(CALLER_WAITS), 1);
}
