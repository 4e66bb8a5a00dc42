/* The float32 copy that an optimizer keeps of a 16-bit parameter. */
#include "support.h"

typedef struct Learner {
    NDDict *model;
    NDArray *weight;
    NDOptimizer *optimizer;
} Learner;

static Learner learner_of(NDArray *weight, bool is_adam) {
    NDDict *model = nd_dict();
    return (Learner){model, nd_parameter(model, "w", weight),
                     is_adam ? nd_adam(model, 1e-3) : nd_sgd(model, 0x1p-11)};
}

static NDArray *one(NDDType dtype) {
    return nd_ones(ND_SHAPE(1), .dtype = dtype);
}

static void descend(Learner learner, int steps) {
    for (int step = 0; step < steps; step++) {
        ND_SCOPE;
        ND_RECORD;
        nd_backward(nd_square(learner.weight));
        nd_optimizer_step(learner.optimizer);
    }
}

REPEATED_TEST(small_updates_add_up_and_a_resumed_run_has_the_same_bits, EACH_DEVICE, 2) {
    NDDType dtype = test_repeat() == 0 ? ND_BFLOAT16 : ND_FLOAT16;
    const char *path = scratch_path("run.safetensors");
    Learner straight = learner_of(one(dtype), true);
    Learner resumed = learner_of(one(dtype), true);
    descend(straight, 101);
    nd_save_checkpoint(path, straight.model, .optimizers = ND_OPTIMIZERS(straight.optimizer));
    nd_load_checkpoint(path, resumed.model, .optimizers = ND_OPTIMIZERS(resumed.optimizer));
    for (int step = 101; step < 300; step++) {
        descend(straight, 1);
        descend(resumed, 1);
        REQUIRE(nd_asscalar(straight.weight) == nd_asscalar(resumed.weight), "step %d differs",
                step);
    }
    ck_assert_double_eq_tol(nd_asscalar(straight.weight), 0.72, 0.01);
}

/* Each step takes 2^-10, and the third is the first to show. Every write here stores the same 1. */
REPEATED_TEST(any_other_write_resets_the_copy, EACH_DEVICE, 4) {
    const char *path = scratch_path("run.params");
    Learner learner = learner_of(one(ND_BFLOAT16), false);
    descend(learner, 2);
    if (test_repeat() == 0) {
        nd_assign(nd_reshape(learner.weight, ND_SHAPE(1, 1)), nd_scalar(1));
    } else if (test_repeat() == 1) {
        nd_dict_assign(learner.model, nd_dict_copy(learner.model));
    } else if (test_repeat() == 2) {
        nd_save_checkpoint(path, learner.model);
        nd_load_checkpoint(path, learner.model);
    } else {
        nd_assign(learner.weight, nd_scalar(1));
        nd_save_checkpoint(path, learner.model, .optimizers = ND_OPTIMIZERS(learner.optimizer));
        nd_load_checkpoint(path, learner.model, .optimizers = ND_OPTIMIZERS(learner.optimizer));
    }
    descend(learner, 2);
    CHECK_VALUES(learner.weight, 1);
    descend(learner, 1);
    CHECK_VALUES(learner.weight, 1 - 0x1p-8);
}

TEST(a_write_to_shared_memory_is_noticed, ON_HOST) {
    static uint16_t bits = 0x3F80;
    Learner learner =
        learner_of(nd_wrap_host(&bits, sizeof bits, ND_SHAPE(1), .dtype = ND_BFLOAT16), false);
    descend(learner, 3);
    CHECK_VALUES(learner.weight, 1 - 0x1p-8);
    bits = 0x4080;
    descend(learner, 1);
    CHECK_VALUES(learner.weight, 4);
}

TEST(parameters_in_one_storage_keep_their_copies, EACH_DEVICE) {
    NDArray *both = nd_ones(ND_SHAPE(2), .dtype = ND_BFLOAT16);
    Learner first = learner_of(nd_index(both, ND_RANGE(0, 1)), false);
    Learner second = learner_of(nd_index(both, ND_RANGE(1, 2)), false);
    for (int step = 0; step < 3; step++) {
        descend(first, 1);
        descend(second, 1);
    }
    CHECK_VALUES(both, 1 - 0x1p-8, 1 - 0x1p-8);
}
