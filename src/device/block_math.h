/* The block formats of quantised matrices, which are GGUF's. This text is compiled both as C and as
 * OpenCL C, so that both back ends give the same bits. Numbers of two bytes are little-endian.
 *
 * Q8_0: a float16 scale, and 32 signed bytes.
 * Q4_0: a float16 scale, and 16 bytes. The low nibbles are the first 16 codes, which are offset
 * by 8. Q5_0: as Q4_0, with the codes' fifth bits in 4 bytes after the scale. They are offset
 * by 16. Q4_K: a float16 scale and a float16 scale for the minima; 12 bytes with a 6-bit scale and
 * a 6-bit minimum for each group of 32; and 128 bytes, of which each 32 hold two groups' nibbles.
 * Q6_K: 128 bytes of low nibbles; 64 bytes of the top two bits; a signed byte of scale for each 16
 *       weights; and a float16 scale. The codes are offset by 32. */
#ifndef DEVICE_BLOCK_MATH_H
#define DEVICE_BLOCK_MATH_H

#ifdef __OPENCL_VERSION__
#define IN_BUFFER __global
#define uint8_t uchar
#define int8_t char
#define float16_to_float widen_float16
#define float16_from_float narrow_float16
#define fabsf fabs
#define rintf rint
#else
#include "base/half.h"
#include <math.h>
#define IN_BUFFER
#endif

enum {
    Q5_0_CODES = 6, /* where each part of a block starts */
    Q4_K_SCALES = 4,
    Q4_K_CODES = 16,
    Q6_K_TOPS = 128,
    Q6_K_SCALES = 192,
    Q6_K_SCALE = 208,
};

static inline float half_at(IN_BUFFER const uint8_t *bytes) {
    return float16_to_float(bytes[0] | bytes[1] << 8);
}

/* Returns the value as it was stored. */
static inline float put_half(IN_BUFFER uint8_t *bytes, float value) {
    int bits = float16_from_float(value);
    bytes[0] = bits & 255;
    bytes[1] = bits >> 8;
    return half_at(bytes);
}

/* `part` is 0 for a group's scale, and 1 for its minimum. */
static inline int q4_k_factor(IN_BUFFER const uint8_t *block, int group, int part) {
    IN_BUFFER const uint8_t *packed = block + Q4_K_SCALES;
    if (group < 4) {
        return packed[4 * part + group] & 63;
    }
    return (packed[group + 4] >> 4 * part & 15) | (packed[4 * part + group - 4] >> 6) << 4;
}

/* Each of these gives one weight of a block. */

static inline float q8_0_weight(IN_BUFFER const uint8_t *block, int item) {
    return half_at(block) * (float)(int8_t)block[2 + item];
}

static inline float q4_0_weight(IN_BUFFER const uint8_t *block, int item) {
    return half_at(block) * (float)((block[2 + item % 16] >> item / 16 * 4 & 15) - 8);
}

static inline float q5_0_weight(IN_BUFFER const uint8_t *block, int item) {
    int low = block[Q5_0_CODES + item % 16] >> item / 16 * 4 & 15;
    int top = block[2 + item / 8] >> item % 8 & 1;
    return half_at(block) * (float)((low | top << 4) - 16);
}

static inline float q4_k_weight(IN_BUFFER const uint8_t *block, int item) {
    int group = item / 32;
    int code = block[Q4_K_CODES + group / 2 * 32 + item % 32] >> group % 2 * 4 & 15;
    return half_at(block) * (float)q4_k_factor(block, group, 0) * (float)code -
           half_at(block + 2) * (float)q4_k_factor(block, group, 1);
}

static inline float q6_k_weight(IN_BUFFER const uint8_t *block, int item) {
    int low = block[item / 128 * 64 + item % 64] >> item % 128 / 64 * 4 & 15;
    int top = block[Q6_K_TOPS + item / 128 * 32 + item % 32] >> item % 128 / 32 * 2 & 3;
    return half_at(block + Q6_K_SCALE) * (float)(int8_t)block[Q6_K_SCALES + item / 16] *
           (float)((low | top << 4) - 32);
}

#endif
