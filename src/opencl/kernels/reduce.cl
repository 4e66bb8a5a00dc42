/* One pass of fold.cl. Each work-group takes one part of the terms of a few outputs. */

#define LOADS_AT_ONCE 8

__kernel void run(TERM_PARAMETERS, PASS_PARAMETERS, long lanes) {
    __local Partial shared[LARGEST_GROUP];
    long part = get_group_id(0) % parts;
    Place place = find_place(get_group_id(0) / parts, lanes, by_columns);
    bool active = place.output < outputs;

    Partial total = no_terms();
    long start = active ? layout_position(&kept, place.output) : 0;
    long first = part * part_length;
    long end = active ? min(first + part_length, length) : 0;
    long term = first + place.lane;
    if (source < 0 && reduced.ndim == 1) {
        /* The usual case needs no division, and keeps several loads in flight. */
        long origin = start + reduced.offset;
        for (; term + (LOADS_AT_ONCE - 1) * lanes < end; term += LOADS_AT_ONCE * lanes) {
            Total values[LOADS_AT_ONCE];
            for (int turn = 0; turn < LOADS_AT_ONCE; turn++) {
                values[turn] = TERM(origin + (term + turn * lanes) * reduced.strides[0]);
            }
            for (int turn = 0; turn < LOADS_AT_ONCE; turn++) {
                total = extend(total, values[turn], term + turn * lanes);
            }
        }
    }
    for (; term < end; term += lanes) {
        if (source < 0) {
            Total value = TERM(start + layout_position(&reduced, term));
            total = extend(total, value, term);
        } else {
            total = combine(total, scratch[source + place.output * length + term]);
        }
    }
    if (source < 0 && !is_in_range(total)) {
        total = fold_with_care(TERM_ARGUMENTS, &reduced, start, first + place.lane, end, lanes);
    }
    JOIN_LANES(total, shared, place, combine)

    if (active && place.lane == 0) {
        DELIVER(total, place.output, part)
    }
}
