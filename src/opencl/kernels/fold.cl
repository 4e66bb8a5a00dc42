/* What the passes of a reduction share. Where an output's terms are cut into parts, their results
 * go to scratch memory as the terms of the next pass. Before this comes fold_plain.cl or
 * fold_scaled.cl, which gives:
 *
 *   Partial           the result of some terms, with the members that PARTIAL_FIELDS lists
 *   no_terms, make_partial, combine, finish
 *   extend, merge     quicker ways to take in a term, and another Partial that was made so
 *   is_in_range       whether those two sufficed; if not, the terms are folded again */

static inline Partial fold_with_care(TERM_PARAMETERS, const Layout *reduced, long start, long term,
                                     long end, long step) {
    Partial total = no_terms();
    for (; term < end; term += step) {
        total = combine(total, make_partial(TERM(start + layout_position(reduced, term)), term));
    }
    return total;
}

/* `source` and `target` are places in scratch memory; -1 means the input and the output. */
#define PASS_PARAMETERS                                                                            \
    Layout kept, Layout reduced, __global OUTPUT(stored) * output, long output_offset,             \
        __global Partial *scratch, long source, long target, long outputs, long length,            \
        long divisor, long parts, long part_length, long by_columns

#define DELIVER(total, number, part)                                                               \
    if (target < 0) {                                                                              \
        OUTPUT(store)(output, output_offset + (number), finish(total, divisor));                   \
    } else {                                                                                       \
        scratch[target + (number)*parts + (part)] = (total);                                       \
    }
