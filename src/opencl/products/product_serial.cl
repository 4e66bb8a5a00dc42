/* A product on a serial device. A work-item takes a block of the results. It packs the right
 * factor into panels that stay in the second cache and a few rows of the left one for the first,
 * and keeps 6 rows by 2 vectors of sums in registers. */
#pragma OPENCL FP_CONTRACT ON

#define STRIP 6
#define PACKED_ROWS 24
#define PANEL (2 * WIDTH)
#define LEFT_ROW_STEP (left_along_depth ? BLOCK_DEPTH + 8 : 1)
#define LEFT_DEPTH_STEP (left_along_depth ? 1 : PACKED_ROWS)

typedef JOIN(REAL, WIDTH) __attribute__((aligned(4))) Vector;

/* Where the results go. */
typedef struct Target {
    __global Real *c;
    const Results *of_c;
    __global const Real *addends;
    Addend addend;
} Target;

__attribute__((noinline)) static void store_each(Target *target, uint row, uint column,
                                                 const Real *sums) {
    for (uint down = 0; down < STRIP && row + down < target->of_c->rows; down++) {
        for (uint across = 0; across < PANEL; across++) {
            store_sum(target->c, target->of_c, target->addends, &target->addend, row + down,
                      column + across, sums[down * PANEL + across]);
        }
    }
}

static inline void store_strip(Target *target, uint row, uint column, const Vector *sums) {
    const Results *of_c = target->of_c;
    const Addend *addend = &target->addend;
    uint first = find_spot(&of_c->columns, column).position;
    bool is_dense = column + PANEL <= of_c->columns.extent &&
                    find_spot(&of_c->columns, column + PANEL - 1).position == first + PANEL - 1;
    if (!is_dense || (addend->source == ADDS_OPERAND && addend->column_stride != 1)) {
        store_each(target, row, column, (const Real *)sums);
        return;
    }
    for (uint down = 0; down < STRIP && row + down < of_c->rows; down++) {
        __global Vector *place =
            (__global Vector *)(target->c +
                                (of_c->offset + (row + down) * of_c->row_stride + first));
        __global const Vector *added = place;
        if (addend->source == ADDS_OPERAND) {
            uint position = addend->offset + (row + down) * addend->row_stride + column;
            added = (__global const Vector *)(target->addends + position);
        }
        UNROLLED(across, 2) {
            Vector sum = sums[2 * down + across];
            place[across] = addend->source == ADDS_NOTHING ? sum : sum + added[across];
        }
    }
}

__attribute__((noinline)) static void multiply_strip(Vector *results, __local const Real *strip,
                                                     __local const Vector *panel, uint depths) {
    Vector sums[2 * STRIP];
    UNROLLED(sum, 2 * STRIP) {
        sums[sum] = 0;
    }
#pragma unroll 4
    for (ulong depth = 0; depth < depths; depth++) {
        UNROLLED(down, STRIP) {
            Real factor = strip[down * LEFT_ROW_STEP + depth * LEFT_DEPTH_STEP];
            sums[2 * down] += factor * panel[2 * depth];
            sums[2 * down + 1] += factor * panel[2 * depth + 1];
        }
    }
    UNROLLED(sum, 2 * STRIP) {
        results[sum] = sums[sum];
    }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void run(PRODUCT_PARAMETERS) {
    __local Real panels[BLOCK_COLUMNS * BLOCK_DEPTH] __attribute__((aligned(64)));
    __local Real strips[PACKED_ROWS * (BLOCK_DEPTH + 8)] __attribute__((aligned(64)));
    TAKE_SHARE(BLOCK_COLUMNS);
    Target target = {c, &of_c, addends, addend};
    uint end_row = min(share.row + grid.tile_rows, of_c.rows);
    uint columns = min(of_c.columns.extent - share.column, (uint)BLOCK_COLUMNS);
    columns = (columns + PANEL - 1) / PANEL * PANEL;
    uint depth = share.first_depth;
    do { /* even with no depth, the results are written */
        uint depths = min(share.end_depth - depth, (uint)BLOCK_DEPTH);
        right_pack(panels, (uint4)(PANEL, PANEL * BLOCK_DEPTH, 1, PANEL), b, &of_b,
                   (uint2)(share.column, depth), columns, depths);
        for (uint row = share.row; row < end_row; row += PACKED_ROWS) {
            uint rows = min(end_row - row, (uint)PACKED_ROWS);
            left_pack(strips, (uint4)(UINT_MAX, 0, LEFT_ROW_STEP, LEFT_DEPTH_STEP), a, &of_a,
                      (uint2)(row, depth), ((rows + STRIP - 1) / STRIP * STRIP + 7) / 8 * 8,
                      depths);
            for (uint down = 0; down < rows; down += STRIP) {
                for (uint across = 0; across < columns; across += PANEL) {
                    Vector sums[2 * STRIP];
                    multiply_strip(sums, strips + down * LEFT_ROW_STEP,
                                   (__local const Vector *)(panels + across * BLOCK_DEPTH), depths);
                    store_strip(&target, row + down, share.column + across, sums);
                }
            }
        }
        target.addend.source = ADDS_RESULTS;
        depth += BLOCK_DEPTH;
    } while (depth < share.end_depth);
}
