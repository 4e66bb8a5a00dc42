/* Matrix products through CLBlast. Vectors go through GEMM too: CLBlast's GEMV lets a NaN that was
 * in the output before survive, even when beta is 0. */
#include "opencl/products/gemm.h"

#include "opencl/products/clblast.h"
#include "opencl/products/gemm_parameters.h"
#include "opencl/products/proof.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/progress.h"
#include "opencl/runtime/scratch.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* CLBlast adds a float32 product's terms in one run, which drifts by at most 0.025% in so many.
     */
    LONGEST_RUN = 8192,
    /* Some drivers have been wrong only from this size up. */
    LARGE_SIDE = 1152,
    SMALL_SIDE = 35,
    WIDEST_VECTOR = 16,
    LONGEST_SUBJECT = 2 * LONGEST_PROPERTY,
};

/* Before 1.6.1, CLBlast's program cache throws when two threads build the same kernel. */
static pthread_mutex_t clblast_lock = PTHREAD_MUTEX_INITIALIZER;

/* CLBlast's own idea of "not transposed" is along the depth on the left, and the lines on the
 * right. It wants a leading dimension even for a single line. */
static Side side_of(const PlannedFactor *planned, bool is_left) {
    const Factor *factor = &planned->factor;
    return (Side){planned->key.along_depth == is_left ? CLBlastTransposeNo : CLBlastTransposeYes,
                  planned->memory, factor->offset,
                  factor->slow.extent > 1 ? factor->slow.outer_stride : factor->fast.extent,
                  factor->batch_stride};
}

static Product product_of(const Plan *plan) {
    const Results *results = &plan->results;
    return (Product){
        .a = side_of(&plan->left, true),
        .b = side_of(&plan->right, false),
        .c = {CLBlastTransposeNo, plan->output, results->offset, results->row_stride,
              results->batch_stride},
        .batch = (size_t)plan->batch,
        .rows = results->rows,
        .depth = (size_t)plan_depth(plan),
        .columns = results->columns.extent,
        .is_double = plan->dtype == ND_FLOAT64,
        .accumulate = plan->addend.source != ADDS_NOTHING,
    };
}

static size_t terms_of(const Product *product) {
    return product->batch * product->rows * product->columns * product->depth;
}

static void skip(Side *side, size_t rows, size_t columns) {
    bool is_transposed = side->transpose == CLBlastTransposeYes;
    side->offset += is_transposed ? columns * side->leading + rows : rows * side->leading + columns;
}

static void skip_matrices(Product *product, size_t count) {
    product->a.offset += count * product->a.batch_stride;
    product->b.offset += count * product->b.batch_stride;
    product->c.offset += count * product->c.batch_stride;
}

/* Leaves the first half of the batch, or of the longest extent, and returns the second. */
static Product split(Product *first) {
    Product second = *first;
    if (first->batch > 1) {
        second.batch /= 2;
        first->batch -= second.batch;
        skip_matrices(&second, first->batch);
    } else if (first->rows >= first->columns && first->rows >= first->depth) {
        second.rows /= 2;
        first->rows -= second.rows;
        skip(&second.a, first->rows, 0);
        skip(&second.c, first->rows, 0);
    } else if (first->columns >= first->depth) {
        second.columns /= 2;
        first->columns -= second.columns;
        skip(&second.b, 0, first->columns);
        skip(&second.c, 0, first->columns);
    } else {
        second.depth /= 2;
        first->depth -= second.depth;
        skip(&second.a, 0, first->depth);
        skip(&second.b, first->depth, 0);
        second.accumulate = true;
    }
    return second;
}

static bool multiply(Driver *driver, const Product *product);

static bool multiply_halves(Driver *driver, const Product *product) {
    Product first = *product;
    Product second = split(&first);
    return multiply(driver, &first) && multiply(driver, &second);
}

static bool multiply_singly(Driver *driver, const Product *batch) {
    Product one = *batch;
    one.batch = 1;
    bool queued = true;
    for (size_t item = 0; item < batch->batch && queued; item++) {
        queued = multiply(driver, &one);
        skip_matrices(&one, 1);
    }
    return queued;
}

static bool exceeds_limits(CLBlastStatusCode status) {
    return status == CLBlastInvalidLocalThreadsTotal || status == CLBlastInvalidLocalThreadsDim ||
           status == CLBlastInvalidLocalMemUsage;
}

/* Left to itself, CLBlast would create and release a buffer in every large product. For a batch it
 * still does. */
static bool multiply(Driver *driver, const Product *product) {
    if (product->batch > 1 && !clblast_can_batch(driver, product)) {
        return multiply_singly(driver, product);
    }
    size_t bytes = 0;
    if (!clblast_measure_copies(driver, product, &bytes)) {
        return false;
    }
    size_t most_bytes = memory_allowance(driver, MOST_COPIED_BYTES);
    if ((bytes * product->batch > most_bytes && terms_of(product) > 1) ||
        terms_of(product) > (size_t)progress_launch_budget(driver)) {
        return multiply_halves(driver, product);
    }
    bool has_room = product->batch == 1 ? memory_reserve(driver, bytes)
                                        : memory_admit_copies(driver, bytes * product->batch);
    if (!has_room) {
        return false;
    }
    CLBlastStatusCode status = clblast_enqueue(driver, product);
    if (exceeds_limits(status) && gemm_shrink(driver, product->is_double)) {
        return multiply(driver, product);
    }
    driver->device.launches++;
    return progress_note_command(driver, (cl_int)status, "CLBlast's matrix product") &&
           progress_note_work(driver, (int64_t)terms_of(product));
}

/* Each run of the depth is summed apart, and then added to the output. That sum drifts as well, so
 * there are never more runs than a run has terms. */
