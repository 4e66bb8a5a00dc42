/* For kernels that go over each row of (outer, length, inner) several times. A block is a few short
 * rows, so that each loop has enough to do, or one long row, which is taken a span at a time. */
#ifndef CPU_KERNELS_ROWS_H
#define CPU_KERNELS_ROWS_H

#include "cpu/runtime/walk.h"

enum {
    MOST_ROWS = 64,
    SPAN = 2048
};

typedef struct Span {
    _Alignas(64) char bytes[SPAN * sizeof(double)];
} Span;

typedef struct RowBlock {
    const Kernel *kernel;
    const Walk *walks; /* for each operand, row after row */
    Compute compute;
    int64_t length;
    int64_t first_row;
    int64_t rows;
} RowBlock;

/* Calls `body` for each block, on the team. */
void rows_run(const Kernel *kernel, void (*body)(const RowBlock *block));

/* These take the span that starts at `first` in each of the block's rows. */
static inline int64_t span_length(const RowBlock *block, int64_t first) {
    return min_int64(SPAN, block->length - first);
}

static inline int span_size(const RowBlock *block, int64_t first) {
    return (int)(block->rows * span_length(block, first));
}

const void *span_load(const RowBlock *block, int operand, int64_t first, Span *spare);

/* The output's own elements where they can be worked on in place, and otherwise the spare. */
void *span_target(const RowBlock *block, int64_t first, Span *spare);
void span_store(const RowBlock *block, int64_t first, const void *values);

/* Folds each whole row of the first input. */
void rows_fold(const RowBlock *block, Fold fold, double identity, Scalar *totals);

#endif
