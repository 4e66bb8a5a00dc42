/* The loss of connectionist temporal classification. An example's *symbols* are the blank and then
 * its labels, and its *emissions* are their log-probabilities at each step. */
#include "ops/math/routine.h"
#include "ops/nn/layer.h"
#include <math.h>

enum {
    EMISSIONS, /* (batch, steps, symbols) */
    SYMBOLS,   /* (batch, symbols, 1) */
    LENGTHS    /* (batch, 2, 1): of the steps, and of the labels */
};

static bool alignment_infer(const Call *call, Signature *result) {
    (void)call;
    result->shape.ndim = 1;
    return true;
}

static bool alignment_write(const Call *call, Array *target) {
    TEMPORARIES;
    Array *emissions = call->inputs[EMISSIONS];
    const int64_t *dims = array_shape(emissions)->dims;
    int64_t states = 2 * dims[2] - 1;
    const int64_t terms_per_state = 64;
    RoutineKernel routine = {ROUTINE_ALIGN_LABELS, .work = terms_per_state * dims[1] * states,
                             .sizes = {(int32_t)dims[1], (int32_t)dims[2], call->node != NULL}};
    Array *slopes = blank_like(emissions, shape_of(emissions));
    Inputs outputs =
        INPUTS(target, slopes, blank_like(emissions, ND_SHAPE(dims[0], dims[1], states)),
               blank_like(emissions, ND_SHAPE(dims[0], 2, states)));
    return run_routine(&routine, (Inputs){call->inputs, 3}, outputs) &&
           (call->node == NULL || call_save_extra(call, 0, slopes));
}

static void alignment_backward(const Backward *step) {
    if (step->extras[0] == NULL) { /* the batch is empty */
        return;
    }
    NDShape lined_up = line_along(input_shape(step, EMISSIONS), 0);
    step->shares[EMISSIONS] =
        chain(reshape_exactly(step->gradients[0], &lined_up), step->extras[0]);
}

/* Moves each state's value on by so many states. */
static Array *from_earlier(Array *states, int64_t distance) {
    NDShape shape = layout_of(states).shape;
    distance = min_int64(distance, shape.dims[1]);
    Array *none = op_full(ND_SHAPE(shape.dims[0], distance, 1), -INFINITY, dtype_of(states),
                          context_of(states));
    return op_concat(INPUTS(none, view_slice(states, 1, 0, shape.dims[1] - distance)), 1);
}

/* The same recursion as the routine's, from a start before the first step. */
static Array *alignment_formula(const Composition *self) {
    Array *const *inputs = self->inputs;
    NDShape shape = ND_SHAPE(self->shape.dims[0], 2 * self->shape.dims[2] - 1, 1);
    Array *states =
        reshape_exactly(counting_along(&shape, 1, self->ctx), &ND_SHAPE(1, shape.dims[1], 1));
    Array *own =
        op_multiply(op_modulo(states, op_scalar(2)), plus(op_divide(states, op_scalar(2)), 1));
    Array *former = op_maximum(plus(own, -1), op_scalar(0));
    Array *may_jump = op_logical_and(
        former, op_not_equal(gather(inputs[SYMBOLS], own), gather(inputs[SYMBOLS], former)));
    Array *emissions = gather(view_permuted(self->data, (int[]){0, 2, 1}), own);
    Array *nothing = op_full(shape, -INFINITY, self->dtype, self->ctx);
    Array *paths = choose(states, nothing, op_scalar(0));
    for (int64_t time = 0; time < self->shape.dims[1] && call_status() == ND_OK; time++) {
        Array *ways = op_concat(INPUTS(paths, from_earlier(paths, 1),
                                       choose(may_jump, from_earlier(paths, 2), nothing)),
                                2);
        Array *next = op_add(op_logsumexp(ways, .axis = 2, .keepdims = true),
                             view_slice(emissions, 2, time, 1));
        paths = choose(op_greater(view_slice(inputs[LENGTHS], 1, 0, 1), op_scalar((double)time)),
                       next, paths);
    }
    Array *last = times(view_slice(inputs[LENGTHS], 1, 1, 1), 2);
    Array *is_end = op_logical_or(op_equal(states, last), op_equal(plus(states, 1), last));
    return op_negative(op_logsumexp(choose(is_end, paths, nothing), .axes = ND_AXES(1, 2)));
}

PRIVATE_OPERATOR(alignment, "ctc_loss", "emissions symbols lengths",
                 ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX, ND_ROLE_INDEX),
                 PRIMITIVE(.infer = alignment_infer, .write = alignment_write,
                           .backward = alignment_backward, .extra_count = 1,
                           .always_saves = SAVES_EVERY_INPUT, .unfused = alignment_formula));

typedef struct Ctc {
    NDCtcOptions options;
    bool use_data_lengths;
    bool use_label_lengths;
} Ctc;

static Array *checked_lengths(const char *name, Array *lengths, int64_t batch, int64_t most) {
    return check_has_shape(name, lengths, ND_SHAPE(batch))
               ? reshape_exactly(
                     resolve_or_complain(
                         lengths, most + 1,
                         "a length is not a whole number from 0 to the extent of its axis"),
                     &ND_SHAPE(batch, 1, 1))
               : NULL;
}

