/* Stacks of recurrent layers: their arguments, and the order in which their directions run. */
#include "ops/nn/cells.h"
#include "ops/nn/layer.h"
#include <inttypes.h>

enum {
    MOST_DIRECTIONS = 128, /* over all layers */
    MOST_RESULTS = 3,
    RECURRENT_TRAITS = WIDENS | MIXES_INPUTS | SEVERAL_RESULTS
};

typedef struct Recurrence {
    NDRecurrentOptions options;
    NDRnnMode mode;
    int64_t state_size;
    int64_t num_layers;
    bool state_outputs;
    bool uses_length;
} Recurrence;

typedef struct Stack {
    NDRnnMode mode;
    int directions; /* of each layer */
    int64_t count;  /* of directions in all layers */
    int64_t hidden;
    int positional; /* how many inputs come before the keywords' */
    Array *state;
    Array *cell;
    Array *lengths;
    Array *weights[MOST_DIRECTIONS * WEIGHTS_PER_DIRECTION];
} Stack;

/* The keywords' arrays end the inputs, in the schema's order. */
static bool begin_stack(const Composition *self, NDRnnMode mode, Stack *stack) {
    const Recurrence *given = self->parameters;
    const NDRecurrentOptions *options = &given->options;
    int next = self->input_count;
    stack->lengths = options->sequence_length != ND_ABSENT ? self->inputs[--next] : NULL;
    stack->cell = options->state_cell != ND_ABSENT ? self->inputs[--next] : NULL;
    stack->state = options->state != ND_ABSENT ? self->inputs[--next] : NULL;
    stack->positional = next;
    stack->mode = mode;
    stack->directions = options->bidirectional ? 2 : 1;
    if (self->shape.ndim != 3) {
        return FAIL(ND_ERROR_SHAPE, "data must be (time, batch, inputs), not %s",
                    SHAPE_TEXT(&self->shape));
    }
    if (stack->cell != NULL && mode != ND_RNN_LSTM) {
        return FAIL(ND_ERROR_ARGUMENT, "only an LSTM has a state_cell");
    }
    if (given->uses_length && stack->lengths == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "use_sequence_length needs a sequence_length");
    }
    return check_probability("the dropout", options->dropout);
}

static bool check_count(const Stack *stack) {
    return (stack->count > 0 && stack->count <= MOST_DIRECTIONS &&
            stack->count % stack->directions == 0) ||
           FAIL(ND_ERROR_SHAPE,
                "layers times directions is %" PRId64 ", but must be from 1 to %d, and even if "
                "bidirectional",
                stack->count, MOST_DIRECTIONS);
}

static NDShape weight_shape(const Composition *self, const Stack *stack, int64_t number) {
    int64_t rows = gate_count(stack->mode) * stack->hidden;
    bool is_first_layer = number / WEIGHTS_PER_DIRECTION < stack->directions;
    switch (number % WEIGHTS_PER_DIRECTION) {
    case INPUT_WEIGHT:
        return ND_SHAPE(rows,
                        is_first_layer ? self->shape.dims[2] : stack->directions * stack->hidden);
    case STATE_WEIGHT:
        return ND_SHAPE(rows, stack->hidden);
    default:
        return ND_SHAPE(rows);
    }
}

static bool read_weight_list(const Composition *self, Stack *stack) {
    static const char *const names[] = {"the input's weight", "the state's weight",
                                        "the input's bias", "the state's bias"};
    int count = stack->positional - 1;
    int per_layer = WEIGHTS_PER_DIRECTION * stack->directions;
    if (count < 1 || count % per_layer != 0) {
        return FAIL(ND_ERROR_ARGUMENT,
                    "each layer needs %d arrays, two weights and two biases for each direction, "
                    "but there are %d",
                    per_layer, count);
    }
    NDShape square = shape_of(self->inputs[1 + STATE_WEIGHT]);
    stack->count = count / WEIGHTS_PER_DIRECTION;
    stack->hidden = square.ndim == 2 ? square.dims[1] : 0;
    for (int item = 0; item < count && check_count(stack); item++) {
        Array *weight = stack->weights[item] = self->inputs[1 + item];
        int part = item % WEIGHTS_PER_DIRECTION;
        if ((part < INPUT_BIAS || shape_of(weight).ndim > 0) &&
            !check_has_shape(names[part], weight, weight_shape(self, stack, item))) {
            fault_prefix("weights[%d]: ", item);
            return false;
        }
    }
    return call_status() == ND_OK;
}

/* Visits all the weights, and then all the biases. With no vector, it only counts the elements. */
static int64_t cut_parameters(const Composition *self, Stack *stack, Array *vector) {
    int64_t used = 0;
    for (int rank = 2; rank >= 1; rank--) {
        for (int64_t item = 0; item < stack->count * WEIGHTS_PER_DIRECTION; item++) {
            NDShape shape = weight_shape(self, stack, item);
            int64_t size = shape.ndim == rank && shape_check(&shape) ? shape_size(&shape) : 0;
            if (shape.ndim == rank && vector != NULL) {
                stack->weights[item] = reshape_exactly(view_slice(vector, 0, used, size), &shape);
            }
            used = size < INT64_MAX - used ? used + size : INT64_MAX;
        }
    }
    return used;
}

