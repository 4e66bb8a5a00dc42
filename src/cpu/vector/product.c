/* The loops of matrix products, for both float types. */
#include "cpu/vector/lanes.h"

#include <string.h>

enum {
    /* With PATCH_ROWS of them, the sums fill three quarters of the registers. */
    PATCH_VECTORS = VECTOR_BITS == 512 ? 4 : 2,
    WIDE_VECTORS = 8, /* for a single row */
    /* Fewer rows than this do not repay a copy of b. */
    FEWEST_ROWS_TO_PACK = 6 * PATCH_ROWS + 1,
    DOT_ROWS = 4,
    DOT_COLUMNS = 3,
};

/* Packing a large b would wait for memory. So its next block is fetched a row at a time, spread
 * over the sums of this one. */
typedef struct Fetching {
    const char *row;
    int64_t rows_left;
    int64_t row_bytes;
    int64_t stride;
    int64_t terms_per_row;
} Fetching;

/* Returns how many terms to sum before the next call. */
static inline __attribute__((always_inline)) int64_t fetch_a_row(Fetching *self) {
    if (self->rows_left == 0) {
        return INT32_MAX;
    }
    for (int64_t done = 0; done < self->row_bytes; done += 64) {
        __builtin_prefetch(self->row + done, 0, 2);
    }
    self->row += self->stride;
    self->rows_left--;
    return self->terms_per_row;
}

#define T float
#define COMPUTE COMPUTE_FLOAT
#include "cpu/vector/product_by_dots.h"
#include "cpu/vector/product_by_patches.h"
#undef T
#undef COMPUTE

#define T double
#define COMPUTE COMPUTE_DOUBLE
#include "cpu/vector/product_by_dots.h"    /* NOLINT(readability-duplicate-include) */
#include "cpu/vector/product_by_patches.h" /* NOLINT(readability-duplicate-include) */

static void product_in_place(const Product *product) {
    multiply_band_float(product, NULL, product->columns, &(Fetching){0});
}

void FOR_THIS_WIDTH(add_product_loops)(Loops *table) {
    table->panel_bytes = PATCH_VECTORS * VECTOR_BITS / 8;
    table->product_in_place = product_in_place;
    table->product_by_dots[COMPUTE_FLOAT] = product_by_dots_float;
    table->product_by_dots[COMPUTE_DOUBLE] = product_by_dots_double;
    table->pack[COMPUTE_FLOAT] = pack_whole_float;
    table->pack[COMPUTE_DOUBLE] = pack_whole_double;
    table->product_by_patches[COMPUTE_FLOAT] = product_by_patches_float;
    table->product_by_patches[COMPUTE_DOUBLE] = product_by_patches_double;
}
