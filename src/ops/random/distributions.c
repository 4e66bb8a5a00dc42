/* Samplers whose parameters are arrays, and those that are made of other samplers. Uniform, normal
 * and exponential samples are functions of their parameters, and so have gradients. */
#include "ops/index/index.h"
#include "ops/math/elementwise.h"
#include "ops/random/random.h"
#include <float.h>
#include <math.h>

typedef enum Family {
    UNIFORM,
    NORMAL,
    EXPONENTIAL,
    GAMMA,
    POISSON,
    NEGATIVE_BINOMIAL,
    GENERALIZED_NEGATIVE_BINOMIAL
} Family;

typedef struct Draws {
    Key key;
    NDShape shape;
    NDDType dtype; /* float32 or float64 */
    NDContext ctx;
} Draws;

PRIVATE_OPERATOR(gamma_sample, "random.gamma", "high low alpha", .traits = NO_HISTORY,
                 ELEMENTWISE(OP_GAMMA_SAMPLE, .backward = NULL));
PRIVATE_OPERATOR(poisson_sample, "random.poisson", "high low lam", .traits = NO_HISTORY,
                 ELEMENTWISE(OP_POISSON_SAMPLE, .backward = NULL));

/* As in samplers.c, two whole numbers seed each element's own stream. */
static Array *by_rejection(const Operator *op, const Draws *draws, Key key, Array *parameter) {
    int bits = draws->dtype == ND_FLOAT64 ? DBL_MANT_DIG - 1 : FLT_MANT_DIG - 1;
    Array *high = random_bits_array(key_fold_in(key, 0), bits, &draws->shape, draws->ctx);
    Array *low = random_bits_array(key_fold_in(key, 1), bits, &draws->shape, draws->ctx);
    return op_apply(op, INPUTS(op_cast(high, draws->dtype), op_cast(low, draws->dtype), parameter),
                    NULL);
}

static Array *unit_draws(const Draws *draws) {
    return random_uniform_array(draws->key, 0, 1, &draws->shape, draws->dtype, draws->ctx);
}

/* A Poisson sample whose mean is a gamma sample. */
static Array *mixed_poisson(const Draws *draws, Array *alpha, Array *scale, Array *plain_mean) {
    Array *mean = op_multiply(
        by_rejection(&gamma_sample_operator, draws, key_fold_in(draws->key, 2), alpha), scale);
    return by_rejection(&poisson_sample_operator, draws, draws->key,
                        choose(scale, mean, plain_mean));
}

static Array *draw(Family family, const Draws *draws, Array *first, Array *second) {
    switch (family) {
    case UNIFORM:
        return op_add(first, op_multiply(unit_draws(draws), op_subtract(second, first)));
    case NORMAL:
        return op_add(first, op_multiply(random_normal_array(draws->key, &draws->shape,
                                                             draws->dtype, draws->ctx),
                                         second));
    case EXPONENTIAL:
        return op_divide(op_negative(op_log1p(op_negative(unit_draws(draws)))), first);
    case GAMMA:
        return op_multiply(by_rejection(&gamma_sample_operator, draws, draws->key, first), second);
    case POISSON:
        return by_rejection(&poisson_sample_operator, draws, draws->key, first);
    case NEGATIVE_BINOMIAL:
        return mixed_poisson(draws, first, op_divide(one_minus(second), second), op_scalar(0));
    default:
        return mixed_poisson(draws, op_reciprocal(choose(second, second, op_scalar(1))),
                             op_multiply(first, second), first);
    }
}

/* Each parameter lies from its least to its greatest, and is finite. */
static const struct {
    double least[2];
    double greatest_second;
    const char *complaint;
} domains[] = {
    [UNIFORM] = {{-INFINITY, -INFINITY}, INFINITY, "low and high must be finite, and in order"},
    [NORMAL] = {{-INFINITY, 0},
                INFINITY,
                "the mean must be finite, and the deviation finite and not negative"},
    [EXPONENTIAL] = {{FLT_MIN, 0}, INFINITY, "lam must be finite and positive"},
    [GAMMA] = {{0, 0}, INFINITY, "alpha and beta must be finite and not negative"},
    [POISSON] = {{0, 0}, INFINITY, "lam must be finite and not negative"},
    [NEGATIVE_BINOMIAL] = {{0, FLT_MIN},
                           1,
                           "k must be finite and not negative, and p above 0 and at most 1"},
    [GENERALIZED_NEGATIVE_BINOMIAL] = {{0, 0},
                                       INFINITY,
                                       "mu and alpha must be finite and not negative"},
};

