/* Batches of sequences that have their own lengths. */
#include "ops/index/index.h"

typedef struct Sequences {
    NDSequenceOptions options;
    bool uses_length; /* MXNet's switch; the lengths alone are enough here */
} Sequences;

/* The last two are int64, and broadcast against the data. */
typedef struct Timeline {
    int axis;
    Array *steps;
    Array *lengths;
} Timeline;

static bool read_timeline(const Composition *self, Timeline *timeline) {
    const Sequences *given = self->parameters;
    int axis = given->options.axis;
    if (self->shape.ndim < 2) {
        return FAIL(ND_ERROR_SHAPE, "data needs axes for time and batch, but has shape %s",
                    SHAPE_TEXT(&self->shape));
    }
    if (axis != 0 && axis != 1) {
        return FAIL(ND_ERROR_ARGUMENT, "the axis of time must be 0 or 1, not %d", axis);
    }
    if (given->uses_length && self->input_count == 1) {
        return FAIL(ND_ERROR_ARGUMENT, "use_sequence_length needs a sequence_length");
    }
    NDShape batch = ND_SHAPE(self->shape.dims[1 - axis]);
    Array *lengths = self->input_count > 1
                         ? whole_numbers(self->inputs[1])
                         : op_full(batch, (double)self->shape.dims[axis], ND_INT64, self->ctx);
    NDShape shape = shape_of(lengths);
    if (!shape_equal(&shape, &batch)) {
        return FAIL(ND_ERROR_SHAPE, "data of shape %s needs a sequence_length of shape %s, not %s",
                    SHAPE_TEXT(&self->shape), SHAPE_TEXT(&batch), SHAPE_TEXT(&shape));
    }
    shape = line_along(&self->shape, 1 - axis);
    *timeline = (Timeline){axis, counting_along(&self->shape, axis, self->ctx),
                           reshape_exactly(lengths, &shape)};
    return true;
}

/* The data at these steps, which broadcast to `count` steps of each sequence. */
static Array *take_steps(const Composition *self, int axis, Array *steps, int64_t count) {
    NDShape shape = self->shape;
    shape.dims[axis] = count;
    NDShape around = shape_around(&shape, axis);
    Array *positions = resolve_or_complain(steps, self->shape.dims[axis],
                                           "a sequence_length is out of range: it has a "
                                           "fraction, no last step, or more steps than the data");
    positions = reshape_exactly(broadcast_exactly(positions, &shape), &around);
    return reshape_exactly(gather(reshape_around(self->data, axis), positions), &shape);
}

static Array *sequence_last_compose(const Composition *self) {
    Timeline time;
    if (!read_timeline(self, &time)) {
        return NULL;
    }
    NDShape shape = shape_without_axis(&self->shape, time.axis);
    return reshape_exactly(take_steps(self, time.axis, plus(time.lengths, -1), 1), &shape);
}

static Array *sequence_mask_compose(const Composition *self) {
    double value = ((const Sequences *)self->parameters)->options.value;
    Timeline time;
    return read_timeline(self, &time)
               ? choose(op_lesser(time.steps, time.lengths), self->data, op_scalar(value))
               : NULL;
}

static Array *sequence_reverse_compose(const Composition *self) {
    Timeline time;
    if (!read_timeline(self, &time)) {
        return NULL;
    }
    Array *mirrored = op_subtract(plus(time.lengths, -1), time.steps);
    return take_steps(self, time.axis,
                      choose(op_lesser(time.steps, time.lengths), mirrored, time.steps),
                      self->shape.dims[time.axis]);
}

#define LENGTH_KEYWORDS                                                                            \
    KEYWORD(NDSequenceOptions, sequence_length,                                                    \
            "One for each sequence; by default they are whole.", ROLE(INDEX)),                     \
        KEYWORD(Sequences, uses_length, "Insist on a sequence_length.",                            \
                NAMED("use_sequence_length"))
#define TIME_KEYWORD KEYWORD(NDSequenceOptions, axis, "Of time: 0 or 1.")

PARAMETERS_SCHEMA(sequence_schema, NDSequenceOptions, Sequences, LENGTH_KEYWORDS, TIME_KEYWORD);
PARAMETERS_SCHEMA(mask_schema, NDSequenceOptions, Sequences, LENGTH_KEYWORDS,
                  KEYWORD(NDSequenceOptions, value, "What to fill with."), TIME_KEYWORD);

#define SEQUENCE_OPERATOR(name, alias, keywords, help)                                             \
    COMPOSITE(                                                                                     \
        name, alias, "data", help, .schema = &(keywords),                                          \
        EXAMPLE("x, i + 1, axis=1", "x, .sequence_length = nd_add(i, nd_scalar(1)), .axis = 1"));  \
    PUBLIC_UNARY(name, NDSequenceOptions)

SEQUENCE_OPERATOR(sequence_last, "SequenceLast", sequence_schema, "Each sequence's last step.")
SEQUENCE_OPERATOR(sequence_mask, "SequenceMask", mask_schema,
                  "Fills each sequence from its length on.")
SEQUENCE_OPERATOR(sequence_reverse, "SequenceReverse", sequence_schema,
                  "Reverses each sequence up to its length.")
