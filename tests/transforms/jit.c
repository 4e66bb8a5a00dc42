/* When nd_jit replays, when it runs its function again, and what it refuses. */
#include "support.h"

#include <stdatomic.h>

enum {
    WARM = 4 /* calls before the first replay */
};

static atomic_int runs;
static NDArray *weight;

static NDArray *scale(NDArray *const *inputs, void *unused) {
    (void)unused;
    runs++;
    return nd_multiply(inputs[0], weight);
}

static NDGraph *warmed(NDGraph *graph, NDList inputs) {
    for (int call = 0; call < WARM; call++) {
        ND_SCOPE;
        nd_call(graph, inputs);
    }
    runs = 0;
    return graph;
}

TEST(the_function_runs_at_first_and_at_each_power_of_two, EVERYWHERE | IN_OPENCL_SAMPLE) {
    weight = VECTOR(2, 3);
    NDGraph *graph = nd_jit(scale);
    for (int call = 1; call <= 40; call++) {
        int before = runs;
        CHECK_VALUES(nd_call(graph, ND_LIST(VECTOR(call, 1))), 2 * call, 3);
        ck_assert_int_eq(runs - before, call <= WARM || call == 8 || call == 16 || call == 32);
    }
}

REPEATED_TEST(a_setting_makes_it_run_at_every_call, ON_HOST, 2) {
    setenv("NDARRAY_JIT", test_repeat() == 0 ? "0" : "check", 1);
    weight = VECTOR(2, 3);
    NDGraph *graph = warmed(nd_jit(scale), ND_LIST(weight));
    CHECK_VALUES(nd_call(graph, ND_LIST(weight)), 4, 9);
    ck_assert_int_eq(runs, 1);
}

TEST(each_shape_has_a_plan_and_only_so_many_are_kept, ON_HOST) {
    weight = VECTOR(2);
    NDGraph *graph = nd_jit(scale);
    for (int size = 1; size <= 40; size++) {
        warmed(graph, ND_LIST(nd_ones(ND_SHAPE(size))));
    }
    CHECK_VALUES(nd_sum(nd_call(graph, ND_LIST(nd_ones(ND_SHAPE(9))))), 18);
    ck_assert_int_eq(runs, 0);
    CHECK_VALUES(nd_sum(nd_call(graph, ND_LIST(nd_ones(ND_SHAPE(8))))), 16);
    ck_assert_int_eq(runs, 1);
}

TEST(a_number_is_an_input_like_any_other, EACH_DEVICE) {
    weight = VECTOR(2, 3);
    NDGraph *graph = warmed(nd_jit(scale), ND_LIST(nd_scalar(1)));
    CHECK_VALUES(nd_call(graph, ND_LIST(nd_scalar(10))), 20, 30);
    ck_assert_int_eq(runs, 0);
}

TEST(a_constant_that_is_written_later_is_seen, EACH_DEVICE) {
    weight = nd_ones(ND_SHAPE(2));
    NDGraph *graph = warmed(nd_jit(scale), ND_LIST(VECTOR(1, 2)));
    nd_assign(nd_index(weight, ND_AT(0)), nd_scalar(5));
    CHECK_VALUES(nd_call(graph, ND_LIST(VECTOR(1, 2))), 5, 2);
}

TEST(a_weight_that_is_freed_or_replaced_is_not_replayed, EACH_DEVICE) {
    weight = VECTOR(2, 3);
    NDList inputs = ND_LIST(VECTOR(1, 1));
    NDGraph *graph = warmed(nd_jit(scale), inputs);
    nd_free(weight);
    CHECK_ERROR(nd_call(graph, inputs) == NULL, ND_ERROR_HANDLE, "was freed");
    weight = VECTOR(4, 5);
    CHECK_VALUES(nd_call(graph, inputs), 4, 5);
}

TEST(an_input_that_is_also_captured_is_told_apart_later, EACH_DEVICE) {
    weight = VECTOR(2, 3);
    NDGraph *graph = warmed(nd_jit(scale), ND_LIST(weight));
    CHECK_VALUES(nd_call(graph, ND_LIST(VECTOR(10, 10))), 20, 30);
    warmed(graph, ND_LIST(VECTOR(1, 1)));
    CHECK_VALUES(nd_call(graph, ND_LIST(weight)), 4, 9);
}

