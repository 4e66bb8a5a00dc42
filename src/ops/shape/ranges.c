/* Operators whose elements are a function of their position. */
#include "dispatch/trace.h"
#include "ndarray/fusion/fusion.h"
#include "ops/shape/shape.h"
#include <float.h>
#include <inttypes.h>
#include <math.h>

/* A program of the element's row-major number, as int64. */
typedef struct Pattern {
    Fusion fusion;
    Program *program;
    Register position;
} Pattern;

static void pattern_begin(Pattern *pattern, const Array *target) {
    fusion_begin(&pattern->fusion, array_shape(target));
    pattern->program = fusion_program(&pattern->fusion);
    pattern->position = program_position(pattern->program);
}

static Register with_integer(Pattern *pattern, Opcode opcode, Register value, int64_t integer) {
    return APPLY(pattern->program, opcode, value,
                 program_constant(pattern->program, (Scalar){.as_long = integer}, ND_INT64));
}

/* start + steps * step */
static Register stepped(Pattern *pattern, Register steps, Number start, Number step,
                        NDDType dtype) {
    Program *program = pattern->program;
    Register count = program_convert(program, steps, dtype);
    Register distance = APPLY(program, OP_MULTIPLY, count,
                              program_constant(program, scalar_from_number(dtype, step), dtype));
    return APPLY(program, OP_ADD, distance,
                 program_constant(program, scalar_from_number(dtype, start), dtype));
}

/* 2 where the span overflows the dtype, so that values must be found at half their size; else 1. */
static int unit_for(Number span, NDDType dtype) {
    return fabsl(span) > (dtype == ND_FLOAT64 ? DBL_MAX : FLT_MAX) ? 2 : 1;
}

static Register from_unit(Pattern *pattern, Register value, int unit) {
    return unit == 2 ? APPLY(pattern->program, OP_ADD, value, value) : value;
}

static bool pattern_end(Pattern *pattern, Array *target, Register value) {
    fusion_store(&pattern->fusion, write_to(target, WRITE_VALUES), value);
    return fusion_run(&pattern->fusion, NULL, NULL);
}

