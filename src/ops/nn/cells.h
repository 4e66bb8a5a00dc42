/* One direction of one recurrent layer, for composed operators to build on (see compose.h). */
#ifndef OPS_NN_CELLS_H
#define OPS_NN_CELLS_H

#include "dispatch/composite.h"

/* The order of a direction's arrays. */
enum {
    INPUT_WEIGHT,
    STATE_WEIGHT,
    INPUT_BIAS,
    STATE_BIAS,
    WEIGHTS_PER_DIRECTION
};

typedef struct Direction {
    NDRnnMode mode;
    bool is_reversed;
    NDArray *const *weights;
    NDArray *is_live; /* (time, batch, 1), or ND_ABSENT if every sequence is whole */
    NDArray *state;   /* (batch, hidden); these two are replaced by the last ones */
    NDArray *cell;
} Direction;

static inline int64_t gate_count(NDRnnMode mode) {
    if (mode == ND_RNN_LSTM) {
        return 4;
    }
    return mode == ND_RNN_GRU ? 3 : 1;
}

/* From (time, batch, inputs) to (time, batch, hidden). The shapes have been checked. */
NDArray *direction_run(Direction *direction, NDArray *data);

#endif
