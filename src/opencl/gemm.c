/* Matrix products through CLBlast. Vectors go through GEMM too: CLBlast's GEMV lets a NaN that was
 * in the output before survive, even when beta is 0. */
#include "opencl/driver.h"

#include <clblast_c.h>
#include <pthread.h>

/* Before 1.6.1, CLBlast's program cache throws when two threads build the same kernel. */
static pthread_mutex_t clblast_lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct Side {
    CLBlastTranspose transpose;
    cl_mem memory;
    size_t offset;
    size_t leading;
    size_t batch_stride;
} Side;

typedef struct Product {
    Side a;
    Side b;
    Side c;
    size_t batch;
    size_t rows;
    size_t depth;
    size_t columns;
    bool is_double;
    bool accumulate;
} Product;

static Side side_of(const Operand *operand) {
    MatrixForm form;
    matrix_form(&operand->layout, &form);
    return (Side){form.transposed ? CLBlastTransposeYes : CLBlastTransposeNo,
                  operand->buffer->memory, (size_t)operand->layout.offset, (size_t)form.leading,
                  (size_t)operand->layout.strides[0]};
}

static bool check(const Driver *driver, CLBlastStatusCode status) {
    return driver_check(driver, (cl_int)status, "CLBlast's matrix product");
}

/* Left to itself, CLBlast would create and release a buffer in every large product. */
static bool reserve_scratch(Driver *driver, const Product *p) {
    size_t bytes = 0;
    CLBlastStatusCode status =
        (p->is_double ? CLBlastDGemmTempBufferSize : CLBlastSGemmTempBufferSize)(
            CLBlastLayoutRowMajor, p->a.transpose, p->b.transpose, p->rows, p->columns, p->depth,
            p->a.offset, p->a.leading, p->b.offset, p->b.leading, p->c.offset, p->c.leading,
            &driver->queue, &bytes);
    return check(driver, status) && driver_reserve_scratch(driver, bytes);
}

static bool multiply(Driver *driver, const Product *p) {
#define GEMM(function)                                                                             \
    function(CLBlastLayoutRowMajor, p->a.transpose, p->b.transpose, p->rows, p->columns, p->depth, \
             1, p->a.memory, p->a.offset, p->a.leading, p->b.memory, p->b.offset, p->b.leading,    \
             p->accumulate ? 1 : 0, p->c.memory, p->c.offset, p->c.leading, &driver->queue, NULL,  \
             driver->scratch)
    return check(driver, p->is_double ? GEMM(CLBlastDgemmWithTempBuffer)
                                      : GEMM(CLBlastSgemmWithTempBuffer));
#undef GEMM
}

static bool multiply_batch(Driver *driver, const Product *p) {
#define GEMM(function)                                                                             \
    function(CLBlastLayoutRowMajor, p->a.transpose, p->b.transpose, p->rows, p->columns, p->depth, \
             1, p->a.memory, p->a.offset, p->a.leading, p->a.batch_stride, p->b.memory,            \
             p->b.offset, p->b.leading, p->b.batch_stride, p->accumulate ? 1 : 0, p->c.memory,     \
             p->c.offset, p->c.leading, p->c.batch_stride, p->batch, &driver->queue, NULL)
    return check(driver, p->is_double ? GEMM(CLBlastDgemmStridedBatched)
                                      : GEMM(CLBlastSgemmStridedBatched));
#undef GEMM
}

/* CLBlast can add only what is in the output already. */
static bool place_addend(Driver *driver, const Operand *addend, const Operand *output) {
    if (addend->buffer == output->buffer && layout_equal(&addend->layout, &output->layout)) {
        return true;
    }
    Operand operands[] = {*addend, *output};
    operands_simplify(operands, 2);
    Kernel copy = {KERNEL_PROGRAM, 1, 1, operands};
    copy.program.results[0] = (uint8_t)program_load(&copy.program, 0, addend->dtype);
    return opencl_run_program(driver, &copy);
}

bool opencl_run_gemm(Driver *driver, const Kernel *kernel) {
    const Operand *operands = kernel->operands;
    if (kernel->input_count > 2 && !place_addend(driver, &operands[2], kernel_output(kernel))) {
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
    pthread_mutex_lock(&clblast_lock);
    bool queued = product.batch > 1
                      ? multiply_batch(driver, &product)
                      : reserve_scratch(driver, &product) && multiply(driver, &product);
    pthread_mutex_unlock(&clblast_lock);
    return queued && driver_pace(driver);
}

void opencl_forget_gemm_kernels(void) {
    pthread_mutex_lock(&clblast_lock);
    CLBlastClearCache();
    pthread_mutex_unlock(&clblast_lock);
}
