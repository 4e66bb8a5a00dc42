/* Attention at sizes that span several tiles or slices, against its formula in float64. */
#include "cpu/helpers.h"

#include "base/memory.h"
#include "opencl/mock.h"

typedef struct Trial {
    NDShape query;
    NDShape key;
    int64_t outputs;
    NDShape mask; /* these two have no axes if they are left out */
    NDShape bias;
    int64_t window;
    double dropout;
    NDDType cache; /* the dtype of the keys and values, if it is not float32 */
    bool causal;
} Trial;

enum {
    INPUTS = 4
};

typedef struct Outcome {
    NDArray *unrecorded;
    NDArray *result;
    NDArray *gradients[INPUTS];
} Outcome;

static NDArray *attend(const Trial *trial, NDArray *const *inputs, NDArray *mask) {
    nd_random_seed(5);
    return nd_attention(inputs[0], inputs[1], inputs[2], .mask = mask,
                        .bias = trial->bias.ndim > 0 ? inputs[3] : ND_ABSENT,
                        .causal = trial->causal, .window = trial->window,
                        .dropout = trial->dropout);
}

/* A recorded backward differentiates the formula, and so does float64 at small sizes. */
static Outcome run_trial(const Trial *trial, NDDType dtype, bool creates_graph) {
    nd_random_seed(1);
    NDShape value = trial->key;
    value.dims[value.ndim - 1] = trial->outputs;
    const NDShape shapes[] = {trial->query, trial->key, value, trial->bias};
    NDArray *inputs[INPUTS];
    for (int item = 0; item < INPUTS; item++) {
        inputs[item] = nd_random_normal(0, 1, shapes[item]);
        bool is_narrow = trial->cache != ND_DTYPE_DEFAULT && (item == 1 || item == 2);
        inputs[item] = is_narrow ? nd_cast(inputs[item], trial->cache) : inputs[item];
        inputs[item] = with_grad(dtype == ND_FLOAT64 ? nd_cast(inputs[item], dtype) : inputs[item]);
    }
    NDArray *draws = nd_random_uniform(0, 1, trial->mask);
    NDArray *mask = trial->mask.ndim > 0 ? nd_lesser(draws, nd_scalar(0.6)) : ND_ABSENT;
    Outcome outcome = {NULL};
    {
        ND_TRAIN_MODE;
        outcome.unrecorded = attend(trial, inputs, mask);
    }
    NDArray *seed = nd_cast(nd_random_normal(0, 1, nd_shape(outcome.unrecorded)), dtype);
    ND_RECORD;
    outcome.result = attend(trial, inputs, mask);
    nd_autograd_grad(ND_LIST(outcome.result), ((NDList){3 + (trial->bias.ndim > 0), inputs}),
                     outcome.gradients, .head_grads = ND_LIST(seed), .create_graph = creates_graph);
    return outcome;
}

static void check_near(NDArray *actual, NDArray *expected, const char *what, size_t number) {
    double tolerance = nd_dtype_size(nd_dtype(actual)) == 2 ? 1e-2 : 5e-5;
    REQUIRE(nd_allclose(nd_cast(actual, nd_dtype(expected)), expected, .rtol = tolerance,
                        .atol = tolerance),
            "%s of trial %zu differs", what, number);
}

static void compare_trials(const Trial *trials, size_t count, NDDType dtype, NDDType reference) {
    for (size_t number = 0; number < count; number++) {
        ND_SCOPE;
        Outcome actual = run_trial(&trials[number], dtype, false);
        Outcome expected = run_trial(&trials[number], reference, true);
        check_near(actual.unrecorded, expected.result, "the unrecorded result", number);
        check_near(actual.result, expected.result, "the result", number);
        for (int input = 0; input < INPUTS && expected.gradients[input] != NULL; input++) {
            check_near(actual.gradients[input], expected.gradients[input], "a gradient", number);
        }
    }
}

static void check_tiled_attention(NDDType reference) {
    const Trial trials[] = {
        {ND_SHAPE(2, 150, 24), ND_SHAPE(2, 150, 24), 17, .causal = true},
        {ND_SHAPE(600, 8), ND_SHAPE(530, 8), 8,
         .causal = true}, /* in bands, and with idle queries */
        {ND_SHAPE(2, 6, 70, 16), ND_SHAPE(2, 2, 200, 16), 16, .causal = true, .window = 75},
        {ND_SHAPE(3, 2, 90, 5), ND_SHAPE(1, 2, 130, 5), 70, .window = 20},
        {ND_SHAPE(1, 70, 5), ND_SHAPE(3, 66, 5), 3, .mask = ND_SHAPE(3, 1, 66)},
        {ND_SHAPE(1, 4, 70, 9), ND_SHAPE(1, 2, 100, 9), 9, ND_SHAPE(70, 100), ND_SHAPE(4, 70, 100)},
        {ND_SHAPE(2, 100, 9), ND_SHAPE(2, 70, 9), 9, ND_SHAPE(100, 1), ND_SHAPE(70),
         .causal = true},
        {ND_SHAPE(1, 4, 80, 8), ND_SHAPE(1, 2, 140, 8), 8, .causal = true, .dropout = 0.3},
        {ND_SHAPE(2, 70, 32), ND_SHAPE(2, 90, 32), 40, .causal = true, .cache = ND_BFLOAT16},
        {ND_SHAPE(1, 9, 1, 64), ND_SHAPE(1, 3, 1000, 64), 64, .causal = true},
        {ND_SHAPE(3, 7), ND_SHAPE(20000, 7), 21, ND_SHAPE(3, 20000), ND_SHAPE(20000),
         .causal = true},
        {ND_SHAPE(1, 4, 2, 8), ND_SHAPE(1, 2, 700, 8), 8, .window = 300, .cache = ND_FLOAT16},
        {ND_SHAPE(5, 3), ND_SHAPE(2, 3), 4, .causal = true},
    };
    compare_trials(trials, COUNT_OF(trials), ND_FLOAT32, reference);
}