static bool read_flat_parameters(const Composition *self, Stack *stack) {
    const Recurrence *given = self->parameters;
    NDShape state = stack->state != NULL ? shape_of(stack->state) : ND_SHAPE_0D;
    if (state.ndim != 3) {
        return FAIL(ND_ERROR_SHAPE, "needs a state of shape (layers * directions, batch, hidden)");
    }
    stack->count = state.dims[0];
    stack->hidden = state.dims[2];
    if (!check_count(stack) || !check_stated_size("state_size", given->state_size, stack->hidden) ||
        !check_stated_size("num_layers", given->num_layers, stack->count / stack->directions) ||
        !check_has_shape("parameters", self->inputs[1],
                         ND_SHAPE(cut_parameters(self, stack, NULL)))) {
        return false;
    }
    cut_parameters(self, stack, self->inputs[1]);
    return call_status() == ND_OK;
}

static Array *initial(const Composition *self, const Stack *stack, const char *name, Array *given) {
    NDShape shape = ND_SHAPE(stack->count, self->shape.dims[1], stack->hidden);
    if (given == NULL) {
        return op_zeros(shape, self->dtype, self->ctx);
    }
    return check_has_shape(name, given, shape) ? given : NULL;
}

static Array *live_steps(const Composition *self, Array *lengths) {
    if (lengths == NULL) {
        return NULL;
    }
    int64_t batch = self->shape.dims[1];
    if (!check_has_shape("sequence_length", lengths, ND_SHAPE(batch))) {
        return NULL;
    }
    lengths = resolve_or_complain(
        lengths, self->shape.dims[0] + 1,
        "a sequence_length is negative, has a fraction, or is longer than the data");
    return op_lesser(counting_along(&self->shape, 0, self->ctx),
                     reshape_exactly(lengths, &ND_SHAPE(batch, 1)));
}

static Array *give_results(const Composition *self, const Stack *stack, Array *output,
                           Array **states, Array **cells) {
    add_result(self, op_stack((Inputs){states, (int)stack->count}, 0));
    if (stack->mode == ND_RNN_LSTM) {
        add_result(self, op_stack((Inputs){cells, (int)stack->count}, 0));
    }
    return output;
}

static Array *run_stack(const Composition *self, const Stack *stack, bool gives_states) {
    Array *first_states = initial(self, stack, "state", stack->state);
    Array *first_cells = initial(self, stack, "state_cell", stack->cell);
    Array *is_live = live_steps(self, stack->lengths);
    double dropout = ((const Recurrence *)self->parameters)->options.dropout;
    Array *states[MOST_DIRECTIONS];
    Array *cells[MOST_DIRECTIONS];
    /* A NaN in the padding would reach the weights' gradients, as 0 times NaN. */
    Array *data = is_live != NULL ? choose(is_live, self->data, op_scalar(0)) : self->data;
    for (int64_t first = 0; first < stack->count; first += stack->directions) {
        data = first > 0 && dropout > 0 ? op_dropout(data, dropout) : data;
        Array *outputs[2] = {NULL};
        for (int64_t number = first; number < first + stack->directions; number++) {
            Direction direction = {stack->mode,
                                   number > first,
                                   &stack->weights[number * WEIGHTS_PER_DIRECTION],
                                   is_live,
                                   view_at(first_states, 0, number),
                                   view_at(first_cells, 0, number)};
            outputs[number - first] =
                call_status() == ND_OK ? direction_run(&direction, data) : NULL;
            states[number] = direction.state;
            cells[number] = direction.cell;
        }
        data = stack->directions == 2 ? op_concat((Inputs){outputs, 2}, 2) : outputs[0];
    }
    return gives_states ? give_results(self, stack, data, states, cells) : data;
}

static Array *listed_compose(const Composition *self) {
    Stack stack = {0};
    return begin_stack(self, (NDRnnMode)self->call->op->variant, &stack) &&
                   read_weight_list(self, &stack)
               ? run_stack(self, &stack, true)
               : NULL;
}

static Array *flat_compose(const Composition *self) {
    const Recurrence *given = self->parameters;
    Stack stack = {0};
    return begin_stack(self, given->mode, &stack) && read_flat_parameters(self, &stack)
               ? run_stack(self, &stack, given->state_outputs)
               : NULL;
}

#define STATE_KEYWORD(required)                                                                    \
    KEYWORD(NDRecurrentOptions, state, "The first states: (layers * directions, batch, hidden).",  \
            .is_required = (required))
#define CELL_KEYWORD KEYWORD(NDRecurrentOptions, state_cell, "An LSTM's first cells.")
#define LENGTH_KEYWORD                                                                             \
    KEYWORD(NDRecurrentOptions, sequence_length,                                                   \
            "Past its length, a sequence gives 0 and keeps its state.", ROLE(INDEX))
