/* A product whose vectors run along the depth, so that few columns waste no lanes, and only narrow
 * elements are copied. Included once for each float type: hence no include guard. */

static inline void NAMED(finish_element)(const Product *product, int64_t row, int64_t column,
                                         T sum) {
    const Matrix *addend = &product->addend;
    if (addend->elements != NULL) {
        sum +=
            ((const T *)
                 addend->elements)[matrix_row_start(addend, row) + column * addend->column_stride];
    }
    const Matrix *c = &product->c;
    ((T *)c->elements)[matrix_row_start(c, row) + column * c->column_stride] = sum;
}

/* Past the last row, `a` repeats it. */
SPECIALISED void NAMED(dot_block)(const Product *product, const T *const *a, int64_t first_row,
                                  int64_t first_column, int columns) {
    int64_t step = product->b.column_stride;
    const T *b = (const T *)product->b.elements + first_column * step;
    Vector sums[DOT_ROWS][DOT_COLUMNS] = {{{0}}};
    int64_t whole = product->depth / LANES * LANES;
    for (int64_t term = 0; term < whole; term += LANES) {
        UNROLL for (int row = 0; row < DOT_ROWS; row++) {
            Vector factor = VECTOR_AT(a[row] + term);
            UNROLL for (int column = 0; column < columns; column++) {
                sums[row][column] =
                    FUSED(factor, VECTOR_AT(b + column * step + term), sums[row][column]);
            }
        }
    }
    T totals[DOT_ROWS][DOT_COLUMNS];
    UNROLL for (int row = 0; row < DOT_ROWS; row++) {
        UNROLL for (int column = 0; column < columns; column++) {
            totals[row][column] = NAMED(lane_sum)(sums[row][column]);
        }
    }
    for (int row = 0; row < min_int64(DOT_ROWS, product->rows - first_row); row++) {
        for (int column = 0; column < columns; column++) {
            T total = totals[row][column];
            for (int64_t term = whole; term < product->depth; term++) {
                total += a[row][term] * b[column * step + term];
            }
            NAMED(finish_element)(product, first_row + row, first_column + column, total);
        }
    }
}

static void NAMED(product_by_dots)(const Product *given, void *packing) {
    Product widened = *given;
    if (matrix_is_narrow(&given->b)) {
        widened.b = matrix_widened(&given->b, given->depth, given->columns, packing);
    }
    const Product *product = &widened;
    float *staging = (float *)((char *)packing + BLOCK_BYTES);
    for (int64_t first = 0; first < product->rows; first += DOT_ROWS) {
        int64_t rows = min_int64(DOT_ROWS, product->rows - first);
        Matrix band = matrix_from(product->a, first, 0, sizeof(T));
        band =
            matrix_is_narrow(&band) ? matrix_widened(&band, rows, product->depth, staging) : band;
        const T *a[DOT_ROWS];
        for (int row = 0; row < DOT_ROWS; row++) {
            a[row] = (const T *)band.elements + matrix_row_start(&band, min_int64(row, rows - 1));
        }
        int64_t column = 0;
        for (; column + DOT_COLUMNS <= product->columns; column += DOT_COLUMNS) {
            NAMED(dot_block)(product, a, first, column, DOT_COLUMNS);
        }
        if (product->columns - column == 2) {
            NAMED(dot_block)(product, a, first, column, 2);
        } else if (product->columns - column == 1) {
            NAMED(dot_block)(product, a, first, column, 1);
        }
    }
}
