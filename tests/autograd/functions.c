/* Custom operators, value_and_grad, and the gradient checker. */
#include "support.h"

static void scaled_sigmoid(NDCustomCall *call) {
    ck_assert(!nd_is_recording());
    call->outputs[0] =
        nd_multiply(nd_sigmoid(call->inputs[0]), nd_scalar(*(double *)call->user_data));
}

static void scaled_sigmoid_backward(NDCustomCall *call) {
    NDArray *y = call->outputs[0];
    NDArray *rest = nd_subtract(nd_scalar(1), nd_divide(y, nd_scalar(*(double *)call->user_data)));
    call->input_grads[0] = nd_multiply(call->output_grads[0], nd_multiply(y, rest));
}

static NDArray *twice_sigmoid(NDArray *const *inputs, void *unused) {
    (void)unused;
    double scale = 2;
    return nd_autograd_function(scaled_sigmoid, scaled_sigmoid_backward, ND_LIST(inputs[0]),
                                .user_data = &scale, .user_data_size = sizeof scale);
}

TEST(a_custom_function_accumulates_and_has_higher_orders, EVERYWHERE) {
    NDArray *x = VECTOR(log(3));
    nd_attach_grad(x, .grad_req = ND_GRAD_ADD);
    ND_RECORD;
    nd_backward(twice_sigmoid(&x, NULL));
    nd_backward(twice_sigmoid(&x, NULL));
    CHECK_CLOSE(nd_grad(x), 0.75);
    CHECK_CLOSE(nd_gradient(nd_gradient(twice_sigmoid(&x, NULL), x, .create_graph = true), x),
                -0.1875);
}

static void spend_scale(void *scale) {
    *(double *)scale -= nd_asscalar(nd_full(ND_SHAPE(1), 2));
}

static NDArray *lent_sigmoid(NDArray *x, double *scale) {
    return nd_autograd_function(scaled_sigmoid, scaled_sigmoid_backward, ND_LIST(x),
                                .user_data = scale, .release = spend_scale);
}

TEST(a_custom_functions_data_is_released_once_backward_cannot_run, ON_HOST) {
    NDArray *x = with_grad(VECTOR(0));
    double scales[] = {2, 2, 2, 2};
    lent_sigmoid(x, &scales[0]);
    ND_RECORD;
    NDArray *replayed = lent_sigmoid(x, &scales[1]);
    NDArray *dropped = lent_sigmoid(x, &scales[2]);
    CHECK_ERROR(lent_sigmoid(NULL, &scales[3]) == NULL, ND_ERROR_HANDLE, "NULL");
    nd_backward(replayed, .retain_graph = true);
    ck_assert(scales[0] == 0 && scales[1] == 2 && scales[2] == 2);
    nd_backward(replayed);
    nd_free(replayed);
    nd_free(dropped);
    ck_assert(scales[1] == 0 && scales[2] == 0 && scales[3] == 2);
}

static void sum_product_and_winner(NDCustomCall *call) {
    call->outputs[0] = nd_add(call->inputs[0], call->inputs[1]);
    call->outputs[1] = nd_multiply(call->inputs[0], call->inputs[1], .out = call->inputs[0]);
    call->outputs[2] = nd_argmax(call->inputs[1], .dtype = ND_INT32);
}

static void sum_product_and_winner_backward(NDCustomCall *call) {
    ++*(int *)call->user_data;
    ck_assert(!call->needs_grad[0] && call->needs_grad[1]);
    call->input_grads[1] =
        nd_add(call->output_grads[0], nd_multiply(call->output_grads[1], call->inputs[0]));
}

TEST(several_outputs_share_one_backward_and_an_unused_one_gives_zeros, EVERYWHERE) {
    NDArray *constant = VECTOR(2, 3);
    NDArray *x = LEAF(5, 7);
    NDArray *outputs[3];
    int calls = 0;
    ND_RECORD;
    nd_autograd_function(sum_product_and_winner, sum_product_and_winner_backward,
                         ND_LIST(constant, x), .output_count = 3, .outputs = outputs,
                         .user_data = &calls);
    CHECK_VALUES(constant, 2, 3);
    CHECK_VALUES(outputs[2], 1);
    CHECK_VALUES(nd_gradient(nd_add(outputs[0], outputs[1]), x, .retain_graph = true), 3, 4);
    nd_free(outputs[0]);
    CHECK_VALUES(nd_gradient(outputs[1], x), 2, 3);
    ck_assert_int_eq(calls, 2);
}

