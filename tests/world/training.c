/* Replicas and loaders in a world. */
#include "train/small_model.h"
#include "world/ranks.h"

#include <sched.h>

#define HOST ND_CONTEXTS(nd_cpu(0))

/* The ranks start from different seeds, and the last batch leaves two of them no rows. */
WORLD_TEST(ranks_train_as_one_device_does, 3) {
    NDDict *expected = train_small_alone();
    NDDict *model = small_model(1 + (uint64_t)rank);
    NDLoader *loader = small_loader();
    nd_loader_shard(loader, world);
    NDContexts contexts = rank == 1 ? ND_CONTEXTS(nd_cpu(0), nd_cpu(0)) : HOST;
    NDReplicas *replicas = nd_replicate(model, contexts, .world = world, .bucket_bytes = 16);
    int broadcasts = broadcasts_so_far();
    train_small_replicas(model, replicas, contexts, loader);
    check_dicts_agree(model, expected, 1e-5);
    ck_assert_int_eq(broadcasts_so_far(), broadcasts);
}

WORLD_TEST(unlike_devices_and_what_is_no_parameter_follow_rank_0, 2) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", VECTOR(0));
    nd_dict_set(model, "mean", VECTOR(0));
    if (rank == 1) {
        snprintf(default_device()->description, sizeof default_device()->description, "another");
    }
    NDReplicas *replicas = nd_replicate(model, HOST, .world = world);
    nd_assign(weight, nd_scalar(5 + rank));
    nd_assign(nd_dict_get(nd_replica(replicas, 0), "mean"), nd_scalar(7 + rank));
    nd_replicas_update(replicas);
    CHECK_VALUES(weight, 5);
    CHECK_VALUES(nd_dict_get(model, "mean"), 7);
}

static void pass_on(NDCustomCall *call) {
    call->outputs[0] = nd_identity(call->inputs[0]);
}

static void await_a_bucket(NDCustomCall *call) {
    /* The ranks have queued different numbers of buckets, so this cannot wait for them all. */
    while (reductions_so_far() == *(int *)call->user_data) {
        sched_yield();
    }
    call->input_grads[0] = call->output_grads[0];
}

WORLD_TEST(a_bucket_travels_before_backward_reaches_the_first_layer, 2) {
    NDDict *model = nd_dict();
    NDArray *first = nd_parameter(model, "first", VECTOR(2));
    NDArray *unused = nd_parameter(model, "sometimes", VECTOR(1));
    NDArray *last = nd_parameter(model, "last", VECTOR(3));
    NDReplicas *replicas = nd_replicate(model, HOST, .world = world, .bucket_bytes = 4);
    NDDict *own = nd_replica(replicas, 0);
    int before = reductions_so_far();
    ND_RECORD;
    NDArray *x = nd_autograd_function(pass_on, await_a_bucket, ND_LIST(nd_dict_get(own, "first")),
                                      .user_data = &before);
    x = rank == 0 ? nd_multiply(x, nd_dict_get(own, "sometimes")) : x;
    nd_replicas_backward(replicas, ND_LIST(nd_multiply(x, nd_dict_get(own, "last"))));
    CHECK_VALUES(nd_grad(first), 6);
    CHECK_VALUES(nd_grad(unused), 6);
    CHECK_VALUES(nd_grad(last), 4);
    ck_assert_int_eq(reductions_so_far() - before, 3);
}

WORLD_TEST(a_bad_batch_on_one_rank_makes_all_skip_the_step, 2) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", VECTOR(1));
    NDReplicas *replicas = nd_replicate(model, HOST, .world = world);
    NDOptimizer *sgd = nd_sgd(model, 1);
    NDArray *own = nd_dict_get(nd_replica(replicas, 0), "w");
    ND_RECORD;
    nd_replicas_backward(replicas, ND_LIST(nd_multiply(own, rank == 1 ? poisoned_array() : own)));
    NDStatus cause = rank == 1 ? ND_ERROR_INDEX : ND_ERROR_WORLD;
    CHECK_ERROR(nd_wait_all(), cause, "label 7");
    CHECK_ERROR(nd_optimizer_step(sgd), cause, "skipped");
    nd_replicas_update(replicas);
    nd_replicas_backward(replicas, ND_LIST(nd_square(own)));
    nd_optimizer_step(sgd);
    CHECK_VALUES(weight, 1 - 2 * 2);
}

static void check_refused(bool failed, const char *words) {
    CHECK_ERROR(failed, ND_ERROR_WORLD, words);
    CHECK_ERROR(nd_wait_all(), ND_ERROR_WORLD, words);
}

