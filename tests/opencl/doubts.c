/* Kernels that run ahead of a check of indices or gradients. The outcome must be the CPU's. */
#include "opencl/agreement.h"

static NDArray *indices(double first, double second) {
    return nd_array(ND_VALUES(first, second), ND_SHAPE(2), .dtype = ND_INT32);
}

TEST(a_bad_index_poisons_what_ran_ahead_of_it_and_nothing_else, EACH_DEVICE) {
    NDArray *table = VECTOR(5, 6, 7);
    NDArray *bad = indices(1, 1 << 30);
    NDArray *cured = VECTOR(0, 0);
    NDArray *updated = VECTOR(0, 0);
    Gate *gate = close_gate(nd_default_context());
    NDArray *taken = nd_index(table, ND_TAKE(bad));
    nd_assign(bad, nd_scalar(0));
    NDArray *later = nd_index(table, ND_TAKE(nd_cast(nd_add(taken, nd_scalar(99)), ND_INT32)));
    NDArray *apart = nd_index(table, ND_TAKE(indices(2, 0)));
    nd_add(taken, updated, .out = updated);
    nd_add(taken, taken, .out = cured);
    nd_add(apart, apart, .out = cured);
    open_gate(gate);
    CHECK_VALUES(cured, 14, 10);
    CHECK_ERROR(nd_wait(later) != ND_OK, ND_ERROR_INDEX, "index 1073741824 is out");
    CHECK_ERROR(nd_wait(updated) != ND_OK, ND_ERROR_INDEX, "index 1073741824 is out");
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_INDEX, "index 1073741824 is out");
}

TEST(more_checks_than_there_are_doubts_are_each_told_apart, ON_OPENCL) {
    enum {
        CHECKS = 3 * MOST_DOUBTS
    };
    NDArray *table = VECTOR(5, 6, 7);
    NDArray *taken[CHECKS];
    for (int item = 0; item < CHECKS; item++) {
        taken[item] = nd_index(table, ND_TAKE(indices(0, item % 7 == 3 ? item : 2)));
    }
    for (int item = 0; item < CHECKS; item++) {
        if (item % 7 == 3) {
            CHECK_ERROR(nd_wait(taken[item]) != ND_OK, ND_ERROR_INDEX,
                        ND_NAME("index %d is", item));
        } else {
            CHECK_VALUES(taken[item], 5, 7);
        }
    }
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_INDEX, "index 3 is");
}

static NDStatus step_on(NDOptimizer *sgd, NDArray *scores, NDArray *labels) {
    ND_SCOPE;
    ND_RECORD;
    nd_backward(nd_cross_entropy(scores, labels));
    return nd_optimizer_step(sgd);
}

/* The first repeat reads the weights before its next step, and the second never waits. */
REPEATED_TEST(a_skipped_step_is_reported_once, ON_OPENCL, 2) {
    NDDict *model = nd_dict();
    NDArray *scores = nd_parameter(model, "scores", nd_zeros(ND_SHAPE(2, 3)));
    NDOptimizer *sgd = nd_sgd(model, 0.1);
    NDArray *labels[] = {indices(0, 3), indices(0, 2)};
    for (int round = 0; round < 20; round++) {
        int reports = 0;
        for (int step = 0; step < 20; step++) {
            if (step == 19 || (step == 1 && test_repeat() == 0)) {
                nd_wait(scores);
            }
            if (step_on(sgd, scores, labels[step > 0]) != ND_OK) {
                CHECK_ERROR(step <= 1 || test_repeat() == 1, ND_ERROR_INDEX, "label 3");
                reports++;
            }
        }
        ck_assert_int_eq(reports, 1);
        CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_INDEX, "label 3");
    }
}

static void ignore(const NDError *error, void *unused) {
    (void)error;
    (void)unused;
}

/* Every third step has a bad label or a NaN, and an unrelated lookup fails in each. Nothing is
 * read until the end. */
static NDArray *train_through_failures(NDArray *data, int parameters) {
    NDDict *model = nd_dict();
    for (int item = 0; item < parameters; item++) {
        nd_parameter(model, ND_NAME("w%d", item), nd_full(ND_SHAPE(3), item));
    }
    NDOptimizer *adam = nd_adamw(model, 0.1);
    nd_optimizer_exempt_from_decay(adam, "w1*");
    for (int step = 0; step < 12; step++) {
        ND_SCOPE;
        ND_RECORD;
        nd_index(data, ND_TAKE(indices(0, 9)));
        NDArray *scores = nd_add(data, nd_scalar(step % 6 == 4 ? NAN : 0));
        for (int item = 0; item < parameters; item++) {
            scores =
                nd_add(scores, nd_multiply(data, nd_sin(nd_dict_get(model, ND_NAME("w%d", item)))));
        }
        nd_backward(nd_cross_entropy(scores, indices(1, step % 6 == 1 ? 3 : 2)));
        nd_clip_global_norm(model, 0.5);
        nd_optimizer_step(adam);
    }
    nd_wait_all();
    return flattened(ND_LIST(nd_dict_get(model, "w0"), nd_dict_get(model, "w1"),
                             nd_dict_get(model, ND_NAME("w%d", parameters - 1))));
}

SHAPES_TEST(updates_skip_just_the_bad_steps_and_adam_counts_the_rest) {
    nd_set_error_handler(ignore, NULL);
    CHECK_AGREES(1e-4, nd_multiply(reals(ND_SHAPE(2, 3)), nd_scalar(0.1)), NULL,
                 train_through_failures(x, MOST_BATCHED + 6));
    nd_clear_error();
}
