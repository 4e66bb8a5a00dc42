/* Gradients that are not finite, or are at the ends of the range. */
#include "opencl/mock.h"
#include "support.h"

static NDOptimizer *optimizer_numbered(int number, NDDict *model) {
    switch (number) {
    case 0:
        return nd_sgd(model, 0.125, .momentum = 0.5);
    case 1:
        return nd_adam(model, 0.125);
    default:
        return nd_rmsprop(model, 0.125, .momentum = 0.5, .centered = true);
    }
}

static void set_gradient(NDDict *model, const char *name, NDArray *gradient) {
    nd_assign(nd_grad(nd_dict_get(model, name)), gradient);
}

static NDDict *model_on_two_devices(void) {
    NDDict *model = nd_dict();
    nd_parameter(model, "a", VECTOR(1, 2));
    nd_parameter(model, "b", nd_ones(ND_SHAPE(2), .ctx = nd_cpu(0)));
    nd_parameter(model, "empty", nd_ones(ND_SHAPE(0)));
    return model;
}

static void take_good_step(NDDict *model, NDOptimizer *optimizer) {
    set_gradient(model, "a", VECTOR(1, -3));
    set_gradient(model, "b", VECTOR(2, 5));
    set_gradient(model, "empty", nd_scalar(1));
    nd_optimizer_step(optimizer);
}

/* The report comes from this step or, if the device was still busy, from the next. */
static void check_skipped(NDOptimizer *optimizer, NDDict *model, const char *words) {
    bool failed = nd_optimizer_step(optimizer) != ND_OK;
    if (failed) {
        CHECK_ERROR(failed, ND_ERROR_NUMERIC, words);
    }
    CHECK_ERROR(nd_wait_all(), ND_ERROR_NUMERIC, words);
    take_good_step(model, optimizer);
    if (!failed) {
        CHECK_ERROR(true, ND_ERROR_NUMERIC, words);
    }
}

REPEATED_TEST(a_gradient_that_is_not_finite_or_would_overflow_changes_nothing,
              EVERYWHERE | IN_OPENCL_SAMPLE, 3) {
    NDDict *model = model_on_two_devices();
    NDDict *spared = model_on_two_devices();
    NDOptimizer *optimizer = optimizer_numbered(test_repeat(), model);
    NDOptimizer *other = optimizer_numbered(test_repeat(), spared);
    const double values[] = {NAN, INFINITY, -INFINITY, NAN, test_repeat() == 0 ? 3e38 : 1e20};
    for (int item = 0; item < 5; item++) {
        const char *bad = item % 2 == 0 ? "a" : "b";
        set_gradient(model, item % 2 == 0 ? "b" : "a", VECTOR(1, 1));
        set_gradient(model, bad, VECTOR(1, values[item]));
        if (item == 2 || item == 3) {
            nd_clip_global_norm(model, 1);
        }
        check_skipped(optimizer, model, ND_NAME("the gradient of '%s' holds NaN", bad));
        take_good_step(spared, other);
    }
    ck_assert(add_to_digest(0, nd_dict_get(model, "a")) ==
              add_to_digest(0, nd_dict_get(spared, "a")));
    ck_assert(add_to_digest(0, nd_dict_get(model, "b")) ==
              add_to_digest(0, nd_dict_get(spared, "b")));
}

static void check_one_bad_element_is_found(void) {
    const int64_t block = 8192;
    const NDDType dtypes[] = {ND_FLOAT16, ND_BFLOAT16,
                              device_has(ND_FLOAT64) ? ND_FLOAT64 : ND_FLOAT32};
    NDDict *model = model_on_two_devices();
    for (int item = 0; item < 12; item++) {
        NDDType dtype = item < 9 ? ND_FLOAT32 : dtypes[item - 9];
        nd_parameter(model, ND_NAME("w%d", item),
                     nd_ones(ND_SHAPE(1 + block * item), .dtype = dtype));
    }
    NDOptimizer *sgd = nd_sgd(model, 1);
    for (int bad = 0; bad < 12; bad++) {
        for (int item = 0; item < 12; item++) {
            set_gradient(model, ND_NAME("w%d", item), nd_scalar(-1));
        }
        NDArray *gradient = nd_grad(nd_dict_get(model, ND_NAME("w%d", bad)));
        nd_assign(nd_index(gradient, ND_RANGE(block * bad, block * bad + 1)), nd_scalar(-INFINITY));
        check_skipped(sgd, model, ND_NAME("'w%d'", bad));
    }
    CHECK_VALUES(nd_dict_get(model, "w0"), 1);
}

