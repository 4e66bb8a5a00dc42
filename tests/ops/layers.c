/* What the conformance cases cannot show of the layers: side effects, failures and large sizes. */
#include "support.h"

#include "base/memory.h"

static void check_same(NDArray *actual, NDArray *expected, double tolerance) {
    double *values = read_doubles(expected);
    check_shape(__FILE__, __LINE__, actual, nd_shape(expected));
    check_values(__FILE__, __LINE__, actual, (NDValues){(size_t)nd_size(expected), values},
                 tolerance);
    free(values);
}

typedef struct Convolution {
    NDShape image;
    NDShape weight;
    int64_t stride;
    int64_t pad;
    int64_t groups;
} Convolution;

/* Several tiles of channels and of pixels, and weights' gradients that are summed in parts. */
static const Convolution convolutions[] = {
    {{4, {9, 1, 28, 28}}, {4, {6, 1, 5, 5}}, 1, 2, 1},
    {{4, {3, 32, 15, 17}}, {4, {48, 16, 3, 3}}, 2, 1, 2},
    {{4, {2, 24, 20, 20}}, {4, {24, 1, 3, 3}}, 1, 1, 24},
    {{4, {2, 70, 7, 7}}, {4, {67, 70, 1, 1}}, 1, 0, 1},
    {{3, {1, 3, 5000}}, {3, {5, 3, 7}}, 3, 0, 1},
};

/* The result and both gradients, from small whole numbers, whose sums are exact in any order. */
static void convolve(const Convolution *sizes, NDDType dtype, NDArray **results) {
    nd_random_seed(3);
    NDArray *image = with_grad(nd_cast(nd_random_randint(-3, 4, sizes->image), dtype));
    NDArray *weight = with_grad(nd_cast(nd_random_randint(-3, 4, sizes->weight), dtype));
    ND_RECORD;
    results[0] = nd_convolution(image, weight, .stride = ND_SHAPE(sizes->stride),
                                .pad = ND_SHAPE(sizes->pad), .num_group = sizes->groups);
    nd_backward(results[0],
                .out_grad = nd_cast(nd_random_randint(-3, 4, nd_shape(results[0])), dtype));
    results[1] = nd_grad(image);
    results[2] = nd_grad(weight);
}

TEST(large_convolutions_agree_exactly_with_the_plain_loops, EACH_DEVICE) {
    for (size_t item = 0; item < COUNT_OF(convolutions); item++) {
        ND_SCOPE;
        NDArray *actual[3];
        NDArray *expected[3];
        convolve(&convolutions[item], ND_FLOAT32, actual);
        ND_CONTEXT(nd_cpu(0));
        convolve(&convolutions[item], ND_FLOAT64, expected);
        for (int result = 0; result < 3; result++) {
            check_same(actual[result], expected[result], 0);
        }
    }
}

TEST(more_shapes_than_the_cache_holds_stay_right, ON_HOST) {
    for (int turn = 0; turn < 600; turn++) {
        ND_SCOPE;
        int width = 2 + turn % 550;
        NDArray *pairs = nd_convolution(nd_ones(ND_SHAPE(1, 1, width)), nd_ones(ND_SHAPE(1, 1, 2)));
        CHECK_VALUES(nd_sum(pairs), 2 * (width - 1));
    }
}

TEST(a_maximum_goes_to_the_first_of_equals_and_to_nan_but_never_to_padding, EACH_DEVICE) {
    NDArray *x = with_grad(nd_reshape(VECTOR(-INFINITY, 5, 5, 1, NAN, -3), ND_SHAPE(1, 1, 6)));
    ND_RECORD;
    NDArray *y = nd_max_pool(x, ND_SHAPE(2), .pad = ND_SHAPE(1));
    CHECK_VALUES(y, -INFINITY, 5, NAN, -3);
    nd_backward(y);
    CHECK_VALUES(nd_grad(x), 1, 1, 0, 0, 1, 1);
}

static NDArray *moving[2];

static NDArray *normalise(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_batch_norm(inputs[0], nd_scalar(1), nd_scalar(0), moving[0], moving[1],
                         .momentum = 0.5);
}

static NDArray *column(NDArray *vector) {
    return nd_expand_dims(vector, 1);
}

TEST(moving_statistics_change_once_for_each_training_batch_that_works, EVERYWHERE) {
    moving[0] = VECTOR(0);
    moving[1] = VECTOR(2);
    NDArray *x = with_grad(column(VECTOR(0, 4)));
    normalise(&x, NULL);
    CHECK_VALUES(moving[0], 0);
    ND_RECORD;
    nd_backward(nd_square(nd_autograd_checkpoint(normalise, ND_LIST(x))));
    CHECK_VALUES(moving[0], 1);
    CHECK_VALUES(moving[1], 3);

    NDArray *failed = nd_add(x, poisoned_array());
    CHECK_ERROR(nd_wait(normalise(&failed, NULL)) != ND_OK, ND_ERROR_INDEX, "label 7");
    CHECK_ERROR(!nd_batch_norm(x, x, x, moving[0], moving[1]), ND_ERROR_SHAPE, "gamma has shape");
    CHECK_ERROR(!nd_batch_norm(x, moving[0], moving[0], moving[0], moving[1], .out = VECTOR(1)),
                ND_ERROR_SHAPE, "out has");
    nd_freeze(moving[1]);
    CHECK_ERROR(normalise(&x, NULL) == NULL, ND_ERROR_FROZEN, "");
    CHECK_VALUES(moving[0], 1);
    CHECK_VALUES(moving[1], 3);
}

