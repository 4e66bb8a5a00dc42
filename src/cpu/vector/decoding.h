/* Turning stored weights into vectors of float32, a group of 32 at a time. device/block_math.h
 * describes the block formats. Every step is exact, so the values are those that it gives. */
#ifndef CPU_VECTOR_DECODING_H
#define CPU_VECTOR_DECODING_H

#include "cpu/vector/lanes.h"
#include "device/block_math.h"

#define T float

enum {
    GROUP = 32,
    GROUP_VECTORS = GROUP / LANES,
    HALF_VECTORS = GROUP_VECTORS / 2,
};

typedef int32_t Integers __attribute__((vector_size(VECTOR_BITS / 8)));

#if VECTOR_BITS == 512 && defined(__FMA__)
#define BYTES_AT(address) _mm_loadu_si128((const __m128i *)(address))
#define WORDS_AT(address) _mm256_loadu_si256((const __m256i *)(address))
#define UNSIGNED_BYTES(address) ((Integers)_mm512_cvtepu8_epi32(BYTES_AT(address)))
#define SIGNED_BYTES(address) ((Integers)_mm512_cvtepi8_epi32(BYTES_AT(address)))
#define UNSIGNED_WORDS(address) ((Integers)_mm512_cvtepu16_epi32(WORDS_AT(address)))
#define HALVES(address) _mm512_cvtph_ps(WORDS_AT(address))
#define REPEATED_HALF(address) _mm512_cvtph_ps(_mm256_set1_epi16(word_at(address)))
#elif VECTOR_BITS == 256 && defined(__FMA__)
#define BYTES_AT(address) _mm_loadl_epi64((const __m128i *)(address))
#define WORDS_AT(address) _mm_loadu_si128((const __m128i *)(address))
#define UNSIGNED_BYTES(address) ((Integers)_mm256_cvtepu8_epi32(BYTES_AT(address)))
#define SIGNED_BYTES(address) ((Integers)_mm256_cvtepi8_epi32(BYTES_AT(address)))
#define UNSIGNED_WORDS(address) ((Integers)_mm256_cvtepu16_epi32(WORDS_AT(address)))
#define HALVES(address) _mm256_cvtph_ps(WORDS_AT(address))
#define REPEATED_HALF(address) _mm256_cvtph_ps(_mm_set1_epi16(word_at(address)))
#else
typedef uint8_t UnsignedBytes __attribute__((vector_size(LANES), aligned(1), may_alias));
typedef int8_t SignedBytes __attribute__((vector_size(LANES), aligned(1), may_alias));
typedef uint16_t Words __attribute__((vector_size(2 * LANES), aligned(1), may_alias));
#define UNSIGNED_BYTES(address) __builtin_convertvector(*(const UnsignedBytes *)(address), Integers)
#define SIGNED_BYTES(address) __builtin_convertvector(*(const SignedBytes *)(address), Integers)
#define UNSIGNED_WORDS(address) __builtin_convertvector(*(const Words *)(address), Integers)
#define HALVES(address) halves_at(address)
#define REPEATED_HALF(address) REPEATED(half_at(address))

static inline Vector halves_at(const uint8_t *bytes) {
    Vector values = {0};
    UNROLL for (int64_t lane = 0; lane < LANES; lane++) {
        values[lane] = half_at(bytes + 2 * lane);
    }
    return values;
}
#endif

static inline int16_t word_at(const uint8_t *bytes) {
    int16_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline Vector as_floats(Integers integers) {
    return __builtin_convertvector(integers, Vector);
}

/* (the low nibble - zero) * step - minimum. With sixteen lanes it is a lookup in one register. */
SPECIALISED Vector nibble_values(Integers bytes, int zero, Vector step, Vector minimum) {
#if VECTOR_BITS == 512 && defined(__FMA__)
    const Integers codes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return _mm512_permutexvar_ps((__m512i)bytes, as_floats(codes - zero) * step - minimum);
#else
    return FUSED(as_floats((bytes & 15) - zero), step, -minimum);
#endif
}

SPECIALISED void decode_q8_0(Vector *values, const uint8_t *block, Vector step) {
    UNROLL for (int64_t part = 0; part < GROUP_VECTORS; part++) {
        values[part] = as_floats(SIGNED_BYTES(block + 2 + part * LANES)) * step;
    }
}

SPECIALISED void decode_q4_0(Vector *values, const uint8_t *block) {
    Vector step = REPEATED_HALF(block);
    UNROLL for (int64_t part = 0; part < HALF_VECTORS; part++) {
        Integers bytes = UNSIGNED_BYTES(block + 2 + part * LANES);
        values[part] = nibble_values(bytes, 8, step, (Vector){0});
        values[part + HALF_VECTORS] = nibble_values(bytes >> 4, 8, step, (Vector){0});
    }
}

SPECIALISED void decode_q5_0(Vector *values, const uint8_t *block, Vector step) {
    int32_t tops = 0;
    memcpy(&tops, block + 2, sizeof tops);
    UNROLL for (int part = 0; part < GROUP_VECTORS; part++) {
        Integers own_bit = {0};
        _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++) {
            own_bit[lane] = (int32_t)(1U << (part * LANES + lane));
        }
        Integers bytes =
            UNSIGNED_BYTES(block + Q5_0_CODES + (int64_t)(part % HALF_VECTORS) * LANES);
        Integers low = part < HALF_VECTORS ? bytes & 15 : bytes >> 4;
        values[part] = as_floats(low | (((own_bit & tops) == 0) & -16)) * step;
    }
}

