/* One pass of a reduction. Each work-group folds one part of the terms of a few outputs; where an
 * output has several parts, they go to scratch memory as the terms of the next pass. No work-item
 * adds more than TERMS_PER_LANE numbers in a row, which keeps long float sums accurate. */

#define LOADS_AT_ONCE 8

#if INPUT_IS_FLOAT
typedef INPUT(value) Total;
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#else
typedef long Total;
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#endif

typedef struct Partial {
    Total value;
#if defined(RESULT_POSITION)
    long position;
#endif
} Partial;

static inline Partial make_partial(Total value, long position) {
    Partial partial;
#if defined(FOLD_SUM_ABS)
    partial.value = value < 0 ? -value : value;
#elif defined(FOLD_SUM_SQUARES)
    partial.value = value * value;
#else
    partial.value = value;
#endif
#if defined(RESULT_POSITION)
    partial.position = position;
#endif
    return partial;
}

#if defined(FOLD_MAX) || defined(FOLD_MIN)
#if defined(FOLD_MAX)
#define IDENTITY LOWEST
#define ORDER >
#else
#define IDENTITY HIGHEST
#define ORDER <
#endif

static inline bool beats(Total rival, Total best) {
    return rival ORDER best || (IS_NAN(rival) && !IS_NAN(best));
}

static inline Partial combine(Partial left, Partial right) {
#if defined(RESULT_POSITION)
    if (!beats(left.value, right.value) && right.position < left.position) {
        return right;
    }
#endif
    return beats(right.value, left.value) ? right : left;
}
#elif defined(FOLD_PRODUCT)
#define IDENTITY 1

static inline Partial combine(Partial left, Partial right) {
    left.value *= right.value;
    return left;
}
#else
#define IDENTITY 0

static inline Partial combine(Partial left, Partial right) {
    left.value += right.value;
    return left;
}
#endif

static inline OUTPUT(value) finish(Partial total, long full_length) {
#if defined(RESULT_POSITION)
    return total.position;
#elif defined(RESULT_ROOT)
    return sqrt(total.value);
#elif defined(RESULT_MEAN)
    return total.value / (Total)(INPUT_IS_FLOAT ? full_length : max(full_length, 1L));
#else
    return total.value;
#endif
}

/* `source` and `target` are places in scratch memory; -1 means the input and the output. */
__kernel void run(TERM_PARAMETERS, Layout kept, Layout reduced, __global OUTPUT(stored) * output,
                  long output_offset, __global Partial *scratch, long source, long target,
                  long outputs, long length, long full_length, long parts, long lanes,
                  long by_columns) {
    __local Partial shared[LARGEST_GROUP];
    long part = get_group_id(0) % parts;
    Place place = find_place(get_group_id(0) / parts, lanes, by_columns);
    bool active = place.output < outputs;

    Partial total = make_partial(IDENTITY, LONG_MAX);
    long start = active ? layout_position(&kept, place.output) : 0;
    long first = part * lanes * TERMS_PER_LANE;
    long end = active ? min(first + lanes * TERMS_PER_LANE, length) : 0;
    long term = first + place.lane;
    if (source < 0 && reduced.ndim == 1) {
        /* The usual case needs no division, and keeps several loads in flight. */
        long origin = start + reduced.offset;
        for (; term + (LOADS_AT_ONCE - 1) * lanes < end; term += LOADS_AT_ONCE * lanes) {
            Total values[LOADS_AT_ONCE];
            for (int turn = 0; turn < LOADS_AT_ONCE; turn++) {
                values[turn] = TERM(origin + (term + turn * lanes) * reduced.strides[0]);
            }
            for (int turn = 0; turn < LOADS_AT_ONCE; turn++) {
                total = combine(total, make_partial(values[turn], term + turn * lanes));
            }
        }
    }
    for (; term < end; term += lanes) {
        if (source < 0) {
            Total value = TERM(start + layout_position(&reduced, term));
            total = combine(total, make_partial(value, term));
        } else {
            total = combine(total, scratch[source + place.output * length + term]);
        }
    }
    JOIN_LANES(total, shared, place, combine)

    if (active && place.lane == 0) {
        if (target < 0) {
            OUTPUT(store)(output, output_offset + place.output, finish(total, full_length));
        } else {
            scratch[target + place.output * parts + part] = total;
        }
    }
}