static NDArray *add_reversed(NDArray *const *inputs, void *unused) {
    (void)unused;
    runs++;
    return nd_add(inputs[0], nd_index(inputs[1], ND_SLICE(ND_NONE, ND_NONE, -1)), .out = inputs[0]);
}

TEST(inputs_may_be_written_and_may_overlap, EACH_DEVICE) {
    NDGraph *graph = warmed(nd_jit(add_reversed), ND_LIST(VECTOR(0, 0), VECTOR(0, 0)));
    NDArray *x = VECTOR(1, 2);
    NDArray *before = nd_identity(x);
    NDArray *result = nd_call(graph, ND_LIST(x, VECTOR(10, 20)));
    ck_assert_int_eq(runs, 0);
    CHECK_VALUES(x, 21, 12);
    CHECK_VALUES(before, 1, 2);
    nd_call(graph, ND_LIST(x, x));
    CHECK_VALUES(result, 33, 33);
    nd_freeze(x);
    CHECK_ERROR(nd_call(graph, ND_LIST(x, VECTOR(1, 2))) == NULL, ND_ERROR_FROZEN, "frozen");
}

static int line_of_counter;

static NDArray *add_counter(NDArray *const *inputs, void *counter) {
    runs++;
    NDArray *doubled = nd_multiply(inputs[0], nd_scalar(2));
    line_of_counter = __LINE__ + 1;
    NDArray *sum = nd_add(doubled, nd_scalar(*(int *)counter));
    return nd_negative(sum);
}

static void check_line(int line) {
    REQUIRE(nd_last_error() != NULL &&
                strstr(nd_last_error()->where, ND_NAME("jit.c:%d", line)) != NULL,
            "the error is not of line %d", line);
}

TEST(a_value_from_c_that_changes_is_an_error_with_its_line, EACH_DEVICE) {
    int counter = 0;
    NDList inputs = ND_LIST(nd_ones(ND_SHAPE(5000)));
    NDGraph *graph = nd_jit(add_counter, .user_data = &counter);
    for (; counter < 2; counter++) {
        nd_call(graph, inputs);
    }
    NDArray *result = nd_call(graph, inputs);
    check_line(line_of_counter);
    CHECK_ERROR(result == NULL, ND_ERROR_STATE, "comes from C and has changed");

    warmed(graph, inputs);
    counter = 7;
    for (int call = WARM + 1; call < 8; call++) {
        nd_call(graph, inputs);
    }
    CHECK_ERROR(nd_call(graph, inputs) == NULL, ND_ERROR_STATE, "comes from C and has changed");
}

TEST(the_bytes_of_user_data_choose_the_plan, EACH_DEVICE) {
    int counter = 0;
    NDList inputs = ND_LIST(VECTOR(1));
    NDGraph *graph = nd_jit(add_counter, .user_data = &counter, .user_data_size = sizeof counter);
    for (int call = 0; call < 14; call++) {
        counter = call % 2;
        CHECK_VALUES(nd_call(graph, inputs), -2 - counter);
    }
    ck_assert_int_eq(runs, 2L * WARM);
}

typedef struct Trainer {
    NDDict *model;
    NDOptimizer *optimizer;
    NDLoader *loader;
    int misdeed;
} Trainer;

static int line_of_misdeeds;

static NDArray *misbehave(NDArray *const *inputs, void *argument) {
    const Trainer *self = argument;
    float memory = 0;
    line_of_misdeeds = __LINE__ + 1;
    (void)(self->misdeed == 0 && nd_asscalar(inputs[0]));
    (void)(self->misdeed == 1 && nd_optimizer_set_learning_rate(self->optimizer, 1));
    (void)(self->misdeed == 2 && nd_loader_next(self->loader));
    (void)(self->misdeed == 3 && nd_save(scratch_path("model.npz"), self->model));
    (void)(self->misdeed == 4 && nd_load(scratch_path("model.npz")));
    (void)(self->misdeed == 5 && nd_wrap_host(&memory, sizeof memory, ND_SHAPE(1)));
    (void)(self->misdeed == 6 && nd_index(inputs[0], ND_MASK(nd_greater(inputs[0], nd_scalar(0)))));
    (void)(self->misdeed == 7 && nd_sgd(self->model, 1));
    if (self->misdeed == 8) {
        nd_random_seed(1);
    }
    return inputs[0];
}

