/* A result that fits its dtype is right, even where a step on the way to it would not fit. */
#include "support.h"

/* Multiples of `unit`. */
static NDArray *in_units(NDValues values, NDShape shape, double unit, NDDType dtype) {
    return nd_multiply(nd_array(values, shape, .dtype = dtype), nd_scalar(unit));
}

static NDArray *over(NDArray *array, double unit) {
    return nd_divide(array, nd_scalar(unit));
}

typedef struct Magnitude {
    NDDType dtype;
    double unit;
} Magnitude;

/* The squares of the first two overflow, and those of the others underflow. */
static const Magnitude magnitudes[] = {
    {ND_FLOAT32, 1e20}, {ND_FLOAT64, 1e200}, {ND_FLOAT32, 1e-25}, {ND_FLOAT64, 1e-200}};
static const Magnitude greatest[] = {{ND_FLOAT32, 3e38}, {ND_FLOAT64, 1.7e308}};

#define EACH(item, table)                                                                          \
    for (const Magnitude *item = table; item < (table) + sizeof(table) / sizeof *(table); item++)

/* Of the first of three values, each result and its gradient. */
static void check_standardised(NDArray *result, NDArray *x, double unit) {
    CHECK_CLOSE(result, 1.069045, -1.336306, 0.267261);
    NDArray *first = nd_index(nd_reshape(result, ND_SHAPE(3)), ND_AT(0));
    NDArray *large = nd_gradient(nd_multiply(first, nd_scalar(unit)), x, .retain_graph = true);
    CHECK_CLOSE(large, 0.114541, 0.057270, -0.171811);
    CHECK_CLOSE(nd_multiply(nd_gradient(first, x), nd_scalar(unit)), 0.114541, 0.057270, -0.171811);
}

TEST(norms_and_their_gradients_hold_at_any_magnitude, EACH_DEVICE) {
    EACH(size, magnitudes) {
        NDArray *x =
            with_grad(in_units(ND_VALUES(3, -3, 1), ND_SHAPE(1, 1, 3), size->unit, size->dtype));
        NDArray *mean = nd_zeros(ND_SHAPE(1), .dtype = size->dtype);
        NDArray *variance = nd_ones(ND_SHAPE(1), .dtype = size->dtype);
        NDArray *one = nd_scalar(1);
        NDArray *zero = nd_scalar(0);
        double eps = size->unit > 1 ? 1e-5 : 0;
        ND_RECORD;
        check_standardised(nd_layer_norm(x, one, zero, .eps = eps), x, size->unit);
        check_standardised(nd_instance_norm(x, one, zero, .eps = eps), x, size->unit);
        check_standardised(nd_batch_norm(x, one, zero, mean, variance, .eps = eps), x, size->unit);
        CHECK_CLOSE(mean, 0);
        CHECK_CLOSE(variance, size->unit > 1 ? 1 : 0.9);
        NDArray *first = nd_index(nd_l2_normalization(x, .eps = eps), ND_AT(0), ND_AT(0), ND_AT(0));
        CHECK_CLOSE(nd_gradient(nd_multiply(first, nd_scalar(size->unit)), x), 0.120745, 0.108671,
                    -0.036224);
    }
}

TEST(the_greatest_values_have_a_mean_and_a_spread, EACH_DEVICE) {
    EACH(size, greatest) {
        NDArray *x =
            in_units(ND_VALUES(1, -1, -1, 1, 1, 1), ND_SHAPE(2, 3), size->unit, size->dtype);
        CHECK_CLOSE(over(nd_mean(x, .axis = 1), size->unit), -1.0 / 3, 1);
        CHECK_CLOSE(over(nd_std(x, .axis = 1), size->unit), sqrt(8.0 / 9), 0);
        CHECK_CLOSE(nd_layer_norm(x, nd_scalar(1), nd_scalar(0)), M_SQRT2, -M_SQRT1_2, -M_SQRT1_2,
                    0, 0, 0);
        NDArray *many = nd_full(ND_SHAPE(20000, 4), size->unit, .dtype = size->dtype);
        CHECK_CLOSE(over(nd_mean(many, .axis = 0), size->unit), 1, 1, 1, 1);
        CHECK_CLOSE(over(nd_mean(many), size->unit), 1);
    }
}

TEST(a_variance_that_fits_is_finite, EACH_DEVICE) {
    static const Magnitude outliers[] = {{ND_FLOAT32, 3e19}, {ND_FLOAT64, 3e154}};
    EACH(size, outliers) {
        NDArray *x =
            nd_multiply(nd_eye(1, .columns = 100, .dtype = size->dtype), nd_scalar(size->unit));
        CHECK_CLOSE(over(over(nd_var(x), size->unit), size->unit / 100), 0.99);
        CHECK_CLOSE(over(over(nd_var(x, .ddof = 1), size->unit), size->unit / 100), 1);
        CHECK_CLOSE(over(over(nd_moments(x).variance, size->unit), size->unit / 100), 0.99);
    }
    EACH(size, magnitudes) {
        NDArray *x = with_grad(in_units(ND_VALUES(3, -3), ND_SHAPE(2), size->unit, size->dtype));
        ND_RECORD;
        CHECK_CLOSE(over(nd_std(x), size->unit), 3);
        CHECK_CLOSE(nd_gradient(nd_std(x), x), 0.5, -0.5);
    }
}

TEST(a_range_may_be_wider_than_the_greatest_value, EACH_DEVICE) {
    EACH(size, greatest) {
        double end = size->unit;
        NDDType dtype = size->dtype;
        nd_random_seed(1);
        NDArray *wide = nd_random_uniform(-end, end, ND_SHAPE(8), .dtype = dtype);
        nd_random_seed(1);
        NDArray *narrow = nd_random_uniform(-1, 1, ND_SHAPE(8), .dtype = dtype);
        ck_assert(nd_allclose(over(wide, end), narrow, .atol = 1e-6));
        CHECK_CLOSE(over(nd_linspace(-end, end, 2, .dtype = dtype), end), -1, 1);
        CHECK_CLOSE(over(nd_linspace(end, -end, 5, .dtype = dtype), end), 1, 0.5, 0, -0.5, -1);
        CHECK_CLOSE(over(nd_arange(-end, end, .step = end * 0.6, .dtype = dtype), end), -1, -0.4,
                    0.2, 0.8);
    }
}
