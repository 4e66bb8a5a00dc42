/* Multiplies two tiles in local memory, and adds the TILE by TILE results to the work-items' sums.
 *
 * The work-items form *warps* of LANES each, and a warp multiplies one *fragment* of each tile at
 * a time. A vendor's file comes before this one, and says which words of a fragment each lane gives
 * to its instruction, and which sums it gets. Without one, a warp is a single work-item. */
#pragma OPENCL FP_CONTRACT ON

#define SUMS (TILE * TILE / ITEMS)

#ifndef EACH /* with constant indices, an array stays in registers */
#if ITEMS == 1
#define EACH(item, count) for (int item = 0; item < (count); item++)
#else
#define EACH UNROLLED
#endif
#endif

/* A barrier would only slow a CPU driver's compiler, if there is no one to wait for. */
#if ITEMS == 1
#define await_group()
#else
#define await_group() barrier(CLK_LOCAL_MEM_FENCE)
#endif

#if CELL_BYTES == 2
typedef ushort Entry;
typedef ushort8 Entry8;
#if CELL_IS_BFLOAT16
#define to_cell narrow_bfloat16
#else
#define to_cell narrow_float16
#endif

typedef ushort copied_stored;
#define copied_load(memory, position) ((memory)[position])
#define copied_load8 eight_ushort

typedef float rounded_stored;
#define rounded_load(memory, position) to_cell((memory)[position])
static inline ushort8 rounded_load8(__global const float *memory, uint position) {
    float8 given = eight_float(memory, position);
    return (ushort8)(to_cell(given.s0), to_cell(given.s1), to_cell(given.s2), to_cell(given.s3),
                     to_cell(given.s4), to_cell(given.s5), to_cell(given.s6), to_cell(given.s7));
}
#else
typedef Real Entry;
typedef Real8 Entry8;
#define to_cell(value) (value)
#endif

/* The padding sends the reads of a warp to different banks. */
#if HAS_UNIT
#define LINE_STEP(depths) ((depths) + 16 / CELL_BYTES)
#define DEPTH_STEP 1
#define TILE_CELLS(depths) (TILE * LINE_STEP(depths))
#else
#define LINE_STEP(depths) 1
#define DEPTH_STEP (TILE + 4)
#define TILE_CELLS(depths) (DEPTH_STEP * (depths))
#define LANES 1
#define FRAGMENT_ROWS (SUMS < 16 ? 2 : 4)
#define FRAGMENT_COLUMNS 4
#define SUM_ROW(lane, sum) ((sum) / 4)
#define SUM_COLUMN(lane, sum) ((sum) % 4)
#endif

/* In a tile that holds so many depths. */
#define CELL_AT(line, depth, depths) ((line)*LINE_STEP(depths) + (depth)*DEPTH_STEP)

#ifndef INSTRUCTION_SPACE
#define INSTRUCTION_SPACE
#endif
#ifndef WARP_ATTRIBUTE
#define WARP_ATTRIBUTE
#endif
#define TILE_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) WARP_ATTRIBUTE

typedef struct Tiles {
    Entry left[TILE_CELLS(TILE_DEPTH)] __attribute__((aligned(32)));
    Entry right[TILE_CELLS(TILE_DEPTH)] __attribute__((aligned(32)));
    INSTRUCTION_SPACE
} Tiles;

#define WARPS (ITEMS / LANES)
#define WARPS_ACROSS (WARPS >= 256 ? 16 : WARPS >= 64 ? 8 : WARPS >= 16 ? 4 : WARPS >= 4 ? 2 : 1)
#define WARPS_DOWN (WARPS / WARPS_ACROSS)
#define FRAGMENTS_DOWN (TILE / FRAGMENT_ROWS / WARPS_DOWN)
#define FRAGMENTS_ACROSS (TILE / FRAGMENT_COLUMNS / WARPS_ACROSS)
#define FRAGMENT_SUMS (FRAGMENT_ROWS * FRAGMENT_COLUMNS / LANES)
#define FRAGMENT(sums, down, across) ((sums) + ((down)*FRAGMENTS_ACROSS + (across)) * FRAGMENT_SUMS)

/* The work-item's number, in a loop whose counter is below 2^31. Compilers would keep every address
 * that follows from it in a register for the whole loop, so where registers are few it seems to
 * change with the counter. */
#define ITEM_AT(counter)                                                                           \
    (ITEMS == 1 ? 0 : (uint)get_local_id(0) + (FEW_REGISTERS ? (uint)(counter) >> 31 : 0))
#define OWN_LANE (item % LANES)

static inline uint fragment_row(uint item, uint down) {
    return (down * WARPS_DOWN + item / LANES / WARPS_ACROSS) * FRAGMENT_ROWS;
}

static inline uint fragment_column(uint item, uint across) {
    return (across * WARPS_ACROSS + item / LANES % WARPS_ACROSS) * FRAGMENT_COLUMNS;
}

/* Each multiply_tiles takes the right tile from `tiles`, and the left from any with these depths.
 */
#if ITEMS == 1 && TILE >= 16

