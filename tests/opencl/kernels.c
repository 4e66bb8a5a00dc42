/* The paths of each kernel that only larger or oddly shaped arrays take, against the CPU. */
#include "opencl/agreement.h"

SHAPES_TEST(tiles_transpose_ragged_batches_and_several_inputs) {
    CHECK_AGREES(0, reals(ND_SHAPE(131, 129)), NULL, nd_negative(nd_transpose(x)));
    CHECK_AGREES(0, reals(ND_SHAPE(45, 11, 37)), reals(ND_SHAPE(37, 11, 45)),
                 nd_add(nd_multiply(nd_transpose(x),
                                    nd_index(nd_transpose(x), ND_SLICE(ND_NONE, ND_NONE, -1))),
                        y));
    CHECK_AGREES(
        0, integers(ND_SHAPE(13, 1270), -9, 9, ND_INT8), NULL,
        nd_negative(x, .out = nd_transpose(nd_empty(ND_SHAPE(1270, 13), .dtype = ND_INT8))));
}

SHAPES_TEST(a_span_may_start_in_the_middle_of_a_row) {
    CHECK_AGREES(0, reals(ND_SHAPE(3, 7, 801)), reals(ND_SHAPE(7, 1)), nd_add(x, y, .out = x));
}

SHAPES_TEST(reductions_take_several_passes_along_any_axes) {
    NDArray *cube = integers(ND_SHAPE(70, 3, 150), -50, 50, ND_FLOAT32);
    CHECK_AGREES(0, cube, NULL, nd_sum(x));
    CHECK_AGREES(0, cube, NULL, nd_sum(x, .axes = ND_AXES(0, 2)));
    CHECK_AGREES(0, cube, NULL, nd_sum(nd_reshape(x, ND_SHAPE(-1, 5)), .axis = 0));
    CHECK_AGREES(0, cube, NULL, nd_sum(nd_reshape(x, ND_SHAPE(-1, 15)), .axis = 1));
    CHECK_AGREES(0, cube, NULL, nd_argmax(nd_reshape(x, ND_SHAPE(-1)), .axis = 0));
    CHECK_AGREES(0, cube, NULL, nd_argmax(x, .axis = 0));
}

/* The first row's first part is all masked. */
SHAPES_TEST(a_few_long_rows_are_shared_between_work_groups) {
    NDArray *rows = nd_add(reals(ND_SHAPE(2, 16411)), nd_scalar(100));
    NDArray *scales = reals(ND_SHAPE(16411));
    int64_t launches = counter(ND_COUNTER_LAUNCHES);
    CHECK_AGREES(1e-4, rows, scales, nd_layer_norm(x, y, y));
    ck_assert_int_eq(counter(ND_COUNTER_LAUNCHES) - launches, 2);
    nd_assign(nd_index(rows, ND_AT(0), ND_RANGE(0, 9000)), nd_scalar(-INFINITY));
    CHECK_AGREES(1e-5, rows, NULL, nd_log_softmax(x));
    CHECK_AGREES(1e-5, rows, integers(ND_SHAPE(2), 9000, 16411, ND_INT32), nd_cross_entropy(x, y));
}

SHAPES_TEST(scans_carry_between_parts) {
    CHECK_AGREES(0, integers(ND_SHAPE(2, 4500), -9, 9, ND_INT32), NULL, nd_cumsum(x, .axis = 1));
    CHECK_AGREES(0, integers(ND_SHAPE(300, 7), -9, 9, ND_INT32), NULL, nd_cumsum(x, .axis = 0));
}

SHAPES_TEST(sorts_merge_stably_with_nan_last_and_equal_zeros) {
    NDArray *keys = integers(ND_SHAPE(1100, 2), -20, 20, ND_FLOAT32);
    nd_assign(nd_index(keys, ND_SLICE(0, 1100, 97)), nd_scalar(NAN));
    nd_assign(nd_index(keys, ND_SLICE(5, 1100, 89)), nd_scalar(-0.0));
    CHECK_AGREES(0, keys, NULL, nd_argsort(x, .axis = 0));
    CHECK_AGREES(0, keys, NULL, nd_argsort(x, .axis = 0, .is_ascend = false));
    CHECK_AGREES(0, keys, NULL, nd_argsort(nd_reshape(x, ND_SHAPE(200, 11))));
    CHECK_AGREES(0, nd_multiply(integers(ND_SHAPE(600), -99, 99, ND_INT64), nd_scalar(1e12)), NULL,
                 nd_argsort(x));
}

