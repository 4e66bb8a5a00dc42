/* A later pass of a sort, which merges pairs of sorted runs. A work-item makes one span of the
 * result. A binary search tells it how many of the entries before its span come from each run. */

#define ENTRY(rank) source[(rank)*dense.strides[1]]

__kernel void run(PASS_PARAMETERS, long span) {
    long length = from.dims[1];
    long spans_per_row = (length + span - 1) / span;
    long row = get_global_id(0) / spans_per_row;
    if (row >= from.dims[0] * from.dims[2]) {
        return;
    }
    Keys keys = keys_of_row(key_memory, &from, row, descends);
    source += source_offset + row_start(&dense, row);
    target += target_offset + row_start(&dense, row);
    long first = (get_global_id(0) - row * spans_per_row) * span;
    long start = first & -(2 * run_length);
    long middle = min(start + run_length, length);
    long end = min(middle + run_length, length);

    /* The two runs' next ranks always add up to this. */
    long diagonal = first + middle;
    long left = max(start, diagonal - end);
    for (long high = min(first, middle); left < high;) {
        long probe = (left + high) / 2;
        bool is_before = precedes(keys, ENTRY(probe), ENTRY(diagonal - probe - 1));
        left = is_before ? probe + 1 : left;
        high = is_before ? high : probe;
    }
    long right = diagonal - left;
    for (long rank = first; rank < min(first + span, end); rank++) {
        Entry from_left = left < middle ? ENTRY(left) : NO_ENTRY;
        Entry from_right = right < end ? ENTRY(right) : NO_ENTRY;
        bool takes_left = precedes(keys, from_left, from_right);
        Entry entry = takes_left ? from_left : from_right;
        target[rank * dense.strides[1]] = is_last ? position_of(entry) : entry;
        left += takes_left;
        right += !takes_left;
    }
}
