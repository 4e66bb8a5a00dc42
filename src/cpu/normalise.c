/* Layer normalisation. The variance takes a second pass, since the mean of squares less the squared
 * mean cancels. */
#include "cpu/kernels.h"

#include "cpu/rows.h"
#include <math.h>

static void measure(const RowBlock *block, Affine *maps) {
    Scalar totals[MOST_ROWS];
    rows_fold(block, FOLD_SUM, 0, totals);
    for (int64_t row = 0; row < block->rows; row++) {
        maps[row] = (Affine){totals[row].as_double / (double)block->length, 1, 0};
        totals[row].as_double = 0;
    }
    Span deviations;
    for (int64_t first = 0; first < block->length; first += SPAN) {
        int64_t length = span_length(block, first);
        loops.affine[block->compute](&deviations, span_load(block, 0, first, &deviations), maps,
                                     block->rows, length);
        loops.fold[FOLD_SUM_SQUARES][block->compute](totals, &deviations, block->rows, length);
    }
    for (int64_t row = 0; row < block->rows; row++) {
        double variance = totals[row].as_double / (double)block->length;
        maps[row].scale = 1 / sqrt(variance + block->kernel->normalise.epsilon);
    }
}

static void run_block(const RowBlock *block) {
    Affine maps[MOST_ROWS];
    measure(block, maps);
    Span spares[3];
    for (int64_t first = 0; first < block->length; first += SPAN) {
        const void *operands[3];
        for (int item = 0; item < 3; item++) {
            operands[item] = span_load(block, item, first, &spares[item]);
        }
        void *results = span_target(block, first, &spares[0]);
        loops.rescale[block->compute](results, operands, maps, block->rows,
                                      span_length(block, first));
        span_store(block, first, results);
    }
}

bool cpu_run_normalise(const Kernel *kernel) {
    rows_run(kernel, run_block);
    return true;
}
