/* Running the tape backward. These need the library lock, and nothing here recurses. */
#ifndef AUTOGRAD_REPLAY_H
#define AUTOGRAD_REPLAY_H

#include "autograd/accumulator.h"

/* An array whose gradient is asked for. Its node is the one that it had when the replay began. */
typedef struct GradientTarget {
    TapeNode *node;
    Layout layout;
    Array *gradient;             /* the answer; it stays NULL if no head depends on the array */
    struct GradientTarget *next; /* of the same node */
} GradientTarget;

/* With one of these, each leaf gets its gradient as soon as that is whole, and not at the end. */
typedef struct Listener {
    bool (*after_delivery)(void *owner);
    void *owner;
} Listener;

/* The factor is the heads' gradient, and each leaf's is then divided by it. The leaves remember the
 * state, so that whichever optimizer steps them can change it. */
typedef struct LossScale {
    Array *factor;
    Array *state;
} LossScale;

/* One node's turn in backward. */
typedef struct Flow {
    const struct Replay *replay;
    TapeNode *node;
    Array *const *gradients; /* one for each result; of several, some may be NULL for zero */
} Flow;

/* Set the first five fields, and finish with replay_end whatever happens. With no targets,
 * gradients go to every leaf; otherwise only the nodes between the heads and the targets are
 * replayed. */
typedef struct Replay {
    const Arithmetic *arithmetic;
    GradientTarget *targets;
    size_t target_count;
    const Listener *listener;    /* optional */
    const LossScale *loss_scale; /* optional */
    Accumulator *sums;           /* one for each node that the heads reach, newest first */
    size_t count;
    size_t capacity;
    Levels *levels;        /* that the thread was at as it began */
    bool has_narrow_nodes; /* of 16 bits */
    uint64_t number;       /* tells it from every other replay */
} Replay;

/* Arithmetic's `differentiate` gives each input that is wanted its share, in that input's shape,
 * dtype and context, or nothing for zero. */
bool flow_wants(const Flow *flow, int input);

/* Whether the heads' gradients carry a loss scale, which the leaves' will be divided by. */
bool flow_is_scaled(const Flow *flow);
bool flow_give(const Flow *flow, int input, Array *share);

/* A node from inside an nd_vmap has a gradient for each example. This gives a level of the node's
 * that the input lacks, and that the share will therefore be summed over; or else NULL. */
const Level *flow_summed_level(const Flow *flow, int input);

/* For a kernel that can add as it computes: takes the earlier shares of the same elements, if any,
 * in some shape of the input's size. The share that is then given must include them. */
Array *flow_take_total(const Flow *flow, int input);

/* Finds the nodes behind the heads. It changes nothing, and fails if any was released. */
bool replay_collect(Replay *replay, Array *const *heads, size_t head_count);

/* Whether some head depends on the node. */
bool replay_reaches(const Replay *replay, TapeNode *node);

/* Adds to a head's gradient. */
bool replay_seed(Replay *replay, const Array *head, Array *gradient);

/* Takes the gradients back to the leaves, releasing each operation unless `retain`. */
bool replay_propagate(Replay *replay, bool retain);

/* Writes or adds each leaf's gradient, as it asked. */
bool replay_deliver(Replay *replay);

void replay_end(Replay *replay);

#endif
