/* ONNX's recurrent layers. They have other orders of gates than ours, and peepholes. */
#include "models/rules/rules.h"

enum {
    DATA,
    WEIGHT,
    STATE_WEIGHT,
    BIAS,
    LENGTHS,
    FIRST_STATE,
    FIRST_CELL,
    PEEPHOLES
};

typedef enum Gates {
    PLAIN = 1,
    GRU = 3,
    LSTM = 4
} Gates;

/* One direction of a layer. */
typedef struct Pass {
    NodeCall *call;
    Gates gates;
    int direction;
    int64_t hidden;
    NDArray *weight; /* the state's */
    NDArray *bias;
    NDArray *peepholes;
    NDArray *state;
    NDArray *cell;
} Pass;

static NDArray *gate_of(const Pass *self, NDArray *gates, int axis, int64_t first, int64_t count) {
    return sliced(gates, axis, first * self->hidden, (first + count) * self->hidden, 1);
}

/* A layer's first function is for its gates, unless it has none, and the others for its values. */
static NDArray *activated(const Pass *self, size_t which, NDArray *x) {
    const Node *node = self->call->node;
    const Attribute *given = attribute_find(node, "activations");
    size_t position =
        (size_t)self->direction * (self->gates == PLAIN ? 1 : self->gates - 1) + which;
    const char *name = which == 0 && self->gates != PLAIN ? "Sigmoid" : "Tanh";
    name = given != NULL && position < given->texts.count ? given->texts.names[position] : name;
    double clip = attribute_number(node, "clip", INFINITY);
    x = which < 2 && isfinite(clip) ? nd_clip(x, -clip, clip) : x;
    return strcmp(name, "Relu") == 0   ? nd_relu(x)
           : strcmp(name, "Tanh") == 0 ? nd_tanh(x)
                                       : nd_sigmoid(x);
}

static NDArray *from_state(const Pass *self, NDArray *state, int64_t first, int64_t count) {
    return nd_fully_connected(state, gate_of(self, self->weight, 0, first, count),
                              .bias = gate_of(self, self->bias, 0, first, count));
}

/* The gates are update, reset and candidate. */
static void gru_step(Pass *self, NDArray *from_input) {
    NDArray *gates = activated(
        self, 0, nd_add(gate_of(self, from_input, 1, 0, 2), from_state(self, self->state, 0, 2)));
    NDArray *reset = gate_of(self, gates, 1, 1, 1);
    NDArray *remembered = attribute_integer(self->call->node, "linear_before_reset", 0) != 0
                              ? nd_multiply(reset, from_state(self, self->state, 2, 1))
                              : from_state(self, nd_multiply(reset, self->state), 2, 1);
    NDArray *candidate = activated(self, 1, nd_add(gate_of(self, from_input, 1, 2, 1), remembered));
    self->state = nd_add(
        candidate, nd_multiply(gate_of(self, gates, 1, 0, 1), nd_subtract(self->state, candidate)));
}

static NDArray *lstm_gate(const Pass *self, NDArray *gates, int64_t which) {
    NDArray *gate = gate_of(self, gates, 1, which, 1);
    if (self->peepholes != ND_ABSENT) {
        gate = nd_add(gate, nd_multiply(gate_of(self, self->peepholes, 0, which, 1), self->cell));
    }
    return activated(self, 0, gate);
}

/* The gates are input, output, forget and candidate. */
static void lstm_step(Pass *self, NDArray *from_input) {
    NDArray *gates = nd_add(from_input, from_state(self, self->state, 0, LSTM));
    NDArray *admitted = lstm_gate(self, gates, 0);
    NDArray *kept = attribute_integer(self->call->node, "input_forget", 0) != 0
                        ? nd_subtract(nd_scalar(1), admitted)
                        : lstm_gate(self, gates, 2);
    NDArray *candidate = activated(self, 1, gate_of(self, gates, 1, 3, 1));
    self->cell = nd_add(nd_multiply(kept, self->cell), nd_multiply(admitted, candidate));
    self->state = nd_multiply(lstm_gate(self, gates, 1), activated(self, 2, self->cell));
}

/* Past its length, a sequence gives 0 and keeps its state. */
static NDArray *take_step(Pass *self, NDArray *from_input, int64_t time) {
    ND_SCOPE;
    Pass before = *self;
    if (self->gates == PLAIN) {
        self->state = activated(self, 0, nd_add(from_input, from_state(self, self->state, 0, 1)));
    } else {
        (self->gates == GRU ? gru_step : lstm_step)(self, from_input);
    }
    NDArray *output = self->state;
    if (has_input(self->call, LENGTHS)) {
        NDArray *is_on = with_axis(nd_greater(input_at(self->call, LENGTHS), nd_scalar(time)), 1);
        output = selected(is_on, output, nd_scalar(0));
        self->state = selected(is_on, self->state, before.state);
        self->cell = selected(is_on, self->cell, before.cell);
    }
    nd_escape(self->state);
    nd_escape(self->cell);
    return nd_escape(output);
}

