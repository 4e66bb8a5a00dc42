/* Choosing how a product is done, and cutting it into blocks. The order of each element's sum
 * depends on the whole product's form alone, never on how threads share it. */
#include "cpu/products/gemm_blocks.h"

#include "cpu/runtime/loops.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include <math.h>

enum {
    MOST_COLUMNS_FOR_DOTS = 32,
    DOT_DEPTH = 1024,
    SHORTEST_DOT = 96,
    /* A single strip reads b once, in place: as many rows at a time as a prefetcher can follow. */
    STREAMED_DEPTH = 16,
    /* More pieces even out cores of unequal speed, but each repeats some packing. */
    WORK_PER_PIECE = 1 << 22,
    MOST_PIECES_PER_MEMBER = 4,
    SHORTEST_ROW = 32,
    LONGEST_ROW =
        PACKING_BYTES / sizeof(float) / 3, /* there is room to widen it, and rearrange it */
    COLUMNS_PER_ROW_PIECE = 16,            /* their results fill a cache line */
};

typedef struct Plan {
    Product product;
    ProductLoop loop;
    int64_t element_size;
    int64_t block_depth;
    int64_t block_columns;
    int64_t piece_rows;
    int64_t piece_columns;
    char *packing;
    bool is_transposed;
    Afterwards afterwards;
} Plan;

void *product_reserve_packing(void) {
    return scratch_reserve(SCRATCH_PACKING, (size_t)parallel_team_size() * PACKING_BYTES);
}

/* The same product, as c' = b' a'. */
static Product transposed(const Product *product) {
    return (Product){product->compute,
                     product->columns,
                     product->depth,
                     product->rows,
                     matrix_transposed(product->b),
                     matrix_transposed(product->a),
                     matrix_transposed(product->c),
                     matrix_transposed(product->addend)};
}

static int64_t round_up(int64_t count, int64_t unit) {
    return divide_up(count, unit) * unit;
}

static int64_t lanes_of(const Product *product) {
    return loops.vector_bits / 8 / (int64_t)compute_size(product->compute);
}

/* These two estimate the cycles for each term, at two vector operations a cycle. */
static double cost_by_patches(const Product *product) {
    double rows = (double)product->rows;
    double columns = (double)product->columns;
    double vectors = fmax((double)divide_up(product->columns, lanes_of(product)), 1.4);
    double packing = (product->a.column_stride != 1 ? 0.4 * rows : 0) +
                     (product->b.column_stride != 1 ? 0.4 : 0.1) * columns;
    double depth = fmin((double)product->depth, 300);
    double scattering = product->c.column_stride != 1 ? 0.6 * rows * columns / depth : 0;
    return rows * vectors / 2 + packing + scattering;
}

static double cost_by_dots(const Product *product) {
    if (product->a.column_stride != 1 || product->b.row_stride != 1 ||
        product->b.row_starts != NULL || product->columns > MOST_COLUMNS_FOR_DOTS) {
        return INFINITY;
    }
    int64_t lanes = lanes_of(product);
    double elements = (double)round_up(product->rows, 4) * (double)product->columns;
    double finishing =
        (double)(6 + product->depth % lanes) / fmin((double)product->depth, DOT_DEPTH);
    return elements * (0.6 / (double)lanes + finishing);
}

static double least_cost(const Product *product) {
    return fmin(cost_by_patches(product), cost_by_dots(product));
}

static void choose_method(Plan *plan) {
    Product *product = &plan->product;
    bool is_packed = product->panels != NULL;
    if (!is_packed && product->a.row_starts == NULL && product->b.row_starts == NULL &&
        product->c.row_starts == NULL) {
        Product other = transposed(product);
        plan->is_transposed = least_cost(&other) < 0.95 * least_cost(product);
        *product = plan->is_transposed ? other : *product;
    }
    bool uses_dots = !is_packed && cost_by_dots(product) < cost_by_patches(product);
    int64_t deepest = uses_dots ? DOT_DEPTH : BAND_ROW_BYTES / plan->element_size;
    if (!uses_dots && product->rows <= PATCH_ROWS && product->b.column_stride == 1 &&
        product->b.row_starts == NULL && !matrix_is_narrow(&product->b) &&
        product->c.column_stride == 1) {
        deepest = STREAMED_DEPTH;
    }
    plan->loop = (uses_dots ? loops.product_by_dots : loops.product_by_patches)[product->compute];
    int64_t unit = matrix_is_narrow(&product->a) || matrix_is_narrow(&product->b) ? 32 : 16;
    plan->block_depth =
        round_up(divide_up(product->depth, divide_up(product->depth, deepest)), unit);
    int64_t panels = BLOCK_BYTES / loops.panel_bytes / min_int64(plan->block_depth, product->depth);
    if (product->c.column_stride != 1 ||
        (product->addend.elements != NULL && product->addend.column_stride != 1)) {
        panels = min_int64(panels, BAND_ROW_BYTES / loops.panel_bytes);
    }
    plan->block_columns = panels * loops.panel_bytes / plan->element_size;
}

