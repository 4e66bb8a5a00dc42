/* The functions that the CPU's loops compute inline, at each vector width. */
#include "support.h"

#include "base/half.h"
#include <float.h>

enum {
    SAMPLES = 1 << 18
};

static void choose_width(void) {
    const char *const widths[] = {"128", "256", "512"};
    setenv("NDARRAY_VECTOR_BITS", widths[test_repeat()], 1);
}

/* Every 16411th bit pattern, so every exponent and both signs. */
static double worst_error(NDArray *(*function)(NDArray *, const NDOptions *),
                          double (*exact)(double)) {
    static float inputs[SAMPLES];
    for (uint32_t item = 0; item < SAMPLES; item++) {
        inputs[item] = float_from_bits(item * 16411U);
    }
    double *results =
        read_doubles(function(nd_from_host(inputs, sizeof inputs, ND_SHAPE(SAMPLES)), NULL));
    double worst = 0;
    for (int item = 0; item < SAMPLES; item++) {
        double wanted = exact(inputs[item]);
        if (!isfinite((float)wanted)) {
            REQUIRE(isnan(wanted) ? isnan(results[item]) : isinf(results[item]), "at %g",
                    inputs[item]);
            continue;
        }
        double last_place = fmax(ldexp(1, ilogb(fmax(fabs(wanted), FLT_MIN)) - 23), FLT_TRUE_MIN);
        REQUIRE(!isnan(results[item]), "NaN at %g", inputs[item]);
        worst = fmax(worst, fabs(results[item] - wanted) / last_place);
    }
    free(results);
    return worst;
}

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

REPEATED_TEST(exp_tanh_and_sigmoid_are_within_a_few_units_in_the_last_place, ON_HOST, 3) {
    choose_width();
    ck_assert_double_le(worst_error(nd_exp, exp), 1.5);
    ck_assert_double_le(worst_error(nd_tanh, tanh), 3);
    ck_assert_double_le(worst_error(nd_sigmoid, logistic), 3);
    ck_assert_double_le(worst_error(nd_log, log), 1);
}

TEST(infinities_and_nan_pass_through_as_they_should, EACH_DEVICE) {
    NDArray *special = VECTOR(-INFINITY, INFINITY, NAN);
    CHECK_VALUES(nd_exp(special), 0, INFINITY, NAN);
    CHECK_VALUES(nd_tanh(special), -1, 1, NAN);
    CHECK_VALUES(nd_sigmoid(special), 0, 1, NAN);
    CHECK_VALUES(nd_relu(special), 0, INFINITY, NAN);
    CHECK_VALUES(nd_sign(special), -1, 1, 0);
    CHECK_VALUES(nd_maximum(nd_scalar(1), special), 1, INFINITY, NAN);
    CHECK_VALUES(nd_minimum(special, nd_scalar(1)), -INFINITY, 1, NAN);
    CHECK_VALUES(nd_max(special), NAN);
    CHECK_VALUES(nd_argmin(VECTOR(1, NAN, -5, NAN)), 1);
}