/* Without lengths, an example's labels end before the first that is the blank or is negative. */
static Array *label_lengths_of(const Composition *self, Array *labels, double blank) {
    const Ctc *ctc = self->parameters;
    NDShape shape = layout_of(labels).shape;
    if (ctc->options.label_lengths != ND_ABSENT) {
        return checked_lengths("label_lengths", self->inputs[self->input_count - 1], shape.dims[0],
                               shape.dims[1]);
    }
    Array *is_padding =
        op_logical_or(op_equal(labels, op_scalar(blank)), op_lesser(labels, op_scalar(0)));
    return op_sum(op_logical_not(running_sums(is_padding)), .axis = 1, .keepdims = true);
}

static Array *symbols_of(const Composition *self, Array *labels, Array *lengths, double blank) {
    NDShape shape = layout_of(labels).shape;
    Array *counts = op_lesser(counting_along(&shape, 1, self->ctx), lengths);
    labels = choose(counts, choose(op_equal(labels, op_scalar(blank)), op_scalar(-1), labels),
                    op_scalar(blank));
    Array *blanks = op_full(ND_SHAPE(shape.dims[0], 1, 1), blank, ND_INT64, self->ctx);
    return resolve_or_complain(op_concat(INPUTS(blanks, labels), 1), self->shape.dims[2],
                               "a label is the blank, or is out of range for the classes");
}

static bool check_ctc(const Composition *self) {
    const Ctc *ctc = self->parameters;
    NDShape labels = shape_of(self->inputs[1]);
    if ((ctc->use_data_lengths && ctc->options.data_lengths == ND_ABSENT) ||
        (ctc->use_label_lengths && ctc->options.label_lengths == ND_ABSENT)) {
        return FAIL(ND_ERROR_ARGUMENT, "the lengths that are to be used were not given");
    }
    return (self->shape.ndim == 3 && self->shape.dims[0] > 0 && self->shape.dims[2] > 0 &&
            labels.ndim == 2 && labels.dims[0] == self->shape.dims[1])
               ? routine_check_shape(&ND_SHAPE(self->shape.dims[0], labels.dims[1] + 1))
               : FAIL(ND_ERROR_SHAPE,
                      "needs (steps, batch, classes), with some steps and classes, and (batch, "
                      "labels), not %s and %s",
                      SHAPE_TEXT(&self->shape), SHAPE_TEXT(&labels));
}

static Array *ctc_loss_compose(const Composition *self) {
    const NDCtcOptions *options = self->parameters;
    if (!check_ctc(self)) {
        return NULL;
    }
    const int64_t *dims = self->shape.dims;
    double blank = options->blank_label == ND_BLANK_FIRST ? 0 : (double)dims[2] - 1;
    Array *labels = view_with_new_axis(whole_numbers(self->inputs[1]), 2);
    Array *steps = options->data_lengths != ND_ABSENT
                       ? checked_lengths("data_lengths", self->inputs[2], dims[1], dims[0])
                       : op_full(ND_SHAPE(dims[1], 1, 1), dims[0], ND_INT64, self->ctx);
    Array *lengths = label_lengths_of(self, labels, blank);
    Array *symbols = symbols_of(self, labels, lengths, blank);
    NDShape chosen = ND_SHAPE(dims[0], dims[1], layout_of(symbols).shape.dims[1]);
    Array *positions = reshape_around(broadcast_exactly(view_at(symbols, 2, 0), &chosen), 2);
    Array *emissions = gather(reshape_around(op_log_softmax(self->data, 2), 2), positions);
    emissions = view_permuted(reshape_exactly(emissions, &chosen), (int[]){1, 0, 2});
    return op_apply(&alignment_operator,
                    INPUTS(emissions, symbols, op_concat(INPUTS(steps, lengths), 1)), NULL);
}

PARAMETERS_SCHEMA(
    ctc_schema, NDCtcOptions, Ctc,
    KEYWORD(NDCtcOptions, data_lengths, "How many steps of each example count.", ROLE(INDEX)),
    KEYWORD(
        NDCtcOptions, label_lengths,
        "How many labels do. By default they end at the first that is the blank or is negative.",
        ROLE(INDEX)),
    KEYWORD(Ctc, use_data_lengths, "Insist that data_lengths is given."),
    KEYWORD(Ctc, use_label_lengths, "Insist that label_lengths is given."),
    KEYWORD(NDCtcOptions, blank_label, "Which class is the blank.", CHOICES("first last")));
COMPOSITE(ctc_loss, "CTCLoss contrib.ctc_loss contrib.CTCLoss", "data label",
          "For scores of (steps, batch, classes), the negative log-probability of each example's "
          "labels, over all their alignments.",
          .schema = &ctc_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE,
          ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
          EXAMPLE("x[:, None], i[None]", "nd_expand_dims(x, 1), nd_expand_dims(i, 0)"));
PUBLIC_BINARY(ctc_loss, NDCtcOptions)
