/* Reductions over any axes of a strided array. Totals are kept in double or int64. */
#include "cpu/kernels.h"

#include "base/memory.h"
#include "cpu/parallel.h"
#include "cpu/walk.h"
#include <math.h>

enum {
    /* With this few outputs, threads share the terms of each output, not the outputs. */
    FEW_OUTPUTS = TILE,
    MOST_PARTS = 32,
    WORK_PER_PART = 32768,
    FEWEST_COLUMNS = 4,
};

/* Running results for up to a tile of neighbouring outputs. */
typedef struct Totals {
    Scalar values[TILE];
    int64_t positions[TILE];
} Totals;

typedef struct Job {
    ReduceKernel reduce;
    ReducePlan plan;
    Compute compute;
    Compute wide;
    Walk kept;
    Walk reduced;
    Walk output;
    int64_t part_length;
    Totals *parts;
} Job;

static bool is_extreme(Fold fold) {
    return fold == FOLD_MAX || fold == FOLD_MIN;
}

static Scalar identity(const Job *job) {
    Fold fold = job->reduce.fold;
    if (job->wide == COMPUTE_DOUBLE) {
        double bound = fold == FOLD_MAX ? -INFINITY : INFINITY;
        return (Scalar){.as_double = is_extreme(fold) ? bound : fold == FOLD_PRODUCT};
    }
    int64_t bound = fold == FOLD_MAX ? INT64_MIN : INT64_MAX;
    return (Scalar){.as_long = is_extreme(fold) ? bound : fold == FOLD_PRODUCT};
}

/* Strictly, so that the first of equal extremes, and the first NaN, stays. */
static bool beats(const Job *job, Scalar rival, Scalar best) {
    bool wants_max = job->reduce.fold == FOLD_MAX;
    if (job->wide == COMPUTE_LONG) {
        return wants_max ? rival.as_long > best.as_long : rival.as_long < best.as_long;
    }
    if (isnan(rival.as_double)) {
        return !isnan(best.as_double);
    }
    return wants_max ? rival.as_double > best.as_double : rival.as_double < best.as_double;
}

static void track_position(const Job *job, const void *values, int count, int64_t first,
                           Scalar *best, int64_t *position) {
    Scalar extreme = *best;
    loops.fold[job->reduce.fold][job->compute](&extreme, values, count);
    if (!beats(job, extreme, *best)) {
        return;
    }
    Scalar wide[TILE];
    loops.convert[job->compute][job->wide](wide, values, NULL, NULL, count);
    int item = 0;
    while (item < count - 1 && beats(job, extreme, wide[item])) {
        item++;
    }
    *best = extreme;
    *position = first + item;
}

static void fold_rows(const Job *job, Range outputs, Range terms, Totals *totals) {
    Tile tile;
    Walk row = job->reduced;
    for (int64_t output = outputs.first; output < outputs.end; output++) {
        row.layout.offset = layout_position(&job->plan.kept, output);
        int64_t here = output - outputs.first;
        for (int64_t first = terms.first; first < terms.end; first += TILE) {
            int count = (int)min_int64(TILE, terms.end - first);
            const void *values = walk_load(&row, first, count, &tile);
            if (job->reduce.result == REDUCE_POSITION) {
                track_position(job, values, count, first, &totals->values[here],
                               &totals->positions[here]);
            } else {
                loops.fold[job->reduce.fold][job->compute](&totals->values[here], values, count);
            }
        }
    }
}

static void fold_columns(const Job *job, Range outputs, Range terms, Totals *totals) {
    Tile tile;
    Walk columns = job->kept;
    int count = (int)(outputs.end - outputs.first);
    for (int64_t term = terms.first; term < terms.end; term++) {
        columns.layout.offset = job->plan.kept.offset + layout_position(&job->plan.reduced, term);
        const void *values = walk_load(&columns, outputs.first, count, &tile);
        loops.fold_columns[job->reduce.fold][job->compute](totals->values, values, count);
    }
}

static void fold_block(const Job *job, Range outputs, Range terms, Totals *totals) {
    Scalar start = identity(job);
    for (int64_t item = 0; item < outputs.end - outputs.first; item++) {
        totals->values[item] = start;
        totals->positions[item] = terms.first;
    }
    bool wide_enough = job->plan.outputs >= FEWEST_COLUMNS;
    if (job->plan.by_columns && wide_enough && job->reduce.result != REDUCE_POSITION) {
        fold_columns(job, outputs, terms, totals);
    } else {
        fold_rows(job, outputs, terms, totals);
    }
}

