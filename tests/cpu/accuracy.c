/* The functions that the CPU's loops compute inline, at each vector width. */
#include "cpu/helpers.h"

#include "base/half.h"
#include <float.h>

enum {
    SAMPLES = 1 << 18
};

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

/* By Newton's method, on whichever of erf and erfc keeps its precision. */
static double inverse_erf(double x) {
    double size = fabs(x);
    double root = 0;
    for (int step = 0; step < 30 && size < 1; step++) {
        double excess = size < 0.5 ? erf(root) - size : (1 - size) - erfc(root);
        root -= excess / (M_2_SQRTPI * exp(-root * root));
    }
    return size < 1 ? copysign(root, x) : size == 1 ? x * INFINITY : NAN;
}

REPEATED_TEST(inline_functions_are_within_a_few_units_in_the_last_place, ON_HOST, WIDTHS) {
    choose_width();
    ck_assert_double_le(worst_error(nd_exp, exp), 1.5);
    ck_assert_double_le(worst_error(nd_tanh, tanh), 3);
    ck_assert_double_le(worst_error(nd_sigmoid, logistic), 3);
    ck_assert_double_le(worst_error(nd_log, log), 1);
    ck_assert_double_le(worst_error(nd_erfc, erfc), 5);
    ck_assert_double_le(worst_error(nd_erfinv, inverse_erf), 4);
}

TEST(infinities_and_nan_pass_through_as_they_should, EACH_DEVICE) {
    NDArray *special = VECTOR(-INFINITY, INFINITY, NAN);
    CHECK_VALUES(nd_exp(special), 0, INFINITY, NAN);
    CHECK_VALUES(nd_tanh(special), -1, 1, NAN);
    CHECK_VALUES(nd_sigmoid(special), 0, 1, NAN);
    CHECK_VALUES(nd_erfc(special), 2, 0, NAN);
    CHECK_VALUES(nd_erfinv(VECTOR(-1, 1, NAN, 2)), -INFINITY, INFINITY, NAN, NAN);
    CHECK_VALUES(nd_relu(special), 0, INFINITY, NAN);
    CHECK_VALUES(nd_sign(special), -1, 1, 0);
    CHECK_VALUES(nd_maximum(nd_scalar(1), special), 1, INFINITY, NAN);
    CHECK_VALUES(nd_minimum(special, nd_scalar(1)), -INFINITY, 1, NAN);
    CHECK_VALUES(nd_max(special), NAN);
    CHECK_VALUES(nd_argmin(VECTOR(1, NAN, -5, NAN)), 1);
}
