/* One loop for each scalar instruction and compute type, generated from the instruction table. */
#include "base/half.h"
#include "cpu/vector/lanes.h"
#include "device/scalar_math.h"
#include <sleef.h>
#include <tgmath.h>

/* As 2 atanh((m - 1) / (m + 1)) and a power of 2. With no call in it, a loop can be vectorised. */
static inline float log_of_normal_float(float x) {
    int32_t exponent = (int32_t)(float_to_bits(x) - float_to_bits(0.70710678F)) >> 23;
    float mantissa = float_from_bits(float_to_bits(x) - ((uint32_t)exponent << 23));
    float ratio = (mantissa - 1) / (mantissa + 1);
    float square = ratio * ratio;
    float series = 2 + square * (2 / 3.0F + square * (0.4F + square * (2 / 7.0F + square * 0.24F)));
    return (float)exponent * 0.69314718F + ratio * series;
}
#define LOG_OF_NORMAL(x) _Generic((x), float : log_of_normal_float, double : log)(x)

/* SLEEF's name for a function at this width, and the type that it takes. */
#if VECTOR_BITS == 512
#define SLEEF_float(function, accuracy) Sleef_##function##f16_##accuracy##avx512f
#define SLEEF_double(function, accuracy) Sleef_##function##d8_##accuracy##avx512f
#elif VECTOR_BITS == 256
#define SLEEF_float(function, accuracy) Sleef_##function##f8_##accuracy##avx2
#define SLEEF_double(function, accuracy) Sleef_##function##d4_##accuracy##avx2
#else
#define SLEEF_float(function, accuracy) Sleef_##function##f4_##accuracy
#define SLEEF_double(function, accuracy) Sleef_##function##d2_##accuracy
#endif

#define ARGUMENT(name, arity, position)                                                            \
    __attribute__((unused)) T name = (arity) > (position) ? ((const T *)name##s)[item] : 0

#define FORMULA_LOOP(name, arity, formula)                                                         \
    static void NAMED(name)(void *results, const void *as, const void *bs, const void *cs,         \
                            int count) {                                                           \
        VECTORISE                                                                                  \
        for (int item = 0; item < count; item++) {                                                 \
            ARGUMENT(a, arity, 0);                                                                 \
            ARGUMENT(b, arity, 1);                                                                 \
            ARGUMENT(c, arity, 2);                                                                 \
            ((T *)results)[item] = (T)(formula);                                                   \
        }                                                                                          \
    }

/* The last vector is padded, so that every element goes through the same code. */
#define CALL_1(function) function(a)
#define CALL_2(function) function(a, b)
#define LIBRARY_LOOP(name, arity, function, accuracy)                                              \
    static inline void NAMED(name##_vector)(char *results, const char *as, const char *bs,         \
                                            size_t bytes) {                                        \
        Vector a = {0};                                                                            \
        Vector b = {0};                                                                            \
        memcpy(&a, as, bytes);                                                                     \
        memcpy(&b, bs, bytes);                                                                     \
        Vector result = CALL_##arity(NAMED(SLEEF)(function, accuracy));                            \
        memcpy(results, &result, bytes);                                                           \
    }                                                                                              \
    static void NAMED(name)(void *results, const void *as, const void *bs, const void *cs,         \
                            int count) {                                                           \
        const size_t step = sizeof(Vector);                                                        \
        const size_t bytes = (size_t)count * sizeof(T);                                            \
        const char *second = (arity) > 1 ? bs : as;                                                \
        size_t done = 0;                                                                           \
        for (; done + step <= bytes; done += step) {                                               \
            NAMED(name##_vector)                                                                   \
            ((char *)results + done, (const char *)as + done, second + done, step);                \
        }                                                                                          \
        if (done < bytes) {                                                                        \
            NAMED(name##_vector)                                                                   \
            ((char *)results + done, (const char *)as + done, second + done, bytes - done);        \
        }                                                                                          \
        (void)cs;                                                                                  \
    }

#define FLOAT_HALF(name, arity, for_floats, for_integers) FORMULA_LOOP(name, arity, for_floats)
#define INTEGER_HALF(name, arity, for_floats, for_integers) FORMULA_LOOP(name, arity, for_integers)
#define SKIP(...)

#define T float
#include "device/float_math.h"
#include "device/special_math.h"
INSTRUCTIONS(FLOAT_HALF, FORMULA_LOOP, SKIP, LIBRARY_LOOP)
#undef T

#define T double
#include "device/float_math.h"   /* NOLINT(readability-duplicate-include): once for each type */
#include "device/special_math.h" /* NOLINT(readability-duplicate-include) */
INSTRUCTIONS(FLOAT_HALF, FORMULA_LOOP, SKIP, LIBRARY_LOOP)
#undef T

#define T int32_t
#define U uint32_t
INSTRUCTIONS(INTEGER_HALF, SKIP, FORMULA_LOOP, SKIP)
#undef T
#undef U

#define T int64_t
#define U uint64_t
INSTRUCTIONS(INTEGER_HALF, SKIP, FORMULA_LOOP, SKIP)
#undef T
#undef U

#define ALL_TYPES(name, ...)                                                                       \
    [OP_##name] = {name##_float, name##_double, name##_int32_t, name##_int64_t},
#define FLOATS(name, ...) [OP_##name] = {name##_float, name##_double, NULL, NULL},
#define INTEGERS(name, ...) [OP_##name] = {NULL, NULL, name##_int32_t, name##_int64_t},

void FOR_THIS_WIDTH(add_map_loops)(Loops *table) {
    static const MapLoop map[OPCODE_LIMIT][COMPUTE_LIMIT] = {
        INSTRUCTIONS(ALL_TYPES, FLOATS, INTEGERS, FLOATS)};
    memcpy(table->map, map, sizeof map);
}
