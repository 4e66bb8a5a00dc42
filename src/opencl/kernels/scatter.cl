/* Scatters without atomics, given the stable order of the positions. Equal positions are neighbours
 * in that order, and the work-item of the last of them writes their element. Lest it add a great
 * many alone, an earlier launch sums each whole block of ranks that has a single position. */

#define SOURCE_OF(rank) scratch[cell_position(&ranks, cell, rank)]
#define POSITION_OF(rank) positions[cell_position(&chooser, cell, SOURCE_OF(rank))]
#define VALUE_OF(rank) VALUE(load)(values, cell_position(&from, cell, SOURCE_OF(rank)))
#define SUM_OF(block) ((__global Sum *)(scratch + sums_start))[cell_position(&blocks, cell, block)]

__kernel void run(__global const VALUE(stored) * values, Layout from,
                  __global const long *positions, Layout chooser, __global VALUE(stored) * target,
                  Layout to, __global long *scratch, Layout ranks, long sums_start, Layout blocks,
                  long block_length, long sums_blocks) {
    Cell cell = sums_blocks ? find_cell(&blocks) : find_cell(&from);
    if (cell.outer >= from.dims[0]) {
        return;
    }
    long rank = sums_blocks ? (cell.middle + 1) * block_length - 1 : cell.middle;
    long first = sums_blocks ? cell.middle * block_length : 0;
    long position = POSITION_OF(rank);
    if (sums_blocks ? POSITION_OF(first) != position
                    : rank + 1 < from.dims[1] && POSITION_OF(rank + 1) == position) {
        return;
    }
    long place = cell_position(&to, cell, position);
#if ADDS
    Sum total = sum_of(VALUE_OF(rank));
    /* The ranks from this one on have been added. */
    while (rank > first && POSITION_OF(rank - 1) == position) {
        bool is_whole =
            (rank & (block_length - 1)) == 0 && POSITION_OF(rank - block_length) == position;
        rank -= is_whole ? block_length : 1;
        total = sum_add(total, is_whole ? SUM_OF(rank / block_length) : sum_of(VALUE_OF(rank)));
    }
    if (sums_blocks) {
        SUM_OF(cell.middle) = total;
        return;
    }
    VALUE(store)(target, place, sum_value(sum_extend(total, VALUE(load)(target, place))));
#else
    VALUE(store)(target, place, VALUE_OF(rank));
#endif
}
