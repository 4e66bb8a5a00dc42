/* What a training step costs on a device, once it is warm. */
#include "opencl/mock.h"
#include "support.h"

static NDArray *layer(NDDict *model, const char *weight, const char *bias, NDArray *x) {
    return nd_fully_connected(x, nd_dict_get(model, weight), .bias = nd_dict_get(model, bias));
}

static void mlp_step(NDDict *model, NDOptimizer *optimizer, NDArray *images, NDArray *labels) {
    ND_SCOPE;
    ND_RECORD;
    NDArray *hidden = nd_relu(layer(model, "w1", "b1", images));
    nd_backward(nd_mean(nd_cross_entropy(layer(model, "w2", "b2", hidden), labels)));
    nd_optimizer_step(optimizer);
}

typedef struct Counts {
    int64_t of[ND_COUNTER_WORKER_WAITS + 1];
} Counts;

/* It polls, since the worker would wait on the device for a caller that waited. */
static Counts counts_once_idle(void) {
    while (!engine_is_idle()) {
        uv_sleep(1);
    }
    Counts counts;
    for (NDCounter which = 0; which <= ND_COUNTER_WORKER_WAITS; which++) {
        counts.of[which] = counter(which);
    }
    return counts;
}

#define GROWTH(name) (after.of[ND_COUNTER_##name] - before.of[ND_COUNTER_##name])

typedef void (*Step)(NDDict *model, NDOptimizer *optimizer, NDArray *inputs, NDArray *labels);

static void check_warm_step(Step step, NDDict *model, NDOptimizer *optimizer, NDArray *inputs,
                            NDArray *labels, int64_t most_launches) {
    for (int turn = 0; turn < 2; turn++) {
        step(model, optimizer, inputs, labels);
    }
    nd_wait_all();
    Counts before = counts_once_idle();
    long buffers = mock.buffers;
    long reads = mock.blocking_reads;
    step(model, optimizer, inputs, labels);
    Counts after = counts_once_idle();
    ck_assert_int_gt(GROWTH(LAUNCHES), most_launches / 2);
    ck_assert_int_le(GROWTH(LAUNCHES), most_launches);
    ck_assert_int_eq(GROWTH(CALLER_WAITS), 0);
    ck_assert_int_eq(GROWTH(WORKER_WAITS), 0);
    ck_assert_int_eq(GROWTH(SYSTEM_ALLOCATIONS), 0);
    ck_assert_int_eq(GROWTH(KERNEL_BUILDS), 0);
    ck_assert_int_eq(mock.buffers, buffers);
    ck_assert_int_eq(mock.blocking_reads, reads);

    before = after;
    nd_wait(inputs);
    after = counts_once_idle();
    ck_assert_int_eq(GROWTH(CALLER_WAITS), 1);
}

REPEATED_TEST(a_warm_mlp_step_makes_few_launches_and_never_waits, ON_OPENCL, 2) {
    NDDict *model = nd_dict();
    nd_parameter(model, "w1", nd_random_uniform(-0.03, 0.03, ND_SHAPE(256, 784)));
    nd_parameter(model, "b1", nd_zeros(ND_SHAPE(256)));
    nd_parameter(model, "w2", nd_random_uniform(-0.06, 0.06, ND_SHAPE(10, 256)));
    nd_parameter(model, "b2", nd_zeros(ND_SHAPE(10)));
    NDOptimizer *optimizer = test_repeat() == 0 ? nd_sgd(model, 0.1) : nd_adam(model, 0.001);
    check_warm_step(mlp_step, model, optimizer, nd_random_uniform(0, 1, ND_SHAPE(256, 784)),
                    nd_random_randint(0, 10, ND_SHAPE(256), .dtype = ND_INT32), 21);
}

static void attention_step(NDDict *model, NDOptimizer *optimizer, NDArray *tokens,
                           NDArray *labels) {
    ND_SCOPE;
    ND_RECORD;
    NDArray *table = nd_dict_get(model, "table");
    NDArray *x = nd_layer_norm(nd_embedding(tokens, table), nd_dict_get(model, "gamma"),
                               nd_dict_get(model, "beta"));
    x = nd_attention(x, x, x, .causal = true);
    nd_backward(nd_mean(nd_cross_entropy(nd_fully_connected(x, table, .flatten = false), labels)));
    nd_clip_global_norm(model, 1);
    nd_optimizer_step(optimizer);
}

TEST(nor_does_one_with_an_embedding_a_norm_attention_and_clipping, ON_OPENCL) {
    NDDict *model = nd_dict();
    nd_parameter(model, "table", nd_random_uniform(-1, 1, ND_SHAPE(50, 24)));
    nd_parameter(model, "gamma", nd_ones(ND_SHAPE(24)));
    nd_parameter(model, "beta", nd_zeros(ND_SHAPE(24)));
    NDArray *tokens = nd_random_randint(0, 50, ND_SHAPE(4, 32), .dtype = ND_INT32);
    check_warm_step(attention_step, model, nd_adamw(model, 0.001), tokens, tokens, 45);
}

/* A layer of ResNet-18. Its windows would take 9 times as much as its images. */
TEST(no_pass_of_a_convolution_unfolds_its_windows_into_memory, ON_OPENCL) {
    NDArray *images = with_grad(nd_ones(ND_SHAPE(4, 64, 32, 32)));
    NDArray *weights = with_grad(nd_ones(ND_SHAPE(64, 64, 3, 3)));
    ND_RECORD;
    nd_backward(nd_convolution(images, weights, .pad = ND_SHAPE(1)));
    CHECK_VALUES(nd_max(nd_grad(images)), 64 * 9);
    CHECK_VALUES(nd_max(nd_grad(weights)), 4 * 32 * 32);
    size_t image_bytes = (size_t)nd_size(images) * sizeof(float);
    ck_assert_uint_lt(default_driver()->scratch.bytes, 3 * image_bytes);
    ck_assert_uint_lt(mock.bytes - default_driver()->scratch.bytes -
                          STAGING_SLOTS * default_driver()->staging.slot_bytes,
                      5 * image_bytes);
}
