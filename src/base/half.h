/* The two 16-bit floats, converted to and from float32. Rounding is to nearest, ties to even. */
#ifndef BASE_HALF_H
#define BASE_HALF_H

#include <stdint.h>
#include <string.h>

static inline uint32_t float_to_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float bfloat16_to_float(uint16_t bits) {
    return float_from_bits((uint32_t)bits << 16);
}

static inline uint16_t bfloat16_from_float(float value) {
    uint32_t bits = float_to_bits(value);
    uint32_t rounded = bits + 0x7FFFU + ((bits >> 16) & 1U);
    /* Rounding would carry some NaNs into infinity. */
    return (uint16_t)((value != value ? bits | 0x400000U : rounded) >> 16);
}

static inline float float16_to_float(uint16_t bits) {
    uint32_t magnitude = bits & 0x7FFFU;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U);
    uint32_t subnormal = float_to_bits((float)(int32_t)magnitude * 0x1p-24F);
    uint32_t sign = ((uint32_t)bits & 0x8000U) << 16;
    return float_from_bits(sign | (magnitude < 0x400U ? subnormal : normal));
}

static inline uint16_t float16_from_float(float value) {
    uint32_t bits = float_to_bits(value);
    uint32_t magnitude = bits & 0x7FFFFFFFU;
    /* One step of a float near 0.5 is one step of a subnormal half, so the adder rounds for us. */
    uint32_t subnormal = float_to_bits(float_from_bits(magnitude) + 0.5F) - 0x3F000000U;
    uint32_t normal = (magnitude - 0x38000000U + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
    uint32_t special = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    uint32_t finite = magnitude < 0x38800000U ? subnormal : normal;
    return (uint16_t)(((bits >> 16) & 0x8000U) | (magnitude >= 0x47800000U ? special : finite));
}

#endif
