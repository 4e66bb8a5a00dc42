/* The cells, as ordinary recorded operators, so they have gradients of every order. */
#include "ops/nn/cells.h"

static NDArray *gate(NDArray *gates, int number, int64_t hidden) {
    return view_slice(gates, 1, number * hidden, hidden);
}

/* Each gate adds its own two parts, so that the sum fuses with the rest of the cell. */
static NDArray *gate_sum(NDArray *from_input, NDArray *from_state, int number, int64_t hidden) {
    return nd_add(gate(from_input, number, hidden), gate(from_state, number, hidden));
}

static void step_lstm(Direction *next, NDArray *from_input, NDArray *from_state, int64_t hidden) {
    NDArray *input = nd_sigmoid(gate_sum(from_input, from_state, 0, hidden));
    NDArray *forget = nd_sigmoid(gate_sum(from_input, from_state, 1, hidden));
    NDArray *candidate = nd_tanh(gate_sum(from_input, from_state, 2, hidden));
    NDArray *output = nd_sigmoid(gate_sum(from_input, from_state, 3, hidden));
    next->cell = nd_add(nd_multiply(forget, next->cell), nd_multiply(input, candidate));
    next->state = nd_multiply(output, nd_tanh(next->cell));
}

static void step_gru(Direction *next, NDArray *from_input, NDArray *from_state, int64_t hidden) {
    NDArray *reset = nd_sigmoid(gate_sum(from_input, from_state, 0, hidden));
    NDArray *update = nd_sigmoid(gate_sum(from_input, from_state, 1, hidden));
    NDArray *recalled = nd_multiply(reset, gate(from_state, 2, hidden));
    NDArray *candidate = nd_tanh(nd_add(gate(from_input, 2, hidden), recalled));
    next->state = nd_add(candidate, nd_multiply(update, nd_subtract(next->state, candidate)));
}

/* A bias without axes serves for all. */
static NDArray *project(NDArray *data, NDArray *weight, NDArray *bias) {
    bias = broadcast_exactly(bias, &ND_SHAPE(layout_of(weight).shape.dims[0]));
    return nd_fully_connected(data, weight, .bias = bias, .flatten = false);
}

static Direction advance(Direction next, NDArray *from_input) {
    NDArray *from_state = project(next.state, next.weights[STATE_WEIGHT], next.weights[STATE_BIAS]);
    int64_t hidden = layout_of(next.state).shape.dims[1];
    if (next.mode == ND_RNN_LSTM) {
        step_lstm(&next, from_input, from_state, hidden);
    } else if (next.mode == ND_RNN_GRU) {
        step_gru(&next, from_input, from_state, hidden);
    } else {
        NDArray *sum = nd_add(from_input, from_state);
        next.state = next.mode == ND_RNN_TANH ? nd_tanh(sum) : nd_relu(sum);
    }
    return next;
}

/* In a scope of its own, so that without a tape only the states and outputs outlive it. */
static NDArray *run_step(Direction *direction, NDArray *projected, int64_t time) {
    ND_SCOPE;
    Direction next = advance(*direction, nd_index(projected, ND_AT(time)));
    NDArray *output = next.state;
    bool has_cell = direction->mode == ND_RNN_LSTM;
    if (direction->is_live != ND_ABSENT) {
        NDArray *is_live = nd_index(direction->is_live, ND_AT(time));
        output = nd_escape(choose(is_live, next.state, nd_scalar(0)));
        next.state = choose(is_live, next.state, direction->state);
        next.cell = has_cell ? choose(is_live, next.cell, direction->cell) : NULL;
    }
    direction->state = nd_escape(next.state);
    direction->cell = has_cell ? nd_escape(next.cell) : NULL;
    return output;
}

/* One product serves the inputs of every step. */
NDArray *direction_run(Direction *direction, NDArray *data) {
    NDArray *const *weights = direction->weights;
    NDArray *projected = project(data, weights[INPUT_WEIGHT], weights[INPUT_BIAS]);
    int64_t steps = layout_of(data).shape.dims[0];
    if (steps == 0) {
        return view_slice(projected, 2, 0, layout_of(direction->state).shape.dims[1]);
    }
    NDArray **outputs = allocate_zeroed((size_t)steps, sizeof(NDArray *));
    for (int64_t step = 0; step < steps && call_status() == ND_OK && outputs != NULL; step++) {
        int64_t time = direction->is_reversed ? steps - 1 - step : step;
        outputs[time] = run_step(direction, projected, time);
    }
    NDArray *result =
        call_status() == ND_OK ? nd_stack(((NDList){(size_t)steps, outputs}), 0) : NULL;
    free(outputs);
    return result;
}