REPEATED_TEST(tiled_attention_agrees_with_its_formula, ON_HOST, WIDTHS) {
    choose_width();
    check_tiled_attention(ND_FLOAT64);
}

/* The second repeat has a GPU's kernels. */
REPEATED_TEST(tiled_attention_on_a_device_agrees_with_its_formula, ON_OPENCL, is_full() ? 2 : 0) {
    default_driver()->is_serial &= test_repeat() == 0;
    if (can_build_attention()) {
        check_tiled_attention(device_has(ND_FLOAT64) ? ND_FLOAT64 : ND_FLOAT32);
    }
}

/* Each has more scores than are held at once. */
TEST(attention_by_slices_agrees_with_its_formula, EACH_DEVICE) {
    const Trial trials[] = {
        {ND_SHAPE(1, 4, 1100, 3), ND_SHAPE(1, 2, 1000, 3), 2, ND_SHAPE(1000), ND_SHAPE(1100, 1000),
         700, 0.2, .causal = true},
        {ND_SHAPE(2, 2, 2400, 2), ND_SHAPE(1, 2, 900, 2), 3, .causal = true},
    };
    NDDType dtype = device_has(ND_FLOAT64) ? ND_FLOAT64 : ND_FLOAT32;
    compare_trials(trials, COUNT_OF(trials), dtype, dtype);
    if (dtype == ND_FLOAT64) { /* the forward pass was by slices on both sides */
        compare_trials(trials, COUNT_OF(trials), ND_FLOAT32, dtype);
    }
}

TEST(attention_drops_the_weights_that_dropout_would, EACH_DEVICE) {
    NDArray *x = nd_random_normal(0, 1, ND_SHAPE(2, 70, 4));
    ND_TRAIN_MODE;
    nd_random_seed(3);
    NDArray *fused = nd_attention(x, x, x, .scale = 1, .dropout = 0.4);
    nd_random_seed(3);
    NDArray *weights = nd_dropout(nd_softmax(nd_matmul(x, x, .transpose_b = true)), 0.4);
    ck_assert(nd_allclose(fused, nd_matmul(weights, x), .atol = 1e-5));
}

TEST(a_key_that_no_query_sees_may_hold_nan_in_any_tile, EACH_DEVICE) {
    for (int64_t queries = 1; queries <= 100; queries += 99) {
        NDArray *query = with_grad(nd_random_normal(0, 1, ND_SHAPE(queries, 8)));
        NDArray *clean = nd_random_normal(0, 1, ND_SHAPE(300, 8));
        NDArray *mask = nd_lesser(nd_random_uniform(0, 1, ND_SHAPE(300, 1)), nd_scalar(0.7));
        NDArray *cache = nd_where(nd_broadcast_to(mask, ND_SHAPE(300, 8)), clean, nd_scalar(NAN));
        nd_assign(nd_index(cache, ND_RANGE(0, 50)), nd_scalar(NAN)); /* before every window */
        mask = nd_reshape(mask, ND_SHAPE(300));
        NDArray *expected = nd_attention(query, clean, clean, .mask = mask, .window = 150);
        ck_assert(nd_allclose(nd_attention(query, cache, cache, .mask = mask, .window = 150),
                              expected, .atol = 1e-6));
        nd_attach_grad(cache);
        ND_RECORD;
        nd_backward(nd_attention(query, cache, cache, .mask = mask, .window = 150));
        CHECK_VALUES(nd_all(nd_isfinite(nd_grad(query))), 1);
        CHECK_VALUES(nd_all(nd_isfinite(nd_grad(cache))), 1);
    }
}

/* A log-sum-exp in float32 would lose the total beside such scores, and the weights would not sum
 * to 1 when backward computes them again. */
TEST(a_huge_bias_leaves_attentions_gradients_normalised, EACH_DEVICE) {
    NDArray *zeros = nd_zeros(ND_SHAPE(4, 2));
    NDArray *value = with_grad(nd_ones(ND_SHAPE(4, 1)));
    ND_RECORD;
    nd_backward(nd_attention(zeros, zeros, value, .bias = nd_full(ND_SHAPE(4), -1e9)));
    CHECK_VALUES(nd_grad(value), 1, 1, 1, 1);
}

TEST(attention_takes_memory_in_proportion_to_its_tokens, ON_HOST) {
    NDArray *x = with_grad(nd_random_normal(0, 1, ND_SHAPE(3000, 4)));
    ND_RECORD;
    nd_backward(nd_attention(x, x, x, .causal = true));
    nd_wait(nd_grad(x));
    ck_assert_int_lt(counter(ND_COUNTER_PEAK_BYTES), 20L * 3000 * 4 * (int64_t)sizeof(float));
}

TEST(attention_names_its_mistakes, ON_HOST) {
    NDArray *x = nd_ones(ND_SHAPE(4, 3, 2));
    NDArray *two = nd_ones(ND_SHAPE(2, 3, 2));
    CHECK_ERROR(nd_attention(x, two, two) == NULL, ND_ERROR_SHAPE, "heads can be grouped only if");
    CHECK_ERROR(nd_attention(x, x, x, .window = -1) == NULL, ND_ERROR_ARGUMENT, "window");
    CHECK_ERROR(nd_attention(x, nd_cast(x, ND_FLOAT64), x) == NULL, ND_ERROR_DTYPE, "float64");
}