/* Whether whole panels make that many pieces, of which none is much longer than the average. */
static bool is_even_cut(int64_t columns, int64_t pieces, int64_t panel) {
    int64_t longest = round_up(divide_up(columns, pieces), panel);
    return 8 * longest * pieces <= 9 * columns;
}

/* Each piece packs its own columns of b, and reads all of its rows of a, so square is cheapest. */
static void cut_pieces(Plan *plan, int64_t work) {
    int64_t members = parallel_members_for(work);
    int64_t wanted =
        members * min_int64(1 + work / members / WORK_PER_PIECE, MOST_PIECES_PER_MEMBER);
    const Product *product = &plan->product;
    int64_t panel = loops.panel_bytes / plan->element_size;
    int64_t down = 1;
    int64_t across = divide_up(product->columns, plan->block_columns);
    for (;;) {
        plan->piece_rows = round_up(divide_up(product->rows, down), PATCH_ROWS);
        plan->piece_columns = round_up(divide_up(product->columns, across), panel);
        bool is_enough = down * across >= wanted &&
                         (down * across % members == 0 || down * across > 8 * members);
        if (members == 1 || is_enough) {
            return;
        }
        int64_t weight = product->a.column_stride == 1 ? 4 : 1;
        if (is_even_cut(product->columns, across + 1, panel) &&
            weight * plan->piece_columns >= plan->piece_rows) {
            across++;
        } else {
            down++;
        }
    }
}

/* Those that would leave most of a last vector idle. */
static int64_t columns_for_dots(const Plan *plan, int64_t end_column) {
    const Product *whole = &plan->product;
    int64_t rest = whole->columns % lanes_of(whole);
    bool pays = whole->may_end_by_dots && end_column == whole->columns &&
                rest <= lanes_of(whole) / 4 && whole->depth >= SHORTEST_DOT &&
                whole->a.column_stride == 1 && whole->compute == COMPUTE_FLOAT &&
                plan->loop == loops.product_by_patches[COMPUTE_FLOAT];
    return pays ? rest : 0;
}

/* The block's last columns of b are copied, so that they are dense along the depth. */
static void multiply_by_dots(Product block, int64_t first, float *space) {
    Matrix b = matrix_from(block.b, 0, first, sizeof(float));
    block.columns -= first;
    for (int64_t term = 0; term < block.depth; term++) {
        for (int64_t column = 0; column < block.columns; column++) {
            space[column * block.depth + term] =
                ((const float *)b.elements)[matrix_row_start(&b, term) + column * b.column_stride];
        }
    }
    block.b = (Matrix){space, 1, block.depth};
    block.c = matrix_from(block.c, 0, first, sizeof(float));
    block.addend = matrix_from(block.addend, 0, first, sizeof(float));
    loops.product_by_dots[COMPUTE_FLOAT](&block, space);
}

/* After the last block of a piece comes the first of the piece to its right. */
static void name_next_block(const Plan *plan, Product *block, int64_t term, int64_t column) {
    const Product *whole = &plan->product;
    bool is_last = term + block->depth == whole->depth;
    term = is_last ? 0 : term + block->depth;
    column += is_last ? plan->piece_columns : 0;
    bool is_fetched = whole->b.column_stride == 1 && whole->b.row_starts == NULL &&
                      whole->panels == NULL && !matrix_is_narrow(&whole->b) &&
                      column < whole->columns && block->rows >= BAND_ROWS &&
                      whole->depth * whole->columns * plan->element_size > 2L * BLOCK_BYTES;
    block->next_b =
        is_fetched ? matrix_from(whole->b, term, column, plan->element_size).elements : NULL;
    block->next_depth = is_fetched ? min_int64(plan->block_depth, whole->depth - term) : 0;
}

static void multiply_piece(const Plan *plan, int64_t row, int64_t column) {
    const Product *whole = &plan->product;
    int64_t size = plan->element_size;
    int64_t columns = min_int64(plan->piece_columns, whole->columns - column);
    int64_t dotted = columns_for_dots(plan, column + columns);
    void *packing = plan->packing + (size_t)parallel_member() * PACKING_BYTES;
    Product block = {
        .compute = whole->compute,
        .rows = min_int64(plan->piece_rows, whole->rows - row),
        .c = matrix_from(whole->c, row, column, size),
        .addend = matrix_from(whole->addend, row, column, size),
    };
    for (int64_t term = 0; term < whole->depth; term += plan->block_depth) {
        block.depth = min_int64(plan->block_depth, whole->depth - term);
        block.columns = columns - dotted;
        block.a = matrix_from(whole->a, row, term, size);
        block.b = matrix_from(whole->b, term, column, size);
        if (whole->panels != NULL) {
            block.panels = (const char *)whole->panels + column * whole->panel_depth * size +
                           term * loops.panel_bytes;
            block.panel_depth = whole->panel_depth;
        }
        name_next_block(plan, &block, term, column);
        if (block.columns > 0) {
            plan->loop(&block, packing);
        }
        if (dotted > 0) {
            block.columns = columns;
            multiply_by_dots(block, columns - dotted, packing);
        }
        block.addend = block.c;
    }
    Range sides[] = {{row, row + block.rows}, {column, column + columns}};
    if (plan->afterwards.run != NULL) {
        plan->afterwards.run(plan->afterwards.argument, sides[plan->is_transposed],
                             sides[!plan->is_transposed]);
    }
}