TEST(one_bad_element_is_found_in_any_parameter_of_any_dtype, ON_HOST) {
    check_one_bad_element_is_found();
}

SHAPES_TEST(one_bad_element_is_found_by_either_shape_of_kernel) {
    check_one_bad_element_is_found();
}

TEST(an_update_operator_keeps_the_weight_and_the_states, EVERYWHERE) {
    NDArray *weight = VECTOR(1, 2);
    NDArray *mean = VECTOR(3, 4);
    NDArray *variance = VECTOR(5, 6);
    CHECK_ERROR(nd_wait(nd_adam_update(weight, VECTOR(1, 1e20), mean, variance, 1)),
                ND_ERROR_NUMERIC, "would overflow");
    CHECK_ERROR(nd_wait_all(), ND_ERROR_NUMERIC, "would overflow");
    bool failed = nd_sgd_mom_update(weight, VECTOR(NAN, 1), mean, 1, .out = weight) == NULL;
    CHECK_VALUES(weight, 1, 2);
    CHECK_VALUES(mean, 3, 4);
    CHECK_VALUES(variance, 5, 6);
    failed = nd_sgd_update(weight, VECTOR(1, 1e30), 1, .clip_gradient = 4, .out = weight) == NULL ||
             failed;
    CHECK_ERROR(failed, ND_ERROR_NUMERIC, "an update was skipped");
    CHECK_VALUES(weight, 0, -2);
}

TEST(batch_norm_keeps_its_statistics_unless_all_of_the_batchs_are_finite, EVERYWHERE) {
    NDArray *mean = VECTOR(0, 0);
    NDArray *variance = VECTOR(1, 1);
    const double values[] = {NAN, INFINITY, 1e30, 6};
    ND_TRAIN_MODE;
    for (int item = 0; item < 4; item++) {
        NDArray *batch = nd_reshape(VECTOR(1, 2, 3, values[item]), ND_SHAPE(2, 2));
        nd_batch_norm(batch, VECTOR(1, 1), VECTOR(0, 0), mean, variance, .momentum = 0.5);
    }
    CHECK_VALUES(mean, 1, 2);
    CHECK_VALUES(variance, 1, 2.5);
}

static void check_clipped(NDDType dtype, double unit, double max_norm, double tolerance) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", nd_zeros(ND_SHAPE(2), .dtype = dtype));
    set_gradient(model, "w", nd_array(ND_VALUES(3 * unit, 4 * unit), ND_SHAPE(2), .dtype = dtype));
    double norm = nd_asscalar(nd_clip_global_norm(model, max_norm));
    ck_assert(dtype != ND_FLOAT64 && 5 * unit > 3.4e38 ? isinf(norm)
                                                       : fabs(norm / unit - 5) < 5 * tolerance);
    double *clipped = read_doubles(nd_grad(weight));
    ck_assert_double_eq_tol(clipped[0] / fmin(max_norm, 5 * unit), 0.6, tolerance);
    ck_assert_double_eq_tol(clipped[1] / fmin(max_norm, 5 * unit), 0.8, tolerance);
    free(clipped);
}

TEST(clipping_is_right_at_both_ends_of_the_range, EACH_DEVICE) {
    check_clipped(ND_FLOAT32, 1e19, 1, 1e-6);
    check_clipped(ND_FLOAT32, 8e37, 1e-10, 1e-6);
    check_clipped(ND_FLOAT32, 1e-30, 1e-30, 1e-6);
    check_clipped(ND_FLOAT32, 1e-8, 1e-7, 1e-6);
    check_clipped(ND_FLOAT32, 1, INFINITY, 1e-6);
    check_clipped(ND_FLOAT16, 16000, 1, 1e-3);
    check_clipped(ND_BFLOAT16, 0x1p100, 1, 1e-2);
    if (device_has(ND_FLOAT64)) {
        check_clipped(ND_FLOAT64, 1e300, 1, 1e-12);
    }
}

TEST(clipping_copes_with_a_total_that_overflows, EACH_DEVICE) {
    NDDict *model = nd_dict();
    for (int item = 0; item < 16; item++) {
        nd_assign(nd_grad(nd_parameter(model, ND_NAME("w%d", item), VECTOR(0))), nd_scalar(3e38));
    }
    nd_clip_global_norm(model, 1);
    CHECK_CLOSE(nd_grad(nd_dict_get(model, "w7")), 0.25);
}