static Array *lies_within(Array *x, Array *least, double greatest) {
    return op_logical_and(op_isfinite(x), op_logical_and(op_greater_equal(x, least),
                                                         op_lesser_equal(x, op_scalar(greatest))));
}

static Array *are_in_domain(Family family, Array *first, Array *second) {
    Array *least = family == UNIFORM ? first : op_scalar(domains[family].least[1]);
    return op_logical_and(lies_within(first, op_scalar(domains[family].least[0]), INFINITY),
                          lies_within(second, least, domains[family].greatest_second));
}

static Array *with_axes_for_draws(Array *parameter, NDDType dtype, int count) {
    NDShape shape = layout_of(parameter).shape;
    return shape_extend(&shape, &(NDShape){count, {1, 1, 1, 1, 1, 1, 1, 1}}, 0, count)
               ? reshape_exactly(as_dtype(parameter, dtype), &shape)
               : NULL;
}

static NDDType float_dtype(const Composition *self, NDDType option, NDDType fallback) {
    NDDType dtype = chosen_dtype(self, option, fallback);
    return dtype_check(dtype) &&
                   (dtype_is_float(dtype) ||
                    FAIL(ND_ERROR_DTYPE, "works on floats, not on %s", nd_dtype_name(dtype)))
               ? dtype
               : ND_DTYPE_INVALID;
}

static Array *sample_compose(const Composition *self) {
    const NDSampleOptions *options = self->parameters;
    Family family = (Family)self->call->op->variant;
    Array *last = self->inputs[self->input_count - 1];
    NDDType dtype =
        float_dtype(self, options->dtype, dtype_is_float(self->dtype) ? self->dtype : ND_FLOAT32);
    Draws draws = {.ctx = self->ctx};
    if (call_status() != ND_OK || !shape_check(&options->shape) ||
        !shape_broadcast(&self->shape, array_shape(last), &draws.shape) ||
        !shape_extend(&draws.shape, &options->shape, 0, options->shape.ndim) ||
        !shape_check(&draws.shape)) {
        return NULL;
    }
    draws.dtype = dtype_widened(dtype);
    draws.key = random_key_or_next(options->key);
    Array *first = with_axes_for_draws(self->data, draws.dtype, options->shape.ndim);
    Array *second = with_axes_for_draws(last, draws.dtype, options->shape.ndim);
    Array *is_valid = are_in_domain(family, op_detach(first), op_detach(second));
    ND_DETAIL_MODE(nd_is_recording() && family <= EXPONENTIAL, nd_is_training());
    /* A device runs ahead of the check, and must not reject for ever. */
    Array *samples = draw(family, &draws, choose(is_valid, first, op_scalar(1)),
                          choose(is_valid, second, op_scalar(1)));
    return as_dtype(insist(samples, is_valid, domains[family].complaint), dtype);
}

OPTIONS_SCHEMA(sample_schema, NDSampleOptions,
               KEYWORD(NDSampleOptions, shape, "The shape of the draws from each distribution.",
                       IMPLIES("()")),
               KEYWORD(NDSampleOptions, dtype, "The element type; by default the parameters'.",
                       DTYPE),
               KEY_KEYWORD(NDSampleOptions));

