/* What the files of this folder lend to each other, and to training. These need the library lock.
 */
#ifndef TRANSFORMS_TRANSFORMS_H
#define TRANSFORMS_TRANSFORMS_H

#include "autograd/replay.h"

/* The operators, as the tape borrows them. */
extern const Arithmetic tape_arithmetic;

/* Fails unless the gradient has the shape, dtype and context of what the edge reads. */
bool gradient_check_signature(const Array *gradient, const Edge *of, const char *what);

/* Gives a node that has a recomputer its saved values back. Drop them again after use. */
bool recompute_saved(TapeNode *node);

/* nd_autograd_backward with its defaults. The last two are optional: see Replay. */
bool backward_with(NDList heads, const Listener *listener, const LossScale *loss_scale);

#endif
