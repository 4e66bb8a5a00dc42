/* Running sums along the middle axis. A work-group takes one part of a few rows. Where a row has
 * several parts, one launch leaves their totals in scratch memory, those are scanned in turn, and
 * another launch starts each part from the sum before it. */

#if INPUT_IS_FLOAT
typedef INPUT(value) Total;
#else
typedef long Total;
#endif

/* The sum of the earlier lanes' values. The whole work-group must reach this. */
static inline Total sum_of_earlier_lanes(Total value, __local Total *shared, Place place) {
    int own = get_local_id(0);
    shared[own] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < place.lanes; reach *= 2) {
        Total earlier = place.lane >= reach ? shared[own - reach * place.lane_step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        shared[own] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return place.lane > 0 ? shared[own - place.lane_step] : 0;
}

#define TERM(number)                                                                               \
    (source < 0 ? (Total)INPUT(load)(input, start + (number)*from.strides[1])                      \
                : scratch[source + place.output * length + (number)])

/* `source` and `totals` are places in scratch memory; a source of -1 means the input and output. */
__kernel void run(__global const INPUT(stored) * input, Layout from,
                  __global INPUT(stored) * output, Layout to, __global Total *scratch, long source,
                  long totals, long length, long parts, long lanes, long by_columns,
                  long only_totals) {
    __local Total shared[LARGEST_GROUP];
    long part = get_group_id(0) % parts;
    Place place = find_place(get_group_id(0) / parts, lanes, by_columns);
    bool active = place.output < from.dims[0] * from.dims[2];
    long start = row_start(&from, place.output);
    long first = (part * lanes + place.lane) * TERMS_PER_LANE;
    long end = active ? min(first + TERMS_PER_LANE, length) : 0;

    Total own = 0;
    for (long number = first; number < end; number++) {
        own += TERM(number);
    }
    Total running = sum_of_earlier_lanes(own, shared, place);
    long slot = totals + place.output * parts + part;
    if (only_totals && active && place.lane == lanes - 1) {
        scratch[slot] = running + own;
    }
    Total carried = !only_totals && active && part > 0 ? scratch[slot - 1] : 0;
    for (long number = first; number < end && !only_totals; number++) {
        running += TERM(number);
        if (source < 0) {
            INPUT(store)
            (output, row_start(&to, place.output) + number * to.strides[1], carried + running);
        } else {
            scratch[source + place.output * length + number] = carried + running;
        }
    }
}
