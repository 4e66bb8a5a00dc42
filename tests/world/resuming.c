/* Ranks that resume, and what each draws. */
#include "world/ranks.h"

#define HOST ND_CONTEXTS(nd_cpu(0))

typedef struct Run {
    NDDict *model;
    NDArray *weight;
    NDOptimizer *adam;
} Run;

static Run create_run(void) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", nd_ones(ND_SHAPE(1), .dtype = ND_BFLOAT16));
    return (Run){model, weight, nd_adam(model, 1e-3)};
}

/* Each rank has a file of its own. */
static void resume(Run run, int steps, int rank) {
    const char *path = scratch_path(ND_NAME("%d.params", rank));
    Run earlier = create_run();
    for (int step = 0; step < steps; step++) {
        nd_assign(nd_grad(earlier.weight), nd_scalar(1));
        nd_optimizer_step(earlier.adam);
    }
    nd_save_checkpoint(path, earlier.model, .optimizers = ND_OPTIMIZERS(earlier.adam));
    nd_load_checkpoint(path, run.model, .optimizers = ND_OPTIMIZERS(run.adam));
}

static void backward(NDReplicas *replicas) {
    ND_RECORD;
    nd_replicas_backward(replicas, ND_LIST(nd_square(nd_dict_get(nd_replica(replicas, 0), "w"))));
}

static void take_step(Run run, NDReplicas *replicas) {
    backward(replicas);
    nd_optimizer_step(run.adam);
    nd_replicas_update(replicas);
}

WORLD_TEST(checkpoints_of_different_ages_and_different_rates_are_an_error, 2) {
    Run run = create_run();
    if (test_repeat() == 0) {
        resume(run, 1 + rank, rank);
        CHECK_ERROR(nd_replicate(run.model, HOST, .world = world) == NULL, ND_ERROR_WORLD,
                    "resumed from");
        CHECK_ERROR(nd_wait_all(), ND_ERROR_WORLD, "resumed from");
        return;
    }
    NDReplicas *replicas = nd_replicate(run.model, HOST, .world = world);
    if (test_repeat() == 1) {
        resume(run, 1 + rank, rank);
        nd_replicas_update(replicas);
    } else {
        nd_optimizer_set_learning_rate(run.adam, 0.1 + rank);
        take_step(run, replicas);
    }
    backward(replicas);
    CHECK_ERROR(nd_wait_all(), ND_ERROR_WORLD, "the ranks disagree: rank 0 sums the gradients");
}

WORLD_TEST(ranks_that_resume_alike_stay_equal_and_send_no_parameter, 2) {
    Run run = create_run();
    nd_random_seed((uint64_t)rank);
    resume(run, 5, rank);
    NDReplicas *replicas = nd_replicate(run.model, HOST, .world = world);
    int broadcasts = broadcasts_so_far();
    if (test_repeat() == 1) {
        resume(run, 9, rank);
        nd_replicas_update(replicas);
    }
    for (int step = 0; step < 8; step++) {
        take_step(run, replicas);
        double own = nd_asscalar(run.weight);
        CHECK_VALUES(nd_all_gather(world, run.weight), own, own);
    }
    ck_assert_int_eq(broadcasts_so_far(), broadcasts);
}

static double distinct_ranks(NDWorld *world, NDArray *own) {
    NDArray *differs = nd_not_equal(nd_all_gather(world, own), own);
    return 1 + nd_asscalar(nd_sum(nd_max(differs, .axis = 1)));
}

WORLD_TEST(each_rank_drops_its_own_elements_and_their_streams_stay_together, 3) {
    NDArray *ones = nd_ones(ND_SHAPE(64));
    NDDict *nothing = nd_dict();
    const char *path = scratch_path(ND_NAME("%d.params", rank));
    nd_random_seed(7);
    nd_save_checkpoint(path, nothing);
    nd_random_seed((uint64_t)rank);
    nd_load_checkpoint(path, nothing);
    ND_TRAIN_MODE;
    ck_assert_double_eq(distinct_ranks(world, nd_dropout(ones, 0.5)), 3);
    ck_assert_double_eq(distinct_ranks(world, nd_dropout(ones, 0.5, .key = nd_random_key(1))), 1);
    nd_dropout(nd_ones(ND_SHAPE(rank)), 0.5);
    ck_assert_double_eq(distinct_ranks(world, nd_random_shuffle(nd_arange(0, 64))), 1);
}
