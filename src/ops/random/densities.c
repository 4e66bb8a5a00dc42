/* Probability densities and masses. Each parameter has the samples' shape without their last axis.
 * As in MXNet, the gamma's beta and the exponential's lam are rates here. */
#include "ops/index/index.h"
#include <math.h>

/* The parameters have been given an axis, so that they broadcast against x. */
typedef Array *LogDensity(Array *x, Array *first, Array *second);

static Array *within(Array *is_possible, Array *logarithm) {
    return choose(op_logical_not(is_possible), op_scalar(-INFINITY), logarithm);
}

/* These are true of NaN, so that it goes through. */
static Array *is_not_below(Array *x, Array *least) {
    return op_logical_not(op_lesser(x, least));
}

static Array *from_zero_on(Array *x, Array *logarithm) {
    return within(is_not_below(x, op_scalar(0)), logarithm);
}

/* a * log(b), which is 0 where a is. */
static Array *times_log(Array *a, Array *b) {
    return chain(a, op_log(b));
}

static Array *uniform(Array *x, Array *low, Array *high) {
    Array *level =
        op_add(op_negative(op_log(op_subtract(high, low))), choose(op_isnan(x), x, op_scalar(0)));
    return within(op_logical_and(is_not_below(x, low), is_not_below(high, x)), level);
}

static Array *normal(Array *x, Array *mean, Array *deviation) {
    Array *standard = op_divide(op_subtract(x, mean), deviation);
    return op_subtract(times(op_square(standard), -0.5),
                       plus(op_log(deviation), log(2 * M_PI) / 2));
}

static Array *gamma_density(Array *x, Array *alpha, Array *rate) {
    Array *constant = op_subtract(op_multiply(alpha, op_log(rate)), op_gammaln(alpha));
    return from_zero_on(
        x, op_add(constant, op_subtract(times_log(plus(alpha, -1), x), op_multiply(rate, x))));
}

static Array *exponential(Array *x, Array *rate, Array *unused) {
    (void)unused;
    return from_zero_on(x, op_subtract(op_log(rate), op_multiply(rate, x)));
}

static Array *poisson(Array *x, Array *mean, Array *unused) {
    (void)unused;
    return from_zero_on(x,
                        op_subtract(op_subtract(times_log(x, mean), mean), op_gammaln(plus(x, 1))));
}

static Array *negative_binomial(Array *x, Array *k, Array *p) {
    Array *ways =
        op_subtract(op_gammaln(op_add(x, k)), op_add(op_gammaln(plus(x, 1)), op_gammaln(k)));
    return from_zero_on(x,
                        op_add(ways, op_add(times_log(k, p), chain(x, op_log1p(op_negative(p))))));
}

static Array *generalized_negative_binomial(Array *x, Array *mean, Array *alpha) {
    return negative_binomial(x, op_reciprocal(alpha),
                             op_reciprocal(plus(op_multiply(mean, alpha), 1)));
}

static Array *dirichlet(Array *x, Array *alpha, Array *unused) {
    (void)unused;
    Array *terms = from_zero_on(x, op_subtract(times_log(plus(alpha, -1), x), op_gammaln(alpha)));
    return op_add(op_sum(terms, .axis = -1), op_gammaln(op_sum(alpha, .axis = -1)));
}

/* A vector of samples may also have parameters of shape (1,). */
static Array *lined_up(const Composition *self, int input, int axis) {
    NDShape own = shape_of(self->inputs[input]);
    NDShape expected = axis >= 0 ? shape_without_axis(&self->shape, axis) : self->shape;
    if (axis < 0 ||
        !(shape_equal(&own, &expected) || (expected.ndim == 0 && shape_size(&own) == 1))) {
        return REFUSE(
            ND_ERROR_SHAPE,
            "samples of shape %s need parameters without the axis of the draws, not of shape %s",
            SHAPE_TEXT(&self->shape), SHAPE_TEXT(&own));
    }
    return view_with_new_axis(reshape_exactly(self->inputs[input], &expected), axis);
}

static Array *density_of(const Composition *self, LogDensity *formula) {
    int axis = self->shape.ndim - (formula == dirichlet ? 2 : 1);
    Array *first = lined_up(self, 1, axis);
    Array *logarithm =
        formula(self->data, first, self->input_count > 2 ? lined_up(self, 2, axis) : NULL);
    return ((const NDDensityOptions *)self->parameters)->is_log ? logarithm : op_exp(logarithm);
}

OPTIONS_SCHEMA(density_schema, NDDensityOptions,
               KEYWORD(NDDensityOptions, is_log, "Give the logarithm."));

#define DENSITY(name, formula, inputs, help, PUBLIC, ...)                                          \
    static Array *random_pdf_##name##_compose(const Composition *self) {                           \
        return density_of(self, formula);                                                          \
    }                                                                                              \
    COMPOSITE(random_pdf_##name, "", "sample " inputs, help, .schema = &density_schema,            \
              .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE, EXAMPLE(__VA_ARGS__));  \
    PUBLIC(random_pdf_##name, NDDensityOptions)
#define ONE_PARAMETER PUBLIC_BINARY, "x, i + 1", "x, nd_add(i, nd_scalar(1))"
#define TWO_PARAMETERS                                                                             \
    PUBLIC_TERNARY, "x, nd.ones(2), nd.full(2, 0.5)",                                              \
        "x, nd_ones(ND_SHAPE(2)), nd_full(ND_SHAPE(2), 0.5)"
#define DEFINE(...) DENSITY(__VA_ARGS__)

DEFINE(uniform, uniform, "low high", "The uniform density.", PUBLIC_TERNARY, "x, i, i + 4",
       "x, i, nd_add(i, nd_scalar(4))")
DEFINE(normal, normal, "mu sigma", "The normal density.", TWO_PARAMETERS)
DEFINE(gamma, gamma_density, "alpha beta", "The gamma density, where beta is the rate.",
       TWO_PARAMETERS)
DEFINE(exponential, exponential, "lam", "The exponential density, where lam is the rate.",
       ONE_PARAMETER)
DEFINE(poisson, poisson, "lam", "The Poisson probability.", ONE_PARAMETER)
DEFINE(negative_binomial, negative_binomial, "k p",
       "The probability of so many failures before k successes, each of probability p.",
       TWO_PARAMETERS)
DEFINE(generalized_negative_binomial, generalized_negative_binomial, "mu alpha",
       "The negative binomial probability, for a mean and a dispersion.", TWO_PARAMETERS)
DEFINE(dirichlet, dirichlet, "alpha", "The Dirichlet density of samples of (..., draws, classes).",
       PUBLIC_BINARY, "x.softmax(), x[0]", "nd_softmax(x), nd_index(x, ND_AT(0))")
