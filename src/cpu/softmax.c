/* Softmax, its logarithm and cross-entropy, a row at a time. Each row's maximum is subtracted
 * first, so that exp cannot overflow. */
#include "cpu/kernels.h"

#include "cpu/indices.h"
#include "cpu/parallel.h"
#include "cpu/walk.h"
#include <math.h>

typedef struct Row {
    Walk input;
    Compute compute;
    int64_t length;
    double scale;
    double maximum;
    double total; /* of the exponentials */
    Tile tile;    /* after measure_row: the exponentials of the last tile */
} Row;

static int tile_length(const Row *row, int64_t first) {
    return (int)min_int64(TILE, row->length - first);
}

/* Leaves (x - maximum) * scale + addend in the row's tile. */
static void shift_tile(Row *row, int64_t first, double addend) {
    int count = tile_length(row, first);
    const void *values = walk_load(&row->input, first, count, &row->tile);
    loops.affine[row->compute](&row->tile, values, row->maximum, row->scale, addend, count);
}

static void exponentiate_tile(Row *row, int64_t first) {
    shift_tile(row, first, 0);
    loops.map[OP_EXP][row->compute](&row->tile, &row->tile, NULL, NULL, tile_length(row, first));
}

static void measure_row(Row *row) {
    Scalar maximum = {.as_double = -INFINITY};
    for (int64_t first = 0; first < row->length; first += TILE) {
        int count = tile_length(row, first);
        const void *values = walk_load(&row->input, first, count, &row->tile);
        loops.fold[FOLD_MAX][row->compute](&maximum, values, count);
    }
    row->maximum = maximum.as_double;

    Scalar total = {.as_double = 0};
    for (int64_t first = 0; first < row->length; first += TILE) {
        exponentiate_tile(row, first);
        loops.fold[FOLD_SUM][row->compute](&total, &row->tile, tile_length(row, first));
    }
    row->total = total.as_double;
}

static void store_row(Row *row, SoftmaxResult result, const Walk *output) {
    for (int64_t first = 0; first < row->length; first += TILE) {
        int count = tile_length(row, first);
        if (result == SOFTMAX_LOGARITHMS) {
            shift_tile(row, first, -log(row->total));
        } else {
            if (row->length > TILE) {
                exponentiate_tile(row, first);
            }
            loops.affine[row->compute](&row->tile, &row->tile, 0, 1 / row->total, 0, count);
        }
        walk_store(output, first, count, &row->tile);
    }
}

static void store_loss(const Row *row, const Walk *label, const Walk *output) {
    double score = walk_number(&row->input, (int64_t)walk_number(label, 0));
    double loss = log(row->total) - (score - row->maximum) * row->scale;
    element_write(output->dtype, output->memory, output->layout.offset,
                  scalar_from_double(output->dtype, loss));
}

static void run_rows(const void *job, int64_t first_row, int64_t end_row) {
    const Kernel *kernel = job;
    const Operand *input = &kernel->operands[0];
    const Operand *labels = &kernel->operands[1];
    Row row;
    row.input = walk_row(input, 0);
    row.compute = dtype_compute(input->dtype);
    row.length = input->layout.shape.dims[1];
    row.scale = kernel->softmax.scale;
    Walk label = walk_row(labels, 0);
    Walk output = walk_row(kernel_output(kernel), 0);
    for (int64_t number = first_row; number < end_row; number++) {
        walk_move_to_row(&row.input, input, number);
        walk_move_to_row(&output, kernel_output(kernel), number);
        measure_row(&row);
        if (kernel->softmax.result == SOFTMAX_CROSS_ENTROPY) {
            walk_move_to_row(&label, labels, number);
            store_loss(&row, &label, &output);
        } else {
            store_row(&row, kernel->softmax.result, &output);
        }
    }
}

bool cpu_run_softmax(const Kernel *kernel) {
    const int64_t *dims = kernel->operands[0].layout.shape.dims;
    int64_t rows = dims[0] * dims[2];
    if (kernel->softmax.result == SOFTMAX_CROSS_ENTROPY && !indices_check(kernel)) {
        return false;
    }
    parallel_for(rows, rows * dims[1] * 2, run_rows, kernel);
    return true;
}
