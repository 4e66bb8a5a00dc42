/* The first pass of a sort: a bitonic network in local memory sorts runs whose length is a power of
 * two. A work-group's block holds one run of a long row, or several short rows. */

/* Where a slot of the block is, among all the rows. */
typedef struct Slot {
    long row;
    long position;
} Slot;

static inline Slot find_slot(long runs_per_row, int run_length, int slot) {
    int shift = 31 - clz(run_length);
    long run = get_group_id(0) * (BLOCK >> shift) + (slot >> shift);
    Slot found;
    found.row = runs_per_row == 1 ? run : get_group_id(0) / runs_per_row;
    found.position = (run - found.row * runs_per_row) * run_length + (slot & (run_length - 1));
    return found;
}

#define EACH_OF(item, count)                                                                       \
    for (int item = get_local_id(0); item < (count); item += get_local_size(0))
#define SLOT(slot) find_slot(runs_per_row, run_length, slot)
#define KEYS(slot) keys_of_row(key_memory, &from, SLOT(slot).row, descends)

__kernel void run(PASS_PARAMETERS) {
    __local Entry block[BLOCK];
    long length = from.dims[1];
    long runs_per_row = (length + run_length - 1) / run_length;
    long all_slots = from.dims[0] * from.dims[2] * runs_per_row * run_length;
    int slots = min(all_slots - (long)get_group_id(0) * BLOCK, (long)BLOCK);

    EACH_OF(slot, slots) {
        long position = SLOT(slot).position;
        block[slot] = position < length ? make_entry(KEYS(slot), position) : NO_ENTRY;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Two sorted halves are first compared as mirror images, so every exchange sorts upwards. */
    for (int half_size = 1, reach = 1; half_size < run_length;) {
        int mask = reach == half_size ? 2 * reach - 1 : reach;
        EACH_OF(pair, slots / 2) {
            int low = 2 * pair - (pair & (reach - 1));
            Entry left = block[low];
            Entry right = block[low ^ mask];
            bool swaps = precedes(KEYS(low), right, left);
            block[low] = swaps ? right : left;
            block[low ^ mask] = swaps ? left : right;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        half_size *= reach == 1 ? 2 : 1;
        reach = reach == 1 ? half_size : reach / 2;
    }
    EACH_OF(slot, slots) {
        Slot at = SLOT(slot);
        if (at.position < length) {
            long place = target_offset + row_start(&dense, at.row) + at.position * dense.strides[1];
            target[place] = is_last ? position_of(block[slot]) : block[slot];
        }
    }
}
