/* Several heads, gradients of chosen variables, and higher orders. */
#include "support.h"

TEST(several_heads_sum_with_their_own_gradients, EVERYWHERE) {
    NDArray *x = LEAF(1, 2);
    ND_RECORD;
    NDArray *square = nd_square(x);
    NDList heads = ND_LIST(square, nd_sum(square));
    CHECK_ERROR(nd_autograd_backward(heads, .head_grads = ND_LIST(x)) != ND_OK, ND_ERROR_ARGUMENT,
                "2 heads but 1");
    nd_autograd_backward(heads, .head_grads = ND_LIST(VECTOR(10, 100), ND_ABSENT));
    CHECK_VALUES(nd_grad(x), 22, 404);
}

TEST(grad_takes_leaves_results_and_views_and_leaves_their_gradients_alone, EVERYWHERE) {
    NDArray *x = LEAF(1, 2, 3);
    ND_RECORD;
    NDArray *middle = nd_square(x);
    NDArray *head = nd_multiply(middle, VECTOR(1, 10, 100));
    NDArray *grads[4];
    nd_autograd_grad(ND_LIST(head), ND_LIST(x, middle, nd_index(x, ND_SLICE(2, 0, -1)), head),
                     grads);
    CHECK_VALUES(grads[0], 2, 40, 600);
    CHECK_VALUES(grads[1], 1, 10, 100);
    CHECK_VALUES(grads[2], 600, 40);
    CHECK_VALUES(grads[3], 1, 1, 1);
    CHECK_VALUES(nd_grad(x), 0, 0, 0);
    CHECK_ERROR(nd_gradient(head, x) == NULL, ND_ERROR_AUTOGRAD, "retain_graph");
}

TEST(grad_replays_and_releases_only_what_lies_between, ON_HOST) {
    NDArray *x = LEAF(2);
    NDArray *other = LEAF(3);
    ND_RECORD;
    NDArray *before = nd_square(x);
    NDArray *beside = nd_square(other);
    CHECK_VALUES(nd_gradient(nd_multiply(before, beside), before), 9);
    nd_backward(nd_add(before, beside));
    CHECK_VALUES(nd_grad(x), 4);
    CHECK_VALUES(nd_grad(other), 6);
}

TEST(a_variable_that_is_unused_or_untracked_is_an_error, ON_HOST) {
    NDArray *x = LEAF(1);
    NDArray *unused = LEAF(1, 2);
    ND_RECORD;
    NDArray *y = nd_exp(x);
    NDArray *grads[] = {x, x};
    CHECK_ERROR(nd_autograd_grad(ND_LIST(y), ND_LIST(x, unused), grads) != ND_OK, ND_ERROR_AUTOGRAD,
                "variable 1");
    ck_assert(grads[0] == NULL && grads[1] == NULL);
    CHECK_ERROR(nd_gradient(y, VECTOR(1)) == NULL, ND_ERROR_AUTOGRAD,
                "a variable has no recorded history");
    CHECK_VALUES(nd_gradient(y, unused, .allow_unused = true), 0, 0);
}

TEST(a_result_of_a_released_array_is_never_taken_for_a_constant, ON_HOST) {
    ND_RECORD;
    NDArray *old = nd_square(LEAF(2));
    nd_backward(old);
    NDArray *x = LEAF(3);
    CHECK_ERROR(nd_gradient(nd_multiply(old, x), x) == NULL, ND_ERROR_AUTOGRAD, "released");
}

TEST(every_order_of_a_power_follows_until_it_is_zero, EVERYWHERE) {
    const double derivatives[] = {32, 48, 48, 24, 0, 0};
    NDArray *x = LEAF(2);
    NDArray *y = NULL;
    {
        ND_RECORD;
        y = nd_square(nd_square(x));
    }
    for (int order = 0; order < 6; order++) {
        y = nd_gradient(y, x, .create_graph = true);
        CHECK_VALUES(y, derivatives[order]);
    }
}

/* The n-th derivative of gammaln at 1 is (-1)^n (n - 1)! zeta(n), and the first is -0.577... */
TEST(special_functions_have_every_order_too, EACH_DEVICE) {
    const double derivatives[] = {-0.5772156649, 1.6449340668, -2.4041138063, 6.4939394023};
    NDArray *x = LEAF(1);
    ND_RECORD;
    NDArray *y = nd_gammaln(x);
    for (int order = 0; order < 4; order++) {
        y = nd_gradient(y, x, .create_graph = true);
        CHECK_CLOSE(y, derivatives[order]);
    }
}

TEST(a_gradient_penalty_trains_through_values_that_were_overwritten, EVERYWHERE) {
    NDArray *weight = LEAF(3, 5);
    NDArray *x = LEAF(1, 2);
    ND_RECORD;
    NDArray *y = nd_multiply(weight, x);
    nd_square(nd_index(y, ND_AT(1)), .out = nd_index(y, ND_AT(1)));
    NDArray *slope = nd_gradient(y, x, .create_graph = true);
    CHECK_VALUES(slope, 3, 100);
    nd_backward(nd_square(slope));
    CHECK_VALUES(nd_grad(weight), 6, 8000);
}

TEST(the_gradient_of_a_product_is_exact_at_zeros_in_both_orders, EVERYWHERE) {
    NDArray *x = LEAF(2, 0, 5);
    NDArray *two_zeros = LEAF(0, 0, 5);
    ND_RECORD;
    NDArray *first = nd_gradient(nd_prod(x), x, .create_graph = true);
    CHECK_VALUES(first, 0, 10, 0);
    CHECK_VALUES(nd_gradient(nd_index(first, ND_AT(0)), x), 0, 5, 0);
    CHECK_VALUES(nd_gradient(nd_prod(two_zeros), two_zeros), 0, 0, 0);
}
