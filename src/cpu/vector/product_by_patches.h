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
    const T *a[PATCH_ROWS];
    T *c[PATCH_ROWS];
    const T *addend[PATCH_ROWS];
} Strip;

/* Not unrolled over the terms, where gcc would reorder the sums and spill them. */
SPECIALISED void NAMED(sum_patch)(const Strip *strip, const Matrix *b, int rows, int vectors,
                                  Vector sums[PATCH_ROWS][PATCH_VECTORS]) {
    for (int64_t term = 0; term < strip->product->depth; term++) {
        const Vector *factors =
            (const Vector *)((const T *)b->elements + matrix_row_start(b, term));
        UNROLL for (int row = 0; row < rows; row++) {
            Vector factor = REPEATED(strip->a[row][term]);
            UNROLL for (int vector = 0; vector < vectors; vector++) {
                sums[row][vector] = FUSED(factor, factors[vector], sums[row][vector]);
            }
        }
    }
}

static void NAMED(store_elements)(const Strip *strip, int rows, int64_t first,
                                  T sums[PATCH_ROWS][PANEL_COLUMNS]) {
    const Product *product = strip->product;
    int64_t count = min_int64(PANEL_COLUMNS, product->columns - first);
    int64_t stride = product->c.column_stride;
    int64_t addend_stride = product->addend.column_stride;
    for (int row = 0; row < rows; row++) {
        for (int64_t item = 0; item < count && product->addend.elements != NULL; item++) {
            sums[row][item] += strip->addend[row][(first + item) * addend_stride];
        }
        for (int64_t item = 0; item < count; item++) {
            strip->c[row][(first + item) * stride] = sums[row][item];
        }
    }
}

/* Row by row, since rows of c may overlap. */
SPECIALISED void NAMED(store_patch)(const Strip *strip, int rows, int vectors, int64_t column,
                                    Vector sums[PATCH_ROWS][PATCH_VECTORS]) {
    const Product *product = strip->product;
    bool adds = product->addend.elements != NULL;
    if (product->c.column_stride == 1 && (!adds || product->addend.column_stride == 1) &&
        column + (int64_t)vectors * LANES <= product->columns) {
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
    T spilled[PATCH_ROWS][PANEL_COLUMNS];
    UNROLL for (int row = 0; row < rows; row++) {
        UNROLL for (int vector = 0; vector < vectors; vector++) {
            ((Vector *)spilled[row])[vector] = sums[row][vector];
        }
    }
    NAMED(store_elements)(strip, rows, column, spilled);
}

SPECIALISED void NAMED(multiply_patch)(const Strip *strip, int rows, int vectors, int64_t column) {
    const Matrix *b = &strip->product->b;
    Vector sums[PATCH_ROWS][PATCH_VECTORS] = {{{0}}};
    UNROLL for (int row = 0; row < rows; row++) {
        __builtin_prefetch(strip->c[row] + column * strip->product->c.column_stride);
    }
    if (column < strip->first_packed && b->row_starts != NULL) {
        Matrix panel = {(T *)b->elements + column, 0, 1, b->row_starts};
        NAMED(sum_patch)(strip, &panel, rows, vectors, sums);
    } else {
        Matrix panel = {(T *)b->elements + column * b->column_stride, b->row_stride, 1, NULL};
        if (column >= strip->first_packed) {
            panel.elements =
                (T *)strip->packed + (column - strip->first_packed) * strip->product->depth;
            panel.row_stride = PANEL_COLUMNS;
        }
        NAMED(sum_patch)(strip, &panel, rows, vectors, sums);
    }
    NAMED(store_patch)(strip, rows, vectors, column, sums);
}

SPECIALISED void NAMED(multiply_rows)(const Strip *strip, int rows) {
    for (int64_t column = 0; column < strip->product->columns; column += PANEL_COLUMNS) {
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
        const T *from = source + matrix_row_start(b, term);
        T *to = packed + term * PANEL_COLUMNS;
        for (int64_t column = 0; column < whole; column += PANEL_COLUMNS) {
            UNROLL for (int vector = 0; vector < PATCH_VECTORS; vector++) {
                ((Vector *)(to + column * depth))[vector] =
                    ((const Vector *)(from + column))[vector];
            }
        }
        for (int64_t column = whole; column < count; column++) {
            to[whole * depth + column - whole] = from[column];
        }
    }
}

/* `a` starts at the band's first row. */
static void NAMED(multiply_band)(Strip *strip, const Matrix *a, int64_t first, int64_t count) {
    const Product *product = strip->product;
    for (int64_t done = 0; done < count;) {
        /* Two short strips keep more sums in flight than a full one and a very short one. */
        int64_t left = count - done;
        int rows =
            (int)(left == PATCH_ROWS + 1 || left == PATCH_ROWS + 2 ? left / 2
                                                                   : min_int64(left, PATCH_ROWS));
        for (int row = 0; row < rows; row++, done++) {
            strip->a[row] = (const T *)a->elements + matrix_row_start(a, done);
            strip->c[row] = (T *)product->c.elements + matrix_row_start(&product->c, first + done);
            strip->addend[row] = product->addend.elements == NULL
                                     ? NULL
                                     : (const T *)product->addend.elements +
                                           matrix_row_start(&product->addend, first + done);
        }
        NAMED(multiply_strip)(strip, rows);
    }
}

static void NAMED(product_by_patches)(const Product *product, void *packing) {
    Strip strip = {product, packing, 0};
    if (product->b.column_stride == 1 && product->rows < FEWEST_ROWS_TO_PACK) {
        strip.first_packed = product->columns % LANES == 0
                                 ? product->columns
                                 : product->columns / PANEL_COLUMNS * PANEL_COLUMNS;
    }
    NAMED(pack_panels)(packing, product, strip.first_packed);
    for (int64_t first = 0; first < product->rows; first += BAND_ROWS) {
        int64_t count = min_int64(BAND_ROWS, product->rows - first);
        Matrix a = matrix_from(product->a, first, 0, sizeof(T));
        if (a.column_stride != 1) {
            Matrix band = {(char *)packing + BLOCK_BYTES, product->depth, 1, NULL};
            loops.transpose[COMPUTE](band.elements, band.row_stride, a.elements, a.column_stride,
                                     product->depth, count);
            a = band;
        }
        NAMED(multiply_band)(&strip, &a, first, count);
    }
}

#undef PANEL_COLUMNS
#undef Strip
