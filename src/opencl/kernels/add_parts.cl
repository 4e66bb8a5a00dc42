/* Adds arrays that lie one after the other, in order, with a work-item for each element. */

__kernel void run(__global const REAL(stored) * parts, long count, __global REAL(stored) * target,
                  long target_offset, long size, long accumulates) {
    long element = get_global_id(0);
    if (element < size) {
        Sum total = sum_of(accumulates ? target[target_offset + element] : 0);
        for (long part = 0; part < count; part++) {
            total = sum_add_nth(total, parts[part * size + element], part);
        }
        target[target_offset + element] = sum_value(total);
    }
}
