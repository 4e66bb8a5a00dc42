/* Operators whose elements are a function of their position. */
#include "ndarray/fusion.h"
#include "ops/families.h"
#include <math.h>

typedef struct Arange {
    NDArangeOptions options;
    double start;
    double stop;
} Arange;

static bool arange_infer(const Call *call, Signature *result) {
    const Arange *range = call->parameters;
    double step = range->options.step;
    if (!signature_place(call, range->options.dtype, range->options.ctx, result)) {
        return false;
    }
    double steps = fmax(ceil((range->stop - range->start) / step), 0);
    double count = steps * (double)range->options.repeat;
    if (!isfinite(range->stop - range->start) || !isfinite(step) || step == 0 || count > 0x1p62) {
        return FAIL(ND_ERROR_ARGUMENT, "cannot count from %g to %g in steps of %g", range->start,
                    range->stop, step);
    }
    if (range->options.repeat < 1) {
        return FAIL(ND_ERROR_ARGUMENT, "repeat must be at least 1");
    }
    result->shape = ND_SHAPE((int64_t)count);
    NDDType dtype = result->dtype;
    return steps == 0 || (dtype_check_number(dtype, range->start) &&
                          dtype_check_number(dtype_is_float(dtype) ? dtype : ND_INT64, step) &&
                          dtype_check_number(dtype, range->start + (steps - 1) * step));
}

static bool arange_write(const Call *call, Array *target) {
    const Arange *range = call->parameters;
    NDDType dtype =
        dtype_is_float(array_dtype(target)) ? dtype_widened(array_dtype(target)) : ND_INT64;
    Fusion fusion;
    fusion_begin(&fusion, array_shape(target));
    Program *program = fusion_program(&fusion);
    Register position = program_position(program);
    if (range->options.repeat > 1) {
        Scalar repeat = {.as_long = range->options.repeat};
        position = APPLY(program, OP_DIVIDE, position, program_constant(program, repeat, ND_INT64));
    }
    Register steps = program_convert(program, position, dtype);
    Register step = program_number(program, range->options.step, dtype);
    Register distance = APPLY(program, OP_MULTIPLY, steps, step);
    Register value = APPLY(program, OP_ADD, program_number(program, range->start, dtype), distance);
    fusion_store(&fusion, write_to(target, WRITE_VALUES), value);
    return fusion_run(&fusion, NULL, NULL);
}

SCHEMA(arange_schema, NDArangeOptions, Arange, (.options = {ND_DEFAULTS(NDArangeOptions)}),
       KEYWORD("start", DOUBLE, Arange, start, "0", "The first value."),
       KEYWORD("stop", DOUBLE, Arange, stop, REQUIRED, "The end, which is left out."),
       KEYWORD("step", DOUBLE, Arange, options.step, "1", "The distance between values."),
       KEYWORD("repeat", INT64, Arange, options.repeat, "1", "How many times each appears."),
       PLACE_KEYWORDS(Arange, options));

static const Operator arange_operator = {
    {"arange", "nd_arange", "", "", "Evenly spaced values from start up to stop."},
    &arange_schema,
    .accepts = ACCEPTS_NUMBERS,
    .traits = WRITES_ANYWHERE,
    .infer = arange_infer,
    .write = arange_write,
};

NDArray *(nd_arange)(double start, double stop, const NDArangeOptions *options) {
    return operator_call(&arange_operator, NO_INPUTS, options,
                         &(Arange){.start = start, .stop = stop});
}

const Operator *const range_operators[] = {&arange_operator, NULL};
