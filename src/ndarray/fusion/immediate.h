/* One instruction on a few elements of the host, done on the spot. That is quicker than
 * deferring and fusing it. These need the library lock. */
#ifndef NDARRAY_FUSION_IMMEDIATE_H
#define NDARRAY_FUSION_IMMEDIATE_H

#include "ndarray/fusion/recipe.h"

typedef enum Immediacy {
    IMMEDIATE_DONE,
    IMMEDIATE_UNSUITED,
    /* It must go through the engine, but still now, so that memory is used alike in every run. */
    IMMEDIATE_BLOCKED,
    IMMEDIATE_FAILED,
} Immediacy;

/* The result is new, and has no contents yet; or it is an operand that nothing else refers to, in
 * which case only IMMEDIATE_DONE changes it. */
Immediacy immediate_compute(Array *result, const Formula *formula);

#endif
