/* Random bits, and the samplers' distributions. */
#include "support.h"

#include "device/scalar_math.h"

/* The known answers that the Random123 library publishes for Threefry-2x32-20. */
TEST(threefry_gives_the_published_answers, ON_HOST) {
    ck_assert_uint_eq(threefry(0, 0), 0x6b20015999ba4efeU);
    ck_assert_uint_eq(threefry(UINT64_MAX, UINT64_MAX), 0x1cb996fcbb002be7U);
    ck_assert_uint_eq(threefry(0x13198a2e03707344U, 0x243f6a8885a308d3U), 0xc4923a9c483df7a0U);
}

static NDArray *second_draw(uint64_t seed, NDContext ctx) {
    nd_random_seed(seed);
    nd_random_uniform(0, 1, ND_SHAPE(1), .ctx = ctx);
    return nd_as_in_context(nd_random_uniform(-2, 3, ND_SHAPE(50000), .ctx = ctx), nd_cpu(0));
}

TEST(a_seed_gives_the_same_uniforms_on_every_device, EACH_DEVICE) {
    NDArray *here = second_draw(5, nd_default_context());
    CHECK_VALUES(nd_mean(nd_equal(here, second_draw(5, nd_cpu(0)))), 1);
    ck_assert_double_lt(nd_asscalar(nd_mean(nd_equal(here, second_draw(6, nd_cpu(0))))), 0.001);
    ck_assert_double_eq_tol(nd_asscalar(nd_mean(here)), 0.5, 0.03);
}

TEST(uniforms_never_round_up_to_the_bound, EACH_DEVICE) {
    NDArray *samples = nd_random_uniform(1, 2, ND_SHAPE(10000), .dtype = ND_BFLOAT16);
    CHECK_VALUES(nd_max(samples), 2 - 0x1p-7);
    CHECK_VALUES(nd_min(samples), 1);
    CHECK_ERROR(nd_random_uniform(1, 0, ND_SHAPE(1)) == NULL, ND_ERROR_ARGUMENT, "from 1 up to 0");
}

TEST(keys_and_their_samples_are_those_of_jax, EACH_DEVICE) {
    NDRandomKey key = nd_random_key(42);
    NDRandomKey halves[2];
    nd_random_split(key, 2, halves);
    ck_assert(halves[0].words[0] == 1832780943 && halves[0].words[1] == 270669613);
    ck_assert(halves[1].words[0] == 64467757 && halves[1].words[1] == 2916123636);
    CHECK_VALUES(nd_random_uniform(0, 1, ND_SHAPE(5), .key = key), 0.48870957F, 0.6797972F,
                 0.6162715F, 0.5610161F, 0.4506446F);
    CHECK_CLOSE(nd_random_randn(ND_SHAPE(5), .key = key), -0.028304616, 0.46713185, 0.29570296,
                0.15354592, -0.12403282);
}

TEST(a_key_leaves_the_stream_alone_even_when_it_is_zero, ON_HOST) {
    double first = nd_asscalar(nd_random_randn(ND_SHAPE(1)));
    nd_random_seed(0);
    nd_random_shuffle(VECTOR(1, 2, 3), .key = nd_random_key(0));
    CHECK_VALUES(nd_random_randn(ND_SHAPE(1)), first);
}

enum {
    DRAWS = 100000
};

/* Kolmogorov's distance between the samples and a distribution, at its 0.1% bound. */
static void check_distribution(NDArray *samples, double (*at_most)(double, double),
                               double parameter) {
    double *sorted = read_doubles(nd_sort(nd_as_in_context(samples, nd_cpu(0))));
    for (int item = 0; item < DRAWS - 1; item++) {
        if (sorted[item] < sorted[item + 1]) {
            double distance = fabs((item + 1.0) / DRAWS - at_most(sorted[item], parameter));
            REQUIRE(distance < 1.95 / sqrt(DRAWS), "with parameter %g, the distance at %g is %g",
                    parameter, sorted[item], distance);
        }
    }
    REQUIRE(sorted[0] < sorted[DRAWS - 1], "with parameter %g, every sample is %g", parameter,
            sorted[0]);
    free(sorted);
}

static double normal_at_most(double x, double scale) {
    return erfc(-x / scale / sqrt(2)) / 2;
}

static double gamma_at_most(double x, double alpha) {
    double term = exp(alpha * log(x) - x - lgamma(alpha + 1));
    double total = 0;
    for (int step = 1; term > 1e-12 || step < x - alpha; step++) {
        total += term;
        term *= x / (alpha + step);
    }
    return total;
}

static double poisson_at_most(double count, double mean) {
    return 1 - gamma_at_most(mean, count + 1);
}

static double die_at_most(double face, double faces) {
    return (face + 1) / faces;
}

