/* nd_vmap's axes, nesting, random draws and refusals. The conformance runner has each operator. */
#include "support.h"

#define MATRIX(rows, ...)                                                                          \
    nd_array(ND_VALUES(__VA_ARGS__), ND_SHAPE(rows, (int64_t)ND_VALUES(__VA_ARGS__).count / (rows)))

static NDArray *outside;

static NDArray *multiply(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_multiply(inputs[0], inputs[1]);
}

TEST(inputs_and_results_may_have_their_examples_on_any_axis, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDList inputs = ND_LIST(MATRIX(2, 1, 2, 3, 4, 5, 6), VECTOR(10, 100));
    NDArray *result = nd_vmap(multiply, inputs, .in_axes = ND_INTEGERS(-1, ND_NO_AXIS));
    CHECK_SHAPE(result, 3, 2);
    CHECK_VALUES(result, 10, 400, 20, 500, 30, 600);
    CHECK_VALUES(nd_vmap(multiply, inputs, .out_axis = 1), 10, 400, 20, 500, 30, 600);
    CHECK_VALUES(nd_vmap(multiply, ND_LIST(nd_scalar(2), VECTOR(3)),
                         .in_axes = ND_INTEGERS(ND_NO_AXIS, ND_NO_AXIS), .examples = 2),
                 6, 6);
    CHECK_SHAPE(nd_vmap(multiply, ND_LIST(nd_ones(ND_SHAPE(0, 2)), nd_ones(ND_SHAPE(0)))), 0, 2);
}

TEST(axes_that_do_not_fit_are_refused, ON_HOST) {
    NDList inputs = ND_LIST(VECTOR(1, 2, 3), VECTOR(1, 2));
    CHECK_ERROR(!nd_vmap(multiply, inputs), ND_ERROR_SHAPE, "3 examples, but input 1 has 2");
    CHECK_ERROR(!nd_vmap(multiply, inputs, .in_axes = ND_INTEGERS(0)), ND_ERROR_ARGUMENT,
                "lists 1");
    CHECK_ERROR(!nd_vmap(multiply, inputs, .in_axes = ND_INTEGERS(0, 1)), ND_ERROR_SHAPE,
                "input 1");
    CHECK_ERROR(!nd_vmap(multiply, inputs, .in_axes = ND_INTEGERS(ND_NO_AXIS, ND_NO_AXIS)),
                ND_ERROR_ARGUMENT, ".examples is needed");
}

static NDArray *scale_by_each(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_vmap(multiply, ND_LIST(inputs[0], inputs[1]), .in_axes = ND_INTEGERS(ND_NO_AXIS, 0));
}

static NDArray *outer_product(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_vmap(scale_by_each, ND_LIST(inputs[0], inputs[1]),
                   .in_axes = ND_INTEGERS(0, ND_NO_AXIS));
}

TEST(maps_nest_and_have_gradients, EACH_DEVICE) {
    NDList inputs = ND_LIST(VECTOR(1, 2), VECTOR(10, 20, 30));
    NDArray *gradients[2];
    CHECK_VALUES(nd_value_and_grad(outer_product, inputs, gradients), 10, 20, 30, 20, 40, 60);
    CHECK_VALUES(gradients[0], 60, 60);
    CHECK_VALUES(gradients[1], 3, 3, 3);
    CHECK_VALUES(nd_jacobian(outer_product, inputs), 10, 0, 20, 0, 30, 0, 0, 10, 0, 20, 0, 30);
}

static NDArray *fill_by_parts(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *result = nd_ones(ND_SHAPE(3));
    NDArray *before = nd_identity(result);
    nd_assign(nd_index(result, ND_AT(1)), inputs[0]);
    nd_arange(5, 6, .out = nd_index(result, ND_RANGE(2, 3)));
    nd_add(inputs[0], nd_scalar(1), .out = inputs[0]);
    return nd_tuple(ND_LIST(result, before));
}

