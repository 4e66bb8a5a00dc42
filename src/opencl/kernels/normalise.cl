/* Layer and RMS normalisation, over rows.cl. The variance takes a second pass, since the mean of
 * squares less the squared mean cancels. A part's measures are its mean, its largest magnitude, and
 * its sum of squared deviations. Those are in a unit near that magnitude, so that they stay in
 * range. The statistics that it may keep are the five of RowStatistic, in device/kernel.h. */

#define PART_LENGTH(part) min(part_length, from.dims[1] - (part)*part_length)

/* A power of two, so that it changes no digit. */
static inline Real inverse_unit(Real magnitude) {
#if INPUT_IS_DOUBLE
    return as_double((2046 - clamp(as_long(magnitude) >> 52, 1L, 2045L)) << 52);
#else
    return as_float((254 - clamp(as_int(magnitude) >> 23, 1, 253)) << 23);
#endif
}

__kernel void run(__global const INPUT(stored) * input, Layout from,
                  __global const INPUT(stored) * scales, Layout scale_layout,
                  __global const INPUT(stored) * shifts, Layout shift_layout,
                  __global INPUT(stored) * output, Layout to, __global Real *statistics,
                  long keeps_statistics, long centres, Real epsilon, ROW_PARAMETERS) {
    __local Sum totals[LARGEST_GROUP];
    __local Real magnitudes[LARGEST_GROUP];
    __local Real spreads[LARGEST_GROUP];
    Share share = FIND_SHARE(&from);
    Row row = find_row(&from, share);
    long length = phase == MEASURE ? PART_LENGTH(share.part) : from.dims[1];

    Pack sum = 0;
    Pack lost = 0;
    Pack magnitude = fabs(sqrt(epsilon));
    EACH_PACK(number, share.measured_end) {
        Pack values = load_pack(input, row, number, share.end, 0);
        ADD_EXACTLY(Pack, sum, lost, values)
        magnitude = fabs(values) > magnitude ? fabs(values) : magnitude;
    }
    Real largest = JOIN_PACK(magnitude, fmax);
    EACH_KNOWN(part) {
        largest = fmax(largest, MEASURES(part).largest);
    }
    JOIN_LANES(largest, magnitudes, share.place, fmax)
    Real factor = inverse_unit(largest);

    /* Values so large that their sum may have overflowed are summed again, smaller. */
    bool is_huge = largest > 0x1p64F;
    Real shrink = is_huge ? 0x1p-64F : 1;
    sum = is_huge ? (Pack)0 : sum;
    lost = is_huge ? (Pack)0 : lost;
    EACH_PACK(number, is_huge ? share.measured_end : 0){ADD_EXACTLY(
        Pack, sum, lost, load_pack(input, row, number, share.end, 0) * shrink)} Sum total =
        join_exactly(sum, lost);
    EACH_KNOWN(part) {
        total = sum_add(total, multiply_exactly(MEASURES(part).centre * shrink, PART_LENGTH(part)));
    }
    JOIN_LANES(total, totals, share.place, sum_add)
    Real mean = centres ? sum_mean(total, length) * (is_huge ? 0x1p64F : 1) : 0;

    sum = 0;
    lost = 0;
    EACH_PACK(number, share.measured_end) {
        Pack deviation = load_pack(input, row, number, share.end, mean) * factor - mean * factor;
        ADD_EXACTLY(Pack, sum, lost, deviation * deviation)
    }
    Sum own = sum_of(join_positive(sum, lost));
    EACH_KNOWN(part) {
        Real ratio = QUOTIENT(factor, inverse_unit(MEASURES(part).largest));
        Real distance = MEASURES(part).centre * factor - mean * factor;
        own = sum_add(own, sum_of(MEASURES(part).total * ratio * ratio +
                                  distance * distance * PART_LENGTH(part)));
    }
    Real spread = sum_value(own);
    JOIN_LANES(spread, spreads, share.place, PLUS)
    if (phase == MEASURE && share.leads) {
        MEASURES(share.part).centre = mean;
        MEASURES(share.part).total = spread;
        MEASURES(share.part).largest = largest;
    }

    /* Epsilon must not underflow, since it keeps a constant row from becoming NaN. */
    Real slack = epsilon * factor * factor;
    slack = epsilon > 0 ? fmax(slack, SMALLEST_NORMAL) : slack;
    Real inverse = QUOTIENT(1, ROOT(QUOTIENT(spread, length) + slack));
    if (keeps_statistics && share.leads && share.part == 0 && phase != MEASURE) {
        long inner = from.dims[2];
        long row_number = share.place.output;
        __global Real *kept = statistics + row_number / inner * 5 * inner + row_number % inner;
        kept[0] = factor;
        kept[inner] = mean * factor;
        kept[2 * inner] = 0;
        kept[3 * inner] = inverse;
        kept[4 * inner] = spread == 0 ? QUOTIENT(1, ROOT(epsilon)) : inverse * factor;
    }
    Row scale_row = find_row(&scale_layout, share);
    Row shift_row = find_row(&shift_layout, share);
    Row target = find_row(&to, share);
    EACH_PACK(number, share.written_end) {
        Pack standard =
            (load_pack(input, row, number, share.end, 0) * factor - mean * factor) * inverse;
        Pack scale = load_pack(scales, scale_row, number, share.end, 0);
        Pack shift = load_pack(shifts, shift_row, number, share.end, 0);
        store_pack(output, target, number, share.end, standard * scale + shift);
    }
}