static void multiply_pieces(const void *job, int64_t first, int64_t end) {
    const Plan *plan = job;
    int64_t across = divide_up(plan->product.columns, plan->piece_columns);
    for (int64_t piece = first; piece < end; piece++) {
        multiply_piece(plan, piece / across * plan->piece_rows,
                       piece % across * plan->piece_columns);
    }
}

/* Whether it is one row by weights that are dense along the depth, as in generating text. */
static bool is_row_by_weights(const Product *product) {
    return product->rows == 1 && product->columns > 1 && product->compute == COMPUTE_FLOAT &&
           product->depth >= SHORTEST_ROW && product->depth <= LONGEST_ROW &&
           product->a.column_stride == 1 && product->b.row_stride == 1;
}

static void multiply_row_pieces(const void *job, int64_t first, int64_t end) {
    Product piece = *(const Product *)job;
    int64_t column = first * COLUMNS_PER_ROW_PIECE;
    piece.columns = min_int64(end * COLUMNS_PER_ROW_PIECE, piece.columns) - column;
    piece.b = matrix_from(piece.b, 0, column, sizeof(float));
    piece.c = matrix_from(piece.c, 0, column, sizeof(float));
    piece.addend = matrix_from(piece.addend, 0, column, sizeof(float));
    loops.product_of_row[matrix_is_narrow(&piece.b) ? piece.b.narrow : ND_FLOAT32](&piece);
}

static bool run_if_single_row(const Product *given, char *packing) {
    Product product = given->rows == 1 ? *given : transposed(given);
    if (given->a.row_starts != NULL || given->b.row_starts != NULL || given->c.row_starts != NULL ||
        !is_row_by_weights(&product)) {
        return false;
    }
    float *space = (float *)(packing + (size_t)parallel_member() * PACKING_BYTES);
    if (matrix_is_narrow(&product.a)) {
        product.a = matrix_widened(&product.a, 1, product.depth, space);
    }
    if (loops.arrange_row[product.b.narrow] != NULL) {
        loops.arrange_row[product.b.narrow](space + product.depth, product.a.elements,
                                            product.depth);
        product.a.elements = space + product.depth;
    }
    parallel_for(divide_up(product.columns, COLUMNS_PER_ROW_PIECE),
                 product.columns * product.depth / 4, multiply_row_pieces, &product);
    return true;
}

/* Patches sum in one order, whichever way round they take a product, unless it has very few rows.
 */
size_t product_packed_bytes(const Product *product) {
    if (min_int64(product->rows, product->columns) <= PATCH_ROWS || matrix_is_narrow(&product->b)) {
        return 0;
    }
    Plan plan = {*product, .element_size = (int64_t)compute_size(product->compute)};
    choose_method(&plan);
    int64_t panels = divide_up(product->columns * plan.element_size, loops.panel_bytes);
    return plan.loop == loops.product_by_patches[product->compute]
               ? (size_t)(panels * loops.panel_bytes * product->depth)
               : 0;
}

typedef struct Packing {
    const Product *product;
    char *panels;
} Packing;

static void pack_some_panels(const void *job, int64_t first, int64_t end) {
    const Packing *packing = job;
    Product some = *packing->product;
    int64_t size = (int64_t)compute_size(some.compute);
    int64_t width = loops.panel_bytes / size;
    some.columns = min_int64(end * width, some.columns) - first * width;
    some.b = matrix_from(some.b, 0, first * width, size);
    loops.pack[some.compute](packing->panels + first * loops.panel_bytes * some.depth, &some);
}

void product_pack(const Product *product, void *panels) {
    int64_t width = loops.panel_bytes / (int64_t)compute_size(product->compute);
    parallel_for(divide_up(product->columns, width), product->columns * product->depth,
                 pack_some_panels, &(Packing){product, panels});
}

void product_run(const Product *product, void *packing) {
    product_run_then(product, packing, (Afterwards){0});
}

void product_run_then(const Product *product, void *packing, Afterwards afterwards) {
    if (run_if_single_row(product, packing)) {
        if (afterwards.run != NULL) {
            afterwards.run(afterwards.argument, (Range){0, product->rows},
                           (Range){0, product->columns});
        }
        return;
    }
    Plan plan = {*product, .element_size = (int64_t)compute_size(product->compute),
                 .packing = packing, .afterwards = afterwards};
    choose_method(&plan);
    int64_t work = product_work(product->rows, product->depth, product->columns);
    /* Rows of c that may overlap stay on one thread. */
    work = product->c.row_starts != NULL ? 0 : work;
    cut_pieces(&plan, work);
    int64_t pieces = divide_up(plan.product.rows, plan.piece_rows) *
                     divide_up(plan.product.columns, plan.piece_columns);
    parallel_for(pieces, work, multiply_pieces, &plan);
}