static void copy_forward(NDCustomCall *call) {
    call->outputs[0] = call->inputs[0];
}

static void do_nothing(NDCustomCall *call) {
    (void)call;
}

static void misshapen_backward(NDCustomCall *call) {
    call->input_grads[0] = nd_sum(call->output_grads[0]);
}

static void failing_backward(NDCustomCall *call) {
    call->input_grads[0] = nd_add(call->inputs[0], VECTOR(1, 2, 3));
}

TEST(mistakes_in_a_custom_function_are_reported_once, ON_HOST) {
    NDArray *x = LEAF(1, 2);
    ND_RECORD;
    CHECK_ERROR(nd_autograd_function(do_nothing, do_nothing, ND_LIST(x)) == NULL, ND_ERROR_ARGUMENT,
                "output unset");
    NDArray *y = nd_autograd_function(copy_forward, misshapen_backward, ND_LIST(x), .name = "mine");
    CHECK_ERROR(nd_backward(y) != ND_OK, ND_ERROR_SHAPE, "input 0 of mine has shape (2,)");
    y = nd_autograd_function(copy_forward, failing_backward, ND_LIST(x));
    CHECK_ERROR(nd_backward(y) != ND_OK, ND_ERROR_SHAPE, "nd_add: shapes (2,) and (3,)");
    CHECK_VALUES(nd_gradient(nd_autograd_function(copy_forward, do_nothing, ND_LIST(x)), x), 0, 0);
}

static NDArray *cube_of_chosen(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_sum(nd_power(nd_take(inputs[0], inputs[1]), nd_scalar(3)));
}

static NDArray *slope_of_that(NDArray *const *inputs, void *unused) {
    NDArray *grads[2];
    nd_value_and_grad(cube_of_chosen, ND_LIST(inputs[0], inputs[1]), grads, .user_data = unused);
    return grads[0];
}

TEST(value_and_grad_needs_no_leaves_and_nests, EVERYWHERE) {
    NDList inputs = ND_LIST(VECTOR(2, 3), nd_cast(VECTOR(1, 1), ND_INT32));
    NDArray *grads[2];
    NDArray *value = nd_value_and_grad(cube_of_chosen, inputs, grads);
    CHECK_CLOSE(value, 54);
    CHECK_CLOSE(grads[0], 0, 54);
    ck_assert_ptr_null(grads[1]);
    CHECK_ERROR(nd_backward(value) != ND_OK, ND_ERROR_AUTOGRAD, "no recorded history");
    CHECK_CLOSE(nd_value_and_grad(slope_of_that, inputs, grads), 0, 54);
    CHECK_CLOSE(grads[0], 0, 36);
}

static NDArray *noisy_softmax(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_softmax(nd_multiply(inputs[0], nd_random_uniform_like(inputs[0], 1, 2)));
}

static NDArray *half_detached(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_add(inputs[0], nd_multiply(inputs[1], nd_stop_gradient(inputs[1])));
}

TEST(the_checker_passes_right_gradients_and_names_a_wrong_one, EACH_DEVICE) {
    NDArray *x = VECTOR(0, 0.5, -1);
    ck_assert_int_eq(nd_check_gradient(twice_sigmoid, ND_LIST(x)), ND_OK);
    ck_assert_int_eq(
        nd_check_gradient(noisy_softmax,
                          ND_LIST(device_has(ND_FLOAT64) ? nd_cast(x, ND_FLOAT64) : x)),
        ND_OK);
    CHECK_ERROR(nd_check_gradient(half_detached, ND_LIST(x, x)) != ND_OK, ND_ERROR_AUTOGRAD,
                "element 1 of input 1");
    CHECK_VALUES(x, 0, 0.5, -1);
}
