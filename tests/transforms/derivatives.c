/* nd_jvp, nd_jacobian and nd_hessian, alone and nested. */
#include "support.h"

/* (x0 x1, x1^2, x0^3) */
static NDArray *curve(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *first = nd_index(inputs[0], ND_AT(0));
    NDArray *second = nd_index(inputs[0], ND_AT(1));
    return nd_concat(
        ND_LIST(nd_multiply(first, second), nd_square(second), nd_power(first, nd_scalar(3))), 0);
}

static NDArray *total(NDArray *const *inputs, void *unused) {
    return nd_sum(curve(inputs, unused));
}

TEST(derivatives_have_the_right_values_and_shapes, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDList inputs = ND_LIST(VECTOR(2, 3));
    NDArray *derivative = NULL;
    CHECK_VALUES(nd_jvp(curve, inputs, ND_LIST(VECTOR(1, 10)), &derivative), 6, 9, 8);
    CHECK_VALUES(derivative, 23, 60, 12);
    NDArray *jacobian = nd_jacobian(curve, inputs);
    CHECK_SHAPE(jacobian, 3, 2);
    CHECK_VALUES(jacobian, 3, 2, 0, 6, 12, 0);
    NDArray *hessian = nd_hessian(total, inputs);
    CHECK_SHAPE(hessian, 2, 2);
    CHECK_VALUES(hessian, 12, 1, 1, 2);
}

static NDArray *jacobian_of_curve(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_jacobian(curve, ND_LIST(inputs[0]));
}

static NDArray *slope_of_curve(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *derivative = NULL;
    nd_jvp(curve, ND_LIST(inputs[0]), ND_LIST(inputs[1]), &derivative);
    return derivative;
}

static NDArray *hessian_of_total(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_hessian(total, ND_LIST(inputs[0]));
}

static NDArray *each_hessian(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_vmap(hessian_of_total, ND_LIST(inputs[0]));
}

TEST(they_nest, EACH_DEVICE) {
    NDArray *x = VECTOR(2, 3);
    CHECK_VALUES(nd_jacobian(jacobian_of_curve, ND_LIST(x)), 0, 1, 1, 0, 0, 0, 0, 2, 12, 0, 0, 0);
    NDArray *second = NULL;
    NDArray *direction = VECTOR(1, 10);
    nd_jvp(slope_of_curve, ND_LIST(x, direction), ND_LIST(direction, ND_ABSENT), &second);
    CHECK_VALUES(second, 20, 200, 12);
    NDArray *gradients[2];
    nd_value_and_grad(slope_of_curve, ND_LIST(x, direction), gradients);
    CHECK_VALUES(gradients[0], 22, 21);
    CHECK_VALUES(gradients[1], 15, 8);
    NDArray *points = nd_array(ND_VALUES(2, 3, 1, 5), ND_SHAPE(2, 2));
    CHECK_VALUES(nd_value_and_grad(each_hessian, ND_LIST(points), gradients), 12, 1, 1, 2, 6, 1, 1,
                 2);
    CHECK_VALUES(gradients[0], 6, 0, 6, 0);
    NDGraph *graph = nd_jit(each_hessian);
    for (int call = 0; call < 6; call++) {
        nd_assign(nd_index(points, ND_AT(1), ND_AT(0)), nd_scalar(call));
        CHECK_VALUES(nd_call(graph, ND_LIST(points)), 12, 1, 1, 2, 6 * call, 1, 1, 2);
    }
}

static NDArray *sum_of_each_total(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_sum(nd_vmap(total, ND_LIST(inputs[0])));
}

static NDArray *slopes_of_sum(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_jacobian(sum_of_each_total, ND_LIST(inputs[0]));
}

