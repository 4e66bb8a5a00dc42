/* The CPU's quick ways through strided arrays, against its plain ones. */
#include "cpu/helpers.h"

#include "base/memory.h"

REPEATED_TEST(transposed_copies_put_each_element_in_its_place, ON_HOST, WIDTHS) {
    choose_width();
    const NDDType dtypes[] = {ND_FLOAT32, ND_INT64, ND_INT32};
    const int64_t sizes[][3] = {{1, 131, 70}, {3, 5, 67}, {2, 64, 4}};
    for (int number = 0; number < 3; number++) {
        const int64_t *size = sizes[number];
        NDArray *counts =
            nd_arange(0, (double)(size[0] * size[1] * size[2]), .dtype = dtypes[number]);
        NDArray *flipped =
            nd_swapaxes(nd_reshape(counts, ND_SHAPE(size[0], size[1], size[2])), 1, 2);
        double *expected = read_doubles(counts);
        for (int64_t item = 0, plane = size[1] * size[2]; item < size[0] * plane; item++) {
            int64_t place =
                item / plane * plane + item % size[1] * size[2] + item % plane / size[1];
            expected[item] = (double)place;
        }
        check_exactly(flipped, expected, "copy", number);
    }
}

/* float64 takes the plain loops. Ties show in where the gradient goes. */
REPEATED_TEST(max_pooling_of_many_planes_picks_the_first_maximum_or_nan, ON_HOST, WIDTHS) {
    choose_width();
    NDArray *values = small_integers(ND_SHAPE(3, 7, 9, 141), ND_FLOAT32);
    nd_assign(nd_index(values, ND_AT(0), ND_AT(1)), nd_scalar(-INFINITY));
    nd_assign(nd_index(values, ND_AT(1), ND_ALL, ND_AT(4), ND_SLICE(3, 6, 1)), nd_scalar(NAN));
    NDArray *inputs[] = {with_grad(values), with_grad(nd_cast(values, ND_FLOAT64))};
    for (int item = 0; item < 2; item++) {
        ND_RECORD;
        nd_backward(nd_max_pool(inputs[item], ND_SHAPE(3, 3), .stride = ND_SHAPE(2),
                                .pad = ND_SHAPE(1), .ceil_mode = true));
    }
    check_exactly(nd_grad(inputs[0]), read_doubles(nd_grad(inputs[1])), "gradient", 0);
}

static void check_near(NDArray *actual, NDArray *expected) {
    ck_assert_double_le(nd_asscalar(nd_max(nd_abs(nd_subtract(actual, expected)))), 2e-5);
}

REPEATED_TEST(rows_short_and_long_and_strided_are_normalised, ON_HOST, WIDTHS) {
    choose_width();
    const int64_t sizes[][3] = {{150, 7, 1}, {3, 1030, 1}, {2, 4500, 1}, {2, 2100, 3}, {5, 33, 20}};
    for (size_t number = 0; number < COUNT_OF(sizes); number++) {
        ND_SCOPE;
        const int64_t *size = sizes[number];
        NDArray *x = nd_random_normal(3, 2, ND_SHAPE(size[0], size[1], size[2]));
        NDArray *total = nd_sum(nd_exp(x), .axis = 1, .keepdims = true);
        check_near(nd_log(nd_softmax(x, .axis = 1)), nd_subtract(x, nd_log(total)));
        check_near(nd_log_softmax(x, .axis = 1), nd_subtract(x, nd_log(total)));

        NDArray *gamma = nd_random_uniform(0, 1, ND_SHAPE(size[1]));
        NDArray *centred = nd_subtract(x, nd_mean(x, .axis = 1, .keepdims = true));
        NDArray *variance = nd_mean(nd_square(centred), .axis = 1, .keepdims = true);
        NDArray *standard = nd_divide(centred, nd_sqrt(nd_add(variance, nd_scalar(1e-5))));
        check_near(nd_layer_norm(x, gamma, nd_scalar(2), .axis = 1),
                   nd_add(nd_multiply(standard, nd_reshape(gamma, ND_SHAPE(-1, 1))), nd_scalar(2)));
    }
}

TEST(a_long_chain_that_fetches_ahead_gives_the_bits_of_its_steps, ON_HOST) {
    NDArray *x = nd_random_uniform(-2, 2, ND_SHAPE((1 << 20) + 77));
    NDArray *first = nd_exp(x);
    nd_wait(first);
    NDArray *stepwise = nd_tanh(first);
    nd_wait(stepwise);
    CHECK_VALUES(nd_max(nd_not_equal(nd_tanh(nd_exp(x), .out = first), stepwise)), 0);
}
