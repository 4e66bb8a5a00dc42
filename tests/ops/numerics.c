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

TEST(rounding_and_remainders_are_mxnets, EACH_DEVICE) {
    NDArray *halves = VECTOR(-1.5, -0.5, 0.5, 2.5, 0.49999997, 8388609);
    CHECK_VALUES(nd_round(halves), -2, -1, 1, 3, 0, 8388609);
    CHECK_VALUES(nd_rint(halves), -2, -1, 0, 2, 0, 8388609);
    CHECK_VALUES(nd_modulo(VECTOR(5, -5, 5, 5), VECTOR(3, 3, -3, 0)), 2, 1, -1, 0);
    NDArray *least = nd_full(ND_SHAPE(1), -0x1p63, .dtype = ND_INT64);
    CHECK_VALUES(nd_modulo(least, nd_scalar(-1)), 0);
}

TEST(nan_sorts_last_and_the_nan_reductions_pass_it_over, EACH_DEVICE) {
    NDArray *x = VECTOR(NAN, 0, -0.0, INFINITY, -3, -NAN);
    CHECK_VALUES(nd_argsort(x), 4, 1, 2, 3, 0, 5);
    CHECK_VALUES(nd_argsort(x, .is_ascend = false), 0, 5, 3, 1, 2, 4);
    CHECK_VALUES(nd_nansum(VECTOR(2, NAN, 3)), 5);
    CHECK_VALUES(nd_nanprod(VECTOR(2, NAN, 3)), 6);
    CHECK_VALUES(nd_isfinite(x), 0, 1, 1, 0, 1, 0);
    CHECK_VALUES(nd_isclose(x, x), 0, 1, 1, 1, 1, 0);
    ck_assert(nd_allclose(x, x, .equal_nan = true));
    ck_assert(!nd_allclose(VECTOR(1), VECTOR(INFINITY)));
}

TEST(activations_and_logsumexp_survive_extremes, EACH_DEVICE) {
    CHECK_CLOSE(nd_softrelu(VECTOR(-1000, 1000)), 0, 1000);
    CHECK_CLOSE(nd_logsumexp(VECTOR(1000, 1000)), 1000 + log(2));
    CHECK_VALUES(nd_logsumexp(VECTOR(-INFINITY, -INFINITY)), -INFINITY);
    CHECK_GRADIENT(VECTOR(-1000, 1000), nd_leaky_relu(x, .act_type = ND_LEAKY_ELU), 0, 1);
    CHECK_GRADIENT(VECTOR(-1000, 1000), nd_add(nd_gelu(x), nd_silu(x)), 0, 2);
    CHECK_GRADIENT(VECTOR(0), nd_leaky_relu(x), 0.25);
    CHECK_GRADIENT(VECTOR(0, 1, 2), nd_clip(x, 0, 1), 1, 1, 0);
    CHECK_GRADIENT(VECTOR(3, 3), nd_std(x), 0, 0);
    CHECK_GRADIENT(VECTOR(0), nd_hypot(x, x), 0);
}

TEST(erfinv_is_accurate_into_the_tails_of_float64, ON_HOST) {
    NDArray *tails = nd_array(ND_VALUES(0.5, 0x1p-10, 0x1p-24, 0x1p-26, 0x1p-40, 0x1p-53),
                              ND_SHAPE(6), .dtype = ND_FLOAT64);
    NDArray *back = nd_erfc(nd_erfinv(nd_subtract(nd_scalar(1), tails)));
    ck_assert(nd_allclose(back, tails, .rtol = 1e-13, .atol = 0));
    CHECK_VALUES(nd_erfinv(VECTOR(-1, 0, 1, 2)), -INFINITY, 0, INFINITY, NAN);
}
