/* Running the tape backward. These need the library lock, and nothing here recurses. */
#ifndef AUTOGRAD_REPLAY_H
#define AUTOGRAD_REPLAY_H

#include "autograd/accumulator.h"

/* Start with {arithmetic}, and finish with replay_end whatever happens. */
typedef struct Replay {
    const Arithmetic *arithmetic;
    Accumulator *sums; /* one for each node that the heads reach, newest first */
    size_t count;
    size_t capacity;
} Replay;

/* Finds the nodes behind the heads. It changes nothing, and fails if any was released. */
bool replay_collect(Replay *replay, Array *const *heads, size_t head_count);

/* Adds to a head's gradient. */
bool replay_seed(Replay *replay, const Array *head, Array *gradient);

/* Takes the gradients back to the leaves, releasing each operation unless `retain`. */
bool replay_propagate(Replay *replay, bool retain);

/* Writes or adds each leaf's gradient, as it asked. */
bool replay_deliver(Replay *replay);

void replay_end(Replay *replay);

#endif
