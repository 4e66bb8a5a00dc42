/* What the tiled kernels of attention share. A work-group owns a tile of queries, or else of keys,
 * and meets each tile of the *others* in turn. A meeting gives a tile of weights, whose product
 * with the others' rows is added to the sums. A work-group sums TILE columns of its rows. */

typedef struct Space {
    Tiles tiles;
    /* The scores as floats, and then the weights as a left tile. */
    float scores[TILE * (TILE + 4)] __attribute__((aligned(32)));
    /* Of the queries at the meeting. */
    float greatest[TILE];
    float factors[TILE];
    float expected[TILE];
    int is_seen[TILE]; /* of the others */
} Space;

#define EACH_LINE(line) for (uint line = item; line < TILE; line += ITEMS)
#define SCORE_AT(own, other) (ITEMS == 1 ? (own)*TILE + (other) : (other) * (TILE + 4) + (own))

static inline Factor rows_of(const Matrices *operand, const Problem *problem, uint matrix,
                             uint rows, uint length) {
    Factor factor;
    factor.offset = matrix_start(operand, problem, matrix);
    factor.fast.extent = length;
    factor.slow.extent = rows;
    factor.slow.outer_stride = operand->row_stride;
    return factor;
}

static inline void clear(float *sums) {
    EACH_SUM(sum) {
        sums[sum] = 0;
    }
}

static inline void exponentiate(float *values) {
#if SERIAL && ITEMS == 1
    for (int first = 0; first < SUMS; first += 8) {
        *(float32_eight *)(values + first) = exp(*(float32_eight *)(values + first));
    }
#else
    EACH_SUM(sum) {
        values[sum] = exp(values[sum]);
    }
#endif
}

/* The dot product of each own row with each other row. The names are those of staging.cl. */
#define DOT_ROWS(dots, own, own_memory, own_rows, other, other_memory, other_rows)                 \
    clear(dots);                                                                                   \
    for (uint depth = 0; depth < (own_rows).fast.extent; depth += TILE_DEPTH) {                    \
        own##_Run lefts[own##_turns];                                                              \
        other##_Run rights[other##_turns];                                                         \
        own##_fetch(item, lefts, own_memory, &(own_rows), first_own, depth);                       \
        other##_fetch(item, rights, other_memory, &(other_rows), first_other, depth);              \
        await_group();                                                                             \
        own##_stage(item, lefts, space.tiles.left);                                                \
        other##_stage(item, rights, space.tiles.right);                                            \
        await_group();                                                                             \
        multiply_tiles(item, dots, &space.tiles, space.tiles.left, TILE_DEPTH);                    \
    }

/* Whether each of a tile of queries sees each of a tile of keys. */
static inline bool sees_all(const Problem *problem, const Sight *sight, uint query, uint key) {
    int lead = (int)(key - query);
    return !(HAS_MASK | HAS_BIAS) && query + TILE <= problem->queries &&
           key + TILE <= problem->keys && lead - (TILE - 1) >= sight->least_lead &&
           lead + (TILE - 1) <= sight->most_lead;
}

/* Turns dot products into scores. Before those are found, `is_seen` must be set to `is_whole`. */
#define FINISH_SCORES(scores)                                                                      \
    if (is_whole) {                                                                                \
        EACH_SUM(sum) {                                                                            \
            (scores)[sum] *= problem.scale;                                                        \
        }                                                                                          \
    } else {                                                                                       \
        EACH_SUM(sum) {                                                                            \
            float offset = OFFSET(QUERY_OF(sum), KEY_OF(sum));                                     \
            (scores)[sum] = offset == -INFINITY ? offset : (scores)[sum] * problem.scale + offset; \
            if (offset != -INFINITY) {                                                             \
                space.is_seen[sum_column(item, sum)] = 1;                                          \
            }                                                                                      \
        }                                                                                          \
    }

/* A weight of 0 would not hide a NaN in a row that nothing sees, so such a row becomes zeros. */
static inline void add_weighted_rows(uint item, float *sums, const float *weights,
                                     __local Space *space, __global const summed_stored *memory,
                                     const Factor *rows, uint first_row, uint first_column) {
    __local Entry *tile = (__local Entry *)space->scores;
    await_group();
    EACH_SUM(sum) {
        tile[CELL_AT(sum_row(item, sum), sum_column(item, sum), TILE)] = to_cell(weights[sum]);
    }
    for (uint depth = 0; depth < TILE; depth += TILE_DEPTH) {
        summed_Run runs[summed_turns];
        summed_fetch(item, runs, memory, rows, first_column, first_row + depth);
        EACH(turn, summed_turns) {
            runs[turn] =
                space->is_seen[depth + summed_slow(item, turn)] ? runs[turn] : (summed_Run)0;
        }
        summed_stage(item, runs, space->tiles.right);
        await_group();
        multiply_tiles(item, sums, &space->tiles, tile + CELL_AT(0, depth, TILE), TILE);
        await_group();
    }
}

/* Into a dense matrix of so many rows and columns. */
static inline void store_sums(uint item, __global float *matrix, uint2 extents, uint2 first,
                              const float *sums) {
    EACH_SUM(sum) {
        uint row = first.x + sum_row(item, sum);
        uint column = first.y + sum_column(item, sum);
        if (row < extents.x && column < extents.y) {
            matrix[(long)row * extents.y + column] = sums[sum];
        }
    }
}

/* Which tile of which matrix a work-group owns, and the first column of its sums. */
#define FIND_OWN(rows, columns)                                                                    \
    uint item = ITEM_AT(0);                                                                        \
    uint group = first_group + get_group_id(0);                                                    \
    uint slices = ((columns) + TILE - 1) / TILE;                                                   \
    uint tiles = ((rows) + TILE - 1) / TILE;                                                       \
    uint first_column = group % slices * TILE;                                                     \
    uint first_own = group / slices % tiles * TILE;                                                \
    uint own_matrix = group / slices / tiles
