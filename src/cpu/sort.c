/* Stable sorts along the middle axis. Each element becomes an unsigned key of the same order, so
 * one radix sort serves every dtype and both directions. */
#include "cpu/kernels.h"

#include "base/fault.h"
#include "cpu/parallel.h"
#include "cpu/walk.h"
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    SHORT_ROW = 48,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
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

/* Both zeros get one key, and NaN the greatest. */
static uint64_t key_of(Scalar value, bool is_float) {
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits = (uint64_t)value.as_long;
    if (!is_float) {
        return bits ^ sign;
    }
    if (isnan(value.as_double)) {
        return UINT64_MAX;
    }
    return (bits & sign) != 0 ? 0 - bits : bits | sign;
}

static void read_entries(const Kernel *kernel, int64_t row, Entry *entries) {
    Walk walk = walk_row(&kernel->operands[0], row);
    bool is_float = dtype_is_float(walk.dtype);
    MapLoop widen =
        loops.convert[dtype_compute(walk.dtype)][is_float ? COMPUTE_DOUBLE : COMPUTE_LONG];
    Tile tile;
    Scalar values[TILE];
    for (int64_t first = 0; first < walk.layout.shape.dims[0]; first += TILE) {
        int count = (int)min_int64(TILE, walk.layout.shape.dims[0] - first);
        widen(values, walk_load(&walk, first, count, &tile), NULL, NULL, count);
        for (int item = 0; item < count; item++) {
            uint64_t key = key_of(values[item], is_float);
            entries[first + item] = (Entry){kernel->sort.descends ? ~key : key, first + item};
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

static void sort_by_digit(const Entry *from, Entry *to, int64_t length, int shift) {
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t item = 0; item < length; item++) {
        starts[(from[item].key >> shift) % DIGITS + 1]++;
    }
    for (int digit = 1; digit < DIGITS; digit++) {
        starts[digit] += starts[digit - 1];
    }
    for (int64_t item = 0; item < length; item++) {
        to[starts[(from[item].key >> shift) % DIGITS]++] = from[item];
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
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS != 0) {
            sort_by_digit(entries, spare, length, shift);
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
    Entry *entries = calloc(2 * (size_t)length, sizeof *entries);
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
