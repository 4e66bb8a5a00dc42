/* Recurrent layers, and sequences of unequal lengths. Data is (time, batch, ...). */
#ifndef NDARRAY_OPS_RECURRENT_H
#define NDARRAY_OPS_RECURRENT_H

#include <ndarray/types.h>

typedef struct NDRecurrentOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    NDArray *state;           /* (layers * directions, batch, hidden); left out, zeros */
    NDArray *state_cell;      /* the same for an LSTM's cells */
    NDArray *sequence_length; /* (batch,); past its end, a sequence gives 0 and keeps its state */
    double dropout;           /* between layers, in training mode */
    bool bidirectional;
} NDRecurrentOptions;
#define ND_DETAIL_DEFAULTS_NDRecurrentOptions                                                      \
    .out = ND_ABSENT, .state = ND_ABSENT, .state_cell = ND_ABSENT, .sequence_length = ND_ABSENT,

/* All are NULL after a failure. */
typedef struct NDRecurrent {
    NDArray *output;     /* (time, batch, directions * hidden), the forward half first */
    NDArray *state;      /* the last states, in the shape of the options */
    NDArray *state_cell; /* NULL but for an LSTM */
} NDRecurrent;

/* These four take PyTorch's weights, in its order. Each layer, and within it each direction, has
 * four: the input's weight (gates * hidden, inputs), the state's weight (gates * hidden, hidden),
 * and a bias (gates * hidden,) for each. nd_scalar(0) does without a bias. */

/* Long short-term memory. The gates are input, forget, candidate and output. */
ND_API NDRecurrent nd_lstm(NDArray *data, NDList weights, const NDRecurrentOptions *options);
#define nd_lstm(...) ND_DETAIL_CALL(2, nd_lstm, NDRecurrentOptions, __VA_ARGS__)

/* Gated recurrent units. The gates are reset, update and candidate. */
ND_API NDRecurrent nd_gru(NDArray *data, NDList weights, const NDRecurrentOptions *options);
#define nd_gru(...) ND_DETAIL_CALL(2, nd_gru, NDRecurrentOptions, __VA_ARGS__)

/* One gate, through tanh. */
ND_API NDRecurrent nd_rnn_tanh(NDArray *data, NDList weights, const NDRecurrentOptions *options);
#define nd_rnn_tanh(...) ND_DETAIL_CALL(2, nd_rnn_tanh, NDRecurrentOptions, __VA_ARGS__)

/* One gate, through relu. */
ND_API NDRecurrent nd_rnn_relu(NDArray *data, NDList weights, const NDRecurrentOptions *options);
#define nd_rnn_relu(...) ND_DETAIL_CALL(2, nd_rnn_relu, NDRecurrentOptions, __VA_ARGS__)

typedef enum NDRnnMode {
    ND_RNN_RELU = 0,
    ND_RNN_TANH = 1,
    ND_RNN_LSTM = 2,
    ND_RNN_GRU = 3,
} NDRnnMode;

/* MXNet's form: one vector holds all the weights in that order, and then all the biases. The sizes
 * come from the option `state`, which is required. */
ND_API NDRecurrent nd_rnn(NDArray *data, NDArray *parameters, NDRnnMode mode,
                          const NDRecurrentOptions *options);
#define nd_rnn(...) ND_DETAIL_CALL(3, nd_rnn, NDRecurrentOptions, __VA_ARGS__)

typedef struct NDSequenceOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *sequence_length; /* (batch,), of any dtype; left out, every sequence is whole */
    double value;             /* what nd_sequence_mask fills with */
    int axis;                 /* of time: 0, or 1 for (batch, time, ...) */
} NDSequenceOptions;
#define ND_DETAIL_DEFAULTS_NDSequenceOptions .out = ND_ABSENT, .sequence_length = ND_ABSENT,

/* Each sequence's last step. A length that is not from 1 to the extent fails the result. */
ND_API NDArray *nd_sequence_last(NDArray *data, const NDSequenceOptions *options);
#define nd_sequence_last(...) ND_DETAIL_CALL(1, nd_sequence_last, NDSequenceOptions, __VA_ARGS__)

/* Fills each sequence from its length on. */
ND_API NDArray *nd_sequence_mask(NDArray *data, const NDSequenceOptions *options);
#define nd_sequence_mask(...) ND_DETAIL_CALL(1, nd_sequence_mask, NDSequenceOptions, __VA_ARGS__)

/* Reverses each sequence up to its length. A length past the extent fails the result. */
ND_API NDArray *nd_sequence_reverse(NDArray *data, const NDSequenceOptions *options);
#define nd_sequence_reverse(...)                                                                   \
    ND_DETAIL_CALL(1, nd_sequence_reverse, NDSequenceOptions, __VA_ARGS__)

#endif
