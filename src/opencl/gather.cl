/* output[o, k, i] = data[o, indices[o, k, i], i], with a work-item for each output element.
 * Elements move as integers of their size, whatever their dtype. */

__kernel void run(__global const ELEMENT *data, Layout from, __global const INDEX(stored) * indices,
                  Layout index_layout, __global ELEMENT *output, Layout to, __global int *status) {
    long element = get_global_id(0);
    long inner = to.dims[2];
    if (element >= to.dims[0] * to.dims[1] * inner) {
        return;
    }
    long row = element / inner;
    long column = element - row * inner;
    long outer = row / to.dims[1];
    long at = index_layout.offset + outer * index_layout.strides[0] +
              (row - outer * to.dims[1]) * index_layout.strides[1] +
              column * index_layout.strides[2];
    INDEX(value) given = INDEX(load)(indices, at);
    long index = AS_INDEX(given);
    long extent = from.dims[1];
#if defined(MODE_CLIP)
    index = clamp(index, 0L, extent - 1);
#elif defined(MODE_WRAP)
    index = (index % extent + extent) % extent;
#else
#if defined(MODE_PYTHON)
    index += index < 0 ? extent : 0;
#endif
    if (index < 0 || index >= extent) {
        report_bad_index(status, element);
        return;
    }
#endif
    output[to.offset + element] = data[from.offset + outer * from.strides[0] +
                                       index * from.strides[1] + column * from.strides[2]];
}
