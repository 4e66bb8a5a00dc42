/* One pass of fold.cl on a serial device. A work-item takes one part of the terms of `width`
 * outputs. It keeps many totals at once, which the compiler puts side by side in vectors. */

#define PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable) interleave_count(1)") for
#if PLAIN
#define LOOP PLAIN_LOOP
#else
#define LOOP _Pragma("clang loop unroll(disable) interleave_count(1)") for
#endif

/* Many Partials, with an array for each member, so that a vector holds that of several. The padding
 * keeps the arrays from lying a whole page apart, which stalls a processor's loads. */
#define ARRAY(Type, name) Type name[WIDEST_BLOCK + 32];
typedef struct Totals {
    PARTIAL_FIELDS(ARRAY)
} Totals;

static inline Partial get_total(const Totals *totals, long number) {
    Partial partial;
#define GET(Type, name) partial.name = totals->name[number];
    PARTIAL_FIELDS(GET)
    return partial;
}

static inline void set_total(Totals *totals, long number, Partial partial) {
#define SET(Type, name) totals->name[number] = partial.name;
    PARTIAL_FIELDS(SET)
}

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
    Totals strands;
    LOOP(int strand = 0; strand < STRANDS; strand++) {
        set_total(&strands, strand, no_terms());
    }
    long step = last_stride(reduced);
    while (term < end) {
        long run_end = term + run_length(reduced, term, end);
        long origin = start + layout_position(reduced, term) - term * step;
        for (; term < run_end; term += STRANDS) {
            long taken = min(run_end - term, (long)STRANDS);
            LOOP(long strand = 0; strand < taken; strand++) {
                Total value = TERM(origin + (term + strand) * step);
                set_total(&strands, strand,
                          extend(get_total(&strands, strand), value, term + strand));
            }
        }
        term = run_end;
    }
    LOOP(int reach = STRANDS / 2; reach > 0; reach /= 2) {
        LOOP(int strand = 0; strand < reach; strand++) {
            set_total(&strands, strand,
                      merge(get_total(&strands, strand), get_total(&strands, strand + reach)));
        }
    }
    return get_total(&strands, 0);
}

/* Neighbouring outputs, which lie along the last kept axis, a term at a time. */
static inline void fold_columns(TERM_PARAMETERS, const Layout *reduced, long start, long step,
                                long term, long end, Totals *totals, long slot, long taken) {
    for (; term < end; term++) {
        long origin = start + layout_position(reduced, term);
        LOOP(long column = 0; column < taken; column++) {
            Total value = TERM(origin + column * step);
            set_total(totals, slot + column, extend(get_total(totals, slot + column), value, term));
        }
    }
}

__kernel void run(TERM_PARAMETERS, PASS_PARAMETERS, long width) {
    long part = get_global_id(0) % parts;
    long first_term = part * part_length;
    long end_term = min(first_term + part_length, length);
    long first = get_global_id(0) / parts * width;
    long end = min(first + width, outputs);

    Totals totals;
    PLAIN_LOOP(long number = first; number < end; number++) {
        set_total(&totals, number - first, no_terms());
    }
    for (long number = first, taken = 1; number < end; number += taken) {
        if (!PLAIN && source >= 0) {
            Partial total = no_terms();
            PLAIN_LOOP(long term = first_term; term < end_term; term++) {
                total = combine(total, scratch[source + number * length + term]);
            }
            set_total(&totals, number - first, total);
        } else if (PLAIN || by_columns) {
            taken = run_length(&kept, number, end);
            fold_columns(TERM_ARGUMENTS, &reduced, layout_position(&kept, number),
                         last_stride(&kept), first_term, end_term, &totals, number - first, taken);
        } else {
            set_total(&totals, number - first,
                      fold_row(TERM_ARGUMENTS, &reduced, layout_position(&kept, number), first_term,
                               end_term));
        }
    }
    PLAIN_LOOP(long number = first; number < end; number++) {
        Partial total = get_total(&totals, number - first);
        if (source < 0 && !is_in_range(total)) {
            total = fold_with_care(TERM_ARGUMENTS, &reduced, layout_position(&kept, number),
                                   first_term, end_term, 1);
        }
        DELIVER(total, number, part)
    }
}
