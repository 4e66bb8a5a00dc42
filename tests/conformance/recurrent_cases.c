/* References for recurrent layers and for sequences. */
#include "conformance/conformance.h"

enum {
    MOST_UNITS = 8, /* in a layer's input or output */
    MOST_STEPS = 8,
    MOST_RUNS = 4 /* layers times directions */
};

typedef struct Network {
    int64_t gates;
    bool rectifies;
    int64_t hidden;
    int64_t directions;
    int64_t runs;
    const double *weights[MOST_RUNS][4];
} Network;

/* One sequence, on its way through the layers. */
typedef struct Sequence {
    int64_t width;
    int64_t length;
    double steps[MOST_STEPS][MOST_UNITS];
    double states[MOST_RUNS][MOST_UNITS];
    double cells[MOST_RUNS][MOST_UNITS];
} Sequence;

static const Tensor *given(const Problem *problem, const char *name) {
    const NDKeyword *found = keyword(problem, name);
    return found != NULL ? &problem->inputs[found->value.integer] : NULL;
}

static bool is_cell(const Problem *problem, const char *name) {
    return is_op(problem, name) || says(problem, "mode", name);
}

static void cut_flat_weights(const Problem *problem, Network *network) {
    const double *next = problem->inputs[1].values;
    for (int part = 0; part < 4; part += 2) {
        for (int64_t run = 0; run < network->runs; run++) {
            int64_t inputs = run < network->directions ? problem->inputs[0].shape.dims[2]
                                                       : network->directions * network->hidden;
            network->weights[run][part] = next;
            next += network->gates * network->hidden * (part == 0 ? inputs : 1);
            network->weights[run][part + 1] = next;
            next += network->gates * network->hidden * (part == 0 ? network->hidden : 1);
        }
    }
}

static Network read_network(const Problem *problem) {
    bool is_flat = is_op(problem, "RNN");
    const NDShape *sizes = is_flat ? &given(problem, "state")->shape : &problem->inputs[2].shape;
    Network network = {1 + 3 * is_cell(problem, "lstm") + 2 * is_cell(problem, "gru"),
                       is_cell(problem, "rnn_relu"), sizes->dims[sizes->ndim - 1],
                       1 + (keyword(problem, "bidirectional") != NULL),
                       is_flat ? sizes->dims[0] : 1};
    for (int part = 0; part < 4; part++) {
        network.weights[0][part] = problem->inputs[1 + part].values;
    }
    if (is_flat) {
        cut_flat_weights(problem, &network);
    }
    return network;
}

static double affine(const double *weight, const double *bias, int64_t row, const double *x,
                     int64_t width) {
    double sum = bias[row];
    for (int64_t item = 0; item < width; item++) {
        sum += weight[row * width + item] * x[item];
    }
    return sum;
}

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

static void run_cell(const Network *network, int64_t run, int64_t time, Sequence *sequence) {
    const double *const *weights = network->weights[run];
    double before[MOST_UNITS];
    memcpy(before, sequence->states[run], sizeof before);
    for (int64_t unit = 0; unit < network->hidden; unit++) {
        double x[4] = {0};
        double h[4] = {0};
        for (int64_t gate = 0; gate < network->gates; gate++) {
            int64_t row = gate * network->hidden + unit;
            x[gate] = affine(weights[0], weights[2], row, sequence->steps[time], sequence->width);
            h[gate] = affine(weights[1], weights[3], row, before, network->hidden);
        }
        double *state = &sequence->states[run][unit];
        double *cell = &sequence->cells[run][unit];
        double keeps = logistic(x[1] + h[1]);
        if (network->gates == 4) {
            *cell = keeps * *cell + logistic(x[0] + h[0]) * tanh(x[2] + h[2]);
            *state = logistic(x[3] + h[3]) * tanh(*cell);
        } else if (network->gates == 3) {
            *state = keeps * *state + (1 - keeps) * tanh(x[2] + logistic(x[0] + h[0]) * h[2]);
        } else {
            *state = network->rectifies ? fmax(x[0] + h[0], 0) : tanh(x[0] + h[0]);
        }
    }
}

static void run_layer(const Network *network, int64_t first, Sequence *sequence) {
    double outputs[MOST_STEPS][MOST_UNITS] = {{0}};
    for (int64_t way = 0; way < network->directions; way++) {
        for (int64_t step = 0; step < sequence->length; step++) {
            int64_t time = way == 0 ? step : sequence->length - 1 - step;
            run_cell(network, first + way, time, sequence);
            memcpy(&outputs[time][way * network->hidden], sequence->states[first + way],
                   (size_t)network->hidden * sizeof(double));
        }
    }
    memcpy(sequence->steps, outputs, sizeof outputs);
    sequence->width = network->directions * network->hidden;
}

/* Copies one sample of an array of (rows, batch, units), which may be NULL. */
static void read_sample(const Tensor *tensor, int64_t sample, double (*rows)[MOST_UNITS]) {
    for (int64_t item = 0; tensor != NULL && item < shape_size(&tensor->shape); item++) {
        NDShape at = coordinates_of(&tensor->shape, item);
        if (at.dims[1] == sample) {
            rows[at.dims[0]][at.dims[2]] = tensor->values[item];
        }
    }
}