TEST(half_precision_data_takes_single_precision_gamma, ON_HOST) {
    NDArray *y = nd_layer_norm(nd_cast(VECTOR(1000, 3000), ND_FLOAT16), VECTOR(2, 2), VECTOR(1, 1));
    ck_assert_int_eq(nd_dtype(y), ND_FLOAT16);
    CHECK_VALUES(y, -1, 3);
}

TEST(decoding_with_a_cache_gives_what_the_whole_sequence_does, ON_HOST) {
    NDArray *x = nd_random_randn(ND_SHAPE(2, 6, 4));
    NDArray *whole = nd_attention(x, x, x, .causal = true);
    NDArray *cache = nd_index(x, ND_ALL, ND_RANGE(0, 5));
    NDArray *latest =
        nd_attention(nd_index(x, ND_ALL, ND_RANGE(3, 5)), cache, cache, .causal = true);
    check_same(latest, nd_index(whole, ND_ALL, ND_RANGE(3, 5)), 1e-5);
}

TEST(a_query_that_a_bias_leaves_no_key_gives_zero_and_no_nan, ON_HOST) {
    NDArray *x = with_grad(column(VECTOR(1, 2)));
    ND_RECORD;
    NDArray *bias = nd_reshape(VECTOR(-INFINITY, -INFINITY, 0, -INFINITY), ND_SHAPE(2, 2));
    NDArray *y = nd_attention(x, x, x, .bias = bias);
    CHECK_VALUES(y, 0, 1);
    nd_backward(y);
    CHECK_VALUES(nd_grad(x), 1, 0);
}

TEST(a_recurrent_layer_goes_on_from_the_states_that_it_gave, ON_HOST) {
    NDArray *x = nd_random_randn(ND_SHAPE(5, 2, 3));
    NDList weights = ND_LIST(nd_random_xavier(ND_SHAPE(8, 3)), nd_random_xavier(ND_SHAPE(8, 2)),
                             nd_ones(ND_SHAPE(8)), nd_scalar(0));
    NDRecurrent start = nd_lstm(nd_index(x, ND_RANGE(0, 2)), weights);
    NDRecurrent rest = nd_lstm(nd_index(x, ND_RANGE(2, 5)), weights, .state = start.state,
                               .state_cell = start.state_cell);
    check_same(rest.output, nd_index(nd_lstm(x, weights).output, ND_RANGE(2, 5)), 1e-6);
    CHECK_ERROR(!nd_gru(x, weights).output, ND_ERROR_SHAPE,
                "weights[0]: the input's weight has shape (8, 3), but needs (6, 3)");
    CHECK_ERROR(!nd_lstm(x, ND_LIST(x)).output, ND_ERROR_ARGUMENT, "two weights and two biases");
}

TEST(a_scale_of_zero_counts_and_an_additive_mask_is_refused, ON_HOST) {
    NDArray *x = column(VECTOR(1, 3));
    CHECK_VALUES(nd_attention(x, x, x, .scale = 0), 2, 2);
    CHECK_VALUES(nd_attention(x, x, x, .mask = VECTOR(0, 0.5)), 3, 3);
    CHECK_ERROR(nd_wait(nd_attention(x, x, x, .mask = VECTOR(0, -INFINITY))), ND_ERROR_ARGUMENT,
                "as the bias");
}

TEST(what_pads_a_sequence_reaches_no_gradient, ON_HOST) {
    NDArray *weight = with_grad(nd_ones(ND_SHAPE(1, 1)));
    NDList weights = ND_LIST(weight, nd_ones(ND_SHAPE(1, 1)), nd_scalar(0), nd_scalar(0));
    NDArray *x = nd_reshape(VECTOR(1, 2, NAN), ND_SHAPE(3, 1, 1));
    ND_RECORD;
    nd_backward(nd_rnn_relu(x, weights, .sequence_length = VECTOR(2)).state);
    CHECK_VALUES(nd_grad(weight), 3);
    CHECK_ERROR(nd_wait(nd_rnn_relu(x, weights, .sequence_length = VECTOR(4)).state),
                ND_ERROR_ARGUMENT, "than the data");
}

TEST(an_update_refuses_the_options_of_another_rule, ON_HOST) {
    CHECK_ERROR(!nd_sgd_update(VECTOR(1), VECTOR(1), 0.1, .momentum = 0.9), ND_ERROR_ARGUMENT,
                "no momentum");
}