#define BIDIRECTIONAL_KEYWORD                                                                      \
    KEYWORD(NDRecurrentOptions, bidirectional, "Each layer also runs backwards.")
#define DROPOUT_KEYWORD(name)                                                                      \
    KEYWORD(NDRecurrentOptions, dropout, "The dropout between layers.", NAMED(name))

PARAMETERS_SCHEMA(listed_schema, NDRecurrentOptions, Recurrence, STATE_KEYWORD(false), CELL_KEYWORD,
                  LENGTH_KEYWORD, BIDIRECTIONAL_KEYWORD, DROPOUT_KEYWORD("dropout"));
PARAMETERS_SCHEMA(
    flat_schema, NDRecurrentOptions, Recurrence, STATE_KEYWORD(true), CELL_KEYWORD, LENGTH_KEYWORD,
    SIZE_KEYWORD(Recurrence, state_size), SIZE_KEYWORD(Recurrence, num_layers),
    BIDIRECTIONAL_KEYWORD,
    KEYWORD(Recurrence, mode, "The cell.", CHOICES("rnn_relu rnn_tanh lstm gru"), REQUIRED),
    DROPOUT_KEYWORD("p"), KEYWORD(Recurrence, state_outputs, "Also give the last states."),
    KEYWORD(Recurrence, uses_length, "Insist on a sequence_length.", NAMED("use_sequence_length")));

static NDRecurrent call_recurrent(const Operator *op, NDList inputs,
                                  const NDRecurrentOptions *options, NDRnnMode mode) {
    NDArray *results[MOST_RESULTS];
    operator_call_several(op, inputs, options, &(Recurrence){.mode = mode, .state_outputs = true},
                          results, MOST_RESULTS);
    return (NDRecurrent){results[0], results[1], results[2]};
}

static NDRecurrent call_listed(const Operator *op, NDArray *data, NDList weights,
                               const NDRecurrentOptions *options) {
    PUBLIC_CALL_AS(op->info.function, options);
    NDArray **inputs =
        list_check(weights) ? allocate_zeroed(weights.count + 1, sizeof(NDArray *)) : NULL;
    if (inputs == NULL) {
        return (NDRecurrent){NULL};
    }
    for (size_t item = 0; item <= weights.count; item++) {
        inputs[item] = item == 0 ? data : weights.arrays[item - 1];
    }
    NDRecurrent result =
        call_recurrent(op, (NDList){weights.count + 1, inputs}, options, (NDRnnMode)op->variant);
    free(inputs);
    return result;
}

#define WITH_GATE_ROWS(rows)                                                                       \
    EXAMPLE("x[None], nd.ones((" #rows ", 3)), nd.ones((" #rows ", 2)), 0, 0",                     \
            "nd_expand_dims(x, 0), ND_LIST(nd_ones(ND_SHAPE(" #rows                                \
            ", 3)), nd_ones(ND_SHAPE(" #rows ", 2)), nd_scalar(0), nd_scalar(0))")
#define LISTED(name, cell, rows, help)                                                             \
    OPERATOR(name, "", "data weights...",                                                          \
             help                                                                                  \
             " over (time, batch, inputs). Each layer and direction has PyTorch's four arrays: "   \
             "the input's and the state's weight, then their biases. Gives the output and the "    \
             "last states.",                                                                       \
             .schema = &listed_schema, .accepts = ACCEPTS_FLOATS, .traits = RECURRENT_TRAITS,      \
             .variant = (cell), WITH_GATE_ROWS(rows), .compose = listed_compose);                  \
    NDRecurrent(nd_##name)(NDArray * data, NDList weights, const NDRecurrentOptions *options) {    \
        return call_listed(&name##_operator, data, weights, options);                              \
    }

LISTED(lstm, ND_RNN_LSTM, 8, "An LSTM, whose gates are input, forget, candidate and output,")
LISTED(gru, ND_RNN_GRU, 6, "A GRU, whose gates are reset, update and candidate,")
LISTED(rnn_tanh, ND_RNN_TANH, 2, "A plain recurrence with tanh")
LISTED(rnn_relu, ND_RNN_RELU, 2, "A plain recurrence with relu")

NAMED_OPERATOR(
    rnn, "RNN", "", "data parameters",
    "Any of the recurrent layers, with one vector of all the weights and then all the biases.",
    .schema = &flat_schema, .accepts = ACCEPTS_FLOATS, .traits = RECURRENT_TRAITS,
    .compose = flat_compose,
    EXAMPLE(
        "x[None], nd.ones(6), nd.zeros((1, 2, 1)), mode='rnn_tanh', state_outputs=True",
        "nd_expand_dims(x, 0), nd_ones(ND_SHAPE(6)), ND_RNN_TANH, .state = nd_zeros(ND_SHAPE(1, 2, "
        "1))"));

NDRecurrent(nd_rnn)(NDArray *data, NDArray *parameters, NDRnnMode mode,
                    const NDRecurrentOptions *options) {
    return call_recurrent(&rnn_operator, ND_LIST(data, parameters), options, mode);
}