static int64_t length_of(const Problem *problem, int64_t sample, int64_t whole) {
    const Tensor *lengths = given(problem, "sequence_length");
    return lengths != NULL ? (int64_t)lengths->values[sample] : whole;
}

static void recurrent(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    Network network = read_network(problem);
    for (int64_t sample = 0; sample < data->shape.dims[1]; sample++) {
        Sequence sequence = {data->shape.dims[2], length_of(problem, sample, data->shape.dims[0])};
        read_sample(data, sample, sequence.steps);
        read_sample(given(problem, "state"), sample, sequence.states);
        read_sample(given(problem, "state_cell"), sample, sequence.cells);
        for (int64_t first = 0; first < network.runs; first += network.directions) {
            run_layer(&network, first, &sequence);
        }
        double(*const results[])[MOST_UNITS] = {sequence.steps, sequence.states, sequence.cells};
        EACH_ELEMENT(item, result) {
            NDShape at = coordinates_of(&result->shape, item);
            if (at.dims[1] == sample) {
                result->values[item] =
                    results[max_int64(problem->result, 0)][at.dims[0]][at.dims[2]];
            }
        }
    }
}

static bool move_in_time(const Problem *problem, NDShape *at) {
    int axis = axis_or(problem, "axis", 0, at->ndim);
    int64_t length = length_of(problem, at->dims[1 - axis], problem->inputs[0].shape.dims[axis]);
    if (is_op(problem, "sequence_mask")) {
        return at->dims[axis] < length;
    }
    if (is_op(problem, "sequence_last")) {
        at->dims[axis] = length - 1;
    } else if (at->dims[axis] < length) {
        at->dims[axis] = length - 1 - at->dims[axis];
    }
    return true;
}

static void sequences(const Problem *problem, Tensor *result) {
    int axis = axis_or(problem, "axis", 0, result->shape.ndim);
    bool is_last = is_op(problem, "sequence_last");
    result->shape.dims[axis] = is_last ? 1 : result->shape.dims[axis];
    rearrange(problem, result, move_in_time, number_or(problem, "value", 0));
    result->shape = is_last ? shape_without_axis(&result->shape, axis) : result->shape;
}

/* clang-format off */
#define CELL(op, rows)                                                                             \
    {op, FLOATS, "3x2x3:unit " rows "x3:unit " rows "x2:unit " rows " " rows " 1x2x2",             \
     "state=@5 #0 >3x2x2", recurrent},                                                             \
    {op, FLOATS, "0x2x3 " rows "x3 " rows "x2 " rows " " rows " 1x2x2", "state=@5 #1 >1x2x2",      \
     recurrent},                                                                                   \
    {op, FLOATS, "0d " rows "x3 " rows "x2 " rows " " rows, "#0", refused},                        \
    {op, FLOATS, "1x1x4 " rows "x3 " rows "x2 " rows " " rows, "#0", refused}
#define SEQUENCES(op, keywords)                                                                    \
    {op, ANY_DTYPE, "4x3x2 3:length4", "sequence_length=@1" keywords, sequences},                  \
    {op, ANY_DTYPE, "3x4 3:length4f", "sequence_length=@1 axis=1", sequences},                     \
    {op, ANY_DTYPE, "2x0x3", "", sequences},                                                       \
    {op, ANY_DTYPE, "0d", "", refused},                                                            \
    {op, ANY_DTYPE, "4x3 4:length4", "sequence_length=@1", refused}
/* clang-format on */

const Case recurrent_cases[] = {
    CELL("lstm", "8"),
    CELL("gru", "6"),
    CELL("rnn_tanh", "2"),
    CELL("rnn_relu", "2"),
    {"RNN", FLOATS, "2x2x1:unit 18:unit 4x2x1", "state=@2 mode=rnn_tanh bidirectional=True >2x2x2",
     recurrent},
    {"RNN", FLOATS, "2x2x1:unit 24:unit 4x2x1", "state=@2 mode=rnn_tanh bidirectional=True",
     refused},
    {"RNN", FLOATS, "3x3x1 16:unit 1x3x1 1x3x1 3:length3",
     "state=@2 state_cell=@3 sequence_length=@4 mode=lstm state_outputs=True #2 >1x3x1", recurrent},
    {"RNN", FLOATS, "3x3x1 8:unit 2x3x1 3:length3",
     "state=@2 sequence_length=@3 mode=rnn_tanh bidirectional=True >3x3x2", recurrent},
    {"RNN", FLOATS, "2x0x1 12 1x0x1", "state=@2 mode=gru", recurrent},
    {"RNN", FLOATS, "0d 4 1x1x1", "state=@2 mode=rnn_relu", refused},
    SEQUENCES("sequence_last", ""),
    SEQUENCES("sequence_mask", " value=1"),
    SEQUENCES("sequence_reverse", ""),
    {NULL},
};
