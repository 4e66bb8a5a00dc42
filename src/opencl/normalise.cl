/* Layer normalisation, over rows.cl. The variance takes a second pass, since the mean of squares
 * less the squared mean cancels. A part's measures are its mean and its sum of squared deviations.
 */

#define PART_LENGTH(part) (Real) min(part_length, from.dims[1] - (part)*part_length)

__kernel void run(__global const INPUT(stored) * input, Layout from,
                  __global const INPUT(stored) * scales, Layout scale_layout,
                  __global const INPUT(stored) * shifts, Layout shift_layout,
                  __global INPUT(stored) * output, Layout to, Real epsilon, ROW_PARAMETERS) {
    __local Real totals[LARGEST_GROUP];
    __local Real spreads[LARGEST_GROUP];
    Share share = FIND_SHARE(&from);
    Row row = find_row(&from, share);
    Real length = phase == MEASURE ? PART_LENGTH(share.part) : (Real)from.dims[1];

    Pack sum = 0;
    Pack lost = 0;
    EACH_PACK(number, share.measured_end) {
        add_carefully(&sum, &lost, load_pack(input, row, number, share.end, 0));
    }
    Real total = JOIN_PACK(sum, PLUS);
    EACH_KNOWN(part) {
        total += MEASURES(part).centre * PART_LENGTH(part);
    }
    JOIN_LANES(total, totals, share.place, PLUS)
    Real mean = total / length;

    sum = 0;
    lost = 0;
    EACH_PACK(number, share.measured_end) {
        Pack deviation = load_pack(input, row, number, share.end, mean) - mean;
        add_carefully(&sum, &lost, deviation * deviation);
    }
    Real spread = JOIN_PACK(sum, PLUS);
    EACH_KNOWN(part) {
        Real distance = MEASURES(part).centre - mean;
        spread += MEASURES(part).total + distance * distance * PART_LENGTH(part);
    }
    JOIN_LANES(spread, spreads, share.place, PLUS)
    if (phase == MEASURE && share.leads) {
        MEASURES(share.part).centre = mean;
        MEASURES(share.part).total = spread;
    }

    Real inverse = 1 / sqrt(spread / length + epsilon);
    Row scale_row = find_row(&scale_layout, share);
    Row shift_row = find_row(&shift_layout, share);
    Row target = find_row(&to, share);
    EACH_PACK(number, share.written_end) {
        Pack standard = (load_pack(input, row, number, share.end, 0) - mean) * inverse;
        Pack scale = load_pack(scales, scale_row, number, share.end, 0);
        Pack shift = load_pack(shifts, shift_row, number, share.end, 0);
        store_pack(output, target, number, share.end, standard * scale + shift);
    }
}
