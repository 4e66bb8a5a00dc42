/* What the element-wise families share. Such an operator's variant is its opcode. */
#ifndef OPS_ELEMENTWISE_H
#define OPS_ELEMENTWISE_H

#include "ops/compose.h"

/* Broadcasts all of the inputs together. */
bool elementwise_infer(const Call *call, Signature *result);
Array *elementwise_produce(const Call *call, const Signature *result);
bool elementwise_write(const Call *call, Array *target);

#define ELEMENTWISE(opcode)                                                                        \
    .variant = (opcode), .traits = WRITES_ANYWHERE, .produce = elementwise_produce,                \
    .write = elementwise_write

#endif
