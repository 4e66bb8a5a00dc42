/* What the element-wise families share. Such an operator's variant is its opcode. */
#ifndef OPS_MATH_ELEMENTWISE_H
#define OPS_MATH_ELEMENTWISE_H

#include "dispatch/composite.h"
#include "dispatch/masks.h"
#include "ops/math/chain.h"

/* Broadcasts all of the inputs together. */
bool elementwise_infer(const Call *call, Signature *result);
Array *elementwise_produce(const Call *call, const Signature *result);
bool elementwise_write(const Call *call, Array *target);

#define ELEMENTWISE_WITH(opcode, more_traits)                                                      \
    .variant = (opcode), .traits = WRITES_ANYWHERE | (more_traits),                                \
    .produce = elementwise_produce, .write = elementwise_write
#define ELEMENTWISE(opcode) ELEMENTWISE_WITH(opcode, 0)

#endif
