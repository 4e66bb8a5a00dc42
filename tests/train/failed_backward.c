/* A step never applies an earlier loss's gradient in place of one whose backward failed. */
#include "support.h"

typedef struct Learner {
    NDArray *weight;
    NDOptimizer *sgd;
} Learner;

/* Its gradient, 2, awaits a step. */
static Learner learner_with_gradient(NDGradReq request) {
    NDDict *model = nd_dict();
    Learner learner = {nd_parameter(model, "w", VECTOR(1)), nd_sgd(model, 1)};
    nd_attach_grad(learner.weight, .grad_req = request);
    ND_RECORD;
    nd_backward(nd_square(learner.weight));
    return learner;
}

static void check_step_is_refused_once(Learner learner) {
    CHECK_ERROR(nd_optimizer_step(learner.sgd) != ND_OK, ND_ERROR_AUTOGRAD, "reached 'w' failed");
    CHECK_VALUES(learner.weight, 1);
    ND_RECORD;
    nd_backward(nd_multiply(learner.weight, nd_scalar(3)));
    ck_assert_int_eq(nd_optimizer_step(learner.sgd), ND_OK);
    CHECK_VALUES(learner.weight, -2);
}

TEST(the_step_fails_only_for_what_the_backward_would_have_reached, EVERYWHERE) {
    Learner reached = learner_with_gradient(ND_GRAD_WRITE);
    Learner apart = learner_with_gradient(ND_GRAD_WRITE);
    ND_RECORD;
    CHECK_ERROR(nd_backward(nd_exp(reached.weight), .out_grad = VECTOR(1, 1)) != ND_OK,
                ND_ERROR_SHAPE, "the head");
    CHECK_VALUES(nd_grad(reached.weight), 2);
    check_step_is_refused_once(reached);
    ck_assert_int_eq(nd_optimizer_step(apart.sgd), ND_OK);
    CHECK_VALUES(apart.weight, -1);
}

TEST(a_parameter_behind_a_released_tape_counts_as_reached, EACH_DEVICE) {
    Learner reached = learner_with_gradient(ND_GRAD_WRITE);
    ND_RECORD;
    NDArray *state = nd_exp(reached.weight);
    nd_backward(state);
    Learner apart = learner_with_gradient(ND_GRAD_WRITE);
    CHECK_ERROR(nd_backward(nd_square(state)) != ND_OK, ND_ERROR_AUTOGRAD, "released");
    check_step_is_refused_once(reached);
    ck_assert_int_eq(nd_optimizer_step(apart.sgd), ND_OK);
}

TEST(a_failed_forward_pass_spoils_every_waiting_gradient, EACH_DEVICE) {
    Learner learner = learner_with_gradient(ND_GRAD_WRITE);
    ND_RECORD;
    CHECK_ERROR(nd_backward(nd_dot(learner.weight, VECTOR(1, 2))) != ND_OK, ND_ERROR_SHAPE,
                "nd_dot");
    check_step_is_refused_once(learner);
}

TEST(so_does_a_forward_pass_that_was_not_recorded, EACH_DEVICE) {
    Learner learner = learner_with_gradient(ND_GRAD_WRITE);
    CHECK_ERROR(nd_backward(nd_exp(learner.weight)) != ND_OK, ND_ERROR_AUTOGRAD, "record");
    check_step_is_refused_once(learner);
}

TEST(a_later_backward_mends_a_replaced_gradient_but_not_a_sum, EACH_DEVICE) {
    Learner replacing = learner_with_gradient(ND_GRAD_WRITE);
    Learner adding = learner_with_gradient(ND_GRAD_ADD);
    ND_RECORD;
    NDArray *loss = nd_add(replacing.weight, adding.weight);
    CHECK_ERROR(nd_backward(loss, .out_grad = VECTOR(1, 1)) != ND_OK, ND_ERROR_SHAPE, "the head");
    nd_backward(loss);
    ck_assert_int_eq(nd_optimizer_step(replacing.sgd), ND_OK);
    CHECK_VALUES(replacing.weight, 0);
    check_step_is_refused_once(adding);
}

REPEATED_TEST(a_replicas_failed_backward_reaches_the_model, EACH_DEVICE, 4) {
    NDDict *model = nd_dict();
    Learner learner = {nd_parameter(model, "w", VECTOR(1)), nd_sgd(model, 1)};
    nd_attach_grad(learner.weight, .grad_req = test_repeat() < 2 ? ND_GRAD_WRITE : ND_GRAD_ADD);
    NDReplicas *replicas = nd_replicate(model, ND_CONTEXTS(nd_default_context(), nd_cpu(0)));
    NDArray *first = nd_dict_get(nd_replica(replicas, 0), "w");
    NDArray *second = nd_dict_get(nd_replica(replicas, 1), "w");
    ND_RECORD;
    nd_replicas_backward(replicas, ND_LIST(nd_square(first)));
    if (test_repeat() % 2 == 0) {
        CHECK_ERROR(nd_replicas_backward(replicas, ND_LIST(nd_square(second), VECTOR(1))),
                    ND_ERROR_AUTOGRAD, "");
    } else {
        nd_backward(nd_square(second));
        CHECK_ERROR(nd_backward(nd_exp(first), .out_grad = VECTOR(1, 1)), ND_ERROR_SHAPE,
                    "the head");
        CHECK_ERROR(nd_replicas_sum_gradients(replicas), ND_ERROR_AUTOGRAD, "a replica of 'w'");
    }
    CHECK_ERROR(nd_optimizer_step(learner.sgd), ND_ERROR_AUTOGRAD, "reached 'w' failed");
    nd_replicas_backward(replicas, ND_LIST(nd_multiply(second, nd_scalar(3))));
    nd_optimizer_step(learner.sgd);
    CHECK_VALUES(learner.weight, -2);
}
