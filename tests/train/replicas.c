/* Several devices in one process. The default context stands beside cpu(0). */
#include "train/small_model.h"

#define BOTH ND_CONTEXTS(nd_default_context(), nd_cpu(0))

TEST(a_batch_is_split_as_evenly_as_it_can_be, EACH_DEVICE) {
    NDContexts three = ND_CONTEXTS(nd_cpu(0), nd_default_context(), nd_cpu(0));
    NDArray *data = nd_reshape(nd_arange(0, 8, .ctx = nd_cpu(0)), ND_SHAPE(2, 4));
    NDArray *parts[3];
    nd_split_and_load(data, three, parts, .batch_axis = -1);
    CHECK_VALUES(parts[0], 0, 1, 4, 5);
    CHECK_VALUES(parts[1], 2, 6);
    ck_assert(nd_context_equal(nd_context(parts[1]), nd_default_context()));
    nd_split_and_load(data, three, parts);
    CHECK_SHAPE(parts[2], 0, 4);
    CHECK_ERROR(nd_split_and_load(data, ND_CONTEXTS(nd_cpu(0), nd_cpu(5)), parts), ND_ERROR_CONTEXT,
                "cpu(5)");
    ck_assert(parts[0] == NULL && parts[1] == NULL);
}

TEST(replicas_train_as_one_device_does_and_stay_equal, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDDict *expected = train_small_alone();
    NDDict *model = small_model(1);
    NDContexts contexts = ND_CONTEXTS(nd_cpu(0), nd_default_context(), nd_cpu(0));
    NDReplicas *replicas = nd_replicate(model, contexts);
    train_small_replicas(model, replicas, contexts, small_loader());
    check_dicts_agree(model, expected, 1e-5);
    for (int part = 0; part < 3; part++) {
        check_dicts_agree(nd_replica(replicas, part), model, 0);
    }
}

TEST(the_caller_never_waits_between_steps, ON_OPENCL) {
    NDDict *model = small_model(1);
    NDReplicas *replicas = nd_replicate(model, BOTH);
    NDOptimizer *sgd = nd_sgd(model, 0.1);
    NDArray *parts[2];
    nd_split_and_load(nd_ones(ND_SHAPE(4, 3)), BOTH, parts);
    /* With the device's worker held back, any wait would be for ever. */
    Gate *gate = close_gate(nd_default_context());
    for (int step = 0; step < 2; step++) {
        nd_replicas_backward(replicas,
                             ND_LIST(small_loss(nd_replica(replicas, 0), parts[0], parts[0], 4),
                                     small_loss(nd_replica(replicas, 1), parts[1], parts[1], 4)));
        nd_optimizer_step(sgd);
        nd_replicas_update(replicas);
    }
    open_gate(gate);
    check_dicts_agree(nd_replica(replicas, 1), model, 0);
}

TEST(one_device_works_while_another_is_held_up, ON_OPENCL) {
    NDReplicas *replicas = nd_replicate(small_model(1), BOTH);
    NDArray *parts[2];
    nd_split_and_load(nd_ones(ND_SHAPE(4, 3)), BOTH, parts);
    nd_wait_all();
    Gate *gate = close_gate(nd_default_context());
    NDArray *held_up = small_loss(nd_replica(replicas, 0), parts[0], parts[0], 4);
    double free_running = nd_asscalar(small_loss(nd_replica(replicas, 1), parts[1], parts[1], 4));
    open_gate(gate);
    CHECK_CLOSE(held_up, free_running);
}

TEST(a_model_may_span_devices, ON_OPENCL) {
    NDDict *model = nd_dict();
    NDArray *near = nd_parameter(model, "near", nd_full(ND_SHAPE(1), 2, .ctx = nd_cpu(0)));
    NDArray *far = nd_parameter(model, "far", VECTOR(3));
    ND_RECORD;
    NDArray *product = nd_multiply(nd_as_in_context(nd_square(near), nd_default_context()), far);
    nd_backward(nd_copyto(product, nd_cpu(0)));
    nd_optimizer_step(nd_sgd(model, 1));
    CHECK_VALUES(near, 2 - 12);
    CHECK_VALUES(far, 3 - 4);
}

