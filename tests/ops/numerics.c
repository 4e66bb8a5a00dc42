/* Values and gradients where the plain formula fails. */
#include "support.h"

TEST(softmax_survives_masks_and_large_scores, EVERYWHERE) {
    CHECK_VALUES(nd_softmax(VECTOR(-INFINITY, 1000, 1000)), 0, 0.5, 0.5);
    CHECK_CLOSE(nd_log_softmax(VECTOR(0, -200)), 0, -200);
    CHECK_VALUES(nd_softmax(nd_array(ND_VALUES(-INFINITY, -INFINITY, 1, 1), ND_SHAPE(2, 2))), NAN,
                 NAN, 0.5, 0.5);
    CHECK_CLOSE(nd_cross_entropy(VECTOR(1000, -1000), VECTOR(1)), 2000);
}

TEST(softmax_accumulates_its_gradient, EVERYWHERE) {
    NDArray *x = VECTOR(0, 0);
    nd_attach_grad(x, .grad_req = ND_GRAD_ADD);
    for (int pass = 0; pass < 3; pass++) {
        ND_RECORD;
        nd_backward(nd_softmax(x), .out_grad = VECTOR(1, 0));
    }
    CHECK_CLOSE(nd_grad(x), 0.75, -0.75);
}

#define CHECK_GRADIENT(input, formula, ...)                                                        \
    do {                                                                                           \
        NDArray *x = with_grad(input);                                                             \
        ND_RECORD;                                                                                 \
        nd_backward(formula);                                                                      \
        CHECK_CLOSE(nd_grad(x), __VA_ARGS__);                                                      \
    } while (false)

TEST(zeros_give_no_nan_gradients, EVERYWHERE) {
    CHECK_GRADIENT(nd_array(ND_VALUES(0, 0, 3, 4), ND_SHAPE(2, 2)), nd_norm(x, .axis = 1), 0, 0,
                   0.6, 0.8);
    CHECK_GRADIENT(VECTOR(0, -2), nd_norm(x, .ord = 1), 0, -1);
    CHECK_GRADIENT(VECTOR(0, 2), nd_power(x, nd_scalar(3)), 0, 12);
    CHECK_GRADIENT(VECTOR(0, 2), nd_power(x, nd_scalar(0)), 0, 0);
    CHECK_GRADIENT(VECTOR(2), nd_power(nd_scalar(0), x), 0);
}

TEST(gradients_at_kinks_are_mxnets, EACH_DEVICE) {
    CHECK_GRADIENT(VECTOR(-1, 0, 1), nd_relu(x), 0, 0, 1);
    CHECK_GRADIENT(VECTOR(-1, 0, 1), nd_abs(x), -1, 0, 1);
    CHECK_GRADIENT(VECTOR(2, 1, 2), nd_max(x), 1, 0, 1);
    CHECK_GRADIENT(VECTOR(1), nd_maximum(x, VECTOR(1)), 1);
    CHECK_GRADIENT(VECTOR(1), nd_maximum(VECTOR(1), x), 0);
    CHECK_GRADIENT(VECTOR(1), nd_minimum(nd_scalar(1), x), 1);
    CHECK_GRADIENT(VECTOR(0), nd_sqrt(x), INFINITY);
    CHECK_GRADIENT(VECTOR(1.5), nd_floor(x), 0);
}
