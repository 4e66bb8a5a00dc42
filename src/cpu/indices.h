/* Index operands, for the kernels that gather and scatter. */
#ifndef CPU_INDICES_H
#define CPU_INDICES_H

#include "cpu/walk.h"

/* Fails on the first index of operand 1 that the mode refuses for the middle axis of operand 0. */
bool indices_check(const Kernel *kernel, IndexMode mode);

/* A position in [0, extent) for an index that has passed the check. */
static inline int64_t index_resolve(int64_t index, int64_t extent, IndexMode mode) {
    if (index >= 0 && index < extent) {
        return index;
    }
    if (mode == INDEX_CLIP) {
        return index < 0 ? 0 : extent - 1;
    }
    return (index % extent + extent) % extent;
}

#endif