static void backward_through(NDReplicas *replicas, int position, double factor) {
    ND_RECORD;
    nd_backward(nd_multiply(nd_dict_get(nd_replica(replicas, position), "w"), nd_scalar(factor)));
}

REPEATED_TEST(separate_backwards_are_summed_once_and_may_accumulate, EACH_DEVICE, 2) {
    bool adds = test_repeat() == 1;
    NDDict *model = nd_dict();
    NDArray *weight = nd_ones(ND_SHAPE(1), .dtype = adds ? ND_FLOAT16 : ND_FLOAT32);
    nd_attach_grad(weight, .grad_req = adds ? ND_GRAD_ADD : ND_GRAD_WRITE);
    nd_dict_set(model, "w", weight);
    NDArray *unused = nd_parameter(model, "unused", VECTOR(5));
    NDReplicas *replicas = nd_replicate(model, BOTH);
    backward_through(replicas, 0, 1);
    backward_through(replicas, 0, 2);
    backward_through(replicas, 1, 10);
    nd_replicas_sum_gradients(replicas);
    CHECK_VALUES(nd_grad(weight), adds ? 13 : 12);
    backward_through(replicas, 1, 100);
    nd_replicas_sum_gradients(replicas);
    CHECK_VALUES(nd_grad(weight), adds ? 113 : 100);
    nd_optimizer_step(nd_sgd(model, 1, .weight_decay = 1));
    CHECK_VALUES(unused, 5);
}

TEST(what_is_no_parameter_comes_from_the_first_replica_or_from_a_load, EACH_DEVICE) {
    NDDict *model = nd_dict();
    nd_dict_set(model, "mean", nd_zeros(ND_SHAPE(1), .ctx = nd_cpu(0)));
    nd_dict_set(model, "table", nd_ones(ND_SHAPE(1), .ctx = nd_cpu(0)));
    nd_freeze(nd_dict_get(model, "table"));
    NDReplicas *replicas = nd_replicate(model, BOTH);
    NDArray *second = nd_dict_get(nd_replica(replicas, 1), "mean");
    nd_assign(nd_dict_get(nd_replica(replicas, 0), "mean"), nd_scalar(1));
    nd_assign(second, nd_scalar(2));
    nd_replicas_update(replicas);
    CHECK_VALUES(nd_dict_get(model, "mean"), 1);
    CHECK_VALUES(second, 1);
    nd_assign(nd_dict_get(model, "mean"), nd_scalar(3));
    nd_replicas_update(replicas);
    CHECK_VALUES(nd_dict_get(nd_replica(replicas, 0), "mean"), 3);
    ck_assert(nd_is_frozen(nd_dict_get(nd_replica(replicas, 0), "table")));
}

TEST(each_forgotten_call_is_an_error, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", VECTOR(1));
    NDReplicas *replicas = nd_replicate(model, BOTH);
    NDOptimizer *sgd = nd_sgd(model, 1);
    backward_through(replicas, 0, 1);
    CHECK_ERROR(nd_optimizer_step(sgd), ND_ERROR_AUTOGRAD, "no parameter's gradient");
    nd_replicas_sum_gradients(replicas);
    nd_optimizer_step(sgd);
    CHECK_ERROR(nd_replicas_sum_gradients(replicas), ND_ERROR_AUTOGRAD, "call nd_replicas_update");
    nd_replicas_update(replicas);
    ND_RECORD;
    CHECK_ERROR(nd_replicas_backward(replicas, ND_LIST(nd_square(weight))), ND_ERROR_AUTOGRAD,
                "not with the model");
    CHECK_ERROR(nd_replica(replicas, 2) == NULL, ND_ERROR_INDEX, "for 2 replicas");
    nd_parameter(model, "later", VECTOR(1));
    CHECK_ERROR(nd_replicas_update(replicas), ND_ERROR_ARGUMENT, "nd_replicate again");
}
