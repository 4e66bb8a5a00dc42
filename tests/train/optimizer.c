/* The rules, against their formulas in plain C, and a whole training loop. */
#include "support.h"

static NDDict *dict_of(NDArray *weight, NDArray *other) {
    NDDict *parameters = nd_dict();
    nd_dict_set(parameters, "weight", weight);
    nd_dict_set(parameters, "other", other);
    return parameters;
}

static NDStatus step_on_square(NDOptimizer *optimizer, NDArray *weight) {
    ND_SCOPE;
    ND_RECORD;
    nd_backward(nd_square(weight));
    return nd_optimizer_step(optimizer);
}

TEST(sgd_follows_its_formula, EVERYWHERE) {
    NDArray *weight = LEAF(3);
    NDOptimizer *sgd = nd_sgd(dict_of(weight, LEAF(0)), 0.1, .momentum = 0.9, .weight_decay = 0.5);
    double expected = 3;
    double velocity = 0;
    for (int step = 0; step < 5; step++) {
        step_on_square(sgd, weight);
        velocity = 0.9 * velocity + 2.5 * expected;
        expected -= 0.1 * velocity;
    }
    CHECK_CLOSE(weight, expected);
}

static double adam_on_square(int steps, double beta1) {
    double weight = 3;
    double mean = 0;
    double square = 0;
    for (int step = 1; step <= steps; step++) {
        mean = beta1 * mean + (1 - beta1) * 2 * weight;
        square = 0.999 * square + 0.001 * 4 * weight * weight;
        weight -=
            0.5 * mean / (1 - pow(beta1, step)) / (sqrt(square / (1 - pow(0.999, step))) + 1e-8);
    }
    return weight;
}

REPEATED_TEST(adam_follows_its_formula_and_updates_a_tied_weight_once, EVERYWHERE, 2) {
    double beta1 = test_repeat() == 0 ? 0.9 : 0;
    NDArray *weight = LEAF(3);
    NDOptimizer *adam = nd_adam(dict_of(weight, weight), 0.5, .beta1 = beta1);
    for (int step = 0; step < 5; step++) {
        step_on_square(adam, weight);
    }
    CHECK_CLOSE(weight, adam_on_square(5, beta1));
}

TEST(nesterov_looks_ahead_at_the_rate_that_was_last_set, EACH_DEVICE) {
    NDArray *weight = LEAF(3);
    NDOptimizer *sgd = nd_sgd(dict_of(weight, weight), 9, .momentum = 0.9, .nesterov = true);
    double expected = 3;
    double velocity = 0;
    for (int step = 1; step < 5; step++) {
        nd_optimizer_set_learning_rate(sgd, 0.1 / step);
        step_on_square(sgd, weight);
        velocity = 0.9 * velocity + 2 * expected;
        expected -= 0.1 / step * (2 * expected + 0.9 * velocity);
    }
    CHECK_CLOSE(weight, expected);
}

REPEATED_TEST(rmsprop_follows_its_formula, EACH_DEVICE, 4) {
    bool is_centered = test_repeat() % 2 != 0;
    double momentum = test_repeat() < 2 ? 0 : 0.5;
    NDArray *weight = LEAF(3);
    NDOptimizer *rmsprop = nd_rmsprop(dict_of(weight, weight), 0.1, .alpha = 0.75, .epsilon = 0.5,
                                      .momentum = momentum, .centered = is_centered);
    double expected = 3;
    double square = 0;
    double mean = 0;
    double velocity = 0;
    for (int step = 0; step < 5; step++) {
        step_on_square(rmsprop, weight);
        square = 0.75 * square + expected * expected;
        mean = 0.75 * mean + expected / 2;
        velocity =
            momentum * velocity + 2 * expected / (sqrt(square - is_centered * mean * mean) + 0.5);
        expected -= 0.1 * velocity;
    }
    CHECK_CLOSE(weight, expected);
}

REPEATED_TEST(adamw_decays_in_the_same_kernel_all_but_what_is_exempt, EACH_DEVICE, 2) {
    NDArray *weight = LEAF(3);
    NDArray *tied = LEAF(3);
    NDDict *parameters = dict_of(weight, tied);
    nd_dict_set(parameters, "head.bias", tied);
    NDOptimizer *adamw = nd_adamw(parameters, 0.5, .weight_decay = 0.25);
    nd_optimizer_exempt_from_decay(adamw, test_repeat() == 0 ? "*.bias" : "head.bias");
    CHECK_ERROR(nd_optimizer_exempt_from_decay(adamw, "bias"), ND_ERROR_KEY, "matches 'bias'");
    step_on_square(adamw, weight);
    step_on_square(adamw, tied);
    CHECK_CLOSE(weight, 3 * 0.875 - 0.5);
    CHECK_CLOSE(tied, 2.5);

    nd_assign(nd_grad(weight), VECTOR(1));
    nd_wait(nd_grad(weight));
    int64_t kernels = counter(ND_COUNTER_KERNELS);
    nd_optimizer_step(adamw);
    ck_assert_int_eq(counter(ND_COUNTER_KERNELS), kernels + 2); /* the screen, and the update */
}

