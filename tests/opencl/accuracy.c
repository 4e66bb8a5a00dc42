/* Float32 sums, norms and quotients, which must be as good as the CPU's without any double. */
#include "opencl/mock.h"
#include "support.h"

/* Deferred, it would be fused, and each use would need a build of its own. */
static NDArray *constant(NDShape shape, double value) {
    NDArray *array = nd_full(shape, value);
    nd_wait(array);
    return array;
}

static void check_all(int line, NDArray *array, double expected, double tolerance) {
    double *values = read_doubles(array);
    double rounded = (float)expected;
    for (int64_t item = 0, size = nd_size(array); item < size; item++) {
        REQUIRE(values[item] == rounded ||
                    fabs(values[item] - rounded) <= tolerance * fabs(rounded),
                "line %d: element %d is %.9g, not %.9g", line, (int)item, values[item], rounded);
    }
    free(values);
}
#define CHECK_ALL(array, expected, tolerance) check_all(__LINE__, array, expected, tolerance)

static const double tenth = 0.1F;

static void check_constant_channels(void) {
    NDArray *image = constant(ND_SHAPE(1, 1, 224, 224), 12345.678);
    CHECK_ALL(nd_instance_norm(image, VECTOR(1), VECTOR(0)), 0, 0);
    NDArray *row = nd_reshape(image, ND_SHAPE(1, -1));
    NDArray *ones = constant(ND_SHAPE(nd_size(row)), 1);
    CHECK_ALL(nd_layer_norm(row, ones, ones), 1, 0);
}

SHAPES_TEST(a_constant_channel_is_normalised_to_zero) {
    check_constant_channels();
}

TEST(the_cpu_normalises_a_constant_channel_to_zero, ON_HOST) {
    check_constant_channels();
}

SHAPES_TEST(a_mean_of_equal_values_is_that_value) {
    const double values[] = {12345.678, 0.1, -3e38, 7e-30};
    for (int item = 0; item < 4; item++) {
        ND_SCOPE;
        NDArray *matrix = constant(ND_SHAPE(2999, 7), values[item]);
        CHECK_ALL(nd_mean(matrix), values[item], 0);
        CHECK_ALL(nd_mean(matrix, .axis = 0), values[item], 0);
        CHECK_ALL(nd_mean(matrix, .axis = 1), values[item], 0);
    }
}

SHAPES_TEST(a_total_may_cancel_or_pass_the_largest_float_on_its_way) {
    CHECK_ALL(nd_sum(VECTOR(1e8, 1, -1e8)), 1, 0);
    CHECK_ALL(nd_sum(VECTOR(3e38, 3e38, -3e38)), 3e38, 0);
    CHECK_VALUES(nd_sum(VECTOR(3e38, 3e38)), INFINITY);
    CHECK_VALUES(nd_sum(VECTOR(1, -INFINITY, 2)), -INFINITY);
    CHECK_VALUES(nd_sum(VECTOR(INFINITY, -INFINITY)), NAN);
    CHECK_ALL(nd_prod(VECTOR(0x1p100, 0x1p100, 3, 0x1p-100, 0x1p-100)), 3, 0);
    CHECK_ALL(nd_prod(constant(ND_SHAPE(20001), 1.0001)), pow(1.0001F, 20001), 2e-7);
    CHECK_VALUES(nd_prod(VECTOR(2, INFINITY, -1)), -INFINITY);
}

static void check_norms(void) {
    CHECK_ALL(nd_norm(VECTOR(3e20, 4e20)), 5e20, 1e-7);
    CHECK_ALL(nd_norm(VECTOR(3e-25, 0, 4e-25)), 5e-25, 1e-7);
    CHECK_ALL(nd_norm(VECTOR(3e-25, 1, 3e38)), 3e38, 0);
    CHECK_ALL(nd_norm(VECTOR(0, 0)), 0, 0);
    CHECK_VALUES(nd_norm(VECTOR(1, INFINITY)), INFINITY);
    CHECK_VALUES(nd_norm(VECTOR(1, NAN)), NAN);
    for (int exponent = -100; exponent <= 100; exponent += 100) {
        NDArray *matrix = constant(ND_SHAPE(400, 100), ldexp(3, exponent));
        CHECK_ALL(nd_norm(matrix), ldexp(600, exponent), 0);
        CHECK_ALL(nd_norm(matrix, .axis = 0), ldexp(60, exponent), 0);
    }
    NDArray *standard = nd_layer_norm(VECTOR(-3e25, 3e25), VECTOR(1, 1), VECTOR(0, 0));
    CHECK_CLOSE(standard, -1, 1);
    CHECK_ALL(nd_layer_norm(VECTOR(3e38, 3e38), VECTOR(1, 1), VECTOR(0, 0)), 0, 0);
}

