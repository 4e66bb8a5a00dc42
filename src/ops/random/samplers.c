/* Samplers. Each is one element-wise program of a key and a position. */
#include "dispatch/trace.h"
#include "ndarray/fusion/fusion.h"
#include "ops/random/random.h"
#include <float.h>
#include <inttypes.h>
#include <math.h>

typedef enum Distribution {
    UNIFORM,
    NORMAL,
    EXPONENTIAL,
    GAMMA,
    POISSON,
    INTEGERS,
    BITS,
} Distribution;

typedef struct Sampling {
    NDRandomOptions options;
    NDShape shape;
    double first; /* the distribution's parameters, in the order of its function */
    double second;
    int64_t low;
    int64_t high;
    const Key *key; /* a formula's own, in place of the options'; or NULL */
} Sampling;

typedef struct Sampler {
    const Sampling *sampling;
    Program *program;
    Key key;
    Register position;
    NDDType stored;
    NDDType dtype; /* what it is computed in */
} Sampler;

static Register number(const Sampler *sampler, double value) {
    return program_number(sampler->program, value, sampler->dtype);
}

static Register integer(const Sampler *sampler, uint64_t value) {
    return program_constant(sampler->program, (Scalar){.as_long = (int64_t)value}, ND_INT64);
}

static Register scaled(const Sampler *sampler, Register value, double scale) {
    return APPLY(sampler->program, OP_MULTIPLY, value, number(sampler, scale));
}

static Register shifted(const Sampler *sampler, Register value, double shift) {
    return APPLY(sampler->program, OP_ADD, value, number(sampler, shift));
}

static Register draw(const Sampler *sampler, Opcode opcode, Key key, uint64_t argument) {
    Register key_register = integer(sampler, key.bits);
    return APPLY(sampler->program, opcode, key_register, sampler->position,
                 integer(sampler, argument));
}

static int fraction_bits(const Sampler *sampler) {
    return sampler->dtype == ND_FLOAT64 ? DBL_MANT_DIG - 1 : FLT_MANT_DIG - 1;
}

static Register whole_draw(const Sampler *sampler, Key key) {
    return program_convert(sampler->program,
                           draw(sampler, OP_RANDOM_BITS, key, (uint64_t)fraction_bits(sampler)),
                           sampler->dtype);
}

/* In [0, 1). */
static Register unit_draw(const Sampler *sampler) {
    return scaled(sampler, whole_draw(sampler, sampler->key), ldexp(1, -fraction_bits(sampler)));
}

/* Rounding could carry a sample up to the bound itself. */
static double greatest_below(double high, NDDType dtype) {
    double gap = fmax(fabs(high) * DBL_EPSILON / 4, DBL_TRUE_MIN);
    double below = high;
    while (below >= high) {
        below = scalar_to_double(dtype, scalar_from_double(dtype, high - gap));
        gap *= 2;
    }
    return below;
}

static Register sample_uniform(const Sampler *sampler) {
    double low = sampler->sampling->first;
    double high = sampler->sampling->second;
    Register unit = unit_draw(sampler);
    /* Half of the range fits where the whole does not. */
    bool is_too_wide = high - low > (sampler->dtype == ND_FLOAT64 ? DBL_MAX : FLT_MAX);
    Register sample =
        is_too_wide
            ? scaled(sampler, shifted(sampler, scaled(sampler, unit, high / 2 - low / 2), low / 2),
                     2)
            : shifted(sampler, scaled(sampler, unit, high - low), low);
    return APPLY(sampler->program, OP_MINIMUM, sample,
                 number(sampler, fmax(greatest_below(high, sampler->stored), low)));
}

/* By inversion, as JAX does it, from a draw that is strictly between -1 and 1. */
static Register sample_normal(const Sampler *sampler) {
    Register centred = shifted(sampler, scaled(sampler, unit_draw(sampler), 2),
                               ldexp(1, -fraction_bits(sampler) - 1) - 1);
    Register standard = scaled(sampler, APPLY(sampler->program, OP_ERFINV, centred), M_SQRT2);
    return shifted(sampler, scaled(sampler, standard, sampler->sampling->second),
                   sampler->sampling->first);
}

static Register sample_exponential(const Sampler *sampler) {
    Register negated = APPLY(sampler->program, OP_NEGATIVE, unit_draw(sampler));
    return scaled(sampler, APPLY(sampler->program, OP_LOG1P, negated), -sampler->sampling->first);
}

