/* Computing dropped values again, for nd_autograd_checkpoint. It needs the library lock. */
#ifndef TRANSFORMS_RECOMPUTE_H
#define TRANSFORMS_RECOMPUTE_H

#include "autograd/tape.h"

/* Gives a node that has a recomputer its saved values back. Drop them again after use. */
bool recompute_saved(TapeNode *node);

#endif
