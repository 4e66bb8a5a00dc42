/* Backward, for the library's own use. It needs the library lock. */
#ifndef TRANSFORMS_BACKWARD_H
#define TRANSFORMS_BACKWARD_H

#include "autograd/replay.h"

/* nd_autograd_backward with its defaults. */
bool backward_with_listener(NDList heads, const Listener *listener);

#endif