static Register sample_by_rejection(const Sampler *sampler, Opcode opcode) {
    Register high = whole_draw(sampler, key_fold_in(sampler->key, 0));
    Register low = whole_draw(sampler, key_fold_in(sampler->key, 1));
    return APPLY(sampler->program, opcode, high, low, number(sampler, sampler->sampling->first));
}

static Register sample_gamma(const Sampler *sampler) {
    return scaled(sampler, sample_by_rejection(sampler, OP_GAMMA_SAMPLE),
                  sampler->sampling->second);
}

static Register sample_poisson(const Sampler *sampler) {
    return sample_by_rejection(sampler, OP_POISSON_SAMPLE);
}

/* JAX takes a single draw modulo a large span, which favours the low values by the span's share of
 * the draw's range. Its method is kept where that share is at most 1 in 4096, or the span divides
 * the range. */
static Opcode method_for(uint64_t span, NDDType dtype) {
    bool is_wide = dtype == ND_INT64 || span > UINT32_MAX;
    bool is_power_of_two = (span & (span - 1)) == 0;
    if (!is_power_of_two && span > (uint64_t)1 << (is_wide ? 52 : 20)) {
        return OP_HUGE_RANDOM_BELOW;
    }
    return is_wide ? OP_WIDE_RANDOM_BELOW : OP_RANDOM_BELOW;
}

static Register sample_integers(const Sampler *sampler) {
    uint64_t low = (uint64_t)sampler->sampling->low;
    uint64_t span = (uint64_t)sampler->sampling->high - low;
    Register offset = draw(sampler, method_for(span, sampler->stored), sampler->key, span);
    return APPLY(sampler->program, OP_ADD, offset, integer(sampler, low));
}

static Register sample_bits(const Sampler *sampler) {
    return draw(sampler, OP_RANDOM_BITS, sampler->key, (uint64_t)sampler->sampling->high);
}

static bool sampler_write(const Call *call, Array *target) {
    static Register (*const builders[])(const Sampler *) = {
        sample_uniform, sample_normal,   sample_exponential, sample_gamma,
        sample_poisson, sample_integers, sample_bits};
    const Sampling *sampling = call->parameters;
    Fusion fusion;
    fusion_begin(&fusion, array_shape(target));
    Program *program = fusion_program(&fusion);
    Sampler sampler = {sampling,
                       program,
                       sampling->key != NULL ? *sampling->key
                                             : random_key_or_next(sampling->options.key),
                       program_position(program),
                       array_dtype(target),
                       dtype_widened(array_dtype(target))};
    fusion.drawn_levels = sampler.key.is_drawn ? caller->levels : NULL;
    fusion_store(&fusion, write_to(target, WRITE_VALUES), builders[call->op->variant](&sampler));
    return fusion_run(&fusion, NULL, NULL);
}

bool check_not_negative(const char *name, double value) {
    return (value >= 0 && isfinite(value)) ||
           FAIL(ND_ERROR_ARGUMENT, "%s must be finite and not negative, but is %g", name, value);
}

static bool check_integers(const Sampling *sampling, NDDType dtype) {
    if (sampling->low >= sampling->high) {
        return FAIL(ND_ERROR_ARGUMENT, "cannot sample from %" PRId64 " up to %" PRId64,
                    sampling->low, sampling->high);
    }
    int64_t most = dtype_exact_limit(dtype);
    int64_t least = dtype == ND_UINT8 ? 0 : -most - !dtype_is_float(dtype);
    return (sampling->low >= least && sampling->high - 1 <= most) ||
           FAIL(ND_ERROR_DTYPE, "%s cannot hold every number from %" PRId64 " up to %" PRId64,
                nd_dtype_name(dtype), sampling->low, sampling->high);
}

static bool check_distribution(Distribution distribution, const Sampling *sampling, NDDType dtype) {
    double first = sampling->first;
    double second = sampling->second;
    switch (distribution) {
    case UNIFORM:
        return (isfinite(first) && isfinite(second) && first <= second) ||
               FAIL(ND_ERROR_ARGUMENT, "cannot sample from %g up to %g", first, second);
    case NORMAL:
        return (isfinite(first) || FAIL(ND_ERROR_ARGUMENT, "loc is %g", first)) &&
               check_not_negative("scale", second);
    case GAMMA:
        return check_not_negative("alpha", first) && check_not_negative("beta", second);
    case INTEGERS:
        return check_integers(sampling, dtype);
    default:
        return check_not_negative(distribution == POISSON ? "lam" : "scale", first);
    }
}

