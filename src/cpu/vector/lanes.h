/* Explicit vectors, for loops whose registers the compiler must not arrange for itself. Files that
 * are included once for each float type name it T, and reach these through NAMED. */
#ifndef CPU_VECTOR_LANES_H
#define CPU_VECTOR_LANES_H

#include "cpu/vector/width.h"

#if VECTOR_BITS > 128 && defined(__FMA__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define NAMED(name) ND_DETAIL_JOIN(name##_, T)
#define LANES ((int)(VECTOR_BITS / 8 / sizeof(T)))
#define UNROLL _Pragma("GCC unroll 8")

/* They need only their elements' alignment. */
typedef float Vector_float __attribute__((vector_size(VECTOR_BITS / 8), aligned(4), may_alias));
typedef double Vector_double __attribute__((vector_size(VECTOR_BITS / 8), aligned(8), may_alias));
#define Vector NAMED(Vector)
#define VECTOR_AT(address) (*(Vector *)(address))

/* Unlike adding zero, subtracting it changes no number, and so compiles to nothing. */
#define REPEATED(value) ((value) - (Vector){0})

#if VECTOR_BITS == 512 && defined(__FMA__)
#define FUSED_float _mm512_fmadd_ps
#define FUSED_double _mm512_fmadd_pd
#elif VECTOR_BITS == 256 && defined(__FMA__)
#define FUSED_float _mm256_fmadd_ps
#define FUSED_double _mm256_fmadd_pd
#elif defined(__aarch64__)
#define FUSED_float(a, b, c) vfmaq_f32(c, a, b)
#define FUSED_double(a, b, c) vfmaq_f64(c, a, b)
#else
#define FUSED_float(a, b, c) ((a) * (b) + (c))
#define FUSED_double FUSED_float
#endif

/* a * b + c */
#define FUSED(a, b, c) NAMED(FUSED)(a, b, c)

/* What comparing float vectors gives: all ones or all zeros in each lane. */
typedef int32_t Mask __attribute__((vector_size(VECTOR_BITS / 8), aligned(4), may_alias));

static inline Vector_float choose_lanes(Mask is_first, Vector_float first, Vector_float second) {
    return (Vector_float)(((Mask)first & is_first) | ((Mask)second & ~is_first));
}

/* Both give `b` if either is NaN. WIDENED reads floats into one vector of doubles. */
#if VECTOR_BITS == 512 && defined(__FMA__)
#define GREATER_OF _mm512_max_ps
#define LESSER_OF _mm512_min_ps
#define WIDENED(floats) _mm512_cvtps_pd(_mm256_loadu_ps(floats))
#elif VECTOR_BITS == 256 && defined(__FMA__)
#define GREATER_OF _mm256_max_ps
#define LESSER_OF _mm256_min_ps
#define WIDENED(floats) _mm256_cvtps_pd(_mm_loadu_ps(floats))
#else
typedef float HalfVector __attribute__((vector_size(VECTOR_BITS / 16), aligned(4), may_alias));
#define GREATER_OF(a, b) choose_lanes((a) > (b), a, b)
#define LESSER_OF(a, b) choose_lanes((a) < (b), a, b)
#define WIDENED(floats) __builtin_convertvector(*(const HalfVector *)(floats), Vector_double)
#endif

/* The sum of a vector's lanes, in a fixed order. */
#define DEFINE_LANE_SUM(T)                                                                         \
    static inline T lane_sum_##T(Vector_##T vector) {                                              \
        typedef T Part __attribute__((vector_size(16)));                                           \
        union {                                                                                    \
            Vector_##T whole;                                                                      \
            Part parts[VECTOR_BITS / 128];                                                         \
        } split = {vector};                                                                        \
        Part sum = split.parts[0];                                                                 \
        for (int part = 1; part < VECTOR_BITS / 128; part++) {                                     \
            sum += split.parts[part];                                                              \
        }                                                                                          \
        const int half = 8 / sizeof(T);                                                            \
        return half == 1 ? sum[0] + sum[1] : (sum[0] + sum[half]) + (sum[1] + sum[2 * half - 1]);  \
    }
DEFINE_LANE_SUM(float)
DEFINE_LANE_SUM(double)

#endif
