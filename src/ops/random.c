/* The seeded stream, and its samplers. Each draw gets a key, and an element's bits are Threefry of
 * that key and its position, so they do not depend on the device or on how work is split. */
#include "device/scalar_math.h"
#include "ndarray/fusion.h"
#include "ops/families.h"
#include <float.h>
#include <math.h>

static struct {
    uint64_t seed;
    uint64_t draws;
} stream;

void nd_random_seed(uint64_t seed) {
    PUBLIC_CALL(NULL);
    stream.seed = seed;
    stream.draws = 0;
}

uint64_t random_next_key(void) {
    return threefry(stream.seed, stream.draws++);
}

/* In [0, 1), as float32 or float64. */
static Register unit_uniform(Program *program, uint64_t key, NDDType dtype) {
    int bits = dtype == ND_FLOAT64 ? DBL_MANT_DIG - 1 : FLT_MANT_DIG - 1;
    Register key_register = program_constant(program, (Scalar){.as_long = (int64_t)key}, ND_INT64);
    Register position = program_position(program);
    Register count = program_number(program, bits, ND_INT64);
    Register draw = program_convert(
        program, APPLY(program, OP_RANDOM_BITS, key_register, position, count), dtype);
    return APPLY(program, OP_MULTIPLY, draw, program_number(program, ldexp(1, -bits), dtype));
}

typedef struct Uniform {
    NDRandomOptions options;
    double low;
    double high;
    NDShape shape;
} Uniform;

static bool uniform_infer(const Call *call, Signature *result) {
    const Uniform *uniform = call->parameters;
    result->shape = uniform->shape;
    if (!isfinite(uniform->high - uniform->low) || uniform->low > uniform->high) {
        return FAIL(ND_ERROR_ARGUMENT, "cannot sample from %g up to %g", uniform->low,
                    uniform->high);
    }
    return signature_place(call, uniform->options.dtype, uniform->options.ctx, result);
}

/* Rounding could carry a sample up to `high` itself. */
static double greatest_sample(const Uniform *uniform, NDDType dtype) {
    double gap = fmax(fabs(uniform->high) * DBL_EPSILON / 4, DBL_TRUE_MIN);
    double below = uniform->high;
    while (below >= uniform->high) {
        below = scalar_to_double(dtype, scalar_from_double(dtype, uniform->high - gap));
        gap *= 2;
    }
    return fmax(below, uniform->low);
}

static bool uniform_write(const Call *call, Array *target) {
    const Uniform *uniform = call->parameters;
    NDDType dtype = dtype_widened(array_dtype(target));
    Fusion fusion;
    fusion_begin(&fusion, array_shape(target));
    Program *program = fusion_program(&fusion);
    Register sample = unit_uniform(program, random_next_key(), dtype);
    sample = APPLY(program, OP_MULTIPLY, sample,
                   program_number(program, uniform->high - uniform->low, dtype));
    sample = APPLY(program, OP_ADD, sample, program_number(program, uniform->low, dtype));
    sample = APPLY(program, OP_MINIMUM, sample,
                   program_number(program, greatest_sample(uniform, array_dtype(target)), dtype));
    fusion_store(&fusion, write_to(target, WRITE_VALUES), sample);
    return fusion_run(&fusion, NULL, NULL);
}

SCHEMA(uniform_schema, NDRandomOptions, Uniform,
       (.options = {ND_DEFAULTS(NDRandomOptions)}, .high = 1, .shape = {1, {1}}),
       KEYWORD("low", DOUBLE, Uniform, low, "0", "The least value."),
       KEYWORD("high", DOUBLE, Uniform, high, "1", "The bound, which is left out."),
       KEYWORD("shape", SHAPE, Uniform, shape, "(1,)", "The extents."),
       PLACE_KEYWORDS(Uniform, options));

static const Operator uniform_operator = {
    {"random.uniform", "nd_random_uniform", "random_uniform uniform", "",
     "Samples that are uniform in [low, high)."},
    &uniform_schema,
    .accepts = ACCEPTS_FLOATS,
    .traits = WRITES_ANYWHERE,
    .infer = uniform_infer,
    .write = uniform_write,
};

NDArray *(nd_random_uniform)(double low, double high, NDShape shape,
                             const NDRandomOptions *options) {
    return operator_call(&uniform_operator, NO_INPUTS, options,
                         &(Uniform){.low = low, .high = high, .shape = shape});
}

const Operator *const random_operators[] = {&uniform_operator, NULL};
