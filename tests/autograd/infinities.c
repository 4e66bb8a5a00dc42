/* What a loss does not depend on has gradient 0, and a loss has its limit at an infinity. */
#include "support.h"

static NDArray *matrix(int64_t rows, NDValues values) {
    return with_grad(nd_array(values, ND_SHAPE(rows, (int64_t)values.count / rows)));
}

TEST(an_impossible_row_of_logsumexp_has_no_gradient, EVERYWHERE) {
    NDArray *x = matrix(2, ND_VALUES(-INFINITY, -INFINITY, 0, 0));
    NDArray *sure = LEAF(INFINITY, 3);
    ND_RECORD;
    NDArray *rows = nd_logsumexp(x, .axis = 1);
    CHECK_CLOSE(rows, -INFINITY, M_LN2);
    CHECK_CLOSE(nd_gradient(nd_logsumexp(rows), x), 0, 0, 0.5, 0.5);
    CHECK_VALUES(nd_logsumexp(sure), INFINITY);
    CHECK_VALUES(nd_gradient(nd_logsumexp(sure), sure), 1, 0);
}

static NDArray *first_gradient(NDArray *result, NDArray *x) {
    return nd_gradient(nd_index(result, ND_AT(0)), x, .retain_graph = true);
}

/* Only the first element is used, and the others have slopes that are infinite or NaN. */
TEST(an_unused_element_has_gradient_0_whatever_its_slope, EACH_DEVICE) {
    static NDArray *(*const functions[])(NDArray *, const NDOptions *) = {
        nd_sqrt, nd_log, nd_reciprocal, nd_exp, nd_arcsin, nd_square, nd_tanh, nd_sigmoid, nd_gelu};
    NDArray *x = LEAF(0.5, 0, -2, INFINITY, NAN);
    ND_RECORD;
    NDArray *total = nd_add(nd_power(x, nd_scalar(-1.5)), nd_divide(nd_multiply(x, x), x));
    for (size_t item = 0; item < sizeof functions / sizeof *functions; item++) {
        total = nd_add(total, functions[item](x, NULL));
    }
    CHECK_VALUES(nd_index(first_gradient(total, x), ND_RANGE(1, ND_NONE)), 0, 0, 0, 0);

    NDArray *y = LEAF(4, -1);
    NDArray *root = nd_where(nd_greater(y, nd_scalar(0)), nd_sqrt(y), nd_scalar(0));
    NDArray *slope = nd_gradient(root, y, .create_graph = true);
    CHECK_VALUES(slope, 0.25, 0);
    CHECK_CLOSE(nd_gradient(slope, y), -1.0 / 32, 0);
}

TEST(an_unused_row_has_gradient_0_whatever_it_holds, EACH_DEVICE) {
    NDArray *x = matrix(3, ND_VALUES(1, 2, -INFINITY, -INFINITY, NAN, 1));
    NDArray *gamma = LEAF(1, 1);
    ND_RECORD;
    NDArray *const results[] = {nd_softmax(x),
                                nd_log_softmax(x),
                                nd_norm(x, .axis = 1),
                                nd_prod(x, .axis = 1),
                                nd_layer_norm(x, gamma, nd_scalar(0)),
                                nd_cross_entropy(x, VECTOR(0, 0, 0))};
    for (size_t item = 0; item < sizeof results / sizeof(NDArray *); item++) {
        CHECK_VALUES(nd_index(first_gradient(results[item], x), ND_RANGE(1, 3)), 0, 0, 0, 0);
    }
    ck_assert(nd_allclose(first_gradient(results[4], gamma), VECTOR(-1, 1), .atol = 1e-3));
}

TEST(a_gradient_of_0_still_has_a_gradient, EACH_DEVICE) {
    NDArray *x = LEAF(0);
    ND_RECORD;
    NDArray *slope = nd_gradient(nd_square(nd_expm1(x)), x, .create_graph = true);
    CHECK_VALUES(slope, 0);
    CHECK_VALUES(nd_gradient(slope, x), 2);
}

