/* One direction of one recurrent layer, for formulas (see dispatch/composite.h). */
#ifndef OPS_NN_CELLS_H
#define OPS_NN_CELLS_H

#include "ops/nn/layer.h"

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
    Array *const *weights;
    Array *is_live; /* (time, batch, 1), or NULL if every sequence is whole */
    Array *state;   /* (batch, hidden); these two are replaced by the last ones */
    Array *cell;
} Direction;

static inline int64_t gate_count(NDRnnMode mode) {
    if (mode == ND_RNN_LSTM) {
        return 4;
    }
    return mode == ND_RNN_GRU ? 3 : 1;
}

/* From (time, batch, inputs) to (time, batch, hidden). The shapes have been checked. */
Array *direction_run(Direction *direction, Array *data);

#endif
