/* A dense float32 copy of (matrices, rows, columns), with a work-item for each element. With
 * `first_position` not negative, the positions choose the rows. */

__kernel void run(__global const SOURCE(stored) * source, Layout from,
                  __global const long *positions, long first_position, __global float *results,
                  long first_result) {
    Cell cell = find_cell(&from);
    if (cell.outer < from.dims[0]) {
        long row = first_position >= 0 ? positions[first_position + cell.middle] : cell.middle;
        results[first_result + get_global_id(0)] =
            SOURCE(load)(source, cell_position(&from, cell, row));
    }
}
