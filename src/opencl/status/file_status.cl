/* Moves the status that a check has left to a record, and clears it for the next check. The bad
 * index itself goes with it, since its array may change before the host looks. */

__kernel void run(__global int *status, __global Record *records, long slot,
                  __global const uchar *indices, Layout layout, long index_bytes) {
    int element = *status;
    records[slot].element = element;
    for (long item = 0; item < index_bytes && element != INT_MAX; item++) {
        records[slot].value[item] = indices[layout_position(&layout, element) * index_bytes + item];
    }
    *status = INT_MAX;
}
