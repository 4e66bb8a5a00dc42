/* Layer and RMS normalisation. The variance takes a second pass, since the mean of squares less the
 * squared mean cancels. */
#include "cpu/runtime/kernels.h"

#include "cpu/kernels/rows.h"
#include "device/pool.h"
#include <float.h>
#include <math.h>

/* The data, in each row's own unit if there are `units`. */
static const void *load_data(const RowBlock *block, const Affine *units, int64_t first,
                             Span *spare) {
    const void *values = span_load(block, 0, first, spare);
    if (units == NULL) {
        return values;
    }
    loops.affine[block->compute](spare, values, units, block->rows, span_length(block, first));
    return spare;
}

static void fold_data(const RowBlock *block, const Affine *units, const Affine *maps, Fold fold,
                      Scalar *totals) {
    for (int64_t row = 0; row < block->rows; row++) {
        totals[row].as_double = 0;
    }
    Span spare;
    for (int64_t first = 0; first < block->length; first += SPAN) {
        int64_t length = span_length(block, first);
        const void *values = load_data(block, units, first, &spare);
        if (maps != NULL) {
            loops.affine[block->compute](&spare, values, maps, block->rows, length);
            values = &spare;
        }
        loops.fold[fold][block->compute](totals, values, block->rows, length);
    }
}

/* A float64 row's deviations may be no more than the rounding of its mean, which their own mean
 * then corrects. Returns whether any row needed that. */
static bool refine_means(const RowBlock *block, const Affine *units, const Scalar *squares,
                         Affine *maps) {
    Scalar errors[MOST_ROWS];
    bool has_errors = false;
    for (int64_t row = 0; row < block->rows; row++) {
        double spread = sqrt(squares[row].as_double / (double)block->length);
        if (spread > 0 && spread < fabs(maps[row].shift) * 0x1p-40) {
            if (!has_errors) {
                fold_data(block, units, maps, FOLD_SUM, errors);
                has_errors = true;
            }
            maps[row].shift += errors[row].as_double / (double)block->length;
        }
    }
    return has_errors;
}

static void measure(const RowBlock *block, const Affine *units, Affine *maps, double *inverses) {
    Scalar totals[MOST_ROWS];
    bool centres = block->kernel->normalise.centres;
    if (centres) {
        fold_data(block, units, NULL, FOLD_SUM, totals);
    }
    for (int64_t row = 0; row < block->rows; row++) {
        maps[row] = (Affine){centres ? totals[row].as_double / (double)block->length : 0, 1, 0};
    }
    fold_data(block, units, centres ? maps : NULL, FOLD_SUM_SQUARES, totals);
    if (block->compute == COMPUTE_DOUBLE && refine_means(block, units, totals, maps)) {
        fold_data(block, units, maps, FOLD_SUM_SQUARES, totals);
    }
    double epsilon = block->kernel->normalise.epsilon;
    for (int64_t row = 0; row < block->rows; row++) {
        double variance = totals[row].as_double / (double)block->length;
        /* Epsilon keeps a constant row from becoming NaN, so it must not vanish in a large unit. */
        double factor = units != NULL && variance > 0 ? units[row].scale : 1;
        maps[row].scale = 1 / sqrt(variance + epsilon * factor * factor);
        inverses[row] = maps[row].scale * factor;
    }
}

/* Beyond the limit or its inverse, a spread may have overflowed or lost digits. */
static bool is_in_range(const Affine *map, double limit) {
    return map->scale < limit && map->scale * limit > 1;
}

/* For each row that is out of range, a power of two near its largest magnitude, so that dividing by
 * it changes no digit. Returns false if there is no such row. */
static bool find_units(const RowBlock *block, const Affine *maps, Affine *units) {
    double limit = block->compute == COMPUTE_DOUBLE ? 0x1p480 : 0x1p120;
    bool all_in_range = true;
    for (int64_t row = 0; row < block->rows; row++) {
        all_in_range = all_in_range && is_in_range(&maps[row], limit);
    }
    if (all_in_range) {
        return false;
    }
    Scalar greatest[MOST_ROWS];
    Scalar least[MOST_ROWS];
    rows_fold(block, FOLD_MAX, 0, greatest);
    rows_fold(block, FOLD_MIN, 0, least);
    int most = block->compute == COMPUTE_DOUBLE ? 1 - DBL_MIN_EXP : 1 - FLT_MIN_EXP;
    for (int64_t row = 0; row < block->rows; row++) {
        double largest = fmax(greatest[row].as_double, -least[row].as_double);
        double exponent = fmin(fmax(logb(largest), -most), most);
        units[row] = (Affine){0, is_in_range(&maps[row], limit) ? 1 : exp2(-exponent), 0};
    }
    return true;
}

static void store_statistics(const RowBlock *block, const Affine *units, const Affine *maps,
                             const double *inverses) {
    const Operand *target = kernel_output(block->kernel) + 1;
    int64_t inner = target->layout.shape.dims[2];
    for (int64_t row = 0; row < block->rows; row++) {
        double mean = maps[row].shift;
        double rounded = block->compute == COMPUTE_FLOAT ? (float)mean : mean;
        const double values[ROW_STATISTICS] = {units != NULL ? units[row].scale : 1, rounded,
                                               mean - rounded, maps[row].scale, inverses[row]};
        int64_t number = block->first_row + row;
        int64_t first = number / inner * ROW_STATISTICS * inner + number % inner;
        for (int item = 0; item < ROW_STATISTICS; item++) {
            element_write(target->dtype, target->buffer->memory, first + item * inner,
                          scalar_from_double(target->dtype, values[item]));
        }
    }
}

static void run_block(const RowBlock *block) {
    Affine maps[MOST_ROWS];
    Affine own_units[MOST_ROWS];
    double inverses[MOST_ROWS];
    measure(block, NULL, maps, inverses);
    const Affine *units = find_units(block, maps, own_units) ? own_units : NULL;
    if (units != NULL) {
        measure(block, units, maps, inverses);
    }
    if (block->kernel->output_count > 1) {
        store_statistics(block, units, maps, inverses);
    }
    Span spares[3];
    for (int64_t first = 0; first < block->length; first += SPAN) {
        const void *operands[3] = {load_data(block, units, first, &spares[0]),
                                   span_load(block, 1, first, &spares[1]),
                                   span_load(block, 2, first, &spares[2])};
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
