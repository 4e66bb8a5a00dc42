/* Layer normalisation along the middle axis of (outer, length, inner), in one launch. The variance
 * takes a second pass, since the mean of squares less the squared mean cancels. */

typedef INPUT(value) Real;

#define ELEMENT(memory, layout, start) INPUT(load)(memory, (start) + number * (layout).strides[1])

/* Kahan's sum, since one work-item may add thousands of terms. */
static inline void add_carefully(Real *sum, Real *lost, Real term) {
    Real corrected = term - *lost;
    Real next = *sum + corrected;
    *lost = isfinite(next) ? (next - *sum) - corrected : 0;
    *sum = next;
}

__kernel void run(__global const INPUT(stored) * input, Layout from,
                  __global const INPUT(stored) * scales, Layout scale_layout,
                  __global const INPUT(stored) * shifts, Layout shift_layout,
                  __global INPUT(stored) * output, Layout to, Real epsilon, long lanes,
                  long by_columns) {
    __local Real sums[LARGEST_GROUP];
    __local Real squares[LARGEST_GROUP];
    Place place = find_place(get_group_id(0), lanes, by_columns);
    long length = place.output < from.dims[0] * from.dims[2] ? from.dims[1] : 0;
    long start = row_start(&from, place.output);

    Real sum = 0;
    Real lost = 0;
    for (long number = place.lane; number < length; number += lanes) {
        add_carefully(&sum, &lost, ELEMENT(input, from, start));
    }
    JOIN_LANES(sum, sums, place, PLUS)
    Real mean = sum / (Real)from.dims[1];

    sum = 0;
    lost = 0;
    for (long number = place.lane; number < length; number += lanes) {
        Real deviation = ELEMENT(input, from, start) - mean;
        add_carefully(&sum, &lost, deviation * deviation);
    }
    JOIN_LANES(sum, squares, place, PLUS)
    Real inverse = 1 / sqrt(sum / (Real)from.dims[1] + epsilon);

    long first_scale = row_start(&scale_layout, place.output);
    long first_shift = row_start(&shift_layout, place.output);
    long target = row_start(&to, place.output);
    for (long number = place.lane; number < length; number += lanes) {
        Real standard = (ELEMENT(input, from, start) - mean) * inverse;
        INPUT(store)
        (output, target + number * to.strides[1],
         standard * ELEMENT(scales, scale_layout, first_scale) +
             ELEMENT(shifts, shift_layout, first_shift));
    }
}
