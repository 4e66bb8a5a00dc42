/* A backward that fails leaves the gradients of some earlier loss in place, and a program that goes
 * on would step with those. So it marks the leaves that it would have reached, and an optimizer
 * refuses them until a later backward replaces their gradients. These need the library lock, and
 * allocate nothing, since the failure may be a lack of memory. */
#ifndef AUTOGRAD_FAILURE_H
#define AUTOGRAD_FAILURE_H

#include "autograd/replay.h"

/* Call just before the leaf receives a gradient. That lifts the mark, unless it is added to a sum
 * that lacks a term. */
void leaf_note_new_gradient(TapeNode *leaf);

/* The same, for a gradient from the replay. */
void leaf_note_delivery(TapeNode *leaf, const Replay *replay);

/* Marks the leaves that the replay found, and all others behind the heads. A head that has no
 * history, as after a forward pass that failed or was not recorded, stands for every unused
 * gradient from this thread. */
void replay_mark_missed_leaves(const Replay *replay, NDList heads);

#endif
