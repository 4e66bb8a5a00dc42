/* Running sums along the middle axis. Totals are kept in double or int64. */
#include "cpu/runtime/kernels.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"

static void accumulate(Scalar *terms, int count, Scalar *total, Compute wide) {
    Scalar sum = *total;
    for (int item = 0; item < count; item++) {
        if (wide == COMPUTE_DOUBLE) {
            sum.as_double += terms[item].as_double;
        } else {
            sum.as_long += terms[item].as_long;
        }
        terms[item] = sum;
    }
    *total = sum;
}

static void scan_rows(const void *job, int64_t first_row, int64_t end_row) {
    const Kernel *kernel = job;
    const Operand *input = &kernel->operands[0];
    int64_t length = input->layout.shape.dims[1];
    Compute compute = dtype_compute(input->dtype);
    Compute wide = dtype_is_float(input->dtype) ? COMPUTE_DOUBLE : COMPUTE_LONG;
    Tile tile;
    Scalar terms[TILE];
    for (int64_t row = first_row; row < end_row; row++) {
        Walk from = walk_row(input, row);
        Walk to = walk_row(kernel_output(kernel), row);
        Scalar total = {.as_long = 0};
        for (int64_t first = 0; first < length; first += TILE) {
            int count = (int)min_int64(TILE, length - first);
            loops.convert[compute][wide](terms, walk_load(&from, first, count, &tile), NULL, NULL,
                                         count);
            accumulate(terms, count, &total, wide);
            loops.convert[wide][compute](&tile, terms, NULL, NULL, count);
            walk_store(&to, first, count, &tile);
        }
    }
}

bool cpu_run_scan(const Kernel *kernel) {
    const NDShape *shape = &kernel->operands[0].layout.shape;
    parallel_for(shape->dims[0] * shape->dims[2], shape_size(shape), scan_rows, kernel);
    return true;
}
