/* Stable sorts along the middle axis. Each element becomes an unsigned key of the same order, so
 * one radix sort serves every dtype and both directions. */
#include "cpu/kernels.h"

#include "base/fault.h"
#include "base/half.h"
#include "cpu/parallel.h"
#include "cpu/walk.h"
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_ROW = 48,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    PLACES = 64 / DIGIT_BITS,
    WORK_PER_ELEMENT = 8,
};

typedef struct Entry {
    uint64_t key;
    int64_t position;
} Entry;

typedef struct Job {
    const Kernel *kernel;
    atomic_bool *lacks_memory;
} Job;

/* Both zeros get one key, and NaN the greatest. Signs cannot be predicted, so there is no branch.
 */
static uint64_t float_key(uint64_t bits, uint64_t sign, bool is_nan) {
    uint64_t negates = 0 - (uint64_t)((bits & sign) != 0);
    uint64_t magnitude = bits & (sign - 1);
    return is_nan ? sign + (sign - 1) : sign + ((magnitude ^ negates) - negates);
}

/* A narrow type's keys leave the high digits alike. */
static uint64_t key_of(const void *values, int item, Compute compute) {
    if (compute == COMPUTE_FLOAT) {
        float value = ((const float *)values)[item];
        return float_key(float_to_bits(value), (uint64_t)1 << 31, isnan(value));
    }
    if (compute == COMPUTE_INT) {
        return (uint32_t)((const int32_t *)values)[item] ^ (uint32_t)1 << 31;
    }
    Scalar value = ((const Scalar *)values)[item];
    const uint64_t sign = (uint64_t)1 << 63;
    return compute == COMPUTE_LONG
               ? (uint64_t)value.as_long ^ sign
               : float_key((uint64_t)value.as_long, sign, isnan(value.as_double));
}

static void read_entries(const Kernel *kernel, int64_t row, Entry *entries) {
    Walk walk = walk_row(&kernel->operands[0], row);
    Compute compute = dtype_compute(walk.dtype);
    uint64_t flips = kernel->sort.descends ? UINT64_MAX : 0;
    Tile tile;
    for (int64_t first = 0; first < walk.layout.shape.dims[0]; first += TILE) {
        int count = (int)min_int64(TILE, walk.layout.shape.dims[0] - first);
        const void *values = walk_load(&walk, first, count, &tile);
        for (int item = 0; item < count; item++) {
            entries[first + item] = (Entry){key_of(values, item, compute) ^ flips, first + item};
        }
    }
}

static void sort_by_insertion(Entry *entries, int64_t length) {
    for (int64_t item = 1; item < length; item++) {
        Entry moving = entries[item];
        int64_t place = item;
        for (; place > 0 && entries[place - 1].key > moving.key; place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = moving;
    }
}

/* `counts` has how many keys have each digit, and is used up. */
static void sort_by_digit(const Entry *from, Entry *to, int64_t length, int shift,
                          int64_t *counts) {
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
        int64_t count = counts[digit];
        counts[digit] = start;
        start += count;
    }
    for (int64_t item = 0; item < length; item++) {
        to[counts[(from[item].key >> shift) % DIGITS]++] = from[item];
    }
}

/* In one pass, where equal digits in a row do not hold up the other places' counts. */
SPECIALISED void count_digits(const Entry *entries, int64_t length, int places,
                              int64_t counts[][DIGITS]) {
    memset(counts, 0, (size_t)places * sizeof *counts);
    for (int64_t item = 0; item < length; item++) {
        uint64_t key = entries[item].key;
        _Pragma("GCC unroll 8") for (int place = 0; place < places; place++) {
            counts[place][(key >> (place * DIGIT_BITS)) % DIGITS]++;
        }
    }
}

/* Returns whichever of the two ends up sorted. Digits that never differ take no pass. */
static const Entry *sort_entries(Entry *entries, Entry *spare, int64_t length) {
    if (length <= SHORT_ROW) {
        sort_by_insertion(entries, length);
        return entries;
    }
    uint64_t differing = 0;
    for (int64_t item = 1; item < length; item++) {
        differing |= entries[item].key ^ entries[0].key;
    }
    int64_t counts[PLACES][DIGITS];
    if (differing <= UINT32_MAX) {
        count_digits(entries, length, PLACES / 2, counts);
    } else {
        count_digits(entries, length, PLACES, counts);
    }
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS != 0) {
            sort_by_digit(entries, spare, length, shift, counts[shift / DIGIT_BITS]);
            Entry *sorted = spare;
            spare = entries;
            entries = sorted;
        }
    }
    return entries;
}

static void sort_rows(const void *argument, int64_t first_row, int64_t end_row) {
    const Job *job = argument;
    const Operand *output = kernel_output(job->kernel);
    int64_t length = output->layout.shape.dims[1];
    int64_t inner = output->layout.shape.dims[2];
    Entry *entries = reallocarray(NULL, 2 * (size_t)length, sizeof *entries);
    if (entries == NULL) {
        *job->lacks_memory = true;
        return;
    }
    for (int64_t row = first_row; row < end_row; row++) {
        read_entries(job->kernel, row, entries);
        const Entry *sorted = sort_entries(entries, entries + length, length);
        int64_t *positions =
            (int64_t *)operand_elements(output) + row / inner * length * inner + row % inner;
        for (int64_t item = 0; item < length; item++) {
            positions[item * inner] = sorted[item].position;
        }
    }
    free(entries);
}

bool cpu_run_sort(const Kernel *kernel) {
    const NDShape *shape = &kernel->operands[0].layout.shape;
    atomic_bool lacks_memory = false;
    parallel_for(shape->dims[0] * shape->dims[2], shape_size(shape) * WORK_PER_ELEMENT, sort_rows,
                 &(Job){kernel, &lacks_memory});
    return !lacks_memory || FAIL(ND_ERROR_MEMORY, "out of host memory for a sort");
}
