/* The cells, as ordinary recorded operators, so they have gradients of every order. */
#include "ops/nn/cells.h"

static Array *gate(Array *gates, int number, int64_t hidden) {
    return view_slice(gates, 1, number * hidden, hidden);
}

/* Each gate adds its own two parts, so that the sum fuses with the rest of the cell. */
static Array *gate_sum(Array *from_input, Array *from_state, int number, int64_t hidden) {
    return op_add(gate(from_input, number, hidden), gate(from_state, number, hidden));
}

static void step_lstm(Direction *next, Array *from_input, Array *from_state, int64_t hidden) {
    Array *input = op_sigmoid(gate_sum(from_input, from_state, 0, hidden));
    Array *forget = op_sigmoid(gate_sum(from_input, from_state, 1, hidden));
    Array *candidate = op_tanh(gate_sum(from_input, from_state, 2, hidden));
    Array *output = op_sigmoid(gate_sum(from_input, from_state, 3, hidden));
    next->cell = op_add(op_multiply(forget, next->cell), op_multiply(input, candidate));
    next->state = op_multiply(output, op_tanh(next->cell));
}

static void step_gru(Direction *next, Array *from_input, Array *from_state, int64_t hidden) {
    Array *reset = op_sigmoid(gate_sum(from_input, from_state, 0, hidden));
    Array *update = op_sigmoid(gate_sum(from_input, from_state, 1, hidden));
    Array *recalled = op_multiply(reset, gate(from_state, 2, hidden));
    Array *candidate = op_tanh(op_add(gate(from_input, 2, hidden), recalled));
    next->state = op_add(candidate, op_multiply(update, op_subtract(next->state, candidate)));
}

/* A bias without axes serves for all. */
static Array *project(Array *data, Array *weight, Array *bias) {
    bias = broadcast_exactly(bias, &ND_SHAPE(layout_of(weight).shape.dims[0]));
    return op_dense(data, weight, bias);
}

static Direction advance(Direction next, Array *from_input) {
    Array *from_state = project(next.state, next.weights[STATE_WEIGHT], next.weights[STATE_BIAS]);
    int64_t hidden = layout_of(next.state).shape.dims[1];
    if (next.mode == ND_RNN_LSTM) {
        step_lstm(&next, from_input, from_state, hidden);
    } else if (next.mode == ND_RNN_GRU) {
        step_gru(&next, from_input, from_state, hidden);
    } else {
        Array *sum = op_add(from_input, from_state);
        next.state = next.mode == ND_RNN_TANH ? op_tanh(sum) : op_relu(sum);
    }
    return next;
}

/* New references to the output and the next states. With no tape, nothing else outlives a step. */
static void run_step(const Direction *direction, Array *projected, int64_t time, Array **kept) {
    TEMPORARIES;
    Direction next = advance(*direction, view_at(projected, 0, time));
    Array *output = next.state;
    bool has_cell = direction->mode == ND_RNN_LSTM;
    if (direction->is_live != NULL) {
        Array *is_live = view_at(direction->is_live, 0, time);
        output = choose(is_live, next.state, op_scalar(0));
        next.state = choose(is_live, next.state, direction->state);
        next.cell = has_cell ? choose(is_live, next.cell, direction->cell) : NULL;
    }
    kept[0] = array_retain(output);
    kept[1] = array_retain(next.state);
    kept[2] = has_cell ? array_retain(next.cell) : NULL;
}

/* One product serves the inputs of every step. */
Array *direction_run(Direction *direction, Array *data) {
    Array *const *weights = direction->weights;
    Array *projected = project(data, weights[INPUT_WEIGHT], weights[INPUT_BIAS]);
    int64_t steps = layout_of(data).shape.dims[0];
    if (steps == 0) {
        return view_slice(projected, 2, 0, layout_of(direction->state).shape.dims[1]);
    }
    Array **outputs = allocate_zeroed((size_t)steps, sizeof(Array *));
    for (int64_t step = 0; step < steps && call_status() == ND_OK && outputs != NULL; step++) {
        int64_t time = direction->is_reversed ? steps - 1 - step : step;
        call_catch_up();
        Array *kept[3];
        run_step(direction, projected, time, kept);
        outputs[time] = temporary(kept[0]);
        direction->state = temporary(kept[1]);
        direction->cell = temporary(kept[2]);
    }
    Array *result = call_status() == ND_OK ? op_stack((Inputs){outputs, (int)steps}, 0) : NULL;
    free(outputs);
    return result;
}