static Trainer create_trainer(void) {
    Trainer trainer = {nd_dict()};
    nd_parameter(trainer.model, "weight", nd_array(ND_VALUES(1, 2, 3, 4, 5, 6), ND_SHAPE(3, 2)));
    trainer.optimizer = nd_adam(trainer.model, 0.1);
    trainer.loader = nd_loader(ND_LIST(VECTOR(1, 2)), 1);
    return trainer;
}

TEST(what_a_replay_would_leave_out_is_an_error_with_its_line, EACH_DEVICE) {
    Trainer trainer = create_trainer();
    for (; trainer.misdeed <= 8; trainer.misdeed++) {
        NDGraph *graph = nd_jit(misbehave, .user_data = &trainer);
        for (int call = 0; call < 2 * WARM; call++) {
            int line_of_call = __LINE__ + 1;
            nd_call(graph, ND_LIST(VECTOR(1)));
            check_line(trainer.misdeed < 8 ? line_of_misdeeds + trainer.misdeed : line_of_call);
            CHECK_ERROR(true, ND_ERROR_STATE, "cannot be replayed");
        }
    }
}

static NDArray *keep_result(NDArray *const *inputs, void *dict) {
    NDArray *result = nd_negative(inputs[0]);
    if (dict != NULL) {
        return nd_dict_set(dict, "kept", result) == ND_OK ? result : NULL;
    }
    weight = nd_keep(result);
    return result;
}

TEST(only_the_first_call_may_keep_what_it_makes, EACH_DEVICE) {
    NDList inputs = ND_LIST(VECTOR(1));
    NDGraph *graph = nd_jit(keep_result);
    nd_call(graph, inputs);
    nd_free(weight);
    CHECK_ERROR(nd_call(graph, inputs) == NULL, ND_ERROR_STATE, "keeps an array that it made at");
    nd_free(weight);
    graph = nd_jit(keep_result, .user_data = nd_dict());
    nd_call(graph, inputs);
    CHECK_ERROR(nd_call(graph, inputs) == NULL, ND_ERROR_STATE,
                "changing a dict cannot be replayed");
}

static NDArray *train(NDArray *const *inputs, void *argument) {
    const Trainer *trainer = argument;
    runs++;
    ND_RECORD;
    NDArray *scores = nd_fully_connected(inputs[0], nd_dict_get(trainer->model, "weight"));
    NDArray *loss = nd_mean(nd_cross_entropy(scores, inputs[1]));
    nd_backward(loss);
    nd_optimizer_step(trainer->optimizer);
    return nd_tuple(ND_LIST(loss, nd_negative(nd_abs(inputs[0]))));
}

static uint64_t weight_digest(const Trainer *trainer) {
    return add_to_digest(0, nd_dict_get(trainer->model, "weight"));
}

TEST(a_failed_kernel_spoils_only_what_depends_on_it, EVERYWHERE | IN_OPENCL_SAMPLE) {
    Trainer trainer = create_trainer();
    NDArray *x = nd_array(ND_VALUES(1, 2), ND_SHAPE(1, 2));
    NDGraph *graph = warmed(nd_jit(train, .user_data = &trainer), ND_LIST(x, VECTOR(1)));
    uint64_t before = weight_digest(&trainer);
    nd_set_error_handler(NULL, NULL);
    NDArray *results = nd_call(graph, ND_LIST(x, VECTOR(7)));
    ck_assert(isnan(nd_asscalar(nd_tuple_get(results, 0))));
    ck_assert_ptr_nonnull(
        strstr(nd_last_error()->message, "nd_cross_entropy: label 7 is out of range"));
    ck_assert_ptr_nonnull(strstr(nd_last_error()->where, "jit.c:"));
    CHECK_VALUES(nd_tuple_get(results, 1), -1, -2);
    ck_assert(weight_digest(&trainer) == before);
    nd_wait_all();
    ck_assert(isfinite(nd_asscalar(nd_tuple_get(nd_call(graph, ND_LIST(x, VECTOR(1))), 0))));
    ck_assert(weight_digest(&trainer) != before);
    ck_assert_int_eq(runs, 0);
    nd_clear_error();
}

