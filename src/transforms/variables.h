/* The inputs that a C function is differentiated by. These need the library lock. */
#ifndef TRANSFORMS_VARIABLES_H
#define TRANSFORMS_VARIABLES_H

#include <ndarray.h>

bool is_float(NDArray *array);
bool is_tracked(NDArray *array);

/* A copy with a history, so that an array which is passed twice, or also captured, has a gradient
 * for each role. */
NDArray *variable_for(NDArray *input);

#endif