TEST(writes_in_place_are_each_examples_own, EACH_DEVICE) {
    NDArray *x = VECTOR(7, 8);
    NDArray *results = nd_vmap(fill_by_parts, ND_LIST(x));
    CHECK_VALUES(nd_tuple_get(results, 0), 1, 7, 5, 1, 8, 5);
    CHECK_VALUES(nd_tuple_get(results, 1), 1, 1, 1, 1, 1, 1);
    CHECK_VALUES(x, 8, 9);
    CHECK_ERROR(!nd_negative(results), ND_ERROR_HANDLE, "a tuple");
}

static NDArray *misbehave(NDArray *const *inputs, void *misdeed) {
    if (*(int *)misdeed == 0) {
        nd_asscalar(inputs[0]);
    } else if (*(int *)misdeed == 1) {
        nd_assign(outside, inputs[0]);
    } else {
        ND_RECORD;
        nd_backward(nd_multiply(outside, inputs[0]));
    }
    return inputs[0];
}

TEST(examples_cannot_be_read_or_share_a_target, EACH_DEVICE) {
    outside = LEAF(3);
    for (int misdeed = 0; misdeed < 3; misdeed++) {
        nd_vmap(misbehave, ND_LIST(VECTOR(1, 2)), .user_data = &misdeed);
        CHECK_ERROR(true, ND_ERROR_STATE, "each example");
    }
    CHECK_VALUES(outside, 3);
    CHECK_VALUES(nd_grad(outside), 0);
}

static NDArray *keep_a_square(NDArray *const *inputs, void *unused) {
    (void)unused;
    outside = nd_keep(nd_square(inputs[1]));
    return nd_multiply(inputs[0], outside);
}

TEST(no_gradient_flows_through_an_array_that_was_kept, EACH_DEVICE) {
    ND_RECORD;
    NDArray *y = nd_vmap(keep_a_square, ND_LIST(VECTOR(1, 2), LEAF(3)),
                         .in_axes = ND_INTEGERS(0, ND_NO_AXIS));
    CHECK_ERROR(nd_backward(nd_add(y, outside)) != ND_OK, ND_ERROR_AUTOGRAD, "was kept there");
    nd_free(outside);
}

static NDArray *draw(NDArray *const *inputs, void *kind) {
    ND_TRAIN_MODE;
    NDArray *x = inputs[0];
    NDArray *rows = nd_reshape(x, ND_SHAPE(16, 4));
    NDArray *const draws[] = {
        nd_random_normal(0, 1, ND_SHAPE(64)),
        nd_dropout(x, 0.5),
        nd_random_shuffle(x),
        nd_cast(nd_random_multinomial(nd_abs(x), .shape = ND_SHAPE(64)), ND_FLOAT32),
        nd_random_gamma(2, 1, ND_SHAPE(64)),
        nd_reshape(nd_attention(rows, rows, rows, .dropout = 0.5), ND_SHAPE(64)),
        nd_leaky_relu(x, .act_type = ND_LEAKY_RRELU),
        nd_random_uniform(0, 1, ND_SHAPE(64), .key = nd_random_key(1)),
    };
    return draws[*(int *)kind];
}

static NDArray *draw_for_two(NDArray *const *inputs, void *kind) {
    return nd_vmap(draw, ND_LIST(inputs[0]), .in_axes = ND_INTEGERS(ND_NO_AXIS), .examples = 2,
                   .user_data = kind);
}

TEST(each_example_has_its_own_draws_unless_a_key_is_given, EACH_DEVICE) {
    NDArray *x = nd_random_normal(0, 1, ND_SHAPE(64));
    for (int kind = 0; kind < 8; kind++) {
        NDArray *draws = nd_vmap(draw_for_two, ND_LIST(x), .in_axes = ND_INTEGERS(ND_NO_AXIS),
                                 .examples = 2, .user_data = &kind);
        draws = nd_reshape(draws, ND_SHAPE(4, 1, 64));
        NDArray *are_same = nd_all(nd_equal(draws, nd_swapaxes(draws, 0, 1)), .axis = 2);
        REQUIRE(nd_asscalar(nd_sum(are_same)) == (kind < 7 ? 4 : 16), "draws of kind %d", kind);
    }
}

