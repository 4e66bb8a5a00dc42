/* Matrices in memory, as the product's loops take them. */
#ifndef CPU_RUNTIME_MATRIX_H
#define CPU_RUNTIME_MATRIX_H

#include "base/dtype.h"

/* Strides count elements. Rows that have starts of their own may overlap, and must be dense. */
typedef struct Matrix {
    void *elements;
    int64_t row_stride;
    int64_t column_stride;
    const int64_t *row_starts; /* optional, in place of the row stride */

    /* Only a factor of a float product may be *narrow*: a 16-bit float, or quantised. It then has
     * no row starts, and since its weights need have no address, it starts at a numbered one. */
    NDDType narrow;
    int64_t first_weight;
} Matrix;

static inline bool matrix_is_narrow(const Matrix *matrix) {
    return matrix->narrow != ND_DTYPE_DEFAULT;
}

static inline int64_t matrix_row_start(const Matrix *matrix, int64_t row) {
    return matrix->row_starts != NULL ? matrix->row_starts[row] : row * matrix->row_stride;
}

static inline Matrix matrix_transposed(Matrix matrix) {
    return (Matrix){matrix.elements, matrix.column_stride, matrix.row_stride, NULL,
                    matrix.narrow,   matrix.first_weight};
}

/* What lies below and to the right of an element. */
static inline Matrix matrix_from(Matrix matrix, int64_t row, int64_t column, int64_t element_size) {
    int64_t skipped = column * matrix.column_stride;
    if (matrix.row_starts != NULL) {
        matrix.row_starts += row;
    } else {
        skipped += row * matrix.row_stride;
    }
    if (matrix_is_narrow(&matrix)) {
        matrix.first_weight += skipped;
    } else if (matrix.elements != NULL) {
        matrix.elements = (char *)matrix.elements + skipped * element_size;
    }
    return matrix;
}

/* c = a times b, plus the addend. Each of a, b and c has a stride of 1. */
typedef struct Product {
    Compute compute; /* float or double */
    int64_t rows;
    int64_t depth; /* at least 1 */
    int64_t columns;
    Matrix a;
    Matrix b;
    Matrix c;
    Matrix addend; /* with no elements for none; it may be c itself */

    /* Optional: b again, as panels of columns that each have room for so many terms. */
    const void *panels;
    int64_t panel_depth;

    /* Whether a last few columns may be summed in another order, so as not to waste a vector. */
    bool may_end_by_dots;
    /* Optional, for a block: the start of the next block of b, and its number of rows. */
    const void *next_b;
    int64_t next_depth;
} Product;

enum {
    PATCH_ROWS = 6,
    /* A band of a, or of c, is copied if it is not dense along its rows. */
    BAND_ROWS = 8 * PATCH_ROWS,
    BAND_ROW_BYTES = 1536,
    BAND_BYTES = BAND_ROWS * BAND_ROW_BYTES,
    /* Half of a small second-level cache. */
    BLOCK_BYTES = 256 << 10,
    /* The third band is for narrow elements that must be widened and then transposed. */
    PACKING_BYTES = BLOCK_BYTES + 3 * BAND_BYTES,
};

#endif