TEST(losses_have_their_limits_at_infinite_scores, EACH_DEVICE) {
    NDArray *logits = LEAF(INFINITY, -INFINITY, INFINITY, -INFINITY);
    NDArray *scores = matrix(3, ND_VALUES(INFINITY, 0, INFINITY, 0, -INFINITY, 0));
    ND_RECORD;
    NDArray *binary = nd_binary_cross_entropy(logits, VECTOR(1, 0, 0, 1));
    CHECK_VALUES(binary, 0, 0, INFINITY, INFINITY);
    CHECK_VALUES(nd_gradient(binary, logits), 0, 0, 1, -1);
    NDArray *losses = nd_cross_entropy(scores, VECTOR(0, 1, 1));
    CHECK_VALUES(losses, 0, INFINITY, 0);
    CHECK_VALUES(nd_gradient(losses, scores), 0, 0, 1, -1, 0, 0);
    CHECK_VALUES(nd_softmax_cross_entropy(matrix(1, ND_VALUES(100, 0)), VECTOR(1)), 100);
    CHECK_VALUES(nd_log_softmax(scores), 0, -INFINITY, 0, -INFINITY, -INFINITY, 0);
    CHECK_VALUES(nd_gradient(nd_huber_loss(logits, nd_scalar(0)), logits), 1, -1, 1, -1);
    CHECK_VALUES(nd_softmax(VECTOR(INFINITY, NAN)), NAN, NAN);
}

TEST(activations_have_their_limits_at_infinities, EACH_DEVICE) {
    NDArray *x = LEAF(-INFINITY, INFINITY);
    ND_RECORD;
    NDArray *const rectified[] = {nd_gelu(x), nd_silu(x), nd_softrelu(x),
                                  nd_leaky_relu(x, .slope = 0)};
    for (size_t item = 0; item < sizeof rectified / sizeof(NDArray *); item++) {
        CHECK_VALUES(rectified[item], 0, INFINITY);
        CHECK_VALUES(nd_gradient(rectified[item], x), 0, 1);
    }
    CHECK_VALUES(nd_softsign(x), -1, 1);
    CHECK_VALUES(nd_dropout(x, 1), 0, 0);
}

TEST(a_length_has_its_limiting_slope_at_an_infinity, EACH_DEVICE) {
    NDArray *x = LEAF(-INFINITY, 3, 0);
    NDArray *y = LEAF(2, INFINITY, 0);
    ND_RECORD;
    CHECK_VALUES(nd_gradient(nd_norm(x), x), -1, 0, 0);
    CHECK_VALUES(nd_gradient(nd_hypot(x, y), x), -1, 0, 0);
    CHECK_VALUES(nd_gradient(nd_hypot(x, y), y), 0, 1, 0);
}

/* The last key is hidden from every query, and the last query sees no key. */
TEST(attention_ignores_whatever_is_masked_out, EACH_DEVICE) {
    NDArray *query = matrix(3, ND_VALUES(0, 0, NAN));
    NDArray *key = matrix(3, ND_VALUES(1, 2, INFINITY));
    NDArray *value = matrix(3, ND_VALUES(2, 6, NAN));
    NDArray *mask = nd_array(ND_VALUES(1, 0, 0, 1, 1, 0, 0, 0, 0), ND_SHAPE(3, 3));
    CHECK_VALUES(nd_attention(query, key, value, .mask = mask), 2, 4, 0);
    CHECK_CLOSE(nd_attention(query, key, value, .mask = VECTOR(1, 1, 0)), 4, 4, NAN);
    ND_RECORD;
    NDArray *const results[] = {nd_attention(query, key, value, .mask = mask),
                                nd_attention(query, key, value, .bias = nd_log(mask))};
    for (int item = 0; item < 2; item++) {
        CHECK_VALUES(results[item], 2, 4, 0);
        CHECK_CLOSE(nd_gradient(results[item], query, .retain_graph = true), 0, 1, 0);
        CHECK_CLOSE(nd_gradient(results[item], key, .retain_graph = true), 0, 0, 0);
        CHECK_CLOSE(nd_gradient(results[item], value), 1.5, 0.5, 0);
    }
}