/* As two loops, so that the inner one can be vectorised. */
#define EACH_SUM(sum)                                                                              \
    for (long own_row = 0; own_row < TILE; own_row++)                                              \
    _Pragma("clang loop vectorize(enable) interleave_count(1) unroll(disable)") for (long own_column = \
                                                                                     0,            \
                                                                                 sum = own_row *   \
                                                                                       TILE;       \
                                                                                 own_column <      \
                                                                                 TILE;             \
                                                                                 own_column++,     \
                                                                                 sum++)
#define sum_row(item, sum) own_row
#define sum_column(item, sum) own_column

typedef float16 __attribute__((aligned(4))) Sixteen;

static inline void multiply_tiles(uint item, float *sums, __local Tiles *tiles,
                                  __local const Entry *left, int depths) {
    for (int row = 0; row < TILE; row += 4) {
        for (int column = 0; column < TILE; column += 16) {
            float16 block[4];
            UNROLLED(down, 4) {
                block[down] = *(Sixteen *)(sums + (row + down) * TILE + column);
            }
            for (int depth = 0; depth < TILE_DEPTH; depth++) {
                float16 b = *(__local Sixteen *)(tiles->right + CELL_AT(column, depth, 0));
                UNROLLED(down, 4) {
                    block[down] += left[CELL_AT(row + down, depth, 0)] * b;
                }
            }
            UNROLLED(down, 4) {
                *(Sixteen *)(sums + (row + down) * TILE + column) = block[down];
            }
        }
    }
}

#else

#define EACH_SUM(sum) EACH(sum, SUMS)

static inline uint sum_row(uint item, uint sum) {
    return fragment_row(item, sum / FRAGMENT_SUMS / FRAGMENTS_ACROSS) +
           SUM_ROW(OWN_LANE, sum % FRAGMENT_SUMS);
}

static inline uint sum_column(uint item, uint sum) {
    return fragment_column(item, sum / FRAGMENT_SUMS % FRAGMENTS_ACROSS) +
           SUM_COLUMN(OWN_LANE, sum % FRAGMENT_SUMS);
}

#if HAS_UNIT

/* An instruction takes eight 32-bit words of each line. */
#define STEP_DEPTH (32 / CELL_BYTES)
#define WORD_AT(cells, line, word, depths)                                                         \
    ((__local const uint *)((cells) + (line)*LINE_STEP(depths)))[word]
#ifndef LEFT_WORD
#define LEFT_WORD(cells, lane, word, depths)                                                       \
    WORD_AT(cells, LEFT_LINE(lane, word), LEFT_PLACE(lane, word), depths)
#endif

static inline void multiply_tiles(uint item, float *sums, __local Tiles *tiles,
                                  __local const Entry *left, int depths) {
    EACH(step, TILE_DEPTH / STEP_DEPTH) {
        uint a[FRAGMENTS_DOWN][LEFT_WORDS];
        EACH(down, FRAGMENTS_DOWN) {
            __local const Entry *cells =
                left + CELL_AT(fragment_row(item, down), step * STEP_DEPTH, depths);
            UNROLLED(word, LEFT_WORDS) {
                a[down][word] = LEFT_WORD(cells, OWN_LANE, word, depths);
            }
        }
        EACH(across, FRAGMENTS_ACROSS) {
            __local const Entry *cells = tiles->right + CELL_AT(fragment_column(item, across),
                                                                step * STEP_DEPTH, TILE_DEPTH);
            uint b[RIGHT_WORDS];
            UNROLLED(word, RIGHT_WORDS) {
                b[word] =
                    WORD_AT(cells, RIGHT_LINE(OWN_LANE), RIGHT_PLACE(OWN_LANE, word), TILE_DEPTH);
            }
            EACH(down, FRAGMENTS_DOWN) {
                MATRIX_INSTRUCTION(FRAGMENT(sums, down, across), a[down], b);
            }
        }
    }
}

#else

static inline void add_times(Real *sums, Real a, Real4 b) {
    sums[0] += a * b.x;
    sums[1] += a * b.y;
    sums[2] += a * b.z;
    sums[3] += a * b.w;
}

static inline void multiply_tiles(uint item, Real *sums, __local Tiles *tiles,
                                  __local const Entry *left, int depths) {
#pragma unroll 4
    for (int depth = 0; depth < TILE_DEPTH; depth++) {
        Real4 b[FRAGMENTS_ACROSS];
        UNROLLED(across, FRAGMENTS_ACROSS) {
            b[across] =
                *(__local Real4 *)(tiles->right + CELL_AT(fragment_column(item, across), depth, 0));
        }
        UNROLLED(down, FRAGMENTS_DOWN) {
            __local const Real *rows = left + CELL_AT(fragment_row(item, down), depth, 0);
#if FRAGMENT_ROWS == 4
            Real4 a = *(__local const Real4 *)rows;
#else
            Real4 a = (Real4)(rows[0], rows[1], 0, 0);
#endif
            UNROLLED(across, FRAGMENTS_ACROSS) {
                Real *fragment = FRAGMENT(sums, down, across);
                add_times(fragment, a.x, b[across]);
                add_times(fragment + 4, a.y, b[across]);
#if FRAGMENT_ROWS == 4
                add_times(fragment + 8, a.z, b[across]);
                add_times(fragment + 12, a.w, b[across]);
#endif
            }
        }
    }
}

#endif
#endif
