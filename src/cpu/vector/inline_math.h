/* float32 exp and tanh without branches or calls, so that loops over them vectorise. The
 * polynomials' coefficients are those of Moshier's Cephes. Tests bound their error in ULPs. */
#ifndef CPU_VECTOR_INLINE_MATH_H
#define CPU_VECTOR_INLINE_MATH_H

#include "base/half.h"
#include "cpu/vector/width.h"

static inline float power_of_two(int32_t exponent) {
    return float_from_bits((uint32_t)(exponent + 127) << 23);
}

static inline float inline_exp(float x) {
    /* Beyond these, the result is 0 or infinite anyway. NaN passes through both. */
    x = x < -104.0F ? -104.0F : x;
    x = x > 89.0F ? 89.0F : x;

    /* x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. */
    const float rounder = 0x1.8p23F;
    float shifted = MULTIPLY_ADD(x, 1.44269504088896341F, rounder);
    int32_t n = (int32_t)(float_to_bits(shifted) - float_to_bits(rounder));
    float whole = shifted - rounder;
    float r = MULTIPLY_ADD(whole, -0.693359375F, x);
    r = MULTIPLY_ADD(whole, 2.12194440e-4F, r);

    float series = MULTIPLY_ADD(r, 1.9875691500e-4F, 1.3981999507e-3F);
    series = MULTIPLY_ADD(series, r, 8.3334519073e-3F);
    series = MULTIPLY_ADD(series, r, 4.1665795894e-2F);
    series = MULTIPLY_ADD(series, r, 1.6666665459e-1F);
    series = MULTIPLY_ADD(series, r, 5.0000001201e-1F);
    series = MULTIPLY_ADD(series, r * r, r) + 1.0F;

    /* In two steps, since 2^n itself may be out of range when the result is not. */
    int32_t half = n >> 1;
    return series * power_of_two(half) * power_of_two(n - half);
}

static inline float inline_tanh(float x) {
    float magnitude = __builtin_fabsf(x);
    float square = x * x;
    float series = MULTIPLY_ADD(square, -5.70498872745e-3F, 2.06390887954e-2F);
    series = MULTIPLY_ADD(series, square, -5.37397155531e-2F);
    series = MULTIPLY_ADD(series, square, 1.33314422036e-1F);
    series = MULTIPLY_ADD(series, square, -3.33332819422e-1F);
    float near_zero = MULTIPLY_ADD(series * square, magnitude, magnitude);

    /* This form cancels near 0, where the series takes over. */
    float far = 1.0F - 2.0F / (inline_exp(2.0F * magnitude) + 1.0F);
    return __builtin_copysignf(magnitude < 0.625F ? near_zero : far, x);
}

#endif
