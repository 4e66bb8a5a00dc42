/* Scatters without atomics, given the stable order of the positions. Equal positions are neighbours
 * in that order, and the work-item of the last of them writes their element. */

#define SOURCE_OF(rank) order[cell_position(&ranks, cell, rank)]
#define POSITION_OF(rank) positions[cell_position(&chooser, cell, SOURCE_OF(rank))]
#define VALUE_OF(rank) VALUE(load)(values, cell_position(&from, cell, SOURCE_OF(rank)))

__kernel void run(__global const VALUE(stored) * values, Layout from,
                  __global const long *positions, Layout chooser, __global VALUE(stored) * target,
                  Layout to, __global const long *order, Layout ranks) {
    Cell cell = find_cell(&from);
    if (cell.outer >= from.dims[0]) {
        return;
    }
    long position = POSITION_OF(cell.middle);
    if (cell.middle + 1 < from.dims[1] && POSITION_OF(cell.middle + 1) == position) {
        return;
    }
    long place = cell_position(&to, cell, position);
    VALUE(value) total = VALUE_OF(cell.middle);
#if ADDS
    for (long rank = cell.middle - 1; rank >= 0 && POSITION_OF(rank) == position; rank--) {
        total += VALUE_OF(rank);
    }
    total += VALUE(load)(target, place);
#endif
    VALUE(store)(target, place, total);
}