static void finish_total(const Job *job, Scalar *total) {
    if (job->reduce.result == REDUCE_ROOT) {
        total->as_double = sqrt(total->as_double);
    } else if (job->wide == COMPUTE_DOUBLE) {
        total->as_double /= (double)job->plan.length;
    } else {
        total->as_long /= max_int64(job->plan.length, 1);
    }
}

static void store_block(const Job *job, Range outputs, Totals *totals) {
    int count = (int)(outputs.end - outputs.first);
    ReduceResult result = job->reduce.result;
    for (int item = 0; item < count && (result == REDUCE_MEAN || result == REDUCE_ROOT); item++) {
        finish_total(job, &totals->values[item]);
    }
    Tile tile;
    Compute target = dtype_compute(job->output.dtype);
    if (result == REDUCE_POSITION) {
        loops.convert[COMPUTE_LONG][target](&tile, totals->positions, NULL, NULL, count);
    } else {
        loops.convert[job->wide][target](&tile, totals->values, NULL, NULL, count);
    }
    walk_store(&job->output, outputs.first, count, &tile);
}

static void reduce_outputs(const void *argument, int64_t first_output, int64_t end_output) {
    const Job *job = argument;
    Totals totals;
    for (int64_t first = first_output; first < end_output; first += TILE) {
        Range outputs = {first, min_int64(first + TILE, end_output)};
        fold_block(job, outputs, (Range){0, job->plan.length}, &totals);
        store_block(job, outputs, &totals);
    }
}

static void reduce_parts(const void *argument, int64_t first_part, int64_t end_part) {
    const Job *job = argument;
    for (int64_t part = first_part; part < end_part; part++) {
        int64_t first = part * job->part_length;
        Range terms = {first, min_int64(first + job->part_length, job->plan.length)};
        fold_block(job, (Range){0, job->plan.outputs}, terms, &job->parts[part]);
    }
}

static void merge_part(const Job *job, Totals *whole, const Totals *part) {
    Fold fold = job->reduce.fold;
    for (int item = 0; item < job->plan.outputs && job->reduce.result == REDUCE_POSITION; item++) {
        if (beats(job, part->values[item], whole->values[item])) {
            whole->positions[item] = part->positions[item];
        }
    }
    Fold merge = fold == FOLD_SUM_ABS || fold == FOLD_SUM_SQUARES ? FOLD_SUM : fold;
    loops.fold_columns[merge][job->wide](whole->values, part->values, (int)job->plan.outputs);
}

static bool reduce_in_parts(Job *job, int64_t wanted_parts) {
    job->part_length = divide_up(job->plan.length, wanted_parts);
    int64_t parts = divide_up(job->plan.length, job->part_length);
    job->parts = allocate((size_t)parts * sizeof(Totals));
    if (job->parts == NULL) {
        return false;
    }
    parallel_for(parts, job->plan.outputs * job->plan.length, reduce_parts, job);
    for (int64_t part = 1; part < parts; part++) {
        merge_part(job, &job->parts[0], &job->parts[part]);
    }
    store_block(job, (Range){0, job->plan.outputs}, &job->parts[0]);
    free(job->parts);
    return true;
}

bool cpu_run_reduce(const Kernel *kernel) {
    const Operand *input = &kernel->operands[0];
    Layout output = layout_simplified(&kernel_output(kernel)->layout);
    Job job = {
        .reduce = kernel->reduce,
        .plan = reduce_plan(kernel),
        .compute = dtype_compute(input->dtype),
        .wide = dtype_is_float(input->dtype) ? COMPUTE_DOUBLE : COMPUTE_LONG,
        .output = walk_over(kernel_output(kernel), &output),
    };
    job.kept = walk_over(input, &job.plan.kept);
    job.reduced = walk_over(input, &job.plan.reduced);

    int64_t work = job.plan.outputs * job.plan.length;
    int64_t parts = min_int64(work / WORK_PER_PART, MOST_PARTS);
    bool rows_fill_threads = !job.plan.by_columns && job.plan.outputs >= MOST_PARTS;
    if (job.plan.outputs <= FEW_OUTPUTS && parts > 1 && !rows_fill_threads) {
        return reduce_in_parts(&job, parts);
    }
    parallel_for(job.plan.outputs, work, reduce_outputs, &job);
    return true;
}
