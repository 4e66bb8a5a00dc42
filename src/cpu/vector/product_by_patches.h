/* A product of one block of b, whose vectors run along the columns. A patch of c stays in registers
 * and its rows of a in the first-level cache, while panels of b stream from the second.
 * Included once for each float type: hence no include guard. */

#define PANEL_COLUMNS ((int64_t)PATCH_VECTORS * LANES)
#define Strip NAMED(Strip)

/* Up to PATCH_ROWS rows of the product. */
typedef struct Strip {
    const Product *product;
    const T *packed;      /* panels of b, one after another */
    int64_t first_packed; /* columns before this one are read where they lie */
    int64_t packed_depth; /* the terms that each panel has room for */
    const T *a[PATCH_ROWS];
    T *c[PATCH_ROWS];
    const T *addend[PATCH_ROWS];
    Fetching *fetching;
} Strip;

/* Not unrolled over the terms, where gcc would reorder the sums and spill them. */
SPECIALISED void NAMED(sum_patch)(const Strip *strip, const Matrix *b, int rows, int vectors,
                                  Vector sums[PATCH_ROWS][WIDE_VECTORS]) {
    const int64_t step = strip->product->a.column_stride;
    for (int64_t term = 0; term < strip->product->depth;) {
        int64_t end = min_int64(term + fetch_a_row(strip->fetching), strip->product->depth);
        for (; term < end; term++) {
            const Vector *factors =
                (const Vector *)((const T *)b->elements + matrix_row_start(b, term));
            UNROLL for (int row = 0; row < rows; row++) {
                Vector factor = REPEATED(strip->a[row][term * step]);
                UNROLL for (int vector = 0; vector < vectors; vector++) {
                    sums[row][vector] = FUSED(factor, factors[vector], sums[row][vector]);
                }
            }
        }
    }
}

static void NAMED(store_elements)(const Strip *strip, int rows, int64_t first, int64_t count,
                                  T sums[PATCH_ROWS][WIDE_VECTORS * LANES]) {
    bool adds = strip->product->addend.elements != NULL;
    for (int row = 0; row < rows; row++) {
        for (int64_t item = 0; item < count; item++) {
            strip->c[row][first + item] =
                adds ? sums[row][item] + strip->addend[row][first + item] : sums[row][item];
        }
    }
}

/* Row by row, since rows of c may overlap. */
SPECIALISED void NAMED(store_patch)(const Strip *strip, int rows, int vectors, int64_t column,
                                    Vector sums[PATCH_ROWS][WIDE_VECTORS]) {
    const Product *product = strip->product;
    bool adds = product->addend.elements != NULL;
    if (column + (int64_t)vectors * LANES <= product->columns) {
        UNROLL for (int row = 0; row < rows; row++) {
            UNROLL for (int vector = 0; vector < vectors; vector++) {
                int64_t place = column + (int64_t)vector * LANES;
                Vector sum = sums[row][vector];
                if (adds) {
                    sum += VECTOR_AT(strip->addend[row] + place);
                }
                VECTOR_AT(strip->c[row] + place) = sum;
            }
        }
        return;
    }
    T spilled[PATCH_ROWS][WIDE_VECTORS * LANES];
    UNROLL for (int row = 0; row < rows; row++) {
        UNROLL for (int vector = 0; vector < vectors; vector++) {
            ((Vector *)spilled[row])[vector] = sums[row][vector];
        }
    }
    int64_t count = min_int64(product->columns - column, (int64_t)vectors * LANES);
    NAMED(store_elements)(strip, rows, column, count, spilled);
}

SPECIALISED void NAMED(multiply_patch)(const Strip *strip, int rows, int vectors, int64_t column) {
    const Matrix *b = &strip->product->b;
    Vector sums[PATCH_ROWS][WIDE_VECTORS] = {{{0}}};
    UNROLL for (int row = 0; row < rows; row++) {
        __builtin_prefetch(strip->c[row] + column);
    }
    if (column < strip->first_packed && b->row_starts != NULL) {
        Matrix panel = {(T *)b->elements + column, 0, 1, b->row_starts};
        NAMED(sum_patch)(strip, &panel, rows, vectors, sums);
    } else {
        Matrix panel = {(T *)b->elements + column * b->column_stride, b->row_stride, 1, NULL};
        if (column >= strip->first_packed) {
            panel.elements =
                (T *)strip->packed + (column - strip->first_packed) * strip->packed_depth;
            panel.row_stride = PANEL_COLUMNS;
        }
        NAMED(sum_patch)(strip, &panel, rows, vectors, sums);
    }
    NAMED(store_patch)(strip, rows, vectors, column, sums);
}

