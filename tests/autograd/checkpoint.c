/* Gradient checkpointing. */
#include "support.h"

typedef struct Block {
    NDArray *weight;
    int depth; /* of checkpoints inside it */
    int *calls;
} Block;

static NDArray *block(NDArray *const *inputs, void *user_data) {
    Block self = *(Block *)user_data;
    ++*self.calls;
    NDArray *x = inputs[0];
    for (int layer = 0; layer < 4; layer++) {
        x = nd_tanh(nd_dot(x, self.weight));
        x = nd_is_training() ? nd_multiply(x, nd_random_uniform_like(x, 0.5, 1.5)) : x;
    }
    if (self.depth-- > 0) {
        x = nd_autograd_checkpoint(block, ND_LIST(x), .user_data = &self,
                                   .user_data_size = sizeof self);
    }
    return x;
}

typedef struct Outcome {
    NDArray *input_gradient;
    NDArray *weight_gradient;
    NDArray *next_draw;
    int64_t bytes_on_tape;
    int calls;
} Outcome;

static NDArray *run_blocks(NDArray *x, Block *shared, bool checkpoints) {
    ND_SCOPE;
    ND_RECORD;
    for (int item = 0; item < (checkpoints && shared->depth > 0 ? 2 : 4); item++) {
        x = checkpoints ? nd_autograd_checkpoint(block, ND_LIST(x), .user_data = shared)
                        : block(&x, shared);
    }
    return nd_escape(nd_sum(x));
}

static Outcome run(bool checkpoints, int depth, bool second_order) {
    Outcome outcome = {0};
    nd_random_seed(3);
    NDArray *x = with_grad(nd_random_normal(0, 1, ND_SHAPE(200, 8)));
    Block shared = {with_grad(nd_random_normal(0, 0.4, ND_SHAPE(8, 8))), depth, &outcome.calls};
    int64_t before = counter(ND_COUNTER_BYTES_IN_USE);
    NDArray *head = run_blocks(x, &shared, checkpoints);
    outcome.bytes_on_tape = counter(ND_COUNTER_BYTES_IN_USE) - before;
    nd_backward(second_order ? nd_gradient(head, x, .create_graph = true) : head,
                .train_mode = false);
    outcome.input_gradient = nd_grad(x);
    outcome.weight_gradient = nd_grad(shared.weight);
    outcome.next_draw = nd_random_uniform(0, 1, ND_SHAPE(1));
    return outcome;
}

static void check_same(Outcome left, Outcome right) {
    ck_assert_double_gt(nd_asscalar(nd_norm(left.weight_gradient)), 0);
    ck_assert(nd_allclose(left.input_gradient, right.input_gradient, .rtol = 0, .atol = 0));
    ck_assert(nd_allclose(left.weight_gradient, right.weight_gradient, .rtol = 0, .atol = 0));
    ck_assert(nd_allclose(left.next_draw, right.next_draw));
}

TEST(checkpoints_give_the_same_bits_with_less_memory_and_one_more_call_each, EVERYWHERE) {
    Outcome plain = run(false, 0, false);
    Outcome saving = run(true, 0, false);
    check_same(plain, saving);
    ck_assert_int_eq(saving.calls, 2L * plain.calls);
    ck_assert_int_lt(saving.bytes_on_tape, plain.bytes_on_tape / 3);
}

TEST(checkpoints_nest_and_have_a_second_order, ON_HOST) {
    check_same(run(false, 0, false), run(true, 1, false));
    Outcome plain = run(false, 0, true);
    ck_assert(nd_allclose(plain.weight_gradient, run(true, 1, true).weight_gradient, .rtol = 1e-4,
                          .atol = 1e-3));
}

static NDArray *times_captured(NDArray *const *inputs, void *captured) {
    return nd_square(nd_multiply(inputs[0], captured));
}

