/* Stable sorts along the middle axis. Each element becomes an unsigned key of the same order, so
 * one radix sort serves every dtype and both directions. For the first few of a row, only those
 * that beat the last of the best so far are sorted.  */
#include "cpu/runtime/kernels.h"

#include "base/half.h"
#include "base/memory.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/runtime/walk.h"
#include <math.h>
#include <string.h>

enum {
    SHORT_ROW = 48,
    GROUP = 64,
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
    int64_t wanted;   /* positions of a row */
    int64_t capacity; /* of a list of candidates */
    int64_t shares;   /* of the rows, each with two such lists */
    size_t share_bytes;
    char *lists;
} Job;

/* Equal keys are in the order of their positions. */
typedef struct Candidates {
    Entry *entries;
    Entry *spare;
    int64_t count;
    uint64_t worst; /* the greatest key that may still be wanted */
    bool is_closed; /* no key may */
} Candidates;

/* Both zeros get one key, and NaN the greatest. Signs cannot be predicted, so there is no branch.
 */
static uint64_t float_key(uint64_t bits, uint64_t sign, bool is_nan) {
    uint64_t negates = 0 - (uint64_t)((bits & sign) != 0);
    uint64_t magnitude = bits & (sign - 1);
    return is_nan ? sign + (sign - 1) : sign + ((magnitude ^ negates) - negates);
}

/* A narrow type's keys leave the high digits alike. */
SPECIALISED uint64_t key_of(const void *values, int item, Compute compute) {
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

/* The radix sort takes entries of two words, or *packed* ones of one word, whose low half is the
 * key and whose high half is the position. `counts` has how many keys have each digit, and is used
 * up.
 */
SPECIALISED void sort_by_digit(const uint64_t *from, uint64_t *to, int64_t words, int64_t length,
                               int shift, int64_t *counts) {
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
        int64_t count = counts[digit];
        counts[digit] = start;
        start += count;
    }
    for (const uint64_t *entry = from; entry < from + length * words; entry += words) {
        memcpy(to + counts[(*entry >> shift) % DIGITS]++ * words, entry, words * sizeof *entry);
    }
}

/* In one pass, where equal digits in a row do not hold up the other places' counts. */
SPECIALISED void count_digits(const uint64_t *entries, int64_t words, int64_t length, int places,
                              int64_t counts[][DIGITS]) {
    memset(counts, 0, (size_t)places * sizeof *counts);
    for (int64_t item = 0; item < length; item++) {
        uint64_t key = entries[item * words];
        _Pragma("GCC unroll 8") for (int place = 0; place < places; place++) {
            counts[place][(key >> (place * DIGIT_BITS)) % DIGITS]++;
        }
    }
}

/* Returns whichever of the two ends up sorted. Digits that never differ take no pass. */
SPECIALISED void *radix_sort(uint64_t *entries, uint64_t *spare, int64_t words, int64_t length) {
    uint64_t differing = 0;
    for (int64_t item = 1; item < length; item++) {
        differing |= entries[item * words] ^ entries[0];
    }
    differing &= words == 1 ? UINT32_MAX : UINT64_MAX;
    int64_t counts[PLACES][DIGITS];
    if (differing <= UINT32_MAX) {
        count_digits(entries, words, length, PLACES / 2, counts);
    } else {
        count_digits(entries, words, length, PLACES, counts);
    }
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS != 0) {
            sort_by_digit(entries, spare, words, length, shift, counts[shift / DIGIT_BITS]);
            uint64_t *sorted = spare;
            spare = entries;
            entries = sorted;
        }
    }
    return entries;
}

static Entry *sort_entries(Entry *entries, Entry *spare, int64_t length) {
    if (length > SHORT_ROW) {
        return radix_sort((uint64_t *)entries, (uint64_t *)spare, 2, length);
    }
    sort_by_insertion(entries, length);
    return entries;
}

static void keep_best(Candidates *list, int64_t wanted) {
    if (sort_entries(list->entries, list->spare, list->count) != list->entries) {
        Entry *sorted = list->spare;
        list->spare = list->entries;
        list->entries = sorted;
    }
    list->count = wanted;
    list->is_closed = list->entries[wanted - 1].key == 0;
    list->worst = list->entries[wanted - 1].key - 1;
}

static uint64_t flips_of(const Job *job) {
    return job->kernel->sort.descends ? UINT64_MAX : 0;
}

/* Values of a tile, which starts at position `first`. */
static void offer(const Job *job, Candidates *list, const void *values, Compute compute,
                  int64_t first, Range items) {
    uint64_t flips = flips_of(job);
    while (items.first < items.end && !list->is_closed) {
        if (list->count == job->capacity) {
            keep_best(list, job->wanted);
            continue;
        }
        int64_t end = min_int64(items.end, items.first + job->capacity - list->count);
        Entry *next = list->entries + list->count;
        for (uint64_t worst = list->worst; items.first < end; items.first++) {
            uint64_t key = key_of(values, (int)items.first, compute) ^ flips;
            *next = (Entry){key, first + items.first};
            next += key <= worst;
        }
        list->count = next - list->entries;
    }
}

/* Whether a group with this extreme, as a fold gives it, has nothing that is wanted. */
static bool is_beaten(const Job *job, const Candidates *list, Scalar extreme, Compute compute) {
    Scalar value = extreme;
    if (compute == COMPUTE_FLOAT) {
        value.as_float = (float)extreme.as_double;
    } else if (compute == COMPUTE_INT) {
        value.as_int = (int32_t)extreme.as_long;
    }
    bool is_float = compute == COMPUTE_FLOAT || compute == COMPUTE_DOUBLE;
    return !(is_float && isnan(extreme.as_double)) &&
           (key_of(&value, 0, compute) ^ flips_of(job)) > list->worst;
}

