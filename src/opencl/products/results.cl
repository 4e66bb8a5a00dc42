/* What the generated products share: their parameters, a work-group's share, and the epilogue. The
 * structs are those of plan.h. */

typedef struct Results {
    uint offset;
    uint batch_stride;
    uint rows;
    uint row_stride;
    Axis columns;
} Results;

typedef struct Addend {
    uint source;
    uint offset;
    uint batch_stride;
    uint row_stride;
    uint column_stride;
} Addend;

typedef struct Grid {
    uint tile_rows;
    uint across;
    uint down;
    uint batch;
    uint first_depth;
    uint part_depth;
    uint depth;
    uint part_stride;
} Grid;

#define ADDS_NOTHING 0
#define ADDS_OPERAND 1
#define ADDS_RESULTS 2

#define PRODUCT_PARAMETERS                                                                         \
    __global const left_stored *a, Factor given_a, __global const right_stored *b, Factor given_b, \
        __global const Real *addends, Addend given_addend, __global Real *c, Results given_c,      \
        Grid grid, long first_group

typedef struct Share {
    uint row;
    uint column;
    uint first_depth;
    uint end_depth;
} Share;

/* It also moves each operand's offset to the share's own matrix. */
static inline Share take_share(Factor *a, Factor *b, Addend *addend, Results *c, const Grid *grid,
                               uint group, uint tile_columns) {
    uint rest = group / grid->across;
    uint matrix = rest / grid->down % grid->batch;
    uint part = rest / grid->down / grid->batch;
    a->offset += matrix * a->batch_stride;
    b->offset += matrix * b->batch_stride;
    c->offset += matrix * c->batch_stride + part * grid->part_stride;
    addend->offset += matrix * addend->batch_stride;
    addend->source = part == 0 ? addend->source : ADDS_NOTHING;
    Share share;
    share.row = rest % grid->down * grid->tile_rows;
    share.column = group % grid->across * tile_columns;
    share.first_depth = grid->first_depth + part * grid->part_depth;
    share.end_depth = min(share.first_depth + grid->part_depth, grid->depth);
    return share;
}

/* It changes copies, since PoCL's work-items share a parameter that is a struct. */
#define TAKE_SHARE(tile_columns)                                                                   \
    Factor of_a = given_a;                                                                         \
    Factor of_b = given_b;                                                                         \
    Addend addend = given_addend;                                                                  \
    Results of_c = given_c;                                                                        \
    Share share = take_share(&of_a, &of_b, &addend, &of_c, &grid, first_group + get_group_id(0),   \
                             tile_columns)

static inline void store_sum(__global Real *c, const Results *of_c, __global const Real *addends,
                             const Addend *addend, uint row, uint column, Real sum) {
    if (row >= of_c->rows || column >= of_c->columns.extent) {
        return;
    }
    uint position =
        of_c->offset + row * of_c->row_stride + find_spot(&of_c->columns, column).position;
    if (addend->source == ADDS_OPERAND) {
        sum += addends[addend->offset + row * addend->row_stride + column * addend->column_stride];
    } else if (addend->source == ADDS_RESULTS) {
        sum += c[position];
    }
    c[position] = sum;
}
