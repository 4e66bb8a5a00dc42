/* Hashes that tell whether two things are the same. They resist accidents, not attackers. */
#ifndef BASE_FINGERPRINT_H
#define BASE_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t fingerprint_add(uint64_t fingerprint, uint64_t value) {
    uint64_t mixed = (fingerprint ^ value) * 0x9E3779B97F4A7C15U;
    return mixed ^ (mixed >> 32);
}

uint64_t fingerprint_of_bytes(const void *bytes, size_t size);

uint64_t fingerprint_of_words(const int64_t *words, size_t count);

/* Of a few integers. */
#define FINGERPRINT(...)                                                                           \
    fingerprint_of_words((const int64_t[]){__VA_ARGS__},                                           \
                         sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

#endif
