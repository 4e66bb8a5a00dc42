/* Softmax, its logarithm or cross-entropy, over rows.cl. Each row's maximum is subtracted first, so
 * that exp cannot overflow. */

#if INPUT_IS_DOUBLE
#define LOWEST_FINITE (-DBL_MAX)
#else
#define LOWEST_FINITE (-FLT_MAX)
#endif

#define SCORES(number) load_pack(input, row, number, share.end, -INFINITY)

/* An infinite maximum is at no distance from itself, which gives the limit in place of NaN. */
#define SHIFTED(score) (((score) == maximum ? 0 : (score)-maximum) * scale)

__kernel void run(__global const INPUT(stored) * input, Layout from,
                  __global const LABEL(stored) * labels, Layout label_layout,
                  __global INPUT(stored) * output, Layout to, __global int *status, Real scale,
                  ROW_PARAMETERS) {
    __local Real maxima[LARGEST_GROUP];
    __local Real totals[LARGEST_GROUP];
    Share share = FIND_SHARE(&from);
    Row row = find_row(&from, share);

    /* Finite, so that a part in which every score is masked adds nothing. */
    Pack highest = LOWEST_FINITE;
    EACH_PACK(number, share.measured_end) {
        highest = fmax(highest, SCORES(number));
    }
    Real maximum = JOIN_PACK(highest, fmax);
    EACH_KNOWN(part) {
        maximum = fmax(maximum, MEASURES(part).centre);
    }
    JOIN_LANES(maximum, maxima, share.place, fmax)

    Pack sum = 0;
    Pack lost = 0;
    EACH_PACK(number, share.measured_end) {
        Pack scores = SCORES(number);
        ADD_EXACTLY(Pack, sum, lost, exp(SHIFTED(scores)))
    }
    Sum own = sum_of(join_positive(sum, lost));
    EACH_KNOWN(part) {
        Real weight = exp(SHIFTED(MEASURES(part).centre));
        own = sum_add(own, sum_of(MEASURES(part).total * weight));
    }
    Real total = sum_value(own);
    JOIN_LANES(total, totals, share.place, PLUS)
    if (phase == MEASURE && share.leads) {
        MEASURES(share.part).centre = maximum;
        MEASURES(share.part).total = total;
    }

    Row target = find_row(&to, share);
#if defined(RESULT_CROSS_ENTROPY)
    if (phase != MEASURE && share.leads && share.part == 0) {
        LABEL(value) given = LABEL(load)(labels, find_row(&label_layout, share).start);
        long label = AS_INDEX(LABEL(value), given);
        if (label < 0 || label >= from.dims[1]) {
            report_bad_index(status, share.place.output);
        } else {
            Real score = INPUT(load)(input, row.start + label * row.step);
            INPUT(store)(output, target.start, log(total) - SHIFTED(score));
        }
    }
#else
    Real logarithm = log(total);
    EACH_PACK(number, share.written_end) {
        Pack scores = SCORES(number);
        Pack shifted = SHIFTED(scores);
#if defined(RESULT_LOGARITHMS)
        store_pack(output, target, number, share.end, shifted - logarithm);
#else
        store_pack(output, target, number, share.end, divide_pack(exp(shifted), total));
#endif
    }
#endif
}
