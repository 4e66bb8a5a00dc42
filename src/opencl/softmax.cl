/* Softmax, its logarithm or cross-entropy along the middle axis of (outer, classes, inner), in one
 * launch. Each row's maximum is subtracted first, so that exp cannot overflow. */

typedef INPUT(value) Real;

__kernel void run(__global const INPUT(stored) * input, Layout from,
                  __global const LABEL(stored) * labels, Layout label_layout,
                  __global INPUT(stored) * output, Layout to, __global int *status, Real scale,
                  long lanes, long by_columns) {
    __local Real maxima[LARGEST_GROUP];
    __local Real totals[LARGEST_GROUP];
    Place place = find_place(get_group_id(0), lanes, by_columns);
    bool active = place.output < from.dims[0] * from.dims[2];
    long classes = active ? from.dims[1] : 0;
    long start = row_start(&from, place.output);
#define SCORE(number) INPUT(load)(input, start + (number)*from.strides[1])

    Real maximum = -INFINITY;
    for (long number = place.lane; number < classes; number += lanes) {
        maximum = fmax(maximum, SCORE(number));
    }
    JOIN_LANES(maximum, maxima, place, fmax)

    Real total = 0;
    for (long number = place.lane; number < classes; number += lanes) {
        total += exp((SCORE(number) - maximum) * scale);
    }
    JOIN_LANES(total, totals, place, PLUS)

    long target = row_start(&to, place.output);
#if defined(RESULT_CROSS_ENTROPY)
    if (active && place.lane == 0) {
        LABEL(value) given = LABEL(load)(labels, row_start(&label_layout, place.output));
        long label = AS_INDEX(given);
        if (label < 0 || label >= classes) {
            report_bad_index(status, place.output);
        } else {
            INPUT(store)(output, target, log(total) - (SCORE(label) - maximum) * scale);
        }
    }
#else
    for (long number = place.lane; number < classes; number += lanes) {
        Real shifted = (SCORE(number) - maximum) * scale;
#if defined(RESULT_LOGARITHMS)
        Real result = shifted - log(total);
#else
        Real result = exp(shifted) / total;
#endif
        INPUT(store)(output, target + number * to.strides[1], result);
    }
#endif
}
