/* The primitives that dispatch itself needs: copies and casts. */
#ifndef DISPATCH_COPY_H
#define DISPATCH_COPY_H

#include "dispatch/operator.h"

typedef struct Cast {
    NDOptions options;
    NDDType dtype;
} Cast;

extern const Operator identity_operator;
extern const Operator cast_operator;

/* The kernel and the backward rule of every copy. */
bool copy_write(const Call *call, Array *target);
Array *copy_produce(const Call *call, const Signature *result);
void pass_gradient_on(const Backward *step);

/* These three are recorded, and return a new reference. `out` may be NULL. */
Array *recorded_copy(Array *value, Array *out);
Array *recorded_cast(Array *value, NDDType dtype);

/* A copy of `value` whose history also leads to `anchor`, though no gradient flows that way. */
Array *tie_to_tape(Array *value, Array *anchor);

#endif