SPECIALISED void NAMED(multiply_rows)(const Strip *strip, int rows) {
    const int64_t wide = (int64_t)WIDE_VECTORS * LANES;
    int64_t column = 0;
    for (; rows == 1 && column + wide <= strip->first_packed; column += wide) {
        NAMED(multiply_patch)(strip, 1, WIDE_VECTORS, column);
    }
    for (; column < strip->product->columns; column += PANEL_COLUMNS) {
        int64_t vectors = divide_up(strip->product->columns - column, LANES);
        if (vectors >= PATCH_VECTORS) {
            NAMED(multiply_patch)(strip, rows, PATCH_VECTORS, column);
        } else if (vectors == 1 || PATCH_VECTORS == 2) {
            NAMED(multiply_patch)(strip, rows, 1, column);
        } else if (vectors == 2) {
            NAMED(multiply_patch)(strip, rows, 2, column);
        } else {
            NAMED(multiply_patch)(strip, rows, PATCH_VECTORS - 1, column);
        }
    }
}

static void NAMED(multiply_strip)(const Strip *strip, int rows) {
    switch (rows) {
    case 1:
        NAMED(multiply_rows)(strip, 1);
        break;
    case 2:
        NAMED(multiply_rows)(strip, 2);
        break;
    case 3:
        NAMED(multiply_rows)(strip, 3);
        break;
    case 4:
        NAMED(multiply_rows)(strip, 4);
        break;
    case 5:
        NAMED(multiply_rows)(strip, 5);
        break;
    default:
        NAMED(multiply_rows)(strip, PATCH_ROWS);
    }
}

/* One row of b, whose place in the first panel is `to`. */
SPECIALISED void NAMED(deal_to_panels)(T *to, const T *from, int64_t count, int64_t depth) {
    int64_t whole = count / PANEL_COLUMNS * PANEL_COLUMNS;
    for (int64_t column = 0; column < whole; column += PANEL_COLUMNS) {
        UNROLL for (int vector = 0; vector < PATCH_VECTORS; vector++) {
            ((Vector *)(to + column * depth))[vector] = ((const Vector *)(from + column))[vector];
        }
    }
    for (int64_t column = whole; column < count; column++) {
        to[whole * depth + column - whole] = from[column];
    }
}

/* Columns from `first` on. The last panel is padded with zeros. */
static void NAMED(pack_panels)(T *packed, const Product *product, int64_t first) {
    const Matrix *b = &product->b;
    int64_t depth = product->depth;
    int64_t count = product->columns - first;
    int64_t whole = count / PANEL_COLUMNS * PANEL_COLUMNS;
    if (whole < count) {
        memset(packed + whole * depth, 0, (size_t)(depth * PANEL_COLUMNS) * sizeof(T));
    }
    const T *source = (const T *)b->elements + first * b->column_stride;
    for (int64_t column = 0; column < count && b->column_stride != 1; column += PANEL_COLUMNS) {
        loops.transpose[COMPUTE](packed + column * depth, PANEL_COLUMNS,
                                 source + column * b->column_stride, b->column_stride,
                                 min_int64(PANEL_COLUMNS, count - column), depth);
    }
    for (int64_t term = 0; term < depth && b->column_stride == 1 && count > 0; term++) {
        NAMED(deal_to_panels)
        (packed + term * PANEL_COLUMNS, source + matrix_row_start(b, term), count, depth);
    }
}

static void NAMED(pack_whole)(void *panels, const Product *product) {
    NAMED(pack_panels)(panels, product, 0);
}

/* A few columns at a time pass through the staging space, and stay in the first-level cache. */
static void NAMED(pack_narrow_panels)(T *packed, const Product *product, float *staging) {
    int64_t depth = product->depth;
    int64_t whole = product->columns / PANEL_COLUMNS * PANEL_COLUMNS;
    if (whole < product->columns) {
        memset(packed + whole * depth, 0, (size_t)(depth * PANEL_COLUMNS) * sizeof(T));
    }
    const Matrix *b = &product->b;
    for (int64_t term = 0; term < depth && b->column_stride == 1; term++) {
        for (int64_t column = 0; column < product->columns; column += TILE) {
            int64_t count = min_int64(TILE, product->columns - column);
            loops.widen[b->narrow](staging, b->elements,
                                   b->first_weight + term * b->row_stride + column, count);
            NAMED(deal_to_panels)
            (packed + column * depth + term * PANEL_COLUMNS, (T *)staging, count, depth);
        }
    }
    for (int64_t column = 0; column < product->columns && b->column_stride != 1; column += LANES) {
        int64_t count = min_int64(LANES, product->columns - column);
        Matrix some = matrix_from(*b, 0, column, sizeof(T));
        matrix_widened(&some, depth, count, staging);
        int64_t within = column % PANEL_COLUMNS;
        loops.transpose[COMPUTE](packed + (column - within) * depth + within, PANEL_COLUMNS,
                                 staging, depth, count, depth);
    }
}