TEST(a_loaded_checkpoint_is_seen_by_a_replay, EACH_DEVICE) {
    Trainer trainer = create_trainer();
    NDList inputs = ND_LIST(nd_array(ND_VALUES(1, 2), ND_SHAPE(1, 2)), VECTOR(1));
    NDGraph *graph = warmed(nd_jit(train, .user_data = &trainer), inputs);
    NDOptimizers optimizers = ND_OPTIMIZERS(trainer.optimizer);
    nd_save_checkpoint(scratch_path("state"), trainer.model, .optimizers = optimizers);
    train(inputs.arrays, &trainer);
    uint64_t expected = weight_digest(&trainer);
    nd_load_checkpoint(scratch_path("state"), trainer.model, .optimizers = optimizers);
    nd_call(graph, inputs);
    ck_assert(weight_digest(&trainer) == expected);
    ck_assert_int_eq(runs, 1);
}

static NDArray *weighted_sum(NDArray *const *inputs, void *other) {
    runs++;
    ND_RECORD;
    NDArray *loss = nd_sum(nd_multiply(nd_multiply(inputs[0], weight), other));
    nd_backward(loss);
    return loss;
}

TEST(gradients_reach_the_leaves_of_each_call, EACH_DEVICE) {
    weight = LEAF(2, 3);
    NDArray *frozen = VECTOR(1, 1);
    NDGraph *graph = warmed(nd_jit(weighted_sum, .user_data = frozen), ND_LIST(LEAF(1, 1)));
    NDArray *x = LEAF(4, 5);
    warmed(graph, ND_LIST(x));
    NDArray *other_x = LEAF(6, 7);
    nd_call(graph, ND_LIST(other_x));
    CHECK_VALUES(nd_grad(other_x), 2, 3);
    CHECK_VALUES(nd_grad(weight), 6, 7);
    warmed(graph, ND_LIST(x));
    nd_attach_grad(frozen);
    nd_call(graph, ND_LIST(x));
    CHECK_VALUES(nd_grad(frozen), 8, 15);
}

static NDArray *narrow_product(NDArray *const *inputs, void *unused) {
    (void)unused;
    runs++;
    ND_AUTOCAST(ND_BFLOAT16);
    return nd_cast(nd_dot(inputs[0], weight), ND_FLOAT32);
}

TEST(a_cached_cast_is_used_only_while_it_is_up_to_date, EACH_DEVICE) {
    weight = VECTOR(2, 3);
    NDArray *x = VECTOR(1, 1);
    NDGraph *graph = warmed(nd_jit(narrow_product), ND_LIST(x));
    nd_assign(x, nd_scalar(2));
    CHECK_VALUES(nd_call(graph, ND_LIST(x)), 10);
    ck_assert_int_eq(runs, 0);
    for (int call = 1; call <= 8; call++) {
        nd_assign(weight, nd_scalar(call));
        CHECK_VALUES(nd_call(graph, ND_LIST(x)), 4 * call);
    }
}

TEST(under_a_record_the_function_runs, EACH_DEVICE) {
    weight = LEAF(2, 3);
    NDArray *x = VECTOR(4, 5);
    NDGraph *graph = warmed(nd_jit(scale), ND_LIST(x));
    ND_RECORD;
    nd_backward(nd_call(graph, ND_LIST(x)));
    CHECK_VALUES(nd_grad(weight), 4, 5);
}

static NDArray *long_chain(NDArray *const *inputs, void *unused) {
    (void)unused;
    runs++;
    NDArray *y = inputs[0];
    for (int round = 0; round < 100; round++) {
        nd_dot(y, y);
        y = nd_add(nd_softmax(y), weight);
    }
    return y;
}

TEST(dead_work_is_dropped_and_tiny_kernels_are_joined, ON_HOST) {
    weight = VECTOR(1, 2);
    NDGraph *graph = warmed(nd_jit(long_chain), ND_LIST(VECTOR(3, 4)));
    NDArray *x = VECTOR(3, 4);
    int64_t kernels = counter(ND_COUNTER_KERNELS);
    NDArray *result = nd_call(graph, ND_LIST(x));
    ck_assert_int_eq(counter(ND_COUNTER_KERNELS) - kernels, 1);
    ck_assert(add_to_digest(0, result) == add_to_digest(0, long_chain(&x, NULL)));
}

