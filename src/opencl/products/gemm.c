/* Matrix products through CLBlast. Vectors go through GEMM too: CLBlast's GEMV lets a NaN that was
 * in the output before survive, even when beta is 0. */
#include "opencl/products/clblast.h"
#include "opencl/products/gemm_parameters.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/progress.h"
#include "opencl/runtime/scratch.h"

#include <pthread.h>

enum {
    /* CLBlast adds a float32 product's terms in one run, which drifts by at most 0.025% in so many.
     */
    LONGEST_RUN = 8192,
};

/* Before 1.6.1, CLBlast's program cache throws when two threads build the same kernel. */
static pthread_mutex_t clblast_lock = PTHREAD_MUTEX_INITIALIZER;

static Side side_of(const Operand *operand) {
    MatrixForm form;
    matrix_form(&operand->layout, &form);
    return (Side){form.transposed ? CLBlastTransposeYes : CLBlastTransposeNo,
                  operand->buffer->memory, (size_t)operand->layout.offset, (size_t)form.leading,
                  (size_t)operand->layout.strides[0]};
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
    bool can_split = product->batch * product->rows * product->columns * product->depth > 1;
    if (bytes * product->batch > most_bytes && can_split) {
        return multiply_halves(driver, product);
    }
    bool has_room = product->batch == 1 ? memory_reserve(driver, &driver->scratch, bytes)
                                        : memory_admit_copies(driver, bytes * product->batch);
    if (!has_room) {
        return false;
    }
    CLBlastStatusCode status = clblast_enqueue(driver, product);
    if (exceeds_limits(status) && gemm_shrink(driver, product->is_double)) {
        return multiply(driver, product);
    }
    driver->device.launches++;
    return progress_note_command(driver, (cl_int)status, "CLBlast's matrix product");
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

static bool check_reach(const Driver *driver, const Operand *operand) {
    int64_t end = layout_range(&operand->layout).end;
    return end <= INT32_MAX ||
           FAIL(ND_ERROR_DEVICE,
                "a matrix reaches element %lld of its array, but products on %s reach at most %d",
                (long long)end, driver->device.name, INT32_MAX);
}

static bool adds_in_place(const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    return kernel->input_count > 2 && kernel->operands[2].buffer == output->buffer &&
           layout_equal(&kernel->operands[2].layout, &output->layout);
}

/* CLBlast can add only what is in the output already. */
static bool place_addend(Driver *driver, const Operand *addend, const Operand *output) {
    Operand operands[] = {*addend, *output};
    operands_simplify(operands, 2);
    Kernel copy = {KERNEL_PROGRAM, 1, 1, operands};
    copy.program.results[0] = (uint8_t)program_load(&copy.program, 0, addend->dtype);
    return opencl_run_program(driver, &copy);
}

bool opencl_run_gemm(Driver *driver, const Kernel *kernel) {
    if (product_suits_reduction(kernel)) {
        return opencl_multiply_by_reduction(driver, kernel);
    }
    const Operand *operands = kernel->operands;
    if (!check_reach(driver, &operands[0]) || !check_reach(driver, &operands[1]) ||
        !check_reach(driver, kernel_output(kernel))) {
        return false;
    }
    bool is_in_place = adds_in_place(kernel);
    if (kernel->input_count > 2 && !is_in_place &&
        !place_addend(driver, &operands[2], kernel_output(kernel))) {
        return false;
    }
    Product product = {
        .a = side_of(&operands[0]),
        .b = side_of(&operands[1]),
        .c = side_of(kernel_output(kernel)),
        .batch = (size_t)operands[0].layout.shape.dims[0],
        .rows = (size_t)operands[0].layout.shape.dims[1],
        .depth = (size_t)operands[0].layout.shape.dims[2],
        .columns = (size_t)operands[1].layout.shape.dims[2],
        .is_double = operands[0].dtype == ND_FLOAT64,
        .accumulate = kernel->input_count > 2,
    };
    uint64_t commands = driver->progress.enqueued;
    pthread_mutex_lock(&clblast_lock);
    bool queued = gemm_configure(driver, product.is_double) && multiply_in_runs(driver, &product);
    pthread_mutex_unlock(&clblast_lock);
    if (is_in_place && driver->progress.enqueued > commands) {
        driver->lacked_memory = false; /* another attempt would add some parts twice */
    }
    return queued;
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
