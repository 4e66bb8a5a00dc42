/* One pass of a stable merge sort along the middle axis, with a work-item for each element. Each
 * finds its own rank: by counting within the first runs, and after that by searching the sorted run
 * beside its own. Only positions move. */

typedef KEY(value) Key;

static inline bool is_less(Key left, Key right) {
    return left < right || (IS_NAN(right) && !IS_NAN(left));
}

static inline bool precedes(Key left, long left_position, Key right, long right_position,
                            bool descends) {
    bool less = is_less(left, right);
    return less != is_less(right, left) ? less != descends : left_position < right_position;
}

#define KEY_AT(position) KEY(load)(keys, cell_position(&from, cell, position))
#define SORTED_AT(rank) source[source_offset + cell_position(&dense, cell, rank)]

/* `run_length` is that of the sorted runs in `source`, or 0 in the first pass. */
__kernel void run(__global const KEY(stored) * keys, Layout from, Layout dense,
                  __global const long *source, long source_offset, __global long *target,
                  long target_offset, long run_length, long descends) {
    Cell cell = find_cell(&dense);
    if (cell.outer >= dense.dims[0]) {
        return;
    }
    long length = dense.dims[1];
    long own = run_length == 0 ? cell.middle : SORTED_AT(cell.middle);
    Key key = KEY_AT(own);
    long rank = 0;
    if (run_length == 0) {
        long start = own - own % FIRST_RUN;
        rank = start;
        for (long other = start; other < min(start + FIRST_RUN, length); other++) {
            rank += precedes(KEY_AT(other), other, key, own, descends) ? 1 : 0;
        }
    } else {
        long own_start = cell.middle & -run_length;
        long other_start = own_start ^ run_length;
        long low = other_start;
        long high = min(other_start + run_length, length);
        while (low < high) {
            long probe = (low + high) / 2;
            long other = SORTED_AT(probe);
            bool is_before = precedes(KEY_AT(other), other, key, own, descends);
            low = is_before ? probe + 1 : low;
            high = is_before ? high : probe;
        }
        rank = min(own_start, other_start) + (cell.middle - own_start) + (low - other_start);
    }
    target[target_offset + cell_position(&dense, cell, rank)] = own;
}
