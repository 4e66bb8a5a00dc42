/* One pass of fold.cl on a serial device. A work-item takes one part of the terms of `width`
 * outputs. It keeps many totals at once, which the compiler puts side by side in vectors. */

#define PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable) interleave_count(1)") for
#if PLAIN
#define LOOP PLAIN_LOOP
#else
#define LOOP _Pragma("clang loop unroll(disable) interleave_count(1)") for
#endif

static inline long last_extent(const Layout *layout) {
    return layout->dims[layout->ndim - 1];
}

static inline long last_stride(const Layout *layout) {
    return layout->strides[layout->ndim - 1];
}

/* How many elements from this one on lie along the last axis, before `end`. */
static inline long run_length(const Layout *layout, long element, long end) {
    return min(end - element, last_extent(layout) - element % last_extent(layout));
}

/* Neighbouring terms go to different strands. */
static inline Partial fold_row(TERM_PARAMETERS, const Layout *reduced, long start, long term,
                               long end) {
    Partial strands[STRANDS];
    for (int strand = 0; strand < STRANDS; strand++) {
        strands[strand] = make_partial(IDENTITY, LONG_MAX);
    }
    long step = last_stride(reduced);
    while (term < end) {
        long run_end = term + run_length(reduced, term, end);
        long origin = start + layout_position(reduced, term) - term * step;
        for (; term < run_end; term += STRANDS) {
            long taken = min(run_end - term, (long)STRANDS);
            LOOP(long strand = 0; strand < taken; strand++) {
                Total value = TERM(origin + (term + strand) * step);
                strands[strand] = combine(strands[strand], make_partial(value, term + strand));
            }
        }
        term = run_end;
    }
    LOOP(int reach = STRANDS / 2; reach > 0; reach /= 2) {
        LOOP(int strand = 0; strand < reach; strand++) {
            strands[strand] = combine(strands[strand], strands[strand + reach]);
        }
    }
    return strands[0];
}

/* Neighbouring outputs, which lie along the last kept axis, a term at a time. */
static inline void fold_columns(TERM_PARAMETERS, const Layout *reduced, long start, long step,
                                long term, long end, Partial *totals, long taken) {
    for (; term < end; term++) {
        long origin = start + layout_position(reduced, term);
        LOOP(long column = 0; column < taken; column++) {
            Total value = TERM(origin + column * step);
            totals[column] = combine(totals[column], make_partial(value, term));
        }
    }
}

__kernel void run(TERM_PARAMETERS, PASS_PARAMETERS, long width) {
    long part = get_global_id(0) % parts;
    long first_term = part * part_length;
    long end_term = min(first_term + part_length, length);
    long first = get_global_id(0) / parts * width;
    long end = min(first + width, outputs);

    Partial totals[WIDEST_BLOCK];
    PLAIN_LOOP(long number = first; number < end; number++) {
        totals[number - first] = make_partial(IDENTITY, LONG_MAX);
    }
    for (long number = first, taken = 1; number < end; number += taken) {
        Partial *total = &totals[number - first];
        if (!PLAIN && source >= 0) {
            PLAIN_LOOP(long term = first_term; term < end_term; term++) {
                *total = combine(*total, scratch[source + number * length + term]);
            }
        } else if (PLAIN || by_columns) {
            taken = run_length(&kept, number, end);
            fold_columns(TERM_ARGUMENTS, &reduced, layout_position(&kept, number),
                         last_stride(&kept), first_term, end_term, total, taken);
        } else {
            *total = fold_row(TERM_ARGUMENTS, &reduced, layout_position(&kept, number), first_term,
                              end_term);
        }
    }
    PLAIN_LOOP(long number = first; number < end; number++) {
        DELIVER(totals[number - first], number, part)
    }
}