TEST(dropout_comes_between_layers_and_only_in_training, ON_HOST) {
    NDArray *one = nd_ones(ND_SHAPE(1, 1));
    NDArray *none = nd_scalar(0);
    NDList weights = ND_LIST(one, one, none, none, one, one, none, none);
    NDArray *x = nd_ones(ND_SHAPE(1, 1, 1));
    CHECK_VALUES(nd_rnn_relu(x, weights, .dropout = 1).state, 1, 1);
    ND_TRAIN_MODE;
    CHECK_VALUES(nd_rnn_relu(x, weights, .dropout = 1).state, 1, 0);
}

TEST(a_bad_index_or_length_fails_the_result, EACH_DEVICE) {
    NDArray *table = nd_ones(ND_SHAPE(2, 2));
    CHECK_ERROR(nd_wait(nd_embedding(VECTOR(0, 2), table)) != ND_OK, ND_ERROR_INDEX, "index 2");
    CHECK_ERROR(nd_wait(nd_sequence_last(table, .sequence_length = VECTOR(1, 0))) != ND_OK,
                ND_ERROR_ARGUMENT, "sequence_length is out of range");
    CHECK_ERROR(nd_wait(nd_cross_entropy(table, VECTOR(-100, -1), .ignore_label = -100)) != ND_OK,
                ND_ERROR_INDEX, "label -1");
}

TEST(windows_that_make_no_sense_are_explained, ON_HOST) {
    NDArray *x = nd_ones(ND_SHAPE(1, 1, 4));
    CHECK_ERROR(!nd_convolution(x, x, .stride = ND_SHAPE(0)), ND_ERROR_ARGUMENT, "stride is (0,)");
    CHECK_ERROR(!nd_convolution(x, x, .pad = ND_SHAPE(1, 1)), ND_ERROR_SHAPE, "pad has 2 numbers");
    CHECK_ERROR(!nd_convolution(x, x, .pad = ND_SHAPE(INT64_MAX)), ND_ERROR_ARGUMENT, "pad is");
    CHECK_ERROR(!nd_convolution(x, x, .dilate = ND_SHAPE(1 << 28)), ND_ERROR_ARGUMENT, "covers");
    CHECK_ERROR(!nd_convolution(x, x, .num_group = 0), ND_ERROR_SHAPE, "0 groups");
    CHECK_ERROR(!nd_deconvolution(x, x, .adj = ND_SHAPE(1)), ND_ERROR_ARGUMENT, "adj is 1");
    CHECK_ERROR(!nd_max_pool(x, ND_SHAPE(2), .pad = ND_SHAPE(2)), ND_ERROR_ARGUMENT, "the pad");
    CHECK_ERROR(!nd_pooling(x), ND_ERROR_ARGUMENT, "needs a kernel");
    CHECK_ERROR(!nd_up_sampling(x, 1 << 28), ND_ERROR_SHAPE, "elements in a channel");
    CHECK_ERROR(!nd_dropout(x, 1.5), ND_ERROR_ARGUMENT, "p is 1.5");
}

TEST(ceil_mode_keeps_a_first_window_that_hangs_over_the_end, EACH_DEVICE) {
    NDArray *x = with_grad(nd_array(ND_VALUES(-4, -2), ND_SHAPE(1, 1, 2)));
    NDShape kernel = ND_SHAPE(3);
    ND_RECORD;
    NDArray *greatest = nd_max_pool(x, kernel, .stride = ND_SHAPE(2), .ceil_mode = true);
    CHECK_VALUES(greatest, -2);
    CHECK_VALUES(nd_gradient(greatest, x), 0, 1);
    NDArray *average = nd_avg_pool(x, kernel, .stride = ND_SHAPE(2), .ceil_mode = true);
    CHECK_VALUES(average, -3);
    CHECK_VALUES(nd_gradient(average, x), 0.5, 0.5);
    CHECK_VALUES(nd_max(nd_max_pool(nd_ones(ND_SHAPE(1, 32, 2, 2)), kernel, .ceil_mode = true)), 1);
    CHECK_ERROR(nd_max_pool(x, kernel, .stride = ND_SHAPE(1), .ceil_mode = true) == NULL,
                ND_ERROR_SHAPE, "does not fit");
}

TEST(norms_of_huge_values_do_not_overflow, EACH_DEVICE) {
    NDArray *x = nd_array(ND_VALUES(3e20, -4e20), ND_SHAPE(1, 1, 2));
    CHECK_CLOSE(nd_l2_normalization(x), 0.6, -0.8);
    CHECK_CLOSE(nd_instance_norm(x, VECTOR(2), VECTOR(1)), 3, -1);
    CHECK_CLOSE(nd_layer_norm(x, VECTOR(2, 2), VECTOR(1, 1)), 3, -1);
    if (device_has(ND_FLOAT64)) {
        NDArray *rows =
            nd_array(ND_VALUES(0x3p1000, 0x4p1000, 0x3p-1000, 0x4p-1000, 0, 0, INFINITY, 1),
                     ND_SHAPE(4, 2), .dtype = ND_FLOAT64);
        CHECK_VALUES(nd_norm(rows, .axis = 1), 0x5p1000, 0x5p-1000, 0, INFINITY);
    }
}
