/* Naming, copying, loading and clipping a model's arrays, and schedules. */
#include "support.h"

#include "base/memory.h"

TEST(parameters_get_formatted_names_that_must_be_new_and_must_fit, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, ND_NAME("layer%d.%s", 12, "weight"), VECTOR(3));
    CHECK_VALUES(nd_grad(weight), 0);
    ck_assert_str_eq(nd_dict_name(model, 0), "layer12.weight");
    CHECK_ERROR(!nd_parameter(model, "layer12.weight", VECTOR(1)), ND_ERROR_KEY, "already has");
    CHECK_ERROR(!nd_parameter(model, ND_NAME("%256d", 1), VECTOR(1)), ND_ERROR_ARGUMENT,
                "255 bytes");
    CHECK_ERROR(!nd_parameter(model, "count", nd_cast(weight, ND_INT32)), ND_ERROR_DTYPE, "");
    ck_assert_int_eq(nd_dict_size(model), 1);
}

TEST(a_copy_is_deep_and_keeps_ties_and_leaves, EACH_DEVICE) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "second", nd_parameter(model, "first", VECTOR(1, 2)));
    nd_dict_set(model, "buffer", VECTOR(5));
    NDDict *copy = nd_dict_copy(model, .ctx = nd_cpu(0));
    nd_assign(weight, nd_scalar(0));
    nd_assign(nd_index(nd_dict_get(copy, "first"), ND_AT(0)), nd_scalar(7));
    CHECK_VALUES(nd_dict_get(copy, "second"), 7, 2);
    CHECK_VALUES(nd_grad(nd_dict_get(copy, "second")), 0, 0);
    CHECK_VALUES(nd_dict_get(copy, "buffer"), 5);
    CHECK_VALUES(weight, 0, 0);
    ck_assert_int_eq(nd_context(nd_dict_get(copy, "buffer")).type, ND_DEVICE_CPU);
}

TEST(assigning_checks_everything_first_and_writes_in_place, EACH_DEVICE) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "weight", VECTOR(1));
    NDArray *bias = nd_parameter(model, "bias", VECTOR(2));
    NDDict *source = nd_dict();
    nd_dict_set(source, "weight", nd_full(ND_SHAPE(1), 9, .dtype = ND_FLOAT16, .ctx = nd_cpu(0)));
    nd_dict_set(source, "biass", VECTOR(8, 8));
    CHECK_ERROR(nd_dict_assign(model, source), ND_ERROR_KEY,
                "source has no 'bias' (it lacks 1 of 2 names); did you mean 'biass'?");
    CHECK_ERROR(nd_dict_assign(model, source, .allow_missing = true), ND_ERROR_KEY, "model has no");
    nd_dict_set(source, "bias", VECTOR(8, 8));
    CHECK_ERROR(nd_dict_assign(model, source, .ignore_extra = true), ND_ERROR_SHAPE, "'bias' has");
    CHECK_VALUES(weight, 1);

    nd_dict_set(source, "bias", weight);
    ND_RECORD;
    nd_dict_assign(model, source, .ignore_extra = true);
    CHECK_VALUES(bias, 1);
    nd_backward(nd_square(weight));
    CHECK_VALUES(nd_grad(weight), 18);
}

TEST(clipping_counts_new_gradients_once_and_does_not_wait, EACH_DEVICE) {
    NDDict *model = nd_dict();
    NDArray *tied = nd_parameter(model, "again", nd_parameter(model, "tied", VECTOR(3)));
    NDArray *far =
        nd_parameter(model, "far", nd_full(ND_SHAPE_0D, 4, .dtype = ND_FLOAT16, .ctx = nd_cpu(0)));
    NDArray *stale = nd_parameter(model, "stale", VECTOR(50));
    CHECK_ERROR(!nd_clip_global_norm(model, 1), ND_ERROR_AUTOGRAD, "after nd_backward");
    ND_RECORD;
    nd_backward(nd_square(stale));
    nd_optimizer_step(nd_sgd(model, 0));

    Gate *gate = close_gate(nd_default_context());
    nd_autograd_backward(ND_LIST(nd_square(tied), nd_square(far)));
    NDArray *first = nd_clip_global_norm(model, 100);
    NDArray *second = nd_clip_global_norm(model, 5);
    open_gate(gate);
    CHECK_CLOSE(nd_concat(ND_LIST(first, second), 0), 10, 10);
    CHECK_CLOSE(nd_grad(tied), 3);
    CHECK_CLOSE(nd_grad(far), 4);
    CHECK_VALUES(nd_grad(stale), 100);
}

TEST(gradients_that_were_discarded_reach_no_step, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *weight = VECTOR(1);
    nd_attach_grad(weight, .grad_req = ND_GRAD_ADD);
    nd_parameter(model, "weight", weight);
    ND_RECORD;
    nd_backward(nd_multiply(weight, nd_scalar(NAN)));
    nd_zero_grad(model);
    nd_backward(nd_square(weight));
    nd_optimizer_step(nd_sgd(model, 0.25));
    CHECK_VALUES(weight, 0.5);
}

TEST(schedules_warm_up_decay_and_stay_at_the_end, ON_HOST) {
    /* step, cosine, linear, in steps */
    const double rates[][4] = {{0, 5, 5, 5},        {1, 10, 10, 10}, {2, 10, 10, 10},
                               {4, 8, 22.0 / 3, 5}, {8, 2, 2, 2.5},  {99, 2, 2, 2}};
    for (size_t row = 0; row < COUNT_OF(rates); row++) {
        int64_t step = (int64_t)rates[row][0];
        NDScheduleOptions options = {ND_DEFAULTS(NDScheduleOptions).warmup = 2, .final_rate = 2};
        ck_assert_double_eq_tol((nd_schedule_cosine)(10, step, 8, &options), rates[row][1], 1e-12);
        ck_assert_double_eq_tol((nd_schedule_linear)(10, step, 8, &options), rates[row][2], 1e-12);
        ck_assert_double_eq((nd_schedule_stepwise)(10, step, 4, 0.5, &options), rates[row][3]);
    }
    CHECK_ERROR(isnan(nd_schedule_stepwise(1, 0, 0, 0.5)), ND_ERROR_ARGUMENT, "the period is 0");
    CHECK_ERROR(isnan(nd_schedule_cosine(1, -1, 5)), ND_ERROR_ARGUMENT, "the step is -1");
    CHECK_ERROR(isnan(nd_schedule_linear(1, 0, 5, .warmup = 6)), ND_ERROR_ARGUMENT, "at least 6");
}

TEST(a_copy_finds_the_ties_among_many_views_of_one_array, ON_HOST) {
    NDArray *square = nd_reshape(nd_arange(0, 400), ND_SHAPE(20, 20));
    NDDict *model = nd_dict();
    for (int item = 0; item < 60; item++) {
        NDArray *lines = item / 20 == 1 ? nd_transpose(square) : square;
        nd_dict_set(model, ND_NAME("%d", item),
                    nd_index(lines, ND_RANGE(item % 20, item % 20 + 1)));
    }
    NDDict *copy = nd_dict_copy(model);
    for (int item = 0; item < 20; item++) {
        nd_assign(nd_dict_get(copy, ND_NAME("%d", item)), nd_scalar(-item));
    }
    for (int item = 0; item < 20; item++) {
        CHECK_VALUES(nd_max(nd_dict_get(copy, ND_NAME("%d", 20 + item))), 380 + item);
        CHECK_VALUES(nd_max(nd_dict_get(copy, ND_NAME("%d", 40 + item))), -item);
    }
}