static bool has_batch_first(const NodeCall *self) {
    return attribute_integer(self->node, "layout", 0) != 0;
}

static NDArray *own_part(const Pass *self, size_t position, NDShape shape) {
    NDArray *all = input_at(self->call, position);
    if (all == ND_ABSENT) {
        return nd_zeros(shape, .dtype = nd_dtype(input_at(self->call, DATA)));
    }
    bool is_state = position == FIRST_STATE || position == FIRST_CELL;
    int axis = is_state && has_batch_first(self->call);
    return reshaped(sliced(all, axis, self->direction, self->direction + 1, 1), shape);
}

/* Returns (time, batch, hidden). */
static NDArray *run_pass(Pass *self, NDArray *x, bool is_backward) {
    NDShape shape = nd_shape(x);
    int64_t rows = self->gates * self->hidden;
    NDArray *biases = own_part(self, BIAS, ND_SHAPE(2 * rows));
    NDArray *from_inputs =
        nd_fully_connected(x, own_part(self, WEIGHT, ND_SHAPE(rows, shape.dims[2])),
                           .bias = sliced(biases, 0, 0, rows, 1), .flatten = false);
    self->weight = own_part(self, STATE_WEIGHT, ND_SHAPE(rows, self->hidden));
    self->bias = sliced(biases, 0, rows, ND_NONE, 1);
    self->peepholes = has_input(self->call, PEEPHOLES)
                          ? own_part(self, PEEPHOLES, ND_SHAPE(3 * self->hidden))
                          : ND_ABSENT;
    self->state = own_part(self, FIRST_STATE, ND_SHAPE(shape.dims[1], self->hidden));
    self->cell = own_part(self, FIRST_CELL, ND_SHAPE(shape.dims[1], self->hidden));
    if (nd_size(from_inputs) <= 0) {
        return nd_zeros(ND_SHAPE(shape.dims[0], shape.dims[1], self->hidden), .dtype = nd_dtype(x));
    }
    NDArray **outputs = node_scratch(self->call, (size_t)shape.dims[0], sizeof(NDArray *));
    for (int64_t step = 0; step < shape.dims[0] && call_status() == ND_OK; step++) {
        int64_t time = is_backward ? shape.dims[0] - 1 - step : step;
        outputs[time] = take_step(self, nd_index(from_inputs, ND_AT(time)), time);
        call_catch_up();
    }
    return call_status() == ND_OK ? nd_stack(((NDList){(size_t)shape.dims[0], outputs}), 0) : NULL;
}

static NDArray *recurrent(NodeCall *self) {
    int batch_axis = !has_batch_first(self);
    NDArray *x = input_at(self, DATA);
    if (!check_rank("the input", x, 3, 3)) {
        return NULL;
    }
    size_t count = attribute_is(self->node, "direction", "bidirectional") ? 2 : 1;
    NDArray *outputs[2];
    NDArray *states[2];
    NDArray *cells[2];
    for (size_t item = 0; item < count; item++) {
        Pass pass = {self, (Gates)self->node->rule->variant, (int)item,
                     nd_shape(input_at(self, STATE_WEIGHT)).dims[2]};
        outputs[item] = run_pass(&pass, moved_axis(x, batch_axis, 1),
                                 item == 1 || attribute_is(self->node, "direction", "reverse"));
        states[item] = pass.state;
        cells[item] = pass.cell;
    }
    give_output(self, 1, nd_stack(((NDList){count, states}), !batch_axis));
    give_output(self, 2, nd_stack(((NDList){count, cells}), !batch_axis));
    NDArray *y = nd_stack(((NDList){count, outputs}), 1);
    return has_batch_first(self) ? moved_axis(y, 2, 0) : y;
}

#define RECURRENT_ATTRIBUTES                                                                       \
    "activations=Sigmoid|Tanh|Relu clip direction=forward|reverse|bidirectional hidden_size "      \
    "layout"

const Rule recurrent_rules[] = {
    {"RNN", recurrent, 3, 6, RECURRENT_ATTRIBUTES, .more_outputs = 1, .variant = PLAIN},
    {"GRU", recurrent, 3, 6, RECURRENT_ATTRIBUTES " linear_before_reset", .more_outputs = 1,
     .variant = GRU},
    {"LSTM", recurrent, 3, 8, RECURRENT_ATTRIBUTES " input_forget", .more_outputs = 2,
     .variant = LSTM},
    {0},
};