TEST(a_map_that_has_ended_has_derivatives_of_every_order, EACH_DEVICE) {
    NDList inputs = ND_LIST(nd_array(ND_VALUES(2, 3), ND_SHAPE(1, 2)));
    CHECK_VALUES(nd_hessian(sum_of_each_total, inputs), 12, 1, 1, 2);
    CHECK_VALUES(nd_jacobian(slopes_of_sum, inputs), 12, 1, 1, 2);
}

static NDArray *product_and_count(NDArray *const *inputs, void *is_tuple) {
    NDArray *product = nd_dot(inputs[0], inputs[1]);
    return is_tuple != NULL ? nd_tuple(ND_LIST(nd_shape_array(product), product)) : product;
}

REPEATED_TEST(a_large_jacobian_is_the_same_by_rows_and_by_columns, EACH_DEVICE, 2) {
    NDShape shape = test_repeat() == 0 ? ND_SHAPE(300, 310) : ND_SHAPE(700, 270);
    NDArray *matrix = nd_random_uniform(-1, 1, shape);
    NDList inputs = ND_LIST(matrix, nd_ones(ND_SHAPE(shape.dims[1])));
    CHECK_VALUES(nd_all(nd_equal(nd_jacobian(product_and_count, inputs, .input = 1), matrix)), 1);
}

TEST(what_does_not_move_has_zeros, EACH_DEVICE) {
    NDList inputs = ND_LIST(VECTOR(1, 2), VECTOR(3, 4));
    NDArray *derivatives = NULL;
    nd_jvp(product_and_count, inputs, ND_LIST(ND_ABSENT, VECTOR(1, 1)), &derivatives,
           .user_data = &inputs);
    CHECK_VALUES(nd_tuple_get(derivatives, 0), 0);
    CHECK_VALUES(nd_tuple_get(derivatives, 1), 3);
    CHECK_VALUES(nd_hessian(product_and_count, inputs), 0, 0, 0, 0);
    CHECK_VALUES(nd_jacobian(total, inputs, .input = 1), 0, 0);
}

TEST(arguments_that_do_not_fit_are_refused, ON_HOST) {
    NDList inputs = ND_LIST(VECTOR(2, 3));
    NDArray *derivative = NULL;
    CHECK_ERROR(!nd_jvp(curve, inputs, ND_LIST(VECTOR(1)), &derivative), ND_ERROR_ARGUMENT,
                "its tangent is float32 (1,)");
    CHECK_ERROR(!nd_hessian(curve, inputs), ND_ERROR_SHAPE, "must be one number");
    CHECK_ERROR(!nd_jacobian(curve, inputs, .input = 1), ND_ERROR_ARGUMENT, "no input 1");
    CHECK_ERROR(!nd_jacobian(curve, ND_LIST(nd_cast(VECTOR(2, 3), ND_INT32))), ND_ERROR_DTYPE,
                "not a float");
}

static void double_forward(NDCustomCall *call) {
    call->outputs[0] = nd_multiply(call->inputs[0], nd_scalar(2));
}

static void double_backward(NDCustomCall *call) {
    NDArray *gradient = call->output_grads[0];
    call->input_grads[0] =
        nd_multiply(call->user_data != NULL ? nd_detach(gradient) : gradient, nd_scalar(2));
}

static NDArray *doubled(NDArray *const *inputs, void *is_opaque) {
    return nd_autograd_function(double_forward, double_backward, ND_LIST(inputs[0]),
                                .user_data = is_opaque);
}

TEST(a_custom_backward_must_be_made_of_operators, EACH_DEVICE) {
    NDList inputs = ND_LIST(VECTOR(2, 3));
    NDArray *derivative = NULL;
    nd_jvp(doubled, inputs, inputs, &derivative);
    CHECK_VALUES(derivative, 4, 6);
    CHECK_ERROR(!nd_jvp(doubled, inputs, inputs, &derivative, .user_data = &inputs),
                ND_ERROR_AUTOGRAD, "no derivative in a direction");
    CHECK_VALUES(nd_jacobian(doubled, inputs, .user_data = &inputs), 2, 0, 0, 2);
}
