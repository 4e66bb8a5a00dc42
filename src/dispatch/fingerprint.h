/* Hashes that tell whether a function made the same calls twice. */
#ifndef DISPATCH_FINGERPRINT_H
#define DISPATCH_FINGERPRINT_H

#include "base/fingerprint.h"
#include "dispatch/operator.h"

/* Covers the operator, its keywords, its numbers and where its inputs lie, but not their elements.
 */
uint64_t fingerprint_of_call(const Call *call);

#endif
