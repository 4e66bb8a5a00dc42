/* A product on a GPU. A work-group takes one tile of the results, and walks along the depth. */

TILE_KERNEL void run(PRODUCT_PARAMETERS) {
    __local Tiles tiles;
    TAKE_SHARE(TILE);
    uint item = ITEM_AT(0);
    Real sums[SUMS];
    UNROLLED(sum, SUMS) {
        sums[sum] = 0;
    }
    left_Run lefts[left_turns];
    right_Run rights[right_turns];
    left_fetch(item, lefts, a, &of_a, share.row, share.first_depth);
    right_fetch(item, rights, b, &of_b, share.column, share.first_depth);
    for (uint depth = share.first_depth; depth < share.end_depth; depth += TILE_DEPTH) {
        item = ITEM_AT(depth);
        left_stage(item, lefts, tiles.left);
        right_stage(item, rights, tiles.right);
        await_group();
        left_fetch(item, lefts, a, &of_a, share.row, depth + TILE_DEPTH);
        right_fetch(item, rights, b, &of_b, share.column, depth + TILE_DEPTH);
        multiply_tiles(item, sums, &tiles, tiles.left, TILE_DEPTH);
        await_group();
    }
    EACH_SUM(sum) {
        store_sum(c, &of_c, addends, &addend, share.row + sum_row(item, sum),
                  share.column + sum_column(item, sum), sums[sum]);
    }
}
