/* Running sums along the middle axis. A work-group takes one part of a few rows. Where a row has
 * several parts, one launch leaves their totals in scratch memory, those are scanned in turn, and
 * another launch starts each part from the sum before it. */

/* The sum of the earlier lanes' values. The whole work-group must reach this. */
static inline Sum sum_of_earlier_lanes(Sum value, __local Sum *shared, Place place) {
    int own = get_local_id(0);
    shared[own] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < place.lanes; reach *= 2) {
        Sum earlier = place.lane >= reach ? shared[own - reach * place.lane_step] : sum_of(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        shared[own] = sum_add(shared[own], earlier);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return place.lane > 0 ? shared[own - place.lane_step] : sum_of(0);
}

/* A lane sums neighbouring terms, but neighbouring lanes should load and store them, so they go
 * through local memory. This is the place there of the part's term with this number. */
static inline int staged_place(Place place, int number) {
    int owner = get_local_id(0) + (number / TERMS_PER_LANE - place.lane) * place.lane_step;
    return number % TERMS_PER_LANE * (LARGEST_GROUP | 1) + owner;
}

#define STAGED(number) staged[staged_place(place, number)]

/* `source` and `totals` are places in scratch memory; a source of -1 means the input and output. */
__kernel void run(__global const INPUT(stored) * input, Layout from,
                  __global INPUT(stored) * output, Layout to, __global Sum *scratch, long source,
                  long totals, long length, long parts, long lanes, long by_columns,
                  long only_totals) {
    __local Sum shared[LARGEST_GROUP];
    __local Sum staged[TERMS_PER_LANE * (LARGEST_GROUP | 1)];
    long part = get_group_id(0) % parts;
    Place place = find_place(get_group_id(0) / parts, lanes, by_columns);
    bool active = place.output < from.dims[0] * from.dims[2];
    long first = part * lanes * TERMS_PER_LANE;
    int count = active ? min(length - first, lanes * TERMS_PER_LANE) : 0;
    long in_input = row_start(&from, place.output) + first * from.strides[1];
    long in_output = row_start(&to, place.output) + first * to.strides[1];
    long in_scratch = source + place.output * length + first;

    for (int number = place.lane; number < count; number += place.lanes) {
        STAGED(number) = source < 0
                             ? sum_of(INPUT(load)(input, in_input + number * from.strides[1]))
                             : scratch[in_scratch + number];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int own_first = place.lane * TERMS_PER_LANE;
    int own_end = min(own_first + TERMS_PER_LANE, count);
    Sum own = sum_of(0);
    bool needs_total = only_totals || lanes > 1;
    for (int number = own_first; number < own_end && needs_total; number++) {
        own = sum_merge(own, STAGED(number));
    }
    Sum running = sum_of_earlier_lanes(own, shared, place);
    long slot = totals + place.output * parts + part;
    if (only_totals && active && place.lane == lanes - 1) {
        scratch[slot] = sum_add(running, own);
    }
    if (!only_totals && active && part > 0) {
        running = sum_add(running, scratch[slot - 1]);
    }
    for (int number = own_first; number < own_end && !only_totals; number++) {
        running = sum_merge(running, STAGED(number));
        STAGED(number) = running;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int number = place.lane; number < count && !only_totals; number += place.lanes) {
        if (source < 0) {
            INPUT(store)(output, in_output + number * to.strides[1], sum_value(STAGED(number)));
        } else {
            scratch[in_scratch + number] = STAGED(number);
        }
    }
}