TEST(a_step_consumes_gradients, EVERYWHERE) {
    NDArray *weight = VECTOR(1);
    NDArray *other = LEAF(1);
    nd_attach_grad(weight, .grad_req = ND_GRAD_ADD);
    NDOptimizer *sgd = nd_sgd(dict_of(weight, other), 0.25);
    step_on_square(sgd, other);
    step_on_square(sgd, weight);
    CHECK_VALUES(other, 0.5);
    CHECK_VALUES(weight, 0.5);
    CHECK_VALUES(nd_grad(weight), 0);
    CHECK_ERROR(nd_optimizer_step(sgd) != ND_OK, ND_ERROR_AUTOGRAD, "since the last step");
}

TEST(a_failed_gradient_leaves_every_parameter_and_all_state_alone, EVERYWHERE) {
    NDArray *weight = LEAF(3);
    NDArray *other = LEAF(1, 2);
    NDOptimizer *adam = nd_adam(dict_of(weight, other), 0.5);
    step_on_square(adam, weight);
    ND_RECORD;
    nd_backward(nd_add(nd_square(weight), nd_cross_entropy(other, VECTOR(7))));
    bool failed = nd_optimizer_step(adam) != ND_OK;
    CHECK_VALUES(other, 1, 2);
    failed = step_on_square(adam, weight) != ND_OK || failed;
    CHECK_ERROR(failed, ND_ERROR_INDEX, "step was skipped: label 7");
    CHECK_CLOSE(weight, adam_on_square(2, 0.9));
}

TEST(settings_that_make_no_sense_are_refused, ON_HOST) {
    CHECK_ERROR(nd_sgd(nd_dict(), NAN) == NULL, ND_ERROR_ARGUMENT, "learning");
    CHECK_ERROR(nd_adam(nd_dict(), 0.1, .beta2 = 1) == NULL, ND_ERROR_ARGUMENT, "beta2 is 1");
    CHECK_ERROR(nd_sgd(nd_dict(), 1, .nesterov = true) == NULL, ND_ERROR_ARGUMENT, "momentum");
}

static double train_epoch(NDLoader *loader, NDDict *parameters, NDOptimizer *optimizer) {
    ND_SCOPE;
    NDArray *total = nd_zeros(ND_SHAPE(1));
    while (nd_loader_next(loader)) {
        ND_SCOPE;
        ND_RECORD;
        NDArray *hidden = nd_relu(
            nd_fully_connected(nd_loader_batch(loader, 0), nd_dict_get(parameters, "weight")));
        NDArray *scores = nd_fully_connected(hidden, nd_dict_get(parameters, "other"));
        NDArray *loss = nd_mean(nd_cross_entropy(scores, nd_loader_batch(loader, 1)));
        nd_backward(loss);
        nd_optimizer_step(optimizer);
        nd_add(total, nd_detach(loss), .out = total);
    }
    return nd_asscalar(total) / (double)nd_loader_size(loader);
}

static int64_t system_allocations(void) {
    return counter(ND_COUNTER_SYSTEM_ALLOCATIONS) +
           nd_counter(nd_cpu(0), ND_COUNTER_SYSTEM_ALLOCATIONS);
}

TEST(a_network_learns_and_once_warm_takes_no_new_memory, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDArray *points = nd_random_uniform(-1, 1, ND_SHAPE(1000, 4));
    NDLoader *loader =
        nd_loader(ND_LIST(points, nd_argmax(nd_abs(points), .axis = 1)), 128, .shuffle = true);
    NDDict *parameters = dict_of(with_grad(nd_random_uniform(-1, 1, ND_SHAPE(64, 4))),
                                 with_grad(nd_random_uniform(-0.1, 0.1, ND_SHAPE(4, 64))));
    NDOptimizer *adam = nd_adam(parameters, 0.03);
    ck_assert_double_gt(train_epoch(loader, parameters, adam), 0.8);
    /* The loader's order takes turns in three buffers, one each epoch. */
    train_epoch(loader, parameters, adam);
    train_epoch(loader, parameters, adam);
    int64_t warm = system_allocations();
    for (int epoch = 0; epoch < 10; epoch++) {
        train_epoch(loader, parameters, adam);
    }
    ck_assert_double_lt(train_epoch(loader, parameters, adam), 0.2);
    ck_assert_int_eq(system_allocations(), warm);
}
