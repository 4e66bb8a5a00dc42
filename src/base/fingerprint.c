/* Hashing bytes and words. */
#include "base/fingerprint.h"

#include <zlib.h>

uint64_t fingerprint_of_bytes(const void *bytes, size_t size) {
    return bytes != NULL ? fingerprint_add(size, crc32_z(0, bytes, size)) : 0;
}

uint64_t fingerprint_of_words(const int64_t *words, size_t count) {
    uint64_t fingerprint = fingerprint_add(1, count);
    for (size_t item = 0; item < count; item++) {
        fingerprint = fingerprint_add(fingerprint, (uint64_t)words[item]);
    }
    return fingerprint;
}
