/* Recurrent layers. */
#include "layers/layer.h"

#include <math.h>

enum {
    MOST_LAYERS = 64,
    ARRAYS_PER_DIRECTION = 4
};

typedef struct Cell {
    const char *kind;
    int64_t gates;
    NDRecurrent (*run)(NDArray *data, NDList weights, const NDRecurrentOptions *options);
} Cell;

typedef struct Stack {
    Layer *layer;
    const NDRecurrentLayerOptions *options;
    int64_t hidden;
    int64_t gates;
    size_t count;
    NDArray *weights[MOST_LAYERS * 2 * ARRAYS_PER_DIRECTION];
} Stack;

static void add_direction(Stack *stack, int level, const char *suffix, int64_t inputs) {
    static const char *const sides[] = {"ih", "hh"};
    int64_t rows = stack->gates * stack->hidden;
    double spread = 1 / sqrt((double)stack->hidden);
    for (int side = 0; side < 2; side++) {
        stack->weights[stack->count++] =
            layer_array(stack->layer, ND_NAME("weight_%s_l%d%s", sides[side], level, suffix),
                        ND_SHAPE(rows, side == 0 ? inputs : stack->hidden), (Initial){spread});
    }
    for (int side = 0; side < 2; side++) {
        NDArray *bias =
            layer_bias(stack->layer, ND_NAME("bias_%s_l%d%s", sides[side], level, suffix),
                       stack->options->no_bias, rows, spread);
        stack->weights[stack->count++] = bias != ND_ABSENT ? bias : nd_scalar(0);
    }
}

static bool find_weights(Stack *stack) {
    const NDRecurrentLayerOptions *options = stack->options;
    if (options->num_layers < 1 || options->num_layers > MOST_LAYERS) {
        return FAIL(ND_ERROR_ARGUMENT, "num_layers must be from 1 to %d", MOST_LAYERS);
    }
    for (int level = 0; level < options->num_layers; level++) {
        int64_t inputs = level == 0 ? stack->layer->shape.dims[2]
                                    : stack->hidden * (options->bidirectional ? 2 : 1);
        add_direction(stack, level, "", inputs);
        if (options->bidirectional) {
            add_direction(stack, level, "_reverse", inputs);
        }
    }
    return layer_check_lacks(stack->layer, ND_NAME("weight_ih_l%d", (int)options->num_layers),
                             ".num_layers") &&
           (options->bidirectional ||
            layer_check_lacks(stack->layer, "weight_ih_l0_reverse", ".bidirectional"));
}

static NDRecurrent recur(Cell cell, NDDict *model, const char *name, NDArray *data, int64_t hidden,
                         const NDRecurrentLayerOptions *options) {
    ND_SCOPE;
    NDRecurrentLayerOptions chosen = {ND_DEFAULTS(NDRecurrentLayerOptions)};
    OWNED_LAYER Layer layer = {cell.kind};
    Stack stack = {&layer, &chosen, hidden, cell.gates};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) ||
        !layer_check_axes(&layer, 3, 3, "(time, batch, features)") ||
        !layer_check_count("the hidden size", hidden) || !find_weights(&stack)) {
        return (NDRecurrent){0};
    }
    NDRecurrentOptions settings = {ND_DEFAULTS(NDRecurrentOptions)};
    settings.state = chosen.state;
    settings.state_cell = chosen.state_cell;
    settings.sequence_length = chosen.sequence_length;
    settings.dropout = chosen.dropout;
    settings.bidirectional = chosen.bidirectional;
    NDRecurrent result = cell.run(data, (NDList){stack.count, stack.weights}, &settings);
    if (!layer_end(&layer, result.output)) {
        return (NDRecurrent){0};
    }
    return (NDRecurrent){nd_escape(result.output), nd_escape(result.state),
                         result.state_cell != NULL ? nd_escape(result.state_cell) : NULL};
}

NDRecurrent(nd_lstm_layer)(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                           const NDRecurrentLayerOptions *options) {
    PUBLIC_CALL(options);
    return recur((Cell){"LSTM", 4, nd_lstm}, model, name, data, hidden, options);
}

NDRecurrent(nd_gru_layer)(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                          const NDRecurrentLayerOptions *options) {
    PUBLIC_CALL(options);
    return recur((Cell){"GRU", 3, nd_gru}, model, name, data, hidden, options);
}

NDRecurrent(nd_rnn_tanh_layer)(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                               const NDRecurrentLayerOptions *options) {
    PUBLIC_CALL(options);
    return recur((Cell){"RNN", 1, nd_rnn_tanh}, model, name, data, hidden, options);
}

NDRecurrent(nd_rnn_relu_layer)(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                               const NDRecurrentLayerOptions *options) {
    PUBLIC_CALL(options);
    return recur((Cell){"RNN", 1, nd_rnn_relu}, model, name, data, hidden, options);
}