#define SAMPLER(name, family, inputs, help, PUBLIC, ...)                                           \
    OPERATOR(sample_##name, "", inputs, help, .schema = &sample_schema,                            \
             .accepts = ACCEPTS_NUMBERS, .traits = (family) > EXPONENTIAL ? NO_HISTORY : 0,        \
             .variant = (family), .compose = sample_compose, __VA_ARGS__);                         \
    PUBLIC(sample_##name, NDSampleOptions)
#define ONE_EXAMPLE EXAMPLE("x, shape=2", "x, .shape = ND_SHAPE(2)")
#define TWO_EXAMPLE                                                                                \
    EXAMPLE("i, nd.ones(2), shape=3", "i, nd_ones(ND_SHAPE(2)), .shape = ND_SHAPE(3)")

SAMPLER(uniform, UNIFORM, "low high", "Uniform samples between each pair of bounds.", PUBLIC_BINARY,
        TWO_EXAMPLE)
SAMPLER(normal, NORMAL, "mu sigma", "Normal samples for each mean and deviation.", PUBLIC_BINARY,
        TWO_EXAMPLE)
SAMPLER(exponential, EXPONENTIAL, "lam", "Exponential samples for each rate.", PUBLIC_UNARY,
        ONE_EXAMPLE)
SAMPLER(gamma, GAMMA, "alpha beta", "Gamma samples for each shape and scale.", PUBLIC_BINARY,
        TWO_EXAMPLE)
SAMPLER(poisson, POISSON, "lam", "Poisson samples for each mean.", PUBLIC_UNARY, ONE_EXAMPLE)
SAMPLER(negative_binomial, NEGATIVE_BINOMIAL, "k p", "Negative binomial samples for each k and p.",
        PUBLIC_BINARY, TWO_EXAMPLE)
SAMPLER(generalized_negative_binomial, GENERALIZED_NEGATIVE_BINOMIAL, "mu alpha",
        "Negative binomial samples for each mean and dispersion.", PUBLIC_BINARY, TWO_EXAMPLE)

typedef struct Numbers {
    NDRandomOptions options;
    NDShape shape;
    double first;
    double second;
} Numbers;

static bool numbers_are_in_domain(Family family, const Numbers *given) {
    return (isfinite(given->first) && isfinite(given->second) &&
            given->first >= domains[family].least[0] && given->second >= domains[family].least[1] &&
            given->second <= domains[family].greatest_second) ||
           FAIL(ND_ERROR_ARGUMENT, "%s", domains[family].complaint);
}

static Array *numbers_compose(const Composition *self) {
    const Numbers *given = self->parameters;
    Family family = (Family)self->call->op->variant;
    bool has_model = self->input_count > 0;
    NDDType dtype = float_dtype(self, given->options.dtype, has_model ? self->dtype : ND_FLOAT32);
    Draws draws = {.shape = has_model ? self->shape : given->shape, .ctx = given->options.ctx};
    if (call_status() != ND_OK || !numbers_are_in_domain(family, given) ||
        !shape_check(&draws.shape)) {
        return NULL;
    }
    if (draws.ctx.type == ND_DEVICE_DEFAULT) {
        draws.ctx = self->call->out != NULL ? context_of(self->call->out) : self->ctx;
    }
    draws.dtype = dtype_widened(dtype);
    draws.key = random_key_or_next(given->options.key);
    Array *first = op_full(ND_SHAPE_0D, given->first, draws.dtype, draws.ctx);
    return as_dtype(
        draw(family, &draws, first, op_full(ND_SHAPE_0D, given->second, draws.dtype, draws.ctx)),
        dtype);
}

#define FIRST(name, help) KEYWORD(Numbers, first, help, NAMED(name))
#define SECOND(name, help) KEYWORD(Numbers, second, help, NAMED(name))
#define SUCCESSES                                                                                  \
    FIRST("k", "How many successes end the trials."), SECOND("p", "The probability of a success.")
#define DISPERSION FIRST("mu", "The mean."), SECOND("alpha", "The variance is mu + alpha * mu^2.")
#define EXTENTS KEYWORD(Numbers, shape, "The extents.")

#define OF_NUMBERS(name, family, aliases, inputs, help, example, ...)                              \
    SCHEMA(                                                                                        \
        name##_schema, NDRandomOptions, Numbers,                                                   \
        (.options = {ND_DEFAULTS(NDRandomOptions)}, .shape = {1, {1}}, .first = 1, .second = 1),   \
        __VA_ARGS__, DTYPE_KEYWORD(NDRandomOptions), CTX_KEYWORD(NDRandomOptions),                 \
        KEY_KEYWORD(NDRandomOptions));                                                             \
    NAMED_OPERATOR(random_##name, "random." #name, aliases, inputs, help, example,                 \
                   .schema = &name##_schema, .accepts = ACCEPTS_FLOATS, .traits = NO_HISTORY,      \
                   ROLES(ND_ROLE_SHAPE), .variant = (family), .compose = numbers_compose)

OF_NUMBERS(negative_binomial, NEGATIVE_BINOMIAL, "random_negative_binomial", "",
           "How many failures come before k successes, as floats.",
           EXAMPLE("3, 0.5, shape=4", "3, 0.5, ND_SHAPE(4)"), SUCCESSES, EXTENTS);
OF_NUMBERS(generalized_negative_binomial, GENERALIZED_NEGATIVE_BINOMIAL,
           "random_generalized_negative_binomial", "",
           "Negative binomial samples, for a mean and a dispersion.",
           EXAMPLE("3, 0.5, shape=4", "3, 0.5, ND_SHAPE(4)"), DISPERSION, EXTENTS);
OF_NUMBERS(gamma_like, GAMMA, "", "data", "Gamma samples in the shape of an array.",
           EXAMPLE("x, alpha=2, beta=1", "x, 2, 1"), FIRST("alpha", "The shape parameter."),
           SECOND("beta", "The scale."));
OF_NUMBERS(exponential_like, EXPONENTIAL, "", "data",
           "Exponential samples in the shape of an array.", EXAMPLE("x, lam=2", "x, 2"),
           FIRST("lam", "The rate, which is 1 over the mean."));
OF_NUMBERS(poisson_like, POISSON, "", "data", "Poisson samples in the shape of an array.",
           EXAMPLE("x, lam=2", "x, 2"), FIRST("lam", "The mean."));
OF_NUMBERS(negative_binomial_like, NEGATIVE_BINOMIAL, "", "data",
           "Negative binomial samples in the shape of an array.",
           EXAMPLE("x, k=3, p=0.5", "x, 3, 0.5"), SUCCESSES);
OF_NUMBERS(generalized_negative_binomial_like, GENERALIZED_NEGATIVE_BINOMIAL, "", "data",
           "The same, for a mean and a dispersion.", EXAMPLE("x, mu=3, alpha=0.5", "x, 3, 0.5"),
           DISPERSION);

#define PUBLIC_WITH_SHAPE(name)                                                                    \
    NDArray *(nd_##name)(double first, double second, NDShape shape,                               \
                         const NDRandomOptions *options) {                                         \
        return operator_call(&name##_operator, NO_INPUTS, options,                                 \
                             &(Numbers){.shape = shape, first, second});                           \
    }
#define PUBLIC_LIKE_OF_ONE(name)                                                                   \
    NDArray *(nd_##name)(NDArray * data, double lam, const NDRandomOptions *options) {             \
        return operator_call(&name##_operator, ND_LIST(data), options, &(Numbers){.first = lam});  \
    }
#define PUBLIC_LIKE_OF_TWO(name)                                                                   \
    NDArray *(nd_##name)(NDArray * data, double first, double second,                              \
                         const NDRandomOptions *options) {                                         \
        return operator_call(&name##_operator, ND_LIST(data), options,                             \
                             &(Numbers){.first = first, second});                                  \
    }

PUBLIC_WITH_SHAPE(random_negative_binomial)
PUBLIC_WITH_SHAPE(random_generalized_negative_binomial)
PUBLIC_LIKE_OF_TWO(random_gamma_like)
PUBLIC_LIKE_OF_ONE(random_exponential_like)
PUBLIC_LIKE_OF_ONE(random_poisson_like)
PUBLIC_LIKE_OF_TWO(random_negative_binomial_like)
PUBLIC_LIKE_OF_TWO(random_generalized_negative_binomial_like)