static bool sampler_infer(const Call *call, Signature *result) {
    const Sampling *sampling = call->parameters;
    if (call->input_count == 0) {
        result->shape = sampling->shape;
        result->dtype = call->op->variant == INTEGERS ? ND_INT32 : ND_FLOAT32;
    }
    return signature_place(call, sampling->options.dtype, sampling->options.ctx, result) &&
           check_distribution((Distribution)call->op->variant, sampling, result->dtype);
}

#define SHAPE_KEYWORD KEYWORD(Sampling, shape, "The extents.")
#define UNIFORM_KEYWORDS                                                                           \
    KEYWORD(Sampling, first, "The least value.", NAMED("low")),                                    \
        KEYWORD(Sampling, second, "The bound, which is left out.", NAMED("high"))
#define NORMAL_KEYWORDS                                                                            \
    KEYWORD(Sampling, first, "The mean.", NAMED("loc")),                                           \
        KEYWORD(Sampling, second, "The standard deviation.", NAMED("scale"))

/* The default of `first` is given, and that of `second` is 1. MXNet has dtype before ctx here. */
#define SAMPLER(name, distribution, dtypes, aliases, inputs, help, example, default_first, ...)    \
    SCHEMA(name##_schema, NDRandomOptions, Sampling,                                               \
           (.options = {ND_DEFAULTS(NDRandomOptions)}, .shape = {1, {1}},                          \
            .first = (default_first), .second = 1),                                                \
           __VA_ARGS__, DTYPE_KEYWORD(NDRandomOptions), CTX_KEYWORD(NDRandomOptions),              \
           KEY_KEYWORD(NDRandomOptions));                                                          \
    NAMED_OPERATOR(                                                                                \
        random_##name, "random." #name, aliases, inputs, help, example, .schema = &name##_schema,  \
        .accepts = ACCEPTS_##dtypes, ROLES(ND_ROLE_SHAPE), .variant = (distribution),              \
        PRIMITIVE(.writes_anywhere = true, .infer = sampler_infer, .write = sampler_write))

SAMPLER(uniform, UNIFORM, FLOATS, "random_uniform uniform", "",
        "Samples that are uniform in [low, high).",
        EXAMPLE("-1, 1, shape=(2, 3)", "-1, 1, ND_SHAPE(2, 3)"), 0, UNIFORM_KEYWORDS,
        SHAPE_KEYWORD);
SAMPLER(normal, NORMAL, FLOATS, "random_normal normal", "", "Normal samples.",
        EXAMPLE("0, 1, shape=(2, 3)", "0, 1, ND_SHAPE(2, 3)"), 0, NORMAL_KEYWORDS, SHAPE_KEYWORD);
SAMPLER(randn, NORMAL, FLOATS, "", "", "Normal samples, with the shape first.",
        EXAMPLE("2, 3", "ND_SHAPE(2, 3)"), 0, SHAPE_KEYWORD, NORMAL_KEYWORDS);
SAMPLER(randint, INTEGERS, NUMBERS, "random_randint", "",
        "Whole numbers from [low, high), by default as int32.",
        EXAMPLE("0, 10, shape=5", "0, 10, ND_SHAPE(5)"), 0,
        KEYWORD(Sampling, low, "The least value.", REQUIRED),
        KEYWORD(Sampling, high, "The bound, which is left out.", REQUIRED), SHAPE_KEYWORD);
SAMPLER(gamma, GAMMA, FLOATS, "random_gamma", "", "Gamma samples.",
        EXAMPLE("2, 1, shape=3", "2, 1, ND_SHAPE(3)"), 1,
        KEYWORD(Sampling, first, "The shape parameter.", NAMED("alpha")),
        KEYWORD(Sampling, second, "The scale.", NAMED("beta")), SHAPE_KEYWORD);
SAMPLER(exponential, EXPONENTIAL, FLOATS, "", "", "Exponential samples.",
        EXAMPLE("2, shape=3", "2, ND_SHAPE(3)"), 1,
        KEYWORD(Sampling, first, "The mean.", NAMED("scale")), SHAPE_KEYWORD);
SAMPLER(poisson, POISSON, FLOATS, "random_poisson", "", "Poisson samples, as floats.",
        EXAMPLE("4, shape=3", "4, ND_SHAPE(3)"), 1,
        KEYWORD(Sampling, first, "The mean.", NAMED("lam")), SHAPE_KEYWORD);
