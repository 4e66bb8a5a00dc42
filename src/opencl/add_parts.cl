/* Adds arrays that lie one after the other, in order, with a work-item for each element. */

__kernel void run(__global const REAL(stored) * parts, long count, __global REAL(stored) * target,
                  long target_offset, long size, long accumulates) {
    long element = get_global_id(0);
    if (element < size) {
        REAL(value) total = 0;
        for (long part = 0; part < count; part++) {
            total += parts[part * size + element];
        }
        target[target_offset + element] =
            accumulates ? target[target_offset + element] + total : total;
    }
}
