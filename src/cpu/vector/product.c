/* The float64 matrix product. A panel of b is packed so that it stays in the first-level cache,
 * and a small block of c stays in registers while a panel is summed. */
#include "cpu/vector/width.h"

enum {
    BLOCK_ROWS = 4,
    PANEL_COLUMNS = 2 * VECTOR_BITS / 64,
    PANEL_DEPTH = 192,
    /* This many rows of a, one panel deep, fit the second-level cache. */
    BAND_ROWS = 128,
};

typedef struct Panel {
    _Alignas(64) double elements[PANEL_DEPTH][PANEL_COLUMNS];
    int depth;
    int columns;
} Panel;

static void pack_panel(Panel *panel, Matrix b) {
    for (int term = 0; term < panel->depth; term++) {
        for (int column = 0; column < PANEL_COLUMNS; column++) {
            int64_t position = term * b.row_stride + column * b.column_stride;
            panel->elements[term][column] = column < panel->columns ? b.elements[position] : 0;
        }
    }
}

static void multiply_block(double *c, int64_t c_stride, Matrix a, int rows, const Panel *panel) {
    /* A short block repeats its last row, so that the loop below has a fixed shape. */
    const double *a_rows[BLOCK_ROWS];
    for (int row = 0; row < BLOCK_ROWS; row++) {
        a_rows[row] = a.elements + (row < rows ? row : rows - 1) * a.row_stride;
    }
    double sums[BLOCK_ROWS][PANEL_COLUMNS] = {{0}};
    for (int term = 0; term < panel->depth; term++) {
        _Pragma("GCC unroll 4") for (int row = 0; row < BLOCK_ROWS; row++) {
            double factor = a_rows[row][term * a.column_stride];
            VECTORISE
            for (int column = 0; column < PANEL_COLUMNS; column++) {
                sums[row][column] =
                    MULTIPLY_ADD(factor, panel->elements[term][column], sums[row][column]);
            }
        }
    }
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < panel->columns; column++) {
            c[row * c_stride + column] += sums[row][column];
        }
    }
}

static Matrix from(Matrix matrix, int64_t row, int64_t column) {
    matrix.elements += row * matrix.row_stride + column * matrix.column_stride;
    return matrix;
}

static void multiply_band(double *c, int64_t c_stride, Matrix a, Matrix b, int rows, int depth,
                          int64_t columns) {
    Panel panel;
    panel.depth = depth;
    for (int64_t column = 0; column < columns; column += PANEL_COLUMNS) {
        panel.columns = (int)min_int64(PANEL_COLUMNS, columns - column);
        pack_panel(&panel, from(b, 0, column));
        for (int row = 0; row < rows; row += BLOCK_ROWS) {
            multiply_block(c + row * c_stride + column, c_stride, from(a, row, 0),
                           (int)min_int64(BLOCK_ROWS, rows - row), &panel);
        }
    }
}

static void product(double *c, int64_t c_stride, Matrix a, Matrix b, int64_t rows, int64_t depth,
                    int64_t columns) {
    for (int64_t row = 0; row < rows; row += BAND_ROWS) {
        for (int64_t term = 0; term < depth; term += PANEL_DEPTH) {
            multiply_band(c + row * c_stride, c_stride, from(a, row, term), from(b, term, 0),
                          (int)min_int64(BAND_ROWS, rows - row),
                          (int)min_int64(PANEL_DEPTH, depth - term), columns);
        }
    }
}

void FOR_THIS_WIDTH(add_product_loop)(Loops *table) {
    table->product = product;
}