SAMPLER(uniform_like, UNIFORM, FLOATS, "", "data", "Uniform samples in the shape of an array.",
        EXAMPLE("x, low=-1, high=1", "x, -1, 1"), 0, UNIFORM_KEYWORDS);
SAMPLER(normal_like, NORMAL, FLOATS, "", "data", "Normal samples in the shape of an array.",
        EXAMPLE("x, loc=0, scale=2", "x, 0, 2"), 0, NORMAL_KEYWORDS);

static NDArray *sample(const Operator *op, double first, double second, NDShape shape,
                       const NDRandomOptions *options) {
    return operator_call(op, NO_INPUTS, options,
                         &(Sampling){.shape = shape, .first = first, .second = second});
}

NDArray *(nd_random_uniform)(double low, double high, NDShape shape,
                             const NDRandomOptions *options) {
    return sample(&random_uniform_operator, low, high, shape, options);
}

NDArray *(nd_random_normal)(double loc, double scale, NDShape shape,
                            const NDRandomOptions *options) {
    return sample(&random_normal_operator, loc, scale, shape, options);
}

NDArray *(nd_random_randn)(NDShape shape, const NDRandomOptions *options) {
    return sample(&random_randn_operator, 0, 1, shape, options);
}

NDArray *(nd_random_gamma)(double alpha, double beta, NDShape shape,
                           const NDRandomOptions *options) {
    return sample(&random_gamma_operator, alpha, beta, shape, options);
}

NDArray *(nd_random_exponential)(double scale, NDShape shape, const NDRandomOptions *options) {
    return sample(&random_exponential_operator, scale, 0, shape, options);
}

NDArray *(nd_random_poisson)(double lam, NDShape shape, const NDRandomOptions *options) {
    return sample(&random_poisson_operator, lam, 0, shape, options);
}

NDArray *(nd_random_randint)(int64_t low, int64_t high, NDShape shape,
                             const NDRandomOptions *options) {
    return operator_call(&random_randint_operator, NO_INPUTS, options,
                         &(Sampling){.shape = shape, .low = low, .high = high});
}

NDArray *(nd_random_uniform_like)(NDArray *data, double low, double high,
                                  const NDRandomOptions *options) {
    return operator_call(&random_uniform_like_operator, ND_LIST(data), options,
                         &(Sampling){.first = low, .second = high});
}

NDArray *(nd_random_normal_like)(NDArray *data, double loc, double scale,
                                 const NDRandomOptions *options) {
    return operator_call(&random_normal_like_operator, ND_LIST(data), options,
                         &(Sampling){.first = loc, .second = scale});
}

Array *(op_random_uniform)(double low, double high, NDShape shape, const NDRandomOptions *options) {
    return op_apply(&random_uniform_operator, (Inputs){0}, &(Sampling){*options, shape, low, high});
}

Array *op_random_normal(double loc, double scale, NDShape shape, const NDRandomOptions *options) {
    return op_apply(&random_normal_operator, (Inputs){0}, &(Sampling){*options, shape, loc, scale});
}

PRIVATE_OPERATOR(bits, "random.bits", "", .schema = &uniform_schema, .variant = BITS,
                 PRIMITIVE(.infer = sampler_infer, .write = sampler_write));

Array *random_bits_array(Key key, int bits, const NDShape *shape, NDContext ctx) {
    Sampling sampling = {{.dtype = ND_INT64, .ctx = ctx}, *shape, .high = bits, .key = &key};
    trace_note_bytes(&key.bits, sizeof key.bits);
    return op_apply(&bits_operator, (Inputs){0}, &sampling);
}

Array *random_uniform_array(Key key, double low, double high, const NDShape *shape, NDDType dtype,
                            NDContext ctx) {
    Sampling sampling = {{.dtype = dtype, .ctx = ctx}, *shape, low, high, .key = &key};
    trace_note_bytes(&key.bits, sizeof key.bits);
    return op_apply(&random_uniform_operator, (Inputs){0}, &sampling);
}

Array *random_normal_array(Key key, const NDShape *shape, NDDType dtype, NDContext ctx) {
    Sampling sampling = {{.dtype = dtype, .ctx = ctx}, *shape, 0, 1, .key = &key};
    trace_note_bytes(&key.bits, sizeof key.bits);
    return op_apply(&random_normal_operator, (Inputs){0}, &sampling);
}
