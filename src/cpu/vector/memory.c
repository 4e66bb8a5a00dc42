/* Loops that change a value's representation: loads, stores, rounding and conversion. */
#include "base/half.h"
#include "cpu/vector/lanes.h"

#define UNARY_LOOP(name, From, To, formula)                                                        \
    static void name(void *results, const void *as, const void *bs, const void *cs, int count) {   \
        (void)bs;                                                                                  \
        (void)cs;                                                                                  \
        VECTORISE                                                                                  \
        for (int item = 0; item < count; item++) {                                                 \
            From a = ((const From *)as)[item];                                                     \
            ((To *)results)[item] = (To)(formula);                                                 \
        }                                                                                          \
    }

#define MOVE(To, to, to_stride, From, from, from_stride, change)                                   \
    VECTORISE                                                                                      \
    for (int64_t item = 0; item < count; item++) {                                                 \
        ((To *)(to))[item * (to_stride)] =                                                         \
            (To)change(((const From *)(from))[item * (from_stride)]);                              \
    }

/* The usual strides get loops of their own, which the compiler can vectorise. */
#define STORAGE_LOOPS(name, Stored, Computed, widen, narrow)                                       \
    static void load_##name(void *tile, const void *memory, int64_t stride, int count) {           \
        if (stride == 1) {                                                                         \
            MOVE(Computed, tile, 1, Stored, memory, 1, widen)                                      \
        } else if (stride == 0) {                                                                  \
            const Stored value = *(const Stored *)memory;                                          \
            MOVE(Computed, tile, 1, Stored, &value, 0, widen)                                      \
        } else {                                                                                   \
            MOVE(Computed, tile, 1, Stored, memory, stride, widen)                                 \
        }                                                                                          \
    }                                                                                              \
    static void store_##name(void *memory, int64_t stride, const void *tile, int count) {          \
        if (stride == 1) {                                                                         \
            MOVE(Stored, memory, 1, Computed, tile, 1, narrow)                                     \
        } else {                                                                                   \
            MOVE(Stored, memory, stride, Computed, tile, 1, narrow)                                \
        }                                                                                          \
    }

#define NARROW_LOOPS(name, Stored, Computed, widen, narrow)                                        \
    STORAGE_LOOPS(name, Stored, Computed, widen, narrow)                                           \
    UNARY_LOOP(round_##name, Computed, Computed, widen((Stored)narrow(a)))

#define SAME(value) (value)
#define NONZERO(value) ((value) != 0)

STORAGE_LOOPS(four_bytes, uint32_t, uint32_t, SAME, SAME)
STORAGE_LOOPS(eight_bytes, uint64_t, uint64_t, SAME, SAME)
NARROW_LOOPS(float16, uint16_t, float, float16_to_float, float16_from_float)
NARROW_LOOPS(bfloat16, uint16_t, float, bfloat16_to_float, bfloat16_from_float)
NARROW_LOOPS(int8, int8_t, int32_t, SAME, SAME)
NARROW_LOOPS(uint8, uint8_t, int32_t, SAME, SAME)
NARROW_LOOPS(truth, uint8_t, int32_t, NONZERO, NONZERO)

/* As OpenCL's saturating conversions do. C leaves these cases undefined. */
#define SATURATE(To, lowest, highest)                                                              \
    (a >= -(double)(lowest) ? (highest) : a > (double)(lowest) ? (To)a : a == a ? (lowest) : 0)

#define FLOAT_CONVERSIONS(From)                                                                    \
    UNARY_LOOP(From##_to_float, From, float, a)                                                    \
    UNARY_LOOP(From##_to_double, From, double, a)                                                  \
    UNARY_LOOP(From##_to_int, From, int32_t, SATURATE(int32_t, INT32_MIN, INT32_MAX))              \
    UNARY_LOOP(From##_to_long, From, int64_t, SATURATE(int64_t, INT64_MIN, INT64_MAX))

#define INTEGER_CONVERSIONS(From)                                                                  \
    UNARY_LOOP(From##_to_float, From, float, a)                                                    \
    UNARY_LOOP(From##_to_double, From, double, a)                                                  \
    UNARY_LOOP(From##_to_int, From, int32_t, a)                                                    \
    UNARY_LOOP(From##_to_long, From, int64_t, a)

FLOAT_CONVERSIONS(float)
FLOAT_CONVERSIONS(double)
INTEGER_CONVERSIONS(int32_t)
INTEGER_CONVERSIONS(int64_t)

#define CONVERSIONS(From)                                                                          \
    { From##_to_float, From##_to_double, From##_to_int, From##_to_long }

static void count_from(int64_t *tile, int64_t first, int count) {
    for (int64_t item = 0; item < count; item++) {
        tile[item] = first + item;
    }
}

static void stream(void *memory, const void *tile, size_t bytes) {
#ifdef __AVX2__
    if (((uintptr_t)memory | bytes) % sizeof(__m256i) == 0) {
        for (size_t item = 0; item < bytes / sizeof(__m256i); item++) {
            _mm256_stream_si256((__m256i *)memory + item,
                                _mm256_loadu_si256((const __m256i *)tile + item));
        }
        return;
    }
#endif
    memcpy(memory, tile, bytes);
}

static void set_storage(Loops *table, NDDType dtype, LoadLoop load, StoreLoop store,
                        MapLoop round) {
    table->load[dtype] = load;
    table->store[dtype] = store;
    table->round[dtype] = round;
}

void FOR_THIS_WIDTH(add_memory_loops)(Loops *table) {
    static const MapLoop convert[COMPUTE_LIMIT][COMPUTE_LIMIT] = {
        CONVERSIONS(float), CONVERSIONS(double), CONVERSIONS(int32_t), CONVERSIONS(int64_t)};
    memcpy(table->convert, convert, sizeof convert);
    table->count_from = count_from;
    table->stream = stream;

    set_storage(table, ND_FLOAT32, load_four_bytes, store_four_bytes, NULL);
    set_storage(table, ND_INT32, load_four_bytes, store_four_bytes, NULL);
    set_storage(table, ND_FLOAT64, load_eight_bytes, store_eight_bytes, NULL);
    set_storage(table, ND_INT64, load_eight_bytes, store_eight_bytes, NULL);
    set_storage(table, ND_FLOAT16, load_float16, store_float16, round_float16);
    set_storage(table, ND_BFLOAT16, load_bfloat16, store_bfloat16, round_bfloat16);
    set_storage(table, ND_INT8, load_int8, store_int8, round_int8);
    set_storage(table, ND_UINT8, load_uint8, store_uint8, round_uint8);
    set_storage(table, ND_BOOL, load_truth, store_truth, round_truth);
}