static NDArray *dropped_square(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_square(nd_dropout(inputs[0], 0.5));
}

static NDArray *recomputed_for_each(NDArray *const *inputs, void *is_outer) {
    return is_outer != NULL ? nd_vmap(recomputed_for_each, ND_LIST(inputs[0]))
                            : nd_autograd_checkpoint(dropped_square, ND_LIST(inputs[0]));
}

TEST(a_recomputation_draws_again_what_each_example_drew, EACH_DEVICE) {
    NDArray *gradient = NULL;
    NDArray *value = nd_value_and_grad(recomputed_for_each, ND_LIST(nd_ones(ND_SHAPE(3, 20))),
                                       &gradient, .user_data = &gradient);
    ck_assert(nd_allclose(gradient, nd_multiply(value, nd_scalar(2))));
}

static NDArray *dense_loss(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_sum(nd_tanh(nd_fully_connected(inputs[0], outside, .flatten = false)));
}

TEST(a_shared_weight_costs_no_more_than_in_a_batch, EACH_DEVICE) {
    outside = with_grad(nd_random_xavier(ND_SHAPE(64, 64)));
    NDArray *x = nd_random_uniform(-1, 1, ND_SHAPE(200, 64));
    ND_RECORD;
    nd_backward(dense_loss(&x, NULL));
    NDArray *expected = nd_identity(nd_grad(outside));
    int64_t kernels = counter(ND_COUNTER_KERNELS);
    int64_t peak = counter(ND_COUNTER_PEAK_BYTES);
    nd_backward(nd_vmap(dense_loss, ND_LIST(x)));
    ck_assert_int_lt(counter(ND_COUNTER_KERNELS) - kernels, 12);
    ck_assert_int_lt(counter(ND_COUNTER_PEAK_BYTES), 3 * peak);
    ck_assert(nd_allclose(nd_grad(outside), expected, .atol = 1e-4));
}

static NDArray *use_quantised(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *rows = nd_embedding(inputs[0], outside);
    NDArray *own = nd_dequantize(nd_quantize(rows, ND_Q8_0));
    return nd_fully_connected(own, outside);
}

TEST(quantised_weights_serve_every_example, EACH_DEVICE) {
    outside = nd_quantize(nd_random_xavier(ND_SHAPE(5, 32)), ND_Q8_0);
    NDArray *tokens = MATRIX(2, 0, 1, 2, 4, 3, 1);
    NDArray *flat = nd_reshape(tokens, ND_SHAPE(6));
    NDArray *mapped = nd_reshape(nd_vmap(use_quantised, ND_LIST(tokens)), ND_SHAPE(6, 5));
    ck_assert(nd_allclose(mapped, use_quantised(&flat, NULL), .atol = 1e-2));
}

static NDArray *run_own_kernel(NDArray *const *inputs, void *unused) {
    (void)unused;
    static const char source[] = "kernel void twice(global const float *x, global float *y) {\n"
                                 "    y[get_global_id(0)] = 2 * x[get_global_id(0)];\n}";
    NDArray *result = nd_zeros_like(inputs[0]);
    nd_opencl_run(source, "twice", ND_LIST(inputs[0]), ND_LIST(result));
    return result;
}

static NDArray *map_own_kernel(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_vmap(run_own_kernel, ND_LIST(inputs[0]));
}

TEST(a_users_kernel_is_mapped_and_replayed, ON_OPENCL) {
    NDGraph *graph = nd_jit(map_own_kernel);
    for (int call = 0; call < 6; call++) {
        CHECK_VALUES(nd_call(graph, ND_LIST(MATRIX(2, 1, 2, 3, call))), 2, 4, 6, 2 * call);
    }
}
