/* 16-bit arrays that batch norm and MXNet's update operators change step by step. */
#include "support.h"
#include <math.h>

static NDDType narrow_dtype(void) {
    return test_repeat() == 0 ? ND_BFLOAT16 : ND_FLOAT16;
}

static NDArray *narrow(double value) {
    return nd_full(ND_SHAPE(1), value, .dtype = narrow_dtype());
}

REPEATED_TEST(batch_norm_trains_only_wide_statistics, EACH_DEVICE, 2) {
    NDArray *batch = nd_array(ND_VALUES(98, 102), ND_SHAPE(2, 1), .dtype = narrow_dtype());
    NDArray *mean = VECTOR(0);
    NDArray *variance = VECTOR(1);
    CHECK_VALUES(nd_batch_norm(batch, narrow(1), narrow(0), narrow(100), narrow(4)), -1, 1);
    ND_TRAIN_MODE;
    CHECK_ERROR(!nd_batch_norm(batch, narrow(1), narrow(0), narrow(0), variance), ND_ERROR_DTYPE,
                "make it float32");
    CHECK_ERROR(!nd_batch_norm(batch, narrow(1), narrow(0), mean, narrow(1)), ND_ERROR_DTYPE,
                "moving_var is");
    CHECK_VALUES(mean, 0);
    for (int step = 0; step < 100; step++) {
        ND_SCOPE;
        NDArray *result = nd_batch_norm(batch, VECTOR(1), VECTOR(0), mean, variance);
        ck_assert(nd_dtype(result) == narrow_dtype());
    }
    ck_assert_double_eq_tol(nd_asscalar(mean), 100, 0.01);
    ck_assert_double_eq_tol(nd_asscalar(variance), 4, 0.01);
}

REPEATED_TEST(an_average_of_squares_must_be_wide, EACH_DEVICE, 2) {
    NDArray *weight = narrow(1);
    CHECK_ERROR(!nd_adam_update(weight, narrow(1e-3), narrow(0), narrow(0), 1e-3, .out = weight),
                ND_ERROR_DTYPE, "make it float32");
    CHECK_ERROR(!nd_rmsprop_update(weight, narrow(1e-3), narrow(0), 1e-3, .out = weight),
                ND_ERROR_DTYPE, "n is");
    nd_adam_update(weight, narrow(1e-3), VECTOR(0), VECTOR(0), 1e-3, .out = weight);
    ck_assert_double_eq_tol(nd_asscalar(weight), 1 - sqrt(1e-5), 1e-3);
}

REPEATED_TEST(small_updates_add_up_in_place_in_a_view_and_in_results, EACH_DEVICE, 2) {
    NDArray *whole = narrow(1);
    NDArray *pair = nd_ones(ND_SHAPE(2), .dtype = narrow_dtype());
    NDArray *part = nd_index(pair, ND_RANGE(1, 2));
    NDArray *result = narrow(1);
    NDArray *gradient = narrow(1);
    for (int step = 0; step < 64; step++) {
        nd_sgd_update(whole, gradient, 0x1p-13, .out = whole);
        nd_sgd_update(part, gradient, 0x1p-13, .out = part);
        nd_assign(nd_index(pair, ND_RANGE(0, 1)), nd_scalar(step));
        result = nd_sgd_update(result, gradient, 0x1p-13);
    }
    CHECK_VALUES(whole, 1 - 0x1p-7);
    CHECK_VALUES(pair, 63, 1 - 0x1p-7);
    CHECK_VALUES(result, 1 - 0x1p-7);
}

/* In bfloat16, two steps of 2^-10 do not show, and three do. */
TEST(another_write_resets_what_an_update_operator_kept, EACH_DEVICE) {
    NDArray *weight = narrow(1);
    for (int step = 0; step < 4; step++) {
        nd_sgd_update(weight, narrow(1), 0x1p-10, .out = weight);
        CHECK_VALUES(weight, 1);
        if (step == 1) {
            nd_assign(weight, nd_scalar(1));
        }
    }
}

/* Each step adds less to the momentum than half of float16's least number. */
REPEATED_TEST(a_narrow_momentum_moves_as_a_wide_one, EACH_DEVICE, 2) {
    NDArray *weights[] = {narrow(0), narrow(0)};
    NDArray *momenta[] = {narrow(0), VECTOR(0)};
    for (int step = 0; step < 200; step++) {
        ND_SCOPE;
        nd_sgd_mom_update(weights[step % 2], narrow(0x1p-10), momenta[step % 2], 0x1p-16,
                          .momentum = 0.99, .out = weights[step % 2]);
    }
    ck_assert_double_lt(nd_asscalar(weights[0]), -5e-5);
    CHECK_VALUES(weights[0], nd_asscalar(weights[1]));
}

/* With every option, these are the longest programs that an update builds. */
REPEATED_TEST(an_update_takes_any_mixture_of_dtypes, EACH_DEVICE, 2) {
    NDArray *weights[] = {narrow(1), VECTOR(1), nd_ones(ND_SHAPE(1), .dtype = ND_FLOAT64)};
    for (int item = 0; item < 3; item++) {
        NDArray *variance = nd_zeros(ND_SHAPE(1), .dtype = ND_FLOAT64);
        CHECK_VALUES(nd_adam_update(weights[item], weights[item], narrow(0), variance, 0.25,
                                    .wd = 1, .clip_gradient = 1, .beta1 = 0.5, .beta2 = 0.75,
                                    .epsilon = 0),
                     0.75);
    }
}

TEST(a_step_beyond_the_range_of_float16_stops_at_its_end, EACH_DEVICE) {
    NDArray *start = nd_cast(VECTOR(60000, -60000, -INFINITY), ND_FLOAT16);
    NDArray *gradient = nd_cast(VECTOR(-30000, 30000, 0), ND_FLOAT16);
    CHECK_VALUES(nd_sgd_update(start, gradient, 1), 65504, -65504, -INFINITY);
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", start);
    ND_RECORD;
    nd_backward(nd_identity(weight), .out_grad = gradient);
    nd_optimizer_step(nd_sgd(model, 1));
    CHECK_VALUES(weight, 65504, -65504, -INFINITY);
}

TEST(an_infinite_weight_stays_under_adamw_or_an_exemption, EACH_DEVICE) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", VECTOR(-INFINITY));
    NDOptimizer *optimizers[] = {
        nd_adamw(model, 1), nd_sgd(model, 1, .weight_decay = 0.5, .momentum = 0.5),
        nd_adam(model, 1, .weight_decay = 0.5), nd_rmsprop(model, 1, .weight_decay = 0.5)};
    ND_RECORD;
    for (int item = 0; item < 4; item++) {
        if (item > 0) {
            nd_optimizer_exempt_from_decay(optimizers[item], "w");
        }
        nd_backward(nd_exp(weight));
        nd_optimizer_step(optimizers[item]);
        CHECK_VALUES(weight, -INFINITY);
    }
}
