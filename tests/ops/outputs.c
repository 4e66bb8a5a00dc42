/* The gradients of MXNet's output layers, which are not those of their results. */
#include "support.h"

static NDArray *gradient_under_twos(NDArray *output, NDArray *data) {
    return nd_gradient(nd_multiply(output, nd_scalar(2)), data);
}

TEST(output_layers_have_the_gradients_of_their_losses, EACH_DEVICE) {
    NDArray *x = with_grad(nd_array(ND_VALUES(0, 0, 3, 3), ND_SHAPE(2, 2)));
    NDArray *targets = VECTOR(1, 0, 1, 4);
    NDArray *labels = VECTOR(1, -1);
    ND_RECORD;
    CHECK_VALUES(gradient_under_twos(nd_make_loss(x, .normalization = ND_NORMALIZATION_VALID), x),
                 0.5, 0.5, 0.5, 0.5);
    CHECK_VALUES(gradient_under_twos(nd_linear_regression_output(x, targets), x), -0.5, 0, 1, -0.5);
    CHECK_VALUES(gradient_under_twos(nd_mae_regression_output(x, targets, .grad_scale = 2), x), -1,
                 0, 1, -1);
    CHECK_CLOSE(gradient_under_twos(
                    nd_softmax_output(x, labels, .use_ignore = true, .smooth_alpha = 0.25), x),
                0.25, -0.25, 0, 0);
    CHECK_CLOSE(
        gradient_under_twos(nd_softmax_output(x, labels, .use_ignore = true, .out_grad = true), x),
        1, -1, 0, 0);
    CHECK_ERROR(nd_wait(nd_gradient(nd_softmax_output(x, labels), x)), ND_ERROR_ARGUMENT,
                "a label is not");
}

static NDArray *as_loss(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_make_loss(inputs[0]);
}

TEST(they_refuse_a_pass_whose_incoming_gradient_matters, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *x = nd_parameter(model, "x", VECTOR(1));
    NDArray *derivative = NULL;
    CHECK_ERROR(!nd_jvp(as_loss, ND_LIST(x), ND_LIST(x), &derivative), ND_ERROR_AUTOGRAD,
                "ignores the gradient");
    ND_RECORD;
    CHECK_ERROR(nd_scaled_backward(nd_sgd(model, 1), nd_make_loss(x)), ND_ERROR_AUTOGRAD,
                "ignores the gradient");
}

TEST(a_leaf_may_have_the_users_array_as_its_gradient, EACH_DEVICE) {
    NDArray *x = VECTOR(1, 2);
    NDArray *own = VECTOR(10, 20);
    CHECK_ERROR(nd_attach_grad(x, .grad = x), ND_ERROR_ARGUMENT, "a whole array of its own");
    CHECK_ERROR(nd_attach_grad(x, .grad = VECTOR(1)), ND_ERROR_ARGUMENT, "the array's shape");
    nd_attach_grad(x, .grad = own, .grad_req = ND_GRAD_ADD);
    ND_RECORD;
    nd_backward(nd_square(x));
    CHECK_VALUES(own, 12, 24);
    CHECK_VALUES(nd_grad(x), 12, 24);
}