TEST(samples_have_their_distributions, EACH_DEVICE) {
    const NDShape shape = ND_SHAPE(DRAWS);
    const double parameters[] = {0.3, 1, 9.5, 10, 300};
    check_distribution(nd_random_normal(0, 3, shape), normal_at_most, 3);
    check_distribution(nd_random_exponential(1, shape), gamma_at_most, 1);
    check_distribution(nd_random_randint(0, 7, shape), die_at_most, 7);
    check_distribution(nd_random_multinomial(nd_ones(ND_SHAPE(11)), .shape = shape), die_at_most,
                       11);
    for (int item = 0; item < 5; item++) {
        check_distribution(nd_random_gamma(parameters[item], 1, shape), gamma_at_most,
                           parameters[item]);
        check_distribution(nd_random_poisson(parameters[item], shape), poisson_at_most,
                           parameters[item]);
    }
    check_distribution(nd_subtract(nd_random_poisson(1e6, shape), nd_scalar(1e6)), normal_at_most,
                       1e3);
    check_distribution(nd_subtract(nd_random_gamma(1e6, 1, shape), nd_scalar(1e6)), normal_at_most,
                       1e3);
}

TEST(a_weight_of_zero_is_never_drawn_and_bad_weights_fail, EACH_DEVICE) {
    NDArray *weights = nd_relu(nd_random_normal(-2, 1, ND_SHAPE(50000)));
    ck_assert_double_gt(nd_asscalar(nd_min(nd_take(
                            weights, nd_random_multinomial(weights, .shape = ND_SHAPE(DRAWS))))),
                        0);
    NDArray *const bad[] = {VECTOR(0, 0), VECTOR(1, -1), VECTOR(1, NAN), VECTOR(INFINITY, 1)};
    for (int item = 0; item < 4; item++) {
        CHECK_ERROR(nd_wait(nd_random_multinomial(bad[item])) != ND_OK, ND_ERROR_ARGUMENT,
                    "the weights must be");
    }
}

TEST(parameters_that_make_no_sense_are_refused, ON_HOST) {
    CHECK_ERROR(nd_random_normal(0, -1, ND_SHAPE(1)) == NULL, ND_ERROR_ARGUMENT, "scale");
    CHECK_ERROR(nd_random_gamma(NAN, 1, ND_SHAPE(1)) == NULL, ND_ERROR_ARGUMENT, "alpha");
    CHECK_ERROR(nd_random_randint(3, 3, ND_SHAPE(1)) == NULL, ND_ERROR_ARGUMENT, "from 3 up to 3");
    CHECK_ERROR(nd_random_randint(0, 257, ND_SHAPE(1), .dtype = ND_UINT8) == NULL, ND_ERROR_DTYPE,
                "uint8");
    ck_assert_double_lt(nd_asscalar(nd_min(nd_random_randint(INT32_MIN, 1LL << 31, ND_SHAPE(99)))),
                        -1e9);
}

/* A dart of 23 bits could hit only the even positions. */
TEST(multinomial_draws_resolve_weights_below_a_floats_precision, ON_HOST) {
    NDArray *weights = nd_ones(ND_SHAPE(1 << 24));
    NDArray *draws = nd_random_multinomial(weights, .shape = ND_SHAPE(4000));
    ck_assert_double_eq_tol(nd_asscalar(nd_mean(nd_modulo(draws, nd_scalar(2)))), 0.5, 0.04);
}

static void check_moments(NDArray *samples, NDArray *means, NDArray *variances) {
    NDMoments moments = nd_moments(samples, .axis = -1);
    ck_assert(nd_allclose(moments.mean, means, .rtol = 0.04));
    ck_assert(nd_allclose(moments.variance, variances, .rtol = 0.1));
}

TEST(each_distribution_follows_its_own_parameters, EACH_DEVICE) {
    NDShape draws = ND_SHAPE(DRAWS);
    check_moments(nd_sample_gamma(VECTOR(0.5, 9), VECTOR(2), .shape = draws), VECTOR(1, 18),
                  VECTOR(2, 36));
    check_moments(nd_sample_poisson(VECTOR(2, 50), .shape = draws), VECTOR(2, 50), VECTOR(2, 50));
    check_moments(nd_sample_negative_binomial(VECTOR(3, 8), VECTOR(0.5, 0.25), .shape = draws),
                  VECTOR(3, 24), VECTOR(6, 96));
    check_moments(
        nd_sample_generalized_negative_binomial(VECTOR(4, 4), VECTOR(0.5, 0), .shape = draws),
        VECTOR(4, 4), VECTOR(12, 4));
    check_moments(nd_random_negative_binomial(3, 0.5, draws), VECTOR(3), VECTOR(6));
}

TEST(parameters_that_are_out_of_range_are_errors, EACH_DEVICE) {
    CHECK_ERROR(nd_wait(nd_sample_poisson(VECTOR(1, NAN))), ND_ERROR_ARGUMENT,
                "lam must be finite");
    CHECK_ERROR(nd_wait(nd_sample_uniform(VECTOR(2), VECTOR(1))), ND_ERROR_ARGUMENT, "in order");
    CHECK_ERROR(nd_wait(nd_sample_normal(VECTOR(0), VECTOR(-1))), ND_ERROR_ARGUMENT, "deviation");
    CHECK_ERROR(!nd_random_negative_binomial(1, 0, ND_SHAPE(1)), ND_ERROR_ARGUMENT, "p above 0");
}
