/* A product with few rows, whose speed is that of reading the right factor once. Both factors are
 * dense along the depth. On a GPU, the LANES that share a column take turns along the depth, and
 * then join their sums in a tree. A serial work-item reads several columns side by side. */
#pragma OPENCL FP_CONTRACT ON

#define LANES (ITEMS < 32 ? ITEMS : 32)
#define SIDE_BY_SIDE (ITEMS > 1 ? 1 : ROWS == 1 ? 4 : 2)

/* A lane takes whole blocks of a quantised factor, so that it decodes their scales once. */
#define STEP (RIGHT_IS_FLOAT || (FEW_REGISTERS && ROWS > 1) ? 8 : 32)

/* A CPU keeps a sum in the lanes of a vector, and a GPU in one register. */
#if ITEMS == 1
typedef Real8 Sum;
#define add_products(sum, a, b) ((sum) + (a) * (b))
#define total_of sum_of_8
#else
typedef Real Sum;
static inline Real add_products(Real sum, Real8 a, Real8 b) {
    sum = sum + a.s0 * b.s0 + a.s1 * b.s1 + a.s2 * b.s2 + a.s3 * b.s3;
    return sum + a.s4 * b.s4 + a.s5 * b.s5 + a.s6 * b.s6 + a.s7 * b.s7;
}
#define total_of(sum) (sum)
#endif

/* Rows and columns past the last one repeat it. */
static inline uint line_start(const Factor *factor, uint line) {
    return factor->offset + min(line, factor->slow.extent - 1) * factor->slow.outer_stride;
}

__attribute__((always_inline)) static inline void
add_terms(Sum *sums, __global const left_stored *a, const Factor *of_a,
          __global const right_stored *b, const Factor *of_b, uint column, uint depth, uint count) {
    UNROLLED(across, SIDE_BY_SIDE) {
        uint position = line_start(of_b, column + across) + depth;
        position &=
            RIGHT_IS_FLOAT ? UINT_MAX : ~(STEP - 1U); /* it is so, but the compiler must see it */
        UNROLLED(run, STEP / 8) {
            Real8 weights = LOAD_UP_TO_8(Real8, RIGHT, b, position + 8 * run, count);
            UNROLLED(row, ROWS) {
                uint own = line_start(of_a, row) + depth + 8 * run;
                Real8 given = LOAD_UP_TO_8(Real8, LEFT, a, own, count);
                sums[across * ROWS + row] = add_products(sums[across * ROWS + row], given, weights);
            }
        }
    }
}

static inline Real join_lanes(Real sum, __local Real *shared) {
#if LANES > 1
    uint own = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[own] = sum;
    UNROLLED(level, 5) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint reach = LANES >> (level + 1);
        if (own % LANES < reach) {
            sum += shared[own + reach];
            shared[own] = sum;
        }
    }
#endif
    return sum;
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void run(PRODUCT_PARAMETERS) {
    __local Real shared[ITEMS];
    TAKE_SHARE(COLUMNS);
    uint lane = get_local_id(0) % LANES;
    for (uint done = 0; done < COLUMNS; done += ITEMS / LANES * SIDE_BY_SIDE) {
        uint column = share.column + done + get_local_id(0) / LANES;
        Sum sums[SIDE_BY_SIDE * ROWS];
        UNROLLED(sum, SIDE_BY_SIDE * ROWS) {
            sums[sum] = 0;
        }
        uint depth = share.first_depth + lane * STEP;
        for (; depth + STEP <= share.end_depth; depth += LANES * STEP) {
            add_terms(sums, a, &of_a, b, &of_b, column, depth, 8);
        }
        if (RIGHT_IS_FLOAT && depth < share.end_depth) {
            add_terms(sums, a, &of_a, b, &of_b, column, depth, share.end_depth - depth);
        }
        UNROLLED(sum, SIDE_BY_SIDE * ROWS) {
            Real total = join_lanes(total_of(sums[sum]), shared);
            if (lane == 0) {
                store_sum(c, &of_c, addends, &addend, sum % ROWS, column + sum / ROWS, total);
            }
        }
    }
}