SPECIALISED void decode_q4_k(Vector *values, const uint8_t *block, int group) {
    Vector step = REPEATED_HALF(block) * (float)q4_k_factor(block, group, 0);
    Vector minimum = REPEATED_HALF(block + 2) * (float)q4_k_factor(block, group, 1);
    const uint8_t *codes = block + Q4_K_CODES + (int64_t)group / 2 * GROUP;
    UNROLL for (int64_t part = 0; part < GROUP_VECTORS; part++) {
        Integers bytes = UNSIGNED_BYTES(codes + part * LANES);
        values[part] = nibble_values(bytes >> group % 2 * 4, 0, step, minimum);
    }
}

SPECIALISED void decode_q6_k(Vector *values, const uint8_t *block, int64_t group) {
    Vector scale = REPEATED_HALF(block + Q6_K_SCALE);
    const uint8_t *lows = block + group / 4 * 64 + group % 2 * GROUP;
    const uint8_t *tops = block + Q6_K_TOPS + group / 4 * GROUP;
    UNROLL for (int64_t part = 0; part < GROUP_VECTORS; part++) {
        Integers low = UNSIGNED_BYTES(lows + part * LANES) >> (int)(group % 4 / 2 * 4) & 15;
        Integers top = UNSIGNED_BYTES(tops + part * LANES) << 4 >> (int)(group % 4 * 2) & 48;
        float factor = (int8_t)block[Q6_K_SCALES + 2 * group + part / HALF_VECTORS];
        values[part] = as_floats((low | top) - 32) * (scale * factor);
    }
}

SPECIALISED void decode_floats(Vector *values, NDDType dtype, const uint8_t *bytes) {
    UNROLL for (int64_t part = 0; part < GROUP_VECTORS; part++) {
        if (dtype == ND_FLOAT32) {
            values[part] = ((const Vector *)bytes)[part];
        } else if (dtype == ND_FLOAT16) {
            values[part] = HALVES(bytes + 2 * part * LANES);
        } else {
            values[part] = (Vector)(UNSIGNED_WORDS(bytes + 2 * part * LANES) << 16);
        }
    }
}

/* Where a group's block starts. These constants let the compiler avoid a lookup and a division. */
SPECIALISED uint64_t group_offset(NDDType format, uint64_t group) {
    switch (format) {
    case ND_FLOAT32:
        return group * 128;
    case ND_Q8_0:
        return group * 34;
    case ND_Q5_0:
        return group * 22;
    case ND_Q4_0:
        return group * 18;
    case ND_Q4_K:
        return group / 8 * 144;
    case ND_Q6_K:
        return group / 8 * 210;
    default:
        return group * 64;
    }
}

/* The weights start at a block's start. */
SPECIALISED void decode(Vector *values, NDDType format, const uint8_t *weights, uint64_t group) {
    const uint8_t *block = weights + group_offset(format, group);
    switch (format) {
    case ND_Q8_0:
        decode_q8_0(values, block, REPEATED_HALF(block));
        break;
    case ND_Q5_0:
        decode_q5_0(values, block, REPEATED_HALF(block));
        break;
    case ND_Q4_0:
        decode_q4_0(values, block);
        break;
    case ND_Q4_K:
        decode_q4_k(values, block, (int)(group % 8));
        break;
    case ND_Q6_K:
        decode_q6_k(values, block, (int64_t)(group % 8));
        break;
    default:
        decode_floats(values, format, block);
    }
}

#endif