/* The band's c and addend are dense along their rows. */
static void NAMED(multiply_band)(const Product *band, const T *packed, int64_t first_packed,
                                 Fetching *fetching) {
    Strip strip = {band, packed, first_packed,
                   band->panels != NULL ? band->panel_depth : band->depth, .fetching = fetching};
    for (int64_t done = 0; done < band->rows;) {
        /* Two short strips keep more sums in flight than a full one and a very short one. */
        int64_t left = band->rows - done;
        int rows =
            (int)(left == PATCH_ROWS + 1 || left == PATCH_ROWS + 2 ? left / 2
                                                                   : min_int64(left, PATCH_ROWS));
        for (int row = 0; row < rows; row++, done++) {
            strip.a[row] = (const T *)band->a.elements + matrix_row_start(&band->a, done);
            strip.c[row] = (T *)band->c.elements + matrix_row_start(&band->c, done);
            if (band->addend.elements != NULL) {
                strip.addend[row] =
                    (const T *)band->addend.elements + matrix_row_start(&band->addend, done);
            }
        }
        NAMED(multiply_strip)(&strip, rows);
    }
}

/* The matrix itself if it is dense along its rows, and otherwise a copy that is. */
static Matrix NAMED(with_dense_rows)(Matrix matrix, int64_t rows, int64_t columns, void *space) {
    if (matrix.elements == NULL || matrix.column_stride == 1) {
        return matrix;
    }
    Matrix copy = {space, columns, 1, NULL};
    if (matrix.row_stride == 1 && matrix.column_stride != 0) {
        loops.transpose[COMPUTE](space, columns, matrix.elements, matrix.column_stride, columns,
                                 rows);
    } else {
        loops.copy_block[COMPUTE](&copy, &matrix, rows, columns);
    }
    return copy;
}

static void NAMED(product_by_patches)(const Product *product, void *packing) {
    int64_t columns = product->columns;
    int64_t first_packed = 0;
    char *a_space = (char *)packing + BLOCK_BYTES;
    char *c_space = a_space + BAND_BYTES;
    float *staging = (float *)(c_space + BAND_BYTES);
    if (matrix_is_narrow(&product->b)) {
        NAMED(pack_narrow_panels)(packing, product, staging);
    } else if (product->panels == NULL) {
        if (product->b.column_stride == 1 && product->rows < FEWEST_ROWS_TO_PACK) {
            first_packed = columns % LANES == 0 ? columns : columns / PANEL_COLUMNS * PANEL_COLUMNS;
        }
        NAMED(pack_panels)(packing, product, first_packed);
    }
    int64_t patches = divide_up(product->rows, PATCH_ROWS) * divide_up(columns, PANEL_COLUMNS);
    Fetching fetching = {product->next_b, product->next_depth, columns * (int64_t)sizeof(T),
                         product->b.row_stride * (int64_t)sizeof(T), patches};
    Product band = *product;
    for (int64_t first = 0; first < product->rows; first += BAND_ROWS) {
        band.rows = min_int64(BAND_ROWS, product->rows - first);
        Matrix a = matrix_from(product->a, first, 0, sizeof(T));
        a = matrix_is_narrow(&a) ? matrix_widened(&a, band.rows, band.depth, staging) : a;
        band.a = NAMED(with_dense_rows)(a, band.rows, band.depth, a_space);
        band.addend = NAMED(with_dense_rows)(matrix_from(product->addend, first, 0, sizeof(T)),
                                             band.rows, columns, c_space);
        Matrix c = matrix_from(product->c, first, 0, sizeof(T));
        band.c = c.column_stride == 1 ? c : (Matrix){c_space, columns, 1, NULL};
        NAMED(multiply_band)
        (&band, product->panels != NULL ? product->panels : packing, first_packed, &fetching);
        if (c.column_stride != 1) {
            loops.transpose[COMPUTE](c.elements, c.column_stride, c_space, columns, band.rows,
                                     columns);
        }
    }
}

#undef PANEL_COLUMNS
#undef Strip