static NDArray *deep_step(NDArray *const *inputs, void *argument) {
    const Trainer *trainer = argument;
    ND_RECORD;
    NDArray *y = inputs[0];
    for (int layer = 0; layer < 6; layer++) {
        ND_SCOPE;
        y = nd_escape(nd_tanh(nd_add(nd_dot(y, nd_dict_get(trainer->model, "deep")), y)));
    }
    NDArray *loss = nd_mean(nd_square(y));
    nd_backward(loss);
    nd_optimizer_step(trainer->optimizer);
    return loss;
}

static int64_t peak_of_call(NDGraph *graph, NDArray *x, Trainer *trainer) {
    ND_SCOPE;
    nd_wait_all();
    default_device()->pool.peak_bytes = 0;
    nd_wait(graph != NULL ? nd_call(graph, ND_LIST(x)) : deep_step(&x, trainer));
    return counter(ND_COUNTER_PEAK_BYTES);
}

REPEATED_TEST(a_replay_takes_no_more_memory_and_none_that_is_new, EACH_DEVICE, 3) {
    int64_t side = (int64_t[]){4, 30, 200}[test_repeat()];
    Trainer trainer = create_trainer();
    nd_parameter(trainer.model, "deep", nd_random_xavier(ND_SHAPE(side, side)));
    NDArray *x = nd_random_uniform(-1, 1, ND_SHAPE(side, side));
    NDGraph *graph = warmed(nd_jit(deep_step, .user_data = &trainer), ND_LIST(x));
    int64_t plain = peak_of_call(NULL, x, &trainer);
    ck_assert_int_le(peak_of_call(graph, x, &trainer), plain);
    int64_t allocations = counter(ND_COUNTER_SYSTEM_ALLOCATIONS);
    peak_of_call(graph, x, &trainer);
    peak_of_call(graph, x, &trainer);
    ck_assert_int_eq(counter(ND_COUNTER_SYSTEM_ALLOCATIONS), allocations);
}

static NDArray *attend_so_far(NDArray *const *inputs, void *cache) {
    runs++;
    nd_assign_at(cache, inputs[0], ND_TAKE(inputs[1]));
    NDArray *is_visible = nd_lesser_equal(nd_arange(0, 24, .dtype = ND_INT32), inputs[1]);
    return nd_attention(inputs[0], cache, cache, .mask = is_visible);
}

TEST(one_plan_serves_a_cache_as_it_fills, EACH_DEVICE) {
    NDArray *tokens = nd_random_uniform(-1, 1, ND_SHAPE(24, 8));
    NDArray *expected = nd_attention(tokens, tokens, tokens, .causal = true);
    NDGraph *graph = nd_jit(attend_so_far, .user_data = nd_full(ND_SHAPE(24, 8), NAN));
    for (int time = 0; time < 24; time++) {
        NDArray *token = nd_identity(nd_index(tokens, ND_RANGE(time, time + 1)));
        NDArray *result =
            nd_call(graph, ND_LIST(token, nd_arange(time, time + 1, .dtype = ND_INT32)));
        ck_assert(nd_allclose(result, nd_index(expected, ND_RANGE(time, time + 1)), .atol = 1e-5));
    }
    ck_assert_int_le(runs, 9);
}

static NDArray *scaled_step(NDArray *const *inputs, void *argument) {
    const Trainer *trainer = argument;
    runs++;
    ND_RECORD;
    ND_AUTOCAST(ND_FLOAT16);
    NDArray *loss = nd_sum(nd_fully_connected(inputs[0], nd_dict_get(trainer->model, "weight")));
    nd_scaled_backward(trainer->optimizer, loss);
    nd_optimizer_step(trainer->optimizer);
    return loss;
}