TEST(a_changed_input_is_harmless_but_a_changed_capture_is_an_error, EVERYWHERE) {
    NDArray *x = LEAF(3);
    NDArray *captured = VECTOR(2);
    ND_RECORD;
    NDArray *y = nd_autograd_checkpoint(times_captured, ND_LIST(x), .user_data = captured);
    ND_PAUSE;
    nd_assign(x, nd_scalar(100));
    CHECK_VALUES(nd_gradient(y, x, .retain_graph = true), 24);
    nd_assign(captured, nd_scalar(5));
    CHECK_ERROR(nd_backward(y) != ND_OK, ND_ERROR_AUTOGRAD, "nd_autograd_checkpoint: in backward");
    CHECK_VALUES(nd_grad(x), 0);
}

typedef struct Steering {
    int way;
    int k;
} Steering;

static NDArray *times_copy(NDArray *const *inputs, void *dict) {
    return nd_square(nd_multiply(inputs[0], nd_dict_get(nd_dict_copy(dict), "k")));
}

TEST(a_capture_that_is_read_through_a_dicts_copy_must_not_change, EACH_DEVICE) {
    NDDict *dict = nd_dict();
    nd_dict_set(dict, "k", VECTOR(2));
    NDArray *x = VECTOR(1);
    nd_attach_grad(x);
    ND_RECORD;
    nd_backward(nd_autograd_checkpoint(times_copy, ND_LIST(x), .user_data = dict));
    CHECK_VALUES(nd_grad(x), 8);
    NDArray *y = nd_autograd_checkpoint(times_copy, ND_LIST(x), .user_data = dict);
    nd_assign(nd_dict_get(dict, "k"), nd_scalar(5));
    CHECK_ERROR(nd_backward(y) != ND_OK, ND_ERROR_AUTOGRAD, "nd_autograd_checkpoint: in backward");
}

static NDArray *steered(NDArray *const *inputs, void *user_data) {
    const Steering *steering = user_data;
    NDArray *x = inputs[0];
    int k = steering->k;
    float on_host = (float)k;
    NDArray *grid = nd_array(ND_VALUES(1, 2, 3, 4), ND_SHAPE(2, 2));
    switch (steering->way) {
    case 0:
        return nd_square(nd_multiply(x, nd_scalar(k)));
    case 1:
        return nd_square(nd_multiply(x, nd_full(ND_SHAPE(1), k)));
    case 2:
        return nd_square(nd_multiply(x, nd_from_host(&on_host, sizeof on_host, ND_SHAPE(1))));
    case 3:
        return nd_square(nd_softmax(nd_multiply(x, grid), .temperature = k));
    case 4:
        return nd_square(nd_multiply(x, nd_sum(grid, .axis = k % 2)));
    case 5:
        return nd_square(nd_multiply(x, nd_index(grid, ND_AT(k % 2))));
    case 6:
        return nd_square(nd_multiply(x, nd_arange(0, 1, .step = 0.5 + 0.01 * k)));
    default:
        return nd_square(nd_multiply(x, nd_random_uniform_like(x, 0, 1, .key = nd_random_key(k))));
    }
}

TEST(a_number_or_keyword_that_changes_before_backward_is_an_error, EACH_DEVICE) {
    NDArray *x = LEAF(1);
    ND_RECORD;
    for (Steering steering = {0}; steering.way < 8; steering.way++) {
        steering.k = 2;
        NDArray *same = nd_autograd_checkpoint(steered, ND_LIST(x), .user_data = &steering);
        ck_assert(nd_allclose(nd_gradient(same, x), nd_gradient(steered(&x, &steering), x)));
        NDArray *changed = nd_autograd_checkpoint(steered, ND_LIST(x), .user_data = &steering);
        steering.k = 5;
        CHECK_ERROR(nd_backward(changed) != ND_OK, ND_ERROR_AUTOGRAD, "a number or a keyword");
    }
}

static NDArray *times_shared(NDArray *const *inputs, void *shared) {
    return nd_square(nd_multiply(inputs[0], shared));
}

TEST(a_function_that_reads_shared_memory_keeps_its_values, ON_HOST) {
    static float factor = 2;
    NDArray *shared = nd_wrap_host(&factor, sizeof factor, ND_SHAPE(1));
    NDArray *x = LEAF(1);
    ND_RECORD;
    NDArray *y = nd_autograd_checkpoint(times_shared, ND_LIST(x), .user_data = shared);
    factor = 5;
    CHECK_VALUES(nd_gradient(y, x), 8);
}
