/* The float32 exponential of a vector, and its parts, from which other functions are made. */
#ifndef CPU_VECTOR_EXPONENTIAL_H
#define CPU_VECTOR_EXPONENTIAL_H

#include "cpu/vector/lanes.h"

#define T float
#define SPLAT(number) REPEATED(number##F)

enum {
    FRACTION_BITS = 23,
    EXPONENT_BIAS = 127
};

typedef uint32_t Bits __attribute__((vector_size(VECTOR_BITS / 8)));

static inline Vector magnitude_of(Vector x) {
    return (Vector)((Bits)x & 0x7FFFFFFFU);
}

/* The highest power's coefficient comes first. */
SPECIALISED Vector polynomial(Vector x, const float *coefficients, int count) {
    Vector sum = REPEATED(coefficients[0]);
    _Pragma("GCC unroll 16") for (int term = 1; term < count; term++) {
        sum = FUSED(sum, x, REPEATED(coefficients[term]));
    }
    return sum;
}

/* The n of x = n ln 2 + rest. */
typedef struct Reduced {
    Bits exponent; /* n and a bias, in its low bits */
    Vector whole;
} Reduced;

/* Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. */
SPECIALISED Reduced count_halvings(Vector x, int bias) {
    Vector rounder = REPEATED(0x1.8p23F + (float)bias);
    Vector shifted = FUSED(x, SPLAT(1.44269504), rounder);
    return (Reduced){(Bits)shifted, shifted - rounder};
}

/* ln 2 is split so that the first product is exact. */
static inline Vector coarse_rest(Vector x, Reduced reduced) {
    return FUSED(reduced.whole, SPLAT(-0.693359375), x);
}

static inline Vector fine_rest(Vector x, Reduced reduced) {
    return FUSED(reduced.whole, SPLAT(2.12194440e-4), x);
}

/* exp(rest) - 1 */
static inline Vector growth_of(Vector rest) {
    static const float series[] = {0.00138824864F, 0.0083666917F, 0.0416672054F, 0.166665423F,
                                   0.499999981F};
    return FUSED(polynomial(rest, series, 5), rest * rest, rest);
}

static inline Vector power_of_two(Bits biased) {
    return (Vector)(biased << FRACTION_BITS);
}

/* The scaling has two steps, since 2^n may be out of range when the result is not. */
static inline Vector vector_exp(Vector x) {
    x = LESSER_OF(SPLAT(89.0), GREATER_OF(SPLAT(-104.0), x));
    Reduced reduced = count_halvings(x, 2 * EXPONENT_BIAS);
    Vector growth = growth_of(fine_rest(coarse_rest(x, reduced), reduced));
    Bits half = reduced.exponent >> 1;
    Vector first = power_of_two(half);
    return FUSED(growth, first, first) * power_of_two(reduced.exponent - half);
}

/* The same for an x that is not positive. What would be subnormal, and so slow, is 0. */
static inline Vector vector_decay(Vector x) {
    Reduced reduced = count_halvings(x, EXPONENT_BIAS);
    Vector growth = growth_of(fine_rest(coarse_rest(x, reduced), reduced));
    Vector power = power_of_two(reduced.exponent);
    return choose_lanes(x < -87, (Vector){0}, FUSED(growth, power, power));
}

#endif
