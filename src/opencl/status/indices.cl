/* Indices of any dtype become positions in [0, extent), with a work-item for each. */

__kernel void run(__global const INDEX(stored) * indices, Layout from, __global long *positions,
                  Layout to, __global int *status, long count, long lowest, long limit,
                  long extent) {
    long element = get_global_id(0);
    if (element >= count) {
        return;
    }
    INDEX(value) given = INDEX(load)(indices, layout_position(&from, element));
    long index = AS_INDEX(INDEX(value), given);
#if IS_CHECKED
    if (index < lowest || index >= limit) {
        report_bad_index(status, element);
        index = 0; /* later kernels may run before the host knows */
    }
#endif
#if defined(MODE_CLIP)
    index = clamp(index, 0L, extent - 1);
#elif defined(MODE_WRAP)
    index = (index % extent + extent) % extent;
#elif defined(MODE_BOUNDED)
    index += index < 0 ? extent : 0;
#endif
    positions[to.offset + element] = index;
}
