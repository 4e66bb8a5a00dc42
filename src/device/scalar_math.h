/* Helpers of the instructions. This text is compiled both as C and as OpenCL C. */
#ifndef DEVICE_SCALAR_MATH_H
#define DEVICE_SCALAR_MATH_H

#ifndef __OPENCL_VERSION__
#include <stdint.h>
#endif

/* A power wraps on overflow, and a negative exponent gives the truncated reciprocal. A remainder
 * has the divisor's sign, and is 0 for a divisor of 0; one of -1 could overflow.
 *
 * Each width has its own, since GPUs are slow at 64 bits, and Mesa 22 loses a widened sign. */
#define INTEGER_HELPERS(bits)                                                                      \
    static inline int##bits##_t power_##bits(int##bits##_t base, int##bits##_t exponent) {         \
        if (exponent < 0) {                                                                        \
            return base == 1 || base == -1 ? ((exponent & 1) != 0 ? base : 1) : 0;                 \
        }                                                                                          \
        uint##bits##_t result = 1;                                                                 \
        for (uint##bits##_t factor = (uint##bits##_t)base; exponent != 0; exponent >>= 1) {        \
            result *= (exponent & 1) != 0 ? factor : 1;                                            \
            factor *= factor;                                                                      \
        }                                                                                          \
        return (int##bits##_t)result;                                                              \
    }                                                                                              \
    static inline int##bits##_t modulo_##bits(int##bits##_t value, int##bits##_t divisor) {        \
        int##bits##_t rest = divisor == 0 || divisor == -1 ? 0 : value % divisor;                  \
        return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;                   \
    }                                                                                              \
    static inline int##bits##_t floor_quotient_##bits(int##bits##_t value,                         \
                                                      int##bits##_t divisor) {                     \
        if (divisor == 0 || divisor == -1) {                                                       \
            return divisor == 0 ? 0 : (int##bits##_t)(0 - (uint##bits##_t)value);                  \
        }                                                                                          \
        return value / divisor - (value % divisor != 0 && (value < 0) != (divisor < 0));           \
    }
INTEGER_HELPERS(32)
INTEGER_HELPERS(64)
#define AT_WIDTH(name, a, b) (sizeof(a) == 4 ? name##_32((int32_t)a, (int32_t)b) : name##_64(a, b))

#define REAL(literal) NAMED(LITERAL)(literal)
#define LITERAL_float(literal) literal##F
#define LITERAL_double(literal) literal

typedef struct ThreefryState {
    uint32_t high;
    uint32_t low;
} ThreefryState;

static inline ThreefryState threefry_round(ThreefryState state, int rotation) {
    state.high += state.low;
    state.low = ((state.low << rotation) | (state.low >> (32 - rotation))) ^ state.high;
    return state;
}

/* Four rounds and a key injection. Odd and even groups rotate by different amounts. */
static inline ThreefryState threefry_group(ThreefryState state, uint32_t group, uint32_t high_key,
                                           uint32_t low_key) {
    int odd = (group & 1) != 0;
    state = threefry_round(state, odd ? 13 : 17);
    state = threefry_round(state, odd ? 15 : 29);
    state = threefry_round(state, odd ? 26 : 16);
    state = threefry_round(state, odd ? 6 : 24);
    state.high += high_key;
    state.low += low_key + group;
    return state;
}

enum {
    THREEFRY_GROUPS = 5
};

/* Threefry-2x32 with 20 rounds (Salmon et al., 2011), in steps, so that the CPU can interleave
 * several. Each 64-bit value is its two words, the first in the high half. */
static inline ThreefryState threefry_begin(uint64_t key, uint64_t counter) {
    ThreefryState state = {(uint32_t)(counter >> 32) + (uint32_t)(key >> 32),
                           (uint32_t)counter + (uint32_t)key};
    return state;
}

/* Groups count from 1. */
static inline ThreefryState threefry_advance(ThreefryState state, uint64_t key, uint32_t group) {
    uint32_t first = (uint32_t)(key >> 32);
    uint32_t second = (uint32_t)key;
    uint32_t words[3] = {first, second, first ^ second ^ 0x1BD11BDAU};
    return threefry_group(state, group, words[group % 3], words[(group + 1) % 3]);
}

static inline uint64_t threefry_end(ThreefryState state) {
    return (uint64_t)state.high << 32 | state.low;
}

static inline uint64_t threefry(uint64_t key, uint64_t counter) {
    ThreefryState state = threefry_advance(threefry_begin(key, counter), key, 1);
    state = threefry_advance(threefry_advance(state, key, 2), key, 3);
    return threefry_end(threefry_advance(threefry_advance(state, key, 4), key, 5));
}

/* The leading `count` bits of a 32-bit draw, or of a 64-bit one when more are wanted. */
static inline int64_t leading_bits(uint64_t words, int64_t count) {
    uint64_t draw = count > 32 ? words : words ^ (words << 32);
    return (int64_t)(draw >> (64 - count));
}

static inline int64_t random_bits(int64_t key, int64_t counter, int64_t count) {
    return leading_bits(threefry((uint64_t)key, (uint64_t)counter), count);
}

/* Two draws, from the two halves of a split key, as one number of twice the width, modulo the span.
 * The products wrap just as jax.random.randint's do, so that a span of more than half the width
 * gets only one draw's bits. */
#define RANDOM_BELOW(bits)                                                                         \
    static inline int64_t random_below_##bits(int64_t key, int64_t counter, int64_t given_span) {  \
        uint##bits##_t span = (uint##bits##_t)given_span;                                          \
        uint##bits##_t high = random_bits((int64_t)threefry(key, 0), counter, bits);               \
        uint##bits##_t low = random_bits((int64_t)threefry(key, 1), counter, bits);                \
        uint##bits##_t half_word = ((uint##bits##_t)1 << (bits) / 2) % span;                       \
        return (int64_t)((high % span * (half_word * half_word % span) + low % span) % span);      \
    }
RANDOM_BELOW(32)
RANDOM_BELOW(64)

static inline uint64_t high_product(uint64_t draw, uint64_t span) {
    uint64_t low_low = (draw & 0xFFFFFFFFU) * (span & 0xFFFFFFFFU);
    uint64_t high_low = (draw >> 32) * (span & 0xFFFFFFFFU) + (low_low >> 32);
    uint64_t low_high = (draw & 0xFFFFFFFFU) * (span >> 32) + (high_low & 0xFFFFFFFFU);
    return (draw >> 32) * (span >> 32) + (high_low >> 32) + (low_high >> 32);
}

/* The span times a fraction of 128 random bits, which has no bias to speak of for any span. */
static inline int64_t random_below_128(int64_t key, int64_t counter, int64_t given_span) {
    uint64_t span = (uint64_t)given_span;
    uint64_t high = threefry(threefry(key, 0), counter);
    uint64_t low = threefry(threefry(key, 1), counter);
    uint64_t middle = high * span;
    return (int64_t)(high_product(high, span) + (middle + high_product(low, span) < middle));
}

#endif
