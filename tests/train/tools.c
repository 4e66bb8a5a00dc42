/* Learning rates by name, the moving average, and L-BFGS. */
#include "support.h"

#include <math.h>

static void step_all(NDDict *model, NDOptimizer *optimizer) {
    for (int64_t item = 0; item < nd_dict_size(model); item++) {
        ND_RECORD;
        nd_backward(nd_sum(nd_dict_get(model, nd_dict_name(model, item))));
    }
    nd_optimizer_step(optimizer);
}

TEST(the_latest_pattern_that_matches_scales_the_rate, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDDict *model = nd_dict();
    NDArray *body = nd_parameter(model, "body.weight", VECTOR(0));
    NDArray *head = nd_parameter(model, "head.weight", VECTOR(0));
    NDArray *bias = nd_parameter(model, "head.bias", VECTOR(0));
    NDArray *tied = nd_parameter(model, "tokens", VECTOR(0));
    nd_dict_set(model, "head.tokens", tied);
    NDOptimizer *sgd = nd_sgd(model, 1);
    nd_optimizer_scale_learning_rate(sgd, "*.bias", 3);
    nd_optimizer_scale_learning_rate(sgd, "head.*", 10);
    nd_optimizer_scale_learning_rate(sgd, "*.bias", 0);
    step_all(model, sgd);
    NDArray *later = nd_parameter(model, "head.later", VECTOR(0));
    nd_optimizer_set_learning_rate(sgd, 0.5);
    nd_save_checkpoint(scratch_path("run"), model, .optimizers = ND_OPTIMIZERS(sgd));
    nd_load_checkpoint(scratch_path("run"), model, .optimizers = ND_OPTIMIZERS(sgd));
    step_all(model, sgd);
    CHECK_VALUES(nd_concat(ND_LIST(body, head, bias, tied, later), 0), -1.5, -15, 0, -15, -5);
    CHECK_ERROR(nd_optimizer_scale_learning_rate(sgd, "*", -1) != ND_OK, ND_ERROR_ARGUMENT,
                "the factor");
}

TEST(the_average_starts_as_a_copy_and_then_follows, EACH_DEVICE) {
    NDDict *model = nd_dict();
    NDDict *average = nd_dict();
    NDArray *weight = nd_parameter(model, "weight", VECTOR(8, -INFINITY));
    nd_dict_set(model, "tied", weight);
    nd_dict_set(model, "count", nd_cast(VECTOR(1), ND_INT32));
    nd_dict_set(model, "narrow", nd_cast(VECTOR(256), ND_BFLOAT16));
    nd_moving_average(average, model, 0.75);
    nd_assign(weight, VECTOR(0, -INFINITY));
    nd_assign(nd_dict_get(model, "count"), nd_scalar(9));
    nd_assign(nd_dict_get(model, "narrow"), nd_scalar(258));
    nd_moving_average(average, model, 0.75);
    CHECK_VALUES(nd_dict_get(average, "weight"), 6, -INFINITY);
    CHECK_VALUES(nd_dict_get(average, "tied"), 6, -INFINITY);
    CHECK_VALUES(nd_dict_get(average, "count"), 9);
    CHECK_VALUES(nd_dict_get(average, "narrow"), 256.5);
    CHECK_ERROR(nd_moving_average(model, model, 0.5) != ND_OK, ND_ERROR_ARGUMENT,
                "shares 'weight'");
    CHECK_ERROR(nd_moving_average(nd_dict_copy(model), model, 0.5) != ND_OK, ND_ERROR_DTYPE,
                "16 bits");
    CHECK_ERROR(nd_moving_average(average, model, 2) != ND_OK, ND_ERROR_ARGUMENT, "decay");
}

static int calls;

static NDArray *rosenbrock(NDArray *const *inputs, void *unused) {
    (void)unused;
    calls++;
    NDArray *x = nd_index(inputs[0], ND_RANGE(0, -1));
    NDArray *valley = nd_subtract(nd_index(inputs[0], ND_RANGE(1, ND_NONE)), nd_square(x));
    return nd_sum(nd_add(nd_multiply(nd_square(valley), nd_scalar(100)),
                         nd_square(nd_subtract(nd_scalar(1), x))));
}

REPEATED_TEST(lbfgs_follows_rosenbrocks_valley, EACH_DEVICE, 2) {
    NDDType dtype = test_repeat() == 1 && device_has(ND_FLOAT64) ? ND_FLOAT64 : ND_FLOAT32;
    NDDict *model = nd_dict();
    NDArray *x = nd_parameter(model, "x", nd_cast(VECTOR(-1.2, 1, -1.2), dtype));
    nd_parameter(model, "unused", VECTOR(7));
    double loss = nd_lbfgs(model, rosenbrock, ND_LIST(x), .history = 5, .iterations = 200);
    ck_assert_double_lt(loss, dtype == ND_FLOAT64 ? 1e-14 : 1e-8);
    ck_assert_int_lt(calls, 250);
    ck_assert(loss == nd_asscalar(rosenbrock(&x, NULL)) &&
              nd_allclose(x, nd_ones_like(x), .atol = 1e-3));
    CHECK_VALUES(nd_dict_get(model, "unused"), 7);
}

static NDArray *line_fit(NDArray *const *inputs, void *model) {
    return nd_mean(nd_l2_loss(nd_dense_layer(model, "line", inputs[0], 1), inputs[1]));
}

TEST(lbfgs_trains_what_its_first_call_makes, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *x = nd_reshape(VECTOR(0, 1, 2, 3), ND_SHAPE(4, 1));
    nd_lbfgs(model, line_fit, ND_LIST(x, nd_reshape(VECTOR(5, 8, 11, 14), ND_SHAPE(4, 1))),
             .user_data = model);
    CHECK_CLOSE(nd_dict_get(model, "line.weight"), 3);
    CHECK_CLOSE(nd_dict_get(model, "line.bias"), 5);
    NDList huge = ND_LIST(x, nd_multiply(x, nd_scalar(1e12)));
    nd_lbfgs(model, line_fit, huge, .user_data = model);
    CHECK_CLOSE(nd_dict_get(model, "line.weight"), 1e12);
    CHECK_ERROR(isnan(nd_lbfgs(model, line_fit, huge, .user_data = nd_dict())), ND_ERROR_AUTOGRAD,
                "no parameter of the model");
}

/* It is NaN for a negative x, which the first step reaches. */
static NDArray *with_a_barrier(NDArray *const *inputs, void *fails) {
    NDArray *loss = nd_subtract(nd_multiply(inputs[0], nd_scalar(100)), nd_log(inputs[0]));
    return fails != NULL && ++calls > 4 ? NULL : loss;
}

TEST(lbfgs_backs_away_from_nan_and_a_failure_undoes_its_steps, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *x = nd_parameter(model, "x", VECTOR(0.5));
    CHECK_ERROR(isnan(nd_lbfgs(model, with_a_barrier, ND_LIST(x), .user_data = &calls)),
                ND_ERROR_ARGUMENT, "returned NULL");
    CHECK_VALUES(x, 0.5);
    nd_lbfgs(model, with_a_barrier, ND_LIST(x));
    CHECK_CLOSE(x, 0.01);
    nd_assign(x, nd_scalar(-1));
    CHECK_ERROR(isnan(nd_lbfgs(model, with_a_barrier, ND_LIST(x))), ND_ERROR_NUMERIC, "not finite");
}
