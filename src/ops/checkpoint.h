/* What the rest of the operator layer tells a checkpoint, and asks of it. */
#ifndef OPS_CHECKPOINT_H
#define OPS_CHECKPOINT_H

#include "ops/operator.h"

typedef struct SavedValues {
    Array *inputs[MOST_SAVED_INPUTS];
    Array *output;
} SavedValues;

/* Call for each operator that runs, before it does, with its new node or NULL. */
bool checkpoint_note(const Call *call, TapeNode *node);

/* New references to a node's saved values, which are computed again if a checkpoint dropped them.
 */
bool saved_values_of(TapeNode *node, SavedValues *values);
void saved_values_release(SavedValues *values);

/* Whether a checkpointed function is running again, so that it must not repeat a side effect. */
bool checkpoint_is_repeating(void);

/* The next key from `draw`; or, while a checkpoint runs again, the one that it got the first time.
 */
uint64_t checkpoint_next_key(uint64_t (*draw)(void));

#endif