static bool multiply_in_runs(Driver *driver, const Product *whole) {
    size_t length = whole->is_double ? whole->depth : LONGEST_RUN;
    while (length * length < whole->depth) {
        length += LONGEST_RUN;
    }
    Product run = *whole;
    bool queued = true;
    for (size_t done = 0; done < whole->depth && queued; done += length) {
        run.depth = length < whole->depth - done ? length : whole->depth - done;
        queued = multiply(driver, &run);
        skip(&run.a, 0, length);
        skip(&run.b, length, 0);
        run.accumulate = true;
    }
    return queued;
}

/* CLBlast can add only what is in the output already. */
static bool place_addend(Driver *driver, const Plan *plan) {
    const Addend *addend = &plan->addend;
    const Results *results = &plan->results;
    NDShape shape = ND_SHAPE(plan->batch, results->rows, plan_columns(plan));
    Operand operands[] = {
        {&(Buffer){.memory = plan->addends},
         plan->dtype,
         {shape,
          {(int32_t)addend->batch_stride, (int32_t)addend->row_stride,
           (int32_t)addend->column_stride},
          addend->offset}},
        {&(Buffer){.memory = plan->output},
         plan->dtype,
         {shape, {results->batch_stride, results->row_stride, 1}, results->offset}}};
    operands_simplify(operands, 2);
    Kernel copy = {KERNEL_PROGRAM, 1, 1, operands};
    copy.program.results[0] = (uint8_t)program_load(&copy.program, 0, plan->dtype);
    return opencl_run_program(driver, &copy);
}

bool gemm_run(Driver *driver, const Plan *plan) {
    if (plan->addend.source == ADDS_OPERAND && !place_addend(driver, plan)) {
        return false;
    }
    Product product = product_of(plan);
    pthread_mutex_lock(&clblast_lock);
    bool queued = gemm_configure(driver, product.is_double) && multiply_in_runs(driver, &product);
    pthread_mutex_unlock(&clblast_lock);
    return queued;
}

static bool run_trial(void *driver, const Plan *plan, const Trial *trial) {
    (void)trial;
    return gemm_run(driver, plan);
}

/* The side of a trial that takes the same kernels: the direct one, or the indirect one. */
static int64_t trial_side(const Plan *plan, int64_t threshold) {
    double terms =
        (double)plan->results.rows * (double)plan_columns(plan) * (double)plan_depth(plan);
    if (terms < pow((double)threshold, 3)) {
        return max_int64(min_int64(threshold - WIDEST_VECTOR, SMALL_SIDE), 1);
    }
    return max_int64(threshold, terms < pow(LARGE_SIDE, 3) ? SMALL_SIDE + 1 : LARGE_SIDE);
}

/* Its C interface gives no version, but the name of its file does. */
static void name_path(char *subject, const Driver *driver, int path) {
    Dl_info library = {NULL};
    dladdr(__extension__(void *) CLBlastClearCache, &library);
    char *file = library.dli_fname != NULL ? realpath(library.dli_fname, NULL) : NULL;
    snprintf(subject, LONGEST_SUBJECT, "%.400s path %d parameters %08lx", file != NULL ? file : "",
             path, gemm_parameters_checksum(driver));
    free(file);
}

static RouteVerdict judge(Driver *driver, const Plan *plan, int64_t side) {
    int64_t batch = plan->batch > 1 ? 2 : 1;
    int64_t depth = divide_up(side, WIDEST_VECTOR) * WIDEST_VECTOR;
    const Trial ragged = {batch, side + 1, side + 3, depth, true, true};
    const Trial aligned = {batch, depth, depth, depth, false, true};
    RouteVerdict verdict = trial_judge(driver, plan, &ragged, run_trial, driver);
    return verdict == PROVED_RIGHT ? trial_judge(driver, plan, &aligned, run_trial, driver)
                                   : verdict;
}

RouteVerdict gemm_prove(Driver *driver, const Plan *plan) {
    bool is_double = plan->dtype == ND_FLOAT64;
    GemmState *state = &driver->gemm[is_double];
    if (state->threshold == 0 &&
        !opencl_find_gemm_threshold(driver, is_double, &state->threshold)) {
        state->threshold = 0;
        return UNPROVED;
    }
    int64_t side = trial_side(plan, (int64_t)state->threshold);
    int size = (side > SMALL_SIDE) + (side >= LARGE_SIDE);
    int path = size << 3 | (plan->batch > 1) << 2 | plan->left.key.along_depth << 1 |
               plan->right.key.along_depth;
    if ((state->proved_paths >> path & 1) != 0) {
        return PROVED_RIGHT;
    }
    char subject[LONGEST_SUBJECT];
    name_path(subject, driver, path << 1 | is_double);
    RouteVerdict verdict = verdict_load(driver, subject);
    if (verdict == UNPROVED) {
        verdict = judge(driver, plan, side);
        verdict_store(driver, subject, verdict);
    }
    state->proved_paths |= (uint32_t)(verdict == PROVED_RIGHT) << path;
    return verdict;
}

bool opencl_find_gemm_threshold(Driver *driver, bool is_double, size_t *side) {
    pthread_mutex_lock(&clblast_lock);
    bool found =
        gemm_configure(driver, is_double) && clblast_find_threshold(driver, is_double, side);
    pthread_mutex_unlock(&clblast_lock);
    return found;
}

/* Some drivers are gone by the time that CLBlast's static destructors release its programs. */
void opencl_forget_gemm_kernels(void) {
    pthread_mutex_lock(&clblast_lock);
    CLBlastClearCache();
    pthread_mutex_unlock(&clblast_lock);
}