TEST(narrow_integers_keep_their_signs, ON_OPENCL) {
    const NDDType dtypes[] = {ND_INT8, ND_INT32};
    for (int item = 0; item < 2; item++) {
        NDArray *left = integers(ND_SHAPE(99), -9, 9, dtypes[item]);
        NDArray *right = integers(ND_SHAPE(99), -9, 9, dtypes[item]);
        CHECK_AGREES(0, left, right, nd_add(nd_modulo(x, y), nd_power(x, y)));
        CHECK_AGREES(0, left, right, nd_index(x, ND_TAKE(y)));
        CHECK_AGREES(0, left, right, nd_take(x, y));
        CHECK_AGREES(0, left, NULL, nd_sign(nd_cast(x, ND_INT64)));
    }
}

static NDArray *gradient_of_take(NDArray *indices, NDArray *weights) {
    NDArray *table = with_grad(nd_zeros(ND_SHAPE(3, 2)));
    ND_RECORD;
    return nd_gradient(nd_multiply(nd_take(table, indices), weights), table);
}

SHAPES_TEST(a_scatter_adds_long_runs_of_one_position) {
    NDArray *indices = nd_minimum(integers(ND_SHAPE(1025), 0, 12, ND_INT32), nd_scalar(2));
    CHECK_AGREES(0, indices, integers(ND_SHAPE(1025, 2), -9, 9, ND_FLOAT32),
                 gradient_of_take(x, y));
}

/* Whole numbers throughout, so that every order of adding gives the same. */
static NDArray *convolve_both_ways(NDArray *images, NDArray *weights) {
    ND_RECORD;
    NDArray *features =
        nd_convolution(with_grad(images), with_grad(weights), .pad = ND_SHAPE(1, 0));
    nd_backward(features, .out_grad = nd_sign(nd_detach(features)));
    NDShape flat = ND_SHAPE(-1);
    return nd_concat(ND_LIST(nd_reshape(nd_detach(features), flat),
                             nd_reshape(nd_grad(images), flat), nd_reshape(nd_grad(weights), flat)),
                     0);
}

SHAPES_TEST(a_narrow_convolution_sums_its_weights_in_parts) {
    CHECK_AGREES(0, integers(ND_SHAPE(9, 1, 30, 11), -3, 4, ND_FLOAT32),
                 integers(ND_SHAPE(2, 1, 3, 2), -3, 4, ND_FLOAT32), convolve_both_ways(x, y));
}

SHAPES_TEST(a_wide_convolution_runs_as_products) {
    CHECK_AGREES(0, integers(ND_SHAPE(3, 16, 3, 4), -3, 4, ND_FLOAT32),
                 integers(ND_SHAPE(32, 16, 2, 1), -3, 4, ND_FLOAT32), convolve_both_ways(x, y));
}

static NDArray *norm_both_ways(NDArray *rows, NDArray *gamma, bool centres) {
    ND_RECORD;
    NDArray *beta = with_grad(nd_zeros_like(gamma));
    NDArray *result = centres ? nd_layer_norm(with_grad(rows), with_grad(gamma), beta)
                              : nd_add(nd_rms_norm(with_grad(rows), with_grad(gamma)), beta);
    nd_backward(result, .out_grad = nd_detach(result));
    return flattened(ND_LIST(nd_grad(rows), nd_grad(gamma), nd_grad(beta)));
}

SHAPES_TEST(a_norms_gradient_sums_strips_of_rows) {
    CHECK_AGREES(2e-4, reals(ND_SHAPE(70, 21)), reals(ND_SHAPE(21)), norm_both_ways(x, y, true));
    CHECK_AGREES(2e-4, reals(ND_SHAPE(3, 700)), reals(ND_SHAPE(700)), norm_both_ways(x, y, false));
}

SHAPES_TEST(the_rotary_embedding_turns_some_pairs_and_copies_the_rest) {
    for (int interleaved = 0; interleaved < 2; interleaved++) {
        CHECK_AGREES(1e-6, reals(ND_SHAPE(3, 5, 70)), reals(ND_SHAPE(5, 31)),
                     nd_rotary_embedding(x, y, nd_negative(y), .interleaved = interleaved));
    }
}
