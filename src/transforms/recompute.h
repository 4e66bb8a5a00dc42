/* What the rest of the operator layer tells a checkpoint, and asks of it. */
#ifndef TRANSFORMS_RECOMPUTE_H
#define TRANSFORMS_RECOMPUTE_H

#include "dispatch/operator.h"

typedef struct SavedValues {
    Array *inputs[MOST_SAVED_INPUTS];
    Array *output;
} SavedValues;

/* Call for every operator, composites too, once its arguments are checked. */
void checkpoint_note_call(const Call *call);

/* Call with whatever steers an operator, but is neither an input nor a keyword of the registry. */
void checkpoint_note_bytes(const void *bytes, size_t size);

/* Call with an array whose values reach another by way of no operator. */
void checkpoint_note_read(const Array *array);

/* Until the closing brace, calls are no part of the function that is being checkpointed. */
struct Pass *checkpoint_look_away(void);
void checkpoint_look_back(struct Pass *const *pass);
#define OUTSIDE_CHECKPOINT                                                                         \
    struct Pass *const interrupted_pass __attribute__((cleanup(checkpoint_look_back), unused)) =   \
        checkpoint_look_away()

/* Call for each primitive that runs, before it does, with its new node or NULL. */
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