WORLD_TEST(models_and_loaders_that_differ_are_refused_and_left_alone, 2) {
    NDDict *model = nd_dict();
    NDArray *same = nd_parameter(model, "same", VECTOR(rank));
    nd_parameter(model, "w", nd_ones(ND_SHAPE(2 + rank)));
    check_refused(nd_replicate(model, HOST, .world = world) == NULL,
                  "the parameter 'w', float32 (2,), but rank 1");
    CHECK_VALUES(same, rank);
    NDDict *frozen = nd_dict();
    nd_dict_set(frozen, "table", VECTOR(rank));
    nd_freeze(nd_dict_get(frozen, "table"));
    if (test_repeat() == 0) {
        check_refused(nd_replicate(rank == 0 ? model : nd_dict(), HOST, .world = world) == NULL,
                      "rank 1 has a model of 0 arrays");
    } else if (test_repeat() == 1) {
        check_refused(nd_replicate(frozen, HOST, .world = world) == NULL, "frozen array 'table'");
    } else {
        check_refused(nd_loader_shard(nd_loader(ND_LIST(nd_ones(ND_SHAPE(8 + rank))), 4), world),
                      "9 rows, 3 batches of 4");
    }
}

static NDStatus backward_from_square(NDReplicas *replicas, NDArray *extra) {
    ND_RECORD;
    NDDict *own = nd_replica(replicas, 0);
    NDArray *loss = nd_square(nd_add(nd_add(extra, nd_dict_get(own, "a")), nd_dict_get(own, "b")));
    return nd_replicas_backward(replicas, ND_LIST(loss));
}

static NDDict *two_parameters(void) {
    NDDict *model = nd_dict();
    nd_parameter(model, "a", VECTOR(1));
    nd_parameter(model, "b", VECTOR(2));
    return model;
}

/* Rank 1's mistake shows only after its first bucket has gone. */
WORLD_TEST(a_call_that_fails_on_one_rank_makes_all_skip_the_step, 2) {
    NDDict *model = two_parameters();
    NDReplicas *replicas = nd_replicate(model, HOST, .world = world, .bucket_bytes = 4);
    NDOptimizer *sgd = nd_sgd(model, 1);
    NDStatus failed =
        backward_from_square(replicas, rank == 1 ? nd_dict_get(model, "a") : VECTOR(0));
    NDStatus cause = rank == 1 ? ND_ERROR_AUTOGRAD : ND_ERROR_WORLD;
    if (rank == 1) {
        CHECK_ERROR(failed, cause, "the model's own 'a'");
    }
    CHECK_ERROR(nd_wait_all(), cause, "the model's own 'a'");
    CHECK_ERROR(nd_optimizer_step(sgd), cause, "skipped");
    nd_replicas_update(replicas);
    backward_from_square(replicas, VECTOR(0));
    nd_optimizer_step(sgd);
    CHECK_VALUES(nd_dict_get(model, "b"), 2 - 2 * 6);
}

WORLD_TEST(a_load_on_one_rank_is_an_error_and_no_drift, 2) {
    NDDict *model = two_parameters();
    NDReplicas *replicas = nd_replicate(model, HOST, .world = world);
    if (rank == 0) {
        nd_assign(nd_dict_get(model, "a"), nd_scalar(5));
    }
    nd_replicas_update(replicas);
    backward_from_square(replicas, VECTOR(0));
    CHECK_ERROR(nd_wait_all(), ND_ERROR_WORLD, "rank 0 broadcasts from rank 0 the parameter 'a'");
}

WORLD_TEST(loads_that_differ_end_with_the_values_of_rank_0, 2) {
    NDDict *model = two_parameters();
    NDReplicas *replicas = nd_replicate(model, HOST, .world = world);
    nd_assign(nd_dict_get(model, "a"), nd_scalar(5 + rank));
    nd_replicas_update(replicas);
    CHECK_VALUES(nd_dict_get(nd_replica(replicas, 0), "a"), 5);
}

WORLD_TEST(a_nan_or_a_failed_backward_on_one_rank_makes_all_skip_the_step, 2) {
    NDDict *model = two_parameters();
    NDReplicas *replicas = nd_replicate(model, HOST, .world = world);
    NDOptimizer *sgd = nd_sgd(model, 1);
    backward_from_square(replicas, VECTOR(rank == 1 ? NAN : 0));
    nd_wait_all();
    CHECK_ERROR(nd_optimizer_step(sgd), ND_ERROR_NUMERIC, "the gradient of 'a'");
    CHECK_ERROR(nd_wait_all(), ND_ERROR_NUMERIC, "the gradient of 'a'");
    nd_replicas_update(replicas);

    ND_RECORD;
    NDArray *own = nd_dict_get(nd_replica(replicas, 0), "a");
    nd_backward(nd_square(own));
    if (rank == 1) {
        CHECK_ERROR(nd_backward(nd_exp(own), .out_grad = VECTOR(1, 1)), ND_ERROR_SHAPE, "the head");
        CHECK_ERROR(nd_replicas_sum_gradients(replicas), ND_ERROR_AUTOGRAD, "a replica of 'a'");
    } else {
        nd_replicas_sum_gradients(replicas);
    }
    NDStatus cause = rank == 1 ? ND_ERROR_AUTOGRAD : ND_ERROR_WORLD;
    CHECK_ERROR(nd_wait_all(), cause, "a replica of 'a'");
    CHECK_ERROR(nd_optimizer_step(sgd), cause, "skipped");
    CHECK_VALUES(nd_dict_get(model, "a"), 1);
}
