/* output[o, k, i] = data[o, positions[o, k, i], i], with a work-item for each output element.
 * Elements move as integers of their size, whatever their dtype. */

__kernel void run(__global const ELEMENT *data, Layout from, __global const long *positions,
                  Layout chooser, __global ELEMENT *output, Layout to) {
    Cell cell = find_cell(&to);
    if (cell.outer < to.dims[0]) {
        long position = positions[cell_position(&chooser, cell, cell.middle)];
        output[to.offset + get_global_id(0)] = data[cell_position(&from, cell, position)];
    }
}