TEST(a_loss_scale_moves_on_in_replays, EACH_DEVICE) {
    Trainer twins[2] = {create_trainer(), create_trainer()};
    NDArray *x = nd_array(ND_VALUES(100, 200), ND_SHAPE(1, 2));
    NDGraph *graph = nd_jit(scaled_step, .user_data = &twins[1]);
    for (int call = 0; call < 20; call++) {
        scaled_step(&x, &twins[0]);
        nd_call(graph, ND_LIST(x));
        ck_assert(nd_optimizer_loss_scale(twins[0].optimizer) ==
                  nd_optimizer_loss_scale(twins[1].optimizer));
    }
    ck_assert(nd_optimizer_loss_scale(twins[1].optimizer) == 256);
    ck_assert(weight_digest(&twins[0]) == weight_digest(&twins[1]));
    ck_assert_int_lt(runs, 30);
}

static NDArray *recur(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *y = inputs[0];
    for (int time = 0; time < 4; time++) {
        y = nd_tanh(nd_dot(
            nd_fully_connected(y, weight, .bias = nd_index(weight, ND_ALL, ND_AT(0))), weight));
    }
    return y;
}

/* The shapes reach whole and partial panels, and one and several blocks of the depth. */
REPEATED_TEST(a_weight_that_is_packed_once_gives_the_same_bits, ON_HOST, 6) {
    const int64_t sizes[][3] = {{32, 128, 64}, {7, 45, 131}, {50, 900, 410}};
    const int64_t *size = sizes[test_repeat() % 3];
    NDDType dtype = test_repeat() < 3 ? ND_FLOAT32 : ND_FLOAT64;
    weight = nd_random_normal(0, 0.05, ND_SHAPE(size[1], size[2]), .dtype = dtype);
    NDArray *x = nd_random_uniform(-1, 1, ND_SHAPE(4, size[0], size[2]), .dtype = dtype);
    NDGraph *graph = warmed(nd_jit(recur), ND_LIST(nd_index(x, ND_AT(1))));
    nd_negative(weight, .out = weight);
    x = nd_index(x, ND_AT(2));
    CHECK_VALUES(nd_all(nd_equal(nd_call(graph, ND_LIST(x)), recur(&x, NULL))), 1);
}

static NDGraph *shared_graph;

static void call_repeatedly(int number) {
    for (int call = 0; call < 300; call++) {
        ND_SCOPE;
        NDArray *x = nd_full(ND_SHAPE(1 + call % 2, 2), 2 + number + call);
        CHECK_VALUES(nd_index(nd_call(shared_graph, ND_LIST(x)), ND_AT(0)), 2 * (2 + number + call),
                     3 * (2 + number + call));
    }
}

TEST(threads_may_call_one_graph_at_once, EVERYWHERE | IN_OPENCL_SAMPLE) {
    weight = VECTOR(2, 3);
    shared_graph = nd_jit(scale);
    run_in_threads(2, call_repeatedly);
    ck_assert_int_lt(runs, 300);
}

TEST(a_graph_may_be_freed_while_its_replay_is_queued, ON_HOST) {
    weight = VECTOR(1, 2);
    NDArray *x = VECTOR(3, 4);
    NDGraph *graph = warmed(nd_jit(long_chain), ND_LIST(x));
    uint64_t expected = add_to_digest(0, long_chain(&x, NULL));
    NDArray *large = nd_ones(ND_SHAPE(100000));
    Gate *gate = close_gate(nd_cpu(0));
    nd_assign(x, nd_add(x, nd_min(nd_subtract(large, large))));
    NDArray *result = nd_call(graph, ND_LIST(x));
    nd_free(graph);
    open_gate(gate);
    ck_assert(add_to_digest(0, result) == expected);
}

static NDArray *update_by_operator(NDArray *const *inputs, void *unused) {
    (void)unused;
    runs++;
    nd_sgd_update(weight, inputs[0], 0.5, .out = weight);
    return inputs[0];
}

TEST(an_update_operator_still_skips_a_bad_gradient, ON_HOST) {
    weight = VECTOR(4);
    NDGraph *graph = warmed(nd_jit(update_by_operator), ND_LIST(VECTOR(1)));
    nd_call(graph, ND_LIST(VECTOR(NAN)));
    CHECK_ERROR(runs == 0, ND_ERROR_NUMERIC, "an update was skipped");
    nd_call(graph, ND_LIST(VECTOR(2)));
    CHECK_VALUES(weight, 1);
    nd_wait_all();
    CHECK_ERROR(true, ND_ERROR_NUMERIC, "holds NaN");
}
