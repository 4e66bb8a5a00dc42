/* Softmax, its logarithm and cross-entropy. Each row's maximum is subtracted first, so that exp
 * cannot overflow. */
#include "cpu/runtime/kernels.h"

#include "cpu/kernels/rows.h"
#include <math.h>

typedef struct Scores {
    const RowBlock *block;
    Affine maps[MOST_ROWS];
    Scalar totals[MOST_ROWS]; /* of the exponentials */
    Span spare;
} Scores;

/* A row's maximum is infinite only if the row has no NaN, so each NaN there is inf - inf. Taking
 * that as 0 gives the limit, in which the infinite scores share all of the probability. */
static void settle_infinities(const RowBlock *block, const Affine *map, void *row, int64_t length) {
    NDDType dtype = block->compute == COMPUTE_FLOAT ? ND_FLOAT32 : ND_FLOAT64;
    for (int64_t item = 0; item < length; item++) {
        if (isnan(scalar_to_double(dtype, element_read(dtype, row, item)))) {
            element_write(dtype, row, item, scalar_from_double(dtype, map->addend));
        }
    }
}

static void shift_span(Scores *scores, int64_t first, void *results) {
    const RowBlock *block = scores->block;
    int64_t length = span_length(block, first);
    loops.affine[block->compute](results, span_load(block, 0, first, &scores->spare), scores->maps,
                                 block->rows, length);
    for (int64_t row = 0; row < block->rows; row++) {
        if (scores->maps[row].shift == INFINITY) {
            size_t offset = (size_t)(row * length) * compute_size(block->compute);
            settle_infinities(block, &scores->maps[row], (char *)results + offset, length);
        }
    }
}

static void exponentiate_span(Scores *scores, int64_t first, void *results) {
    const RowBlock *block = scores->block;
    shift_span(scores, first, results);
    loops.map[OP_EXP][block->compute](results, results, NULL, NULL, span_size(block, first));
}

static void measure(Scores *scores) {
    const RowBlock *block = scores->block;
    const SoftmaxKernel *softmax = &block->kernel->softmax;
    rows_fold(block, FOLD_MAX, -INFINITY, scores->totals);
    for (int64_t row = 0; row < block->rows; row++) {
        scores->maps[row] = (Affine){scores->totals[row].as_double, softmax->scale, 0};
        scores->totals[row].as_double = 0;
    }
    for (int64_t first = 0; first < block->length; first += SPAN) {
        bool keeps = softmax->result == SOFTMAX_PROBABILITIES;
        void *powers = keeps ? span_target(block, first, &scores->spare) : &scores->spare;
        exponentiate_span(scores, first, powers);
        loops.fold[FOLD_SUM][block->compute](scores->totals, powers, block->rows,
                                             span_length(block, first));
    }
}

static void store_probabilities(Scores *scores) {
    const RowBlock *block = scores->block;
    Affine shares[MOST_ROWS];
    for (int64_t row = 0; row < block->rows; row++) {
        shares[row] = (Affine){0, 1 / scores->totals[row].as_double, 0};
    }
    for (int64_t first = 0; first < block->length; first += SPAN) {
        void *powers = span_target(block, first, &scores->spare);
        if (powers == &scores->spare && block->length > SPAN) {
            exponentiate_span(scores, first, powers);
        }
        loops.affine[block->compute](powers, powers, shares, block->rows,
                                     span_length(block, first));
        span_store(block, first, powers);
    }
}

static void store_logarithms(Scores *scores) {
    const RowBlock *block = scores->block;
    for (int64_t row = 0; row < block->rows; row++) {
        scores->maps[row].addend = -log(scores->totals[row].as_double);
    }
    for (int64_t first = 0; first < block->length; first += SPAN) {
        void *results = span_target(block, first, &scores->spare);
        shift_span(scores, first, results);
        span_store(block, first, results);
    }
}

static void store_losses(Scores *scores) {
    const RowBlock *block = scores->block;
    Tile tile;
    const int64_t *labels =
        walk_load_indices(&block->walks[1], block->first_row, (int)block->rows, &tile);
    double losses[MOST_ROWS];
    for (int64_t row = 0; row < block->rows; row++) {
        const Affine *map = &scores->maps[row];
        double score =
            walk_number(&block->walks[0], (block->first_row + row) * block->length + labels[row]);
        double gap = score == map->shift ? 0 : score - map->shift;
        losses[row] = log(scores->totals[row].as_double) - gap * map->scale;
    }
    loops.convert[COMPUTE_DOUBLE][block->compute](&tile, losses, NULL, NULL, (int)block->rows);
    walk_store(&block->walks[2], block->first_row, (int)block->rows, &tile);
}

static void run_block(const RowBlock *block) {
    static void (*const stores[])(Scores *) = {[SOFTMAX_PROBABILITIES] = store_probabilities,
                                               [SOFTMAX_LOGARITHMS] = store_logarithms,
                                               [SOFTMAX_CROSS_ENTROPY] = store_losses};
    Scores scores;
    scores.block = block;
    measure(&scores);
    stores[block->kernel->softmax.result](&scores);
}

bool cpu_run_softmax(const Kernel *kernel) {
    if (!indices_check(kernel)) {
        return false;
    }
    rows_run(kernel, run_block);
    return true;
}
