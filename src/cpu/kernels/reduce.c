/* Reductions over any axes of a strided array. Totals are kept in double or int64. */
#include "cpu/runtime/kernels.h"

#include "cpu/kernels/evaluation.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include <math.h>

enum {
    /* With fewer blocks of outputs than this, threads also share the terms of each output. */
    MOST_PARTS = 32,
    WORK_PER_PART = 32768,
    FEWEST_COLUMNS = 4,
    LONGEST_DENSE_SPAN = 1 << 30,
    /* Powers of two that bring any sum of float64 terms, or of their squares, into range. */
    SHIFT_FOR_SUMS = 64,
    SHIFT_FOR_SQUARES = 600,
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
    bool by_columns;
    Evaluation terms; /* in the order (outputs, terms), or by columns (terms, outputs) */
    int64_t span;     /* how many of those can be had at once */
    Walk output;
    int64_t blocks; /* of up to a tile of outputs */
    int64_t part_length;
    Totals *parts;
    int shift; /* float64 terms are multiplied by 2 to this power; see redo_out_of_range */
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
    loops.fold[job->reduce.fold][job->compute](&extreme, values, 1, count);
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

static const void *load_terms(const Job *job, Registers *registers, int64_t first, int64_t count,
                              Tile *spare) {
    const void *values = evaluate(&job->terms, registers, first, (int)count);
    if (job->shift == 0) {
        return values;
    }
    loops.affine[COMPUTE_DOUBLE](spare, values, &(Affine){0, ldexp(1, job->shift), 0}, 1, count);
    return spare;
}

static void fold_rows(const Job *job, Registers *registers, Range outputs, Range terms,
                      Totals *totals) {
    bool finds = job->reduce.result == REDUCE_POSITION;
    int64_t length = job->plan.length;
    int64_t span = finds ? TILE : job->span;
    int64_t group = finds || terms.end - terms.first < length ? 1 : max_int64(span / length, 1);
    for (int64_t output = outputs.first; output < outputs.end; output += group) {
        int64_t rows = min_int64(group, outputs.end - output);
        int64_t here = output - outputs.first;
        for (int64_t first = terms.first; first < terms.end; first += span) {
            int64_t count = min_int64(span, terms.end - first);
            Tile spare;
            const void *values =
                load_terms(job, registers, output * length + first, rows * count, &spare);
            if (finds) {
                track_position(job, values, (int)count, first, &totals->values[here],
                               &totals->positions[here]);
            } else {
                loops.fold[job->reduce.fold][job->compute](&totals->values[here], values, rows,
                                                           count);
            }
        }
    }
}

static void fold_columns(const Job *job, Registers *registers, Range outputs, Range terms,
                         Totals *totals) {
    int64_t stride = job->plan.outputs;
    int64_t columns = outputs.end - outputs.first;
    int64_t group = (job->span - columns) / stride + 1;
    for (int64_t term = terms.first; term < terms.end; term += group) {
        int64_t rows = min_int64(group, terms.end - term);
        Tile spare;
        const void *values = load_terms(job, registers, term * stride + outputs.first,
                                        (rows - 1) * stride + columns, &spare);
        loops.fold_columns[job->reduce.fold][job->compute](totals->values, values, stride, rows,
                                                           columns);
    }
}

static void fold_block(const Job *job, Registers *registers, Range outputs, Range terms,
                       Totals *totals) {
    Scalar start = identity(job);
    for (int64_t item = 0; item < outputs.end - outputs.first; item++) {
        totals->values[item] = start;
        totals->positions[item] = terms.first;
    }
    if (terms.first < terms.end) {
        (job->by_columns ? fold_columns : fold_rows)(job, registers, outputs, terms, totals);
    }
}

static bool takes_root(ReduceResult result) {
    return result == REDUCE_ROOT || result == REDUCE_ROOT_MEAN;
}

static void finish_totals(const Job *job, Scalar *totals, int count) {
    ReduceResult result = job->reduce.result;
    int64_t divisor = reduce_divisor(&job->reduce, job->plan.length);
    for (int item = 0; item < count && (result == REDUCE_MEAN || result == REDUCE_ROOT_MEAN);
         item++) {
        if (job->wide == COMPUTE_DOUBLE) {
            totals[item].as_double /= (double)divisor;
        } else {
            totals[item].as_long /= max_int64(divisor, 1);
        }
    }
    for (int item = 0; item < count && takes_root(result); item++) {
        totals[item].as_double = sqrt(totals[item].as_double);
    }
}

/* The shift with which a result of float64 terms must be found again, or 0 if it can be trusted. */
static int shift_needed(const Job *job, double result) {
    if (!isfinite(result)) {
        return job->reduce.fold == FOLD_SUM ? -SHIFT_FOR_SUMS : -SHIFT_FOR_SQUARES;
    }
    return takes_root(job->reduce.result) && result < 0x1p-480 ? SHIFT_FOR_SQUARES : 0;
}

static void redo_shifted(const Job *job, Range outputs, int shift, const int *shifts,
                         Scalar *results) {
    Job shifted = *job;
    shifted.shift = shift;
    shifted.span = TILE;
    Totals totals;
    Registers registers;
    evaluation_begin(&job->terms, &registers);
    fold_block(&shifted, &registers, outputs, (Range){0, job->plan.length}, &totals);
    int count = (int)(outputs.end - outputs.first);
    finish_totals(job, totals.values, count);
    int power = job->reduce.fold == FOLD_SUM || takes_root(job->reduce.result) ? 1 : 2;
    for (int item = 0; item < count; item++) {
        if (shifts[item] == shift) {
            results[item].as_double = ldexp(totals.values[item].as_double, -shift * power);
        }
    }
}

/* A double holds any total of narrower floats. One of float64 terms can leave its range although
 * the result fits, and then the terms are summed again in another unit. */
static void redo_out_of_range(const Job *job, Range outputs, Scalar *results) {
    int shifts[TILE];
    int down = 0;
    int up = 0;
    for (int item = 0; item < outputs.end - outputs.first; item++) {
        shifts[item] = shift_needed(job, results[item].as_double);
        down = shifts[item] < 0 ? shifts[item] : down;
        up = shifts[item] > 0 ? shifts[item] : up;
    }
    if (down != 0) {
        redo_shifted(job, outputs, down, shifts, results);
    }
    if (up != 0) {
        redo_shifted(job, outputs, up, shifts, results);
    }
}

static void store_block(const Job *job, Range outputs, Totals *totals) {
    int count = (int)(outputs.end - outputs.first);
    ReduceResult result = job->reduce.result;
    Fold fold = job->reduce.fold;
    finish_totals(job, totals->values, count);
    if (job->compute == COMPUTE_DOUBLE && (fold == FOLD_SUM || fold == FOLD_SUM_SQUARES)) {
        redo_out_of_range(job, outputs, totals->values);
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
    Registers registers;
    evaluation_begin(&job->terms, &registers);
    for (int64_t first = first_output; first < end_output; first += TILE) {
        Range outputs = {first, min_int64(first + TILE, end_output)};
        fold_block(job, &registers, outputs, (Range){0, job->plan.length}, &totals);
        store_block(job, outputs, &totals);
    }
}

static Range outputs_of_block(const Job *job, int64_t block) {
    return (Range){block * TILE, min_int64((block + 1) * TILE, job->plan.outputs)};
}

static void reduce_blocks(const void *job, int64_t first, int64_t end) {
    reduce_outputs(job, first * TILE, outputs_of_block(job, end - 1).end);
}

static void reduce_parts(const void *argument, int64_t first_item, int64_t end_item) {
    const Job *job = argument;
    Registers registers;
    evaluation_begin(&job->terms, &registers);
    for (int64_t item = first_item; item < end_item; item++) {
        int64_t first = item / job->blocks * job->part_length;
        Range terms = {first, min_int64(first + job->part_length, job->plan.length)};
        fold_block(job, &registers, outputs_of_block(job, item % job->blocks), terms,
                   &job->parts[item]);
    }
}

static void merge_part(const Job *job, Totals *whole, const Totals *part, int64_t count) {
    Fold fold = job->reduce.fold;
    for (int item = 0; item < count && job->reduce.result == REDUCE_POSITION; item++) {
        if (beats(job, part->values[item], whole->values[item])) {
            whole->positions[item] = part->positions[item];
        }
    }
    Fold merge = fold == FOLD_SUM_ABS || fold == FOLD_SUM_SQUARES ? FOLD_SUM : fold;
    loops.fold_columns[merge][job->wide](whole->values, part->values, 0, 1, count);
}

static bool reduce_in_parts(Job *job, int64_t wanted_parts) {
    job->part_length = divide_up(job->plan.length, wanted_parts);
    int64_t items = divide_up(job->plan.length, job->part_length) * job->blocks;
    job->parts = scratch_reserve(SCRATCH_OPERANDS, (size_t)items * sizeof(Totals));
    if (job->parts == NULL) {
        return false;
    }
    parallel_for(items, job->plan.outputs * job->plan.length, reduce_parts, job);
    for (int64_t block = 0; block < job->blocks; block++) {
        Range outputs = outputs_of_block(job, block);
        for (int64_t item = block + job->blocks; item < items; item += job->blocks) {
            merge_part(job, &job->parts[block], &job->parts[item], outputs.end - outputs.first);
        }
        store_block(job, outputs, &job->parts[block]);
    }
    return true;
}

/* With the axes that are walked first ahead of the others. */
static Layout in_walking_order(const Job *job, const Layout *layout) {
    int order[ND_MAX_AXES];
    int placed = 0;
    for (int turn = 0; turn < 2; turn++) {
        for (int axis = 0; axis < layout->shape.ndim; axis++) {
            if (axis_set_has(job->reduce.axes, axis) == (job->by_columns == (turn == 0))) {
                order[placed++] = axis;
            }
        }
    }
    return layout_permute(layout, order);
}

static void plan_terms(Job *job, const Kernel *kernel, const Program *program) {
    Evaluation *terms = &job->terms;
    terms->program = program;
    terms->input_count = kernel->input_count;
    terms->output_count = 0;
    terms->count = job->plan.outputs * job->plan.length;
    for (int item = 0; item < kernel->input_count; item++) {
        Layout layout = in_walking_order(job, &kernel->operands[item].layout);
        walk_begin(&terms->walks[item], &kernel->operands[item], &layout);
    }
    evaluation_plan(terms);
    bool is_dense = kernel->program.length == 0 && walk_is_dense(&terms->walks[0]);
    job->span = is_dense ? LONGEST_DENSE_SPAN : TILE;
}

static void describe(Job *job, const Kernel *kernel) {
    NDDType dtype = reduce_term_dtype(kernel);
    job->reduce = kernel->reduce;
    job->shift = 0;
    job->plan = reduce_plan(kernel);
    job->compute = dtype_compute(dtype);
    job->wide = dtype_is_float(dtype) ? COMPUTE_DOUBLE : COMPUTE_LONG;
    job->by_columns = job->plan.by_columns && job->plan.outputs >= FEWEST_COLUMNS &&
                      job->reduce.result != REDUCE_POSITION;
    job->blocks = divide_up(job->plan.outputs, TILE);
    walk_begin(&job->output, kernel_output(kernel), &kernel_output(kernel)->layout);
}

bool cpu_run_reduce(const Kernel *kernel) {
    Job job;
    describe(&job, kernel);
    Program plain = {0};
    program_load(&plain, 0, kernel->operands[0].dtype);
    plan_terms(&job, kernel, kernel->program.length > 0 ? &kernel->program : &plain);

    int64_t work = job.plan.outputs * job.plan.length;
    int64_t parts = min_int64(work / WORK_PER_PART, MOST_PARTS) / job.blocks;
    if (parts > 1 && (job.by_columns || job.plan.outputs < MOST_PARTS)) {
        return reduce_in_parts(&job, parts);
    }
    if (job.by_columns) {
        parallel_for(job.blocks, work, reduce_blocks, &job);
    } else {
        parallel_for(job.plan.outputs, work, reduce_outputs, &job);
    }
    return true;
}
