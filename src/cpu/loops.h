/* The innermost loops. The files of vector/ are compiled once for each vector width, and the widest
 * that the processor runs is chosen at start-up.
 *
 * A tile is a short dense run of values in a compute type. A loop's result may replace an argument,
 * and an element's result never depends on where in the tile it lies. */
#ifndef CPU_LOOPS_H
#define CPU_LOOPS_H

#include "device/kernel.h"

enum {
    TILE = 512
};

typedef struct Tile {
    _Alignas(64) char bytes[TILE * sizeof(Scalar)];
} Tile;

typedef void (*MapLoop)(void *result, const void *a, const void *b, const void *c, int count);

/* Between a tile and elements in memory, `stride` elements apart. */
typedef void (*LoadLoop)(void *tile, const void *memory, int64_t stride, int count);
typedef void (*StoreLoop)(void *memory, int64_t stride, const void *tile, int count);

/* Folds keep a total as_double for floats and as_long for integers, so long sums stay accurate. */
typedef void (*FoldLoop)(Scalar *total, const void *tile, int count);
typedef void (*ColumnLoop)(Scalar *totals, const void *tile, int count);

/* result = (tile - shift) * scale + addend */
typedef void (*AffineLoop)(void *result, const void *tile, double shift, double scale,
                           double addend, int count);

/* A matrix of doubles with any strides. */
typedef struct Matrix {
    const double *elements;
    int64_t row_stride;
    int64_t column_stride;
} Matrix;

/* Adds a (rows, depth) times (depth, columns) product to c, whose rows are `c_stride` apart. */
typedef void (*ProductLoop)(double *c, int64_t c_stride, Matrix a, Matrix b, int64_t rows,
                            int64_t depth, int64_t columns);

typedef struct Loops {
    int vector_bits;
    MapLoop map[OPCODE_LIMIT][COMPUTE_LIMIT];
    MapLoop convert[COMPUTE_LIMIT][COMPUTE_LIMIT]; /* [from][to] */
    MapLoop round[DTYPE_LIMIT];                    /* NULL where the compute type is the dtype */
    LoadLoop load[DTYPE_LIMIT];
    StoreLoop store[DTYPE_LIMIT];
    FoldLoop fold[FOLD_LIMIT][COMPUTE_LIMIT];
    ColumnLoop fold_columns[FOLD_LIMIT][COMPUTE_LIMIT];
    AffineLoop affine[COMPUTE_LIMIT];
    ProductLoop product;
} Loops;

/* Filled by loops_choose before any kernel runs, and constant from then on. */
extern Loops loops;
void loops_choose(void);

#define DECLARE_LOOP_SETS(bits)                                                                    \
    void add_map_loops_##bits(Loops *table);                                                       \
    void add_memory_loops_##bits(Loops *table);                                                    \
    void add_fold_loops_##bits(Loops *table);                                                      \
    void add_product_loop_##bits(Loops *table);
DECLARE_LOOP_SETS(128)
DECLARE_LOOP_SETS(256)
DECLARE_LOOP_SETS(512)
#undef DECLARE_LOOP_SETS

#endif
