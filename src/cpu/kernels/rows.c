/* Cutting rows into blocks and spans. */
#include "cpu/kernels/rows.h"

#include "cpu/runtime/parallel.h"

enum {
    MOST_OPERANDS = 4,
    /* A block of short rows has about this many elements. */
    BLOCK_ELEMENTS = 1024,
    WORK_PER_ELEMENT = 3,
};

typedef struct Job {
    RowBlock block;
    void (*body)(const RowBlock *block);
} Job;

static void run_blocks(const void *argument, int64_t first_row, int64_t end_row) {
    const Job *job = argument;
    RowBlock block = job->block;
    int64_t group = min_int64(max_int64(BLOCK_ELEMENTS / max_int64(block.length, 1), 1), MOST_ROWS);
    for (block.first_row = first_row; block.first_row < end_row; block.first_row += group) {
        block.rows = min_int64(group, end_row - block.first_row);
        job->body(&block);
    }
    walk_fence();
}

void rows_run(const Kernel *kernel, void (*body)(const RowBlock *block)) {
    Walk walks[MOST_OPERANDS];
    for (int item = 0; item <= kernel->input_count; item++) {
        Layout layout = layout_permute(&kernel->operands[item].layout, (int[]){0, 2, 1});
        walk_begin(&walks[item], &kernel->operands[item], &layout);
    }
    if (kernel->kind == KERNEL_NORMALISE) { /* softmax reads its output back */
        walk_stream_if_huge(&walks[kernel->input_count], kernel);
    }
    const NDShape *shape = &kernel->operands[0].layout.shape;
    Job job = {{kernel, walks, dtype_compute(kernel->operands[0].dtype), shape->dims[1]}, body};
    parallel_for(shape->dims[0] * shape->dims[2], shape_size(shape) * WORK_PER_ELEMENT, run_blocks,
                 &job);
}

static int64_t span_start(const RowBlock *block, int64_t first) {
    return block->first_row * block->length + first;
}

const void *span_load(const RowBlock *block, int operand, int64_t first, Span *spare) {
    return walk_load(&block->walks[operand], span_start(block, first), span_size(block, first),
                     spare);
}

void *span_target(const RowBlock *block, int64_t first, Span *spare) {
    void *direct = walk_direct(&block->walks[block->kernel->input_count], span_start(block, first),
                               span_size(block, first));
    return direct != NULL ? direct : spare;
}

void span_store(const RowBlock *block, int64_t first, const void *values) {
    walk_store(&block->walks[block->kernel->input_count], span_start(block, first),
               span_size(block, first), values);
}

void rows_fold(const RowBlock *block, Fold fold, double identity, Scalar *totals) {
    for (int64_t row = 0; row < block->rows; row++) {
        totals[row].as_double = identity;
    }
    Span spare;
    for (int64_t first = 0; first < block->length; first += SPAN) {
        loops.fold[fold][block->compute](totals, span_load(block, 0, first, &spare), block->rows,
                                         span_length(block, first));
    }
}