SHAPES_TEST(a_norm_neither_overflows_nor_underflows) {
    check_norms();
}

TEST(a_norm_on_the_cpu_neither_overflows_nor_underflows, ON_HOST) {
    check_norms();
}

SHAPES_TEST(scans_scatters_and_pools_do_not_drift) {
    const int64_t count = 20000;
    NDArray *tenths = constant(ND_SHAPE(count), tenth);
    double *sums = read_doubles(nd_cumsum(tenths));
    for (int64_t item = 0; item < count; item++) {
        REQUIRE(sums[item] == (float)(tenth * (double)(item + 1)), "sum %d is off", (int)item);
    }
    free(sums);
    NDArray *table = with_grad(nd_zeros(ND_SHAPE(1)));
    NDArray *line = with_grad(constant(ND_SHAPE(1, 1, 601), tenth));
    ND_RECORD;
    nd_backward(nd_take(table, nd_zeros(ND_SHAPE(count))), .out_grad = tenths);
    CHECK_ALL(nd_grad(table), tenth * (double)count, 0);
    NDArray *means = nd_avg_pool(line, ND_SHAPE(301), .stride = ND_SHAPE(1));
    CHECK_ALL(means, tenth, 1.2e-7);
    nd_backward(means);
    CHECK_ALL(nd_index(nd_grad(line), ND_AT(0), ND_AT(0), ND_AT(300)), 1, 1.2e-7);
}

SHAPES_TEST(long_sums_in_a_convolution_do_not_drift) {
    const int64_t length = 20000;
    NDArray *line = constant(ND_SHAPE(1, 1, length), tenth);
    CHECK_ALL(nd_convolution(line, constant(ND_SHAPE(1, 1, length), 1)), tenth * (double)length,
              5e-6);
    NDArray *weight = with_grad(nd_ones(ND_SHAPE(1, 1, 1)));
    ND_RECORD;
    nd_backward(nd_convolution(line, weight));
    CHECK_ALL(nd_grad(weight), tenth * (double)length, 5e-6);
}

/* The first repeat has a GPU's shape of kernel, and the second, in a full run, the device's own. */
REPEATED_TEST(exact_quotients_are_exact_where_division_is_not, BEFORE_OPENCL, 1 + is_full()) {
    setenv("NDARRAY_KERNEL_CACHE", "0", 1);
    ND_CONTEXT(nd_gpu(0));
    default_driver()->is_serial &= test_repeat() == 1;
    default_driver()->limits.rounds_division = false;
    mock.skews_division = true;
    NDArray *x = VECTOR(3, 49, 0x7p-120, 0x5p120, -41);
    CHECK_ALL(nd_floor(nd_divide(x, x)), 1, 0);
    CHECK_VALUES(nd_divide(VECTOR(21, 1, 0, 1, 0), VECTOR(7, 0, 0, INFINITY, 5)), 3, INFINITY, NAN,
                 0, 0);
    CHECK_VALUES(nd_reciprocal(VECTOR(1, -4, 0x1p-100)), 1, -0.25, 0x1p100);
    CHECK_VALUES(nd_modulo(VECTOR(21, 49), VECTOR(7, 49)), 0, 0);
    CHECK_VALUES(nd_sqrt(VECTOR(1, 49, 0x9p-120, 0, -1, INFINITY)), 1, 7, 0x3p-60, 0, NAN,
                 INFINITY);
    CHECK_VALUES(nd_rsqrt(VECTOR(1, 16)), 1, 0.25);
    CHECK_ALL(nd_mean(constant(ND_SHAPE(41), 1)), 1, 0);
    CHECK_ALL(nd_norm(VECTOR(3, 4)), 5, 0);
    CHECK_ALL(nd_softmax(VECTOR(7, 7, 7, 7)), 0.25, 0);
}
