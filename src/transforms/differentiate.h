/* Where the tape meets the operators. These need the library lock. */
#ifndef TRANSFORMS_DIFFERENTIATE_H
#define TRANSFORMS_DIFFERENTIATE_H

#include "autograd/replay.h"

extern const Arithmetic tape_arithmetic;

/* Fails unless the gradient has the shape, dtype and context of what the edge reads. */
bool gradient_check_signature(const Array *gradient, const Edge *of, const char *what);

#endif