#define PATTERN_OPERATOR(name, dtypes, help, example)                                              \
    OPERATOR(name, "", "", help, example, .schema = &name##_schema, .accepts = ACCEPTS_##dtypes,   \
             PRIMITIVE(.writes_anywhere = true, .infer = name##_infer, .write = name##_write))

typedef struct Arange {
    NDArangeOptions options;
    Number start;
    Number stop;
    Number step;
    bool is_by_name; /* then `step` is given, and `stop` is NaN if it is left out */
} Arange;

static Arange complete_range(const Call *call) {
    Arange range = *(const Arange *)call->parameters;
    range.step = range.is_by_name ? range.step : range.options.step;
    if (range.is_by_name && isnan(range.stop)) {
        range.stop = range.start;
        range.start = 0;
    }
    return range;
}

/* Floats are counted in doubles, so that a step such as 0.1 gives as many values as in NumPy. */
static Number count_steps(const Arange *range, NDDType dtype) {
    Number span = range->stop - range->start;
    bool in_doubles = dtype_is_float(dtype) && isfinite((double)span);
    Number steps = in_doubles ? (double)span / (double)range->step : span / range->step;
    return fmaxl(ceill(steps), 0);
}

static bool arange_infer(const Call *call, Signature *result) {
    const Arange complete = complete_range(call);
    const Arange *range = &complete;
    Number step = range->step;
    if (!signature_place(call, range->options.dtype, range->options.ctx, result)) {
        return false;
    }
    Number steps = count_steps(range, result->dtype);
    Number count = steps * (Number)range->options.repeat;
    if (!isfinite(range->stop - range->start) || !isfinite(step) || step == 0 || count > 0x1p62) {
        return FAIL(ND_ERROR_ARGUMENT, "cannot count from %Lg to %Lg in steps of %Lg", range->start,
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
    const Arange complete = complete_range(call);
    const Arange *range = &complete;
    NDDType dtype =
        dtype_is_float(array_dtype(target)) ? dtype_widened(array_dtype(target)) : ND_INT64;
    Pattern pattern;
    pattern_begin(&pattern, target);
    trace_note_bytes(&range->options.step, sizeof range->options.step);
    Register steps = pattern.position;
    if (range->options.repeat > 1) {
        steps = with_integer(&pattern, OP_DIVIDE, steps, range->options.repeat);
    }
    int unit = dtype_is_float(dtype) ? unit_for(range->stop - range->start, dtype) : 1;
    Register value = stepped(&pattern, steps, range->start / unit, range->step / unit, dtype);
    return pattern_end(&pattern, target, from_unit(&pattern, value, unit));
}

SCHEMA(arange_schema, NDArangeOptions, Arange,
       (.options = {ND_DEFAULTS(NDArangeOptions)}, .stop = NAN, .step = 1, .is_by_name = true),
       KEYWORD(Arange, start, "The first value."),
       KEYWORD(Arange, stop, "The end, which is left out. Without it, start is the end."),
       KEYWORD(Arange, step, "The distance between values."),
       KEYWORD(NDArangeOptions, repeat, "How many times each appears."),
       PLACE_KEYWORDS(NDArangeOptions));
PATTERN_OPERATOR(arange, NUMBERS, "Evenly spaced values from start up to stop.",
                 EXAMPLE("0, 10, step=2", "0, 10, .step = 2"));

Array *op_arange(int64_t count, NDDType dtype, NDContext ctx) {
    Arange range = {{ND_DEFAULTS(NDArangeOptions).dtype = dtype, .ctx = ctx}, .stop = count};
    return op_apply(&arange_operator, (Inputs){0}, &range);
}

Array *counting_along(const NDShape *shape, int axis, NDContext ctx) {
    NDShape line = line_along(shape, axis);
    return reshape_exactly(op_arange(shape->dims[axis], ND_INT64, ctx), &line);
}

bool check_positions_fit(NDDType dtype, int64_t extent) {
    return dtype_check(dtype) &&
           (extent - 1 <= dtype_exact_limit(dtype) ||
            FAIL(ND_ERROR_DTYPE,
                 "%s cannot hold positions up to %" PRId64 "; choose the dtype int64",
                 nd_dtype_name(dtype), extent - 1));
}

NDArray *(nd_arange)(double start, double stop, const NDArangeOptions *options) {
    return nd_arange_exact(start, stop, options);
}

NDArray *nd_arange_exact(long double start, long double stop, const NDArangeOptions *options) {
    return operator_call(&arange_operator, NO_INPUTS, options,
                         &(Arange){.start = start, .stop = stop});
}

typedef struct Linspace {
    NDLinspaceOptions options;
    Number start;
    Number stop;
    int64_t count;
} Linspace;

static bool linspace_infer(const Call *call, Signature *result) {
    const Linspace *line = call->parameters;
    result->shape = ND_SHAPE(line->count);
    if (!isfinite((double)line->start) || !isfinite((double)line->stop)) {
        return FAIL(ND_ERROR_ARGUMENT, "cannot space values from %Lg to %Lg", line->start,
                    line->stop);
    }
    return signature_place(call, line->options.dtype, line->options.ctx, result) &&
           dtype_check_number(result->dtype, truncl(line->start)) &&
           dtype_check_number(result->dtype, truncl(line->stop));
}

/* Each step is a whole part and a remainder, so that nothing is rounded. Integer sums wrap, which
 * suits a span of more than INT64_MAX. */
static bool write_whole_line(const Linspace *line, int64_t intervals, Array *target) {
    bool rises = line->stop >= line->start;
    uint64_t span = (uint64_t)fabsl(line->stop - line->start);
    int64_t whole = (int64_t)(span / (uint64_t)intervals);
    int64_t rest = (int64_t)(span % (uint64_t)intervals);
    Pattern pattern;
    pattern_begin(&pattern, target);
    Program *program = pattern.program;
    Register rests = with_integer(&pattern, OP_MULTIPLY, pattern.position, rises ? rest : -rest);
    Register below =
        APPLY(program, OP_ADD, with_integer(&pattern, OP_FLOOR_DIVIDE, rests, intervals),
              stepped(&pattern, pattern.position, line->start, rises ? whole : -whole, ND_INT64));
    Register rounds_up = APPLY(program, OP_AND, with_integer(&pattern, OP_LESSER, below, 0),
                               with_integer(&pattern, OP_MODULO, rests, intervals));
    return pattern_end(&pattern, target, APPLY(program, OP_ADD, below, rounds_up));
}

/* The second half counts back from the stop, so that both ends are exact. */
static bool linspace_write(const Call *call, Array *target) {
    const Linspace *line = call->parameters;
    int64_t intervals = max_int64(line->count - line->options.endpoint, 1);
    if (!dtype_is_float(array_dtype(target)) && intervals <= INT32_MAX &&
        line->start == truncl(line->start) && line->stop == truncl(line->stop)) {
        return write_whole_line(line, intervals, target);
    }
    NDDType dtype = dtype_widened(array_dtype(target));
    if (!dtype_is_float(dtype)) {
        dtype = array_device(target)->has_float64 ? ND_FLOAT64 : ND_FLOAT32;
    }
    int unit = unit_for(line->stop - line->start, dtype);
    Number start = line->start / unit;
    Number stop = line->stop / unit;
    double step = (double)(stop - start) / (double)intervals;
    Pattern pattern;
    pattern_begin(&pattern, target);
    Register rising = stepped(&pattern, pattern.position, start, step, dtype);
    Register falling =
        stepped(&pattern, with_integer(&pattern, OP_SUBTRACT, pattern.position, intervals), stop,
                step, dtype);
    Register is_late =
        program_convert(pattern.program,
                        with_integer(&pattern, OP_GREATER, pattern.position, intervals / 2), dtype);
    Register value = APPLY(pattern.program, OP_WHERE, is_late, falling, rising);
    return pattern_end(&pattern, target, from_unit(&pattern, value, unit));
}

PARAMETERS_SCHEMA(linspace_schema, NDLinspaceOptions, Linspace,
                  KEYWORD(Linspace, start, "The first value.", REQUIRED),
                  KEYWORD(Linspace, stop, "The end.", REQUIRED),
                  KEYWORD(Linspace, count, "How many values.", NAMED("num"), REQUIRED),
                  KEYWORD(NDLinspaceOptions, endpoint, "Whether the end is the last value."),
                  PLACE_KEYWORDS(NDLinspaceOptions));
PATTERN_OPERATOR(linspace, NUMBERS, "A given number of evenly spaced values.",
                 EXAMPLE("0, 1, 5", "0, 1, 5"));

NDArray *(nd_linspace)(double start, double stop, int64_t num, const NDLinspaceOptions *options) {
    return nd_linspace_exact(start, stop, num, options);
}

NDArray *nd_linspace_exact(long double start, long double stop, int64_t num,
                           const NDLinspaceOptions *options) {
    return operator_call(&linspace_operator, NO_INPUTS, options,
                         &(Linspace){.start = start, .stop = stop, .count = num});
}

typedef struct Eye {
    NDEyeOptions options;
    int64_t rows;
} Eye;

static bool eye_infer(const Call *call, Signature *result) {
    const Eye *eye = call->parameters;
    result->shape =
        ND_SHAPE(eye->rows, eye->options.columns != 0 ? eye->options.columns : eye->rows);
    return signature_place(call, eye->options.dtype, eye->options.ctx, result);
}

static bool eye_write(const Call *call, Array *target) {
    TEMPORARIES;
    UNRECORDED;
    Array *plain = op_detach(target);
    return op_assign(plain, op_scalar(0)) &&
           op_assign(view_diagonal(plain, 0, 1, ((const Eye *)call->parameters)->options.k),
                     op_scalar(1));
}

PARAMETERS_SCHEMA(eye_schema, NDEyeOptions, Eye,
                  KEYWORD(Eye, rows, "The number of rows.", NAMED("N"), REQUIRED),
                  KEYWORD(NDEyeOptions, columns, "The number of columns; 0 means N.", NAMED("M")),
                  KEYWORD(NDEyeOptions, k, "Which diagonal: above the main one if positive."),
                  PLACE_KEYWORDS(NDEyeOptions));
PATTERN_OPERATOR(eye, ANY, "Ones on a diagonal, and zeros elsewhere.",
                 EXAMPLE("2, M=3", "2, .columns = 3"));

NDArray *(nd_eye)(int64_t rows, const NDEyeOptions *options) {
    return operator_call(&eye_operator, NO_INPUTS, options, &(Eye){.rows = rows});
}

typedef struct Iota {
    NDCreateOptions options;
    NDShape shape;
    int axis;
} Iota;

static bool iota_infer(const Call *call, Signature *result) {
    const Iota *iota = call->parameters;
    int axis = 0;
    result->shape = iota->shape;
    return shape_check(&result->shape) && axis_resolve(iota->axis, result->shape.ndim, &axis) &&
           signature_place(call, iota->options.dtype, iota->options.ctx, result) &&
           check_positions_fit(result->dtype, result->shape.dims[axis]);
}

static bool iota_write(const Call *call, Array *target) {
    const NDShape *shape = array_shape(target);
    NDShape around =
        shape_around(shape, (((const Iota *)call->parameters)->axis + shape->ndim) % shape->ndim);
    Pattern pattern;
    pattern_begin(&pattern, target);
    Register row = with_integer(&pattern, OP_DIVIDE, pattern.position, around.dims[2]);
    return pattern_end(&pattern, target, with_integer(&pattern, OP_MODULO, row, around.dims[1]));
}

PARAMETERS_SCHEMA(iota_schema, NDCreateOptions, Iota,
                  KEYWORD(Iota, shape, "The extents.", REQUIRED),
                  KEYWORD(Iota, axis, "The axis to count along."), PLACE_KEYWORDS(NDCreateOptions));
PATTERN_OPERATOR(iota, NUMBERS, "Each element is its own index along an axis.",
                 EXAMPLE("(2, 3), axis=1", "ND_SHAPE(2, 3), 1"));

NDArray *(nd_iota)(NDShape shape, int axis, const NDCreateOptions *options) {
    return operator_call(&iota_operator, NO_INPUTS, options, &(Iota){.shape = shape, .axis = axis});
}
