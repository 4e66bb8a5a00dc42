/* Hashes that tell whether a function made the same calls twice. */
#ifndef DISPATCH_FINGERPRINT_H
#define DISPATCH_FINGERPRINT_H

#include "dispatch/operator.h"

static inline uint64_t fingerprint_add(uint64_t fingerprint, uint64_t value) {
    uint64_t mixed = (fingerprint ^ value) * 0x9E3779B97F4A7C15U;
    return mixed ^ (mixed >> 32);
}

uint64_t fingerprint_of_bytes(const void *bytes, size_t size);

/* Covers the operator, its keywords, its numbers and where its inputs lie, but not their elements.
 */
uint64_t fingerprint_of_call(const Call *call);

#endif