/* Few values of a long row are candidates, and a vector loop rules out whole groups of the rest. */
static void offer_groups(const Job *job, Candidates *list, const void *values, Compute compute,
                         int64_t first) {
    bool descends = job->kernel->sort.descends;
    Scalar identity = {.as_long = descends ? INT64_MIN : INT64_MAX};
    if (compute == COMPUTE_FLOAT || compute == COMPUTE_DOUBLE) {
        identity.as_double = descends ? -INFINITY : INFINITY;
    }
    Scalar extremes[TILE / GROUP];
    for (int group = 0; group < TILE / GROUP; group++) {
        extremes[group] = identity;
    }
    loops.fold[descends ? FOLD_MAX : FOLD_MIN][compute](extremes, values, TILE / GROUP, GROUP);
    for (int64_t start = 0; start < TILE; start += GROUP) {
        if (!is_beaten(job, list, extremes[start / GROUP], compute)) {
            offer(job, list, values, compute, first, (Range){start, start + GROUP});
        }
    }
}

static void sort_row(const Job *job, int64_t row, Entry *lists) {
    Candidates list = {lists, lists + job->capacity, .worst = UINT64_MAX};
    Walk walk = walk_row(&job->kernel->operands[0], row);
    Compute compute = dtype_compute(walk.dtype);
    Tile tile;
    for (int64_t first = 0; first < walk.layout.shape.dims[0]; first += TILE) {
        int count = (int)min_int64(TILE, walk.layout.shape.dims[0] - first);
        const void *values = walk_load(&walk, first, count, &tile);
        if (count == TILE && list.worst < UINT64_MAX) {
            offer_groups(job, &list, values, compute, first);
        } else {
            offer(job, &list, values, compute, first, (Range){0, count});
        }
    }
    keep_best(&list, job->wanted);
    const Operand *output = kernel_output(job->kernel);
    int64_t inner = output->layout.shape.dims[2];
    int64_t *positions =
        (int64_t *)operand_elements(output) + row / inner * job->wanted * inner + row % inner;
    for (int64_t item = 0; item < job->wanted; item++) {
        positions[item * inner] = list.entries[item].position;
    }
}

/* The output's own row serves as one of the two lists. */
static void sort_packed_row(const Job *job, int64_t row, uint64_t *spare) {
    Walk walk = walk_row(&job->kernel->operands[0], row);
    Compute compute = dtype_compute(walk.dtype);
    uint64_t *positions =
        (uint64_t *)operand_elements(kernel_output(job->kernel)) + row * job->wanted;
    uint64_t flips = flips_of(job);
    Tile tile;
    for (int64_t first = 0; first < job->wanted; first += TILE) {
        int count = (int)min_int64(TILE, job->wanted - first);
        const void *values = walk_load(&walk, first, count, &tile);
        for (int item = 0; item < count; item++) {
            uint32_t key = (uint32_t)(key_of(values, item, compute) ^ flips);
            positions[first + item] = (uint64_t)(first + item) << 32 | key;
        }
    }
    const uint64_t *sorted = radix_sort(positions, spare, 1, job->wanted);
    for (int64_t item = 0; item < job->wanted; item++) {
        positions[item] = sorted[item] >> 32;
    }
}

static bool can_pack(const Kernel *kernel) {
    const Operand *keys = &kernel->operands[0];
    const int64_t *dims = kernel_output(kernel)->layout.shape.dims;
    return dims[1] == keys->layout.shape.dims[1] && dims[1] > SHORT_ROW && dims[1] <= UINT32_MAX &&
           dims[2] == 1 && dtype_size(keys->dtype) <= sizeof(uint32_t);
}

static int64_t row_count(const Kernel *kernel) {
    return kernel->operands[0].layout.shape.dims[0] * kernel->operands[0].layout.shape.dims[2];
}

static void sort_shares(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    int64_t rows = row_count(job->kernel);
    for (int64_t row = rows * first / job->shares; row < rows * end / job->shares; row++) {
        void *lists = job->lists + (size_t)first * job->share_bytes;
        if (can_pack(job->kernel)) {
            sort_packed_row(job, row, lists);
        } else {
            sort_row(job, row, lists);
        }
    }
}

/* Enough candidates to repay sorting them: by insertion if that serves, or else by digits. */
static int64_t capacity_for(int64_t wanted) {
    int64_t few = 2 * wanted + 8;
    return few <= SHORT_ROW ? few : wanted + max_int64(wanted, DIGITS);
}

bool cpu_run_sort(const Kernel *kernel) {
    const NDShape *shape = &kernel->operands[0].layout.shape;
    const NDShape *output = &kernel_output(kernel)->layout.shape;
    Job job = {kernel, output->dims[1], min_int64(capacity_for(output->dims[1]), shape->dims[1]),
               1};
    job.share_bytes =
        (size_t)job.capacity * (can_pack(kernel) ? sizeof(uint64_t) : 2 * sizeof(Entry));
    bool is_tiny = kernel_is_tiny(kernel);
    int64_t work = shape_size(shape) * WORK_PER_ELEMENT;
    if (!is_tiny) {
        size_t budget = scratch_budget((size_t)shape_size(output) * sizeof(Entry));
        job.shares = min_int64(min_int64(parallel_members_for(work), row_count(kernel)),
                               max_int64((int64_t)(budget / job.share_bytes), 1));
    }
    job.lists = is_tiny ? allocate(job.share_bytes)
                        : scratch_reserve(SCRATCH_OPERANDS, (size_t)job.shares * job.share_bytes);
    if (job.lists == NULL) {
        return false;
    }
    parallel_for(job.shares, work, sort_shares, &job);
    if (is_tiny) {
        free(job.lists);
    }
    return true;
}
