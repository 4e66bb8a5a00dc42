/* Matrix products: oneDNN for float32, and our own blocked loop for float64. */
#include "cpu/kernels.h"

#include "cpu/onednn.h"
#include "cpu/parallel.h"
#include "cpu/walk.h"
#include <stdatomic.h>
#include <string.h>

enum {
    /* Such products may run on the caller's thread, which must not start an OpenMP team. */
    TINY_PRODUCT = 4096,
    ROWS_PER_TASK = 4,
    LONG_BATCH = 8,
};

/* One product of the batch. */
typedef struct Product {
    Operand a;
    Operand b;
    Operand c;
    int64_t rows;
    int64_t depth;
    int64_t columns;
    bool accumulate;
} Product;

static void multiply_tiny(const Product *product) {
    const int64_t *a_strides = product->a.layout.strides;
    const int64_t *b_strides = product->b.layout.strides;
    const float *a_start = operand_elements(&product->a);
    const float *b_start = operand_elements(&product->b);
    float *c = operand_elements(&product->c);
    for (int64_t row = 0; row < product->rows; row++) {
        for (int64_t column = 0; column < product->columns; column++, c++) {
            const float *a = a_start + row * a_strides[1];
            const float *b = b_start + column * b_strides[2];
            float sum = product->accumulate ? *c : 0;
            for (int64_t term = 0; term < product->depth; term++) {
                sum += a[term * a_strides[2]] * b[term * b_strides[1]];
            }
            *c = sum;
        }
    }
}

static dnnl_status_t multiply_with_onednn(const Product *product) {
    MatrixForm a;
    MatrixForm b;
    matrix_form(&product->a.layout, &a);
    matrix_form(&product->b.layout, &b);
    int threads = parallel_limit_threads();
    dnnl_status_t status = dnnl_sgemm(
        a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', product->rows, product->columns,
        product->depth, 1, operand_elements(&product->a), a.leading, operand_elements(&product->b),
        b.leading, product->accumulate ? 1 : 0, operand_elements(&product->c), product->columns);
    parallel_restore_threads(threads);
    return status;
}

static Matrix matrix_of(const Operand *operand, int64_t first_row) {
    const int64_t *strides = operand->layout.strides;
    const double *elements = operand_elements(operand);
    return (Matrix){elements + first_row * strides[1], strides[1], strides[2]};
}

static void multiply_double_rows(const void *job, int64_t first_task, int64_t end_task) {
    const Product *product = job;
    int64_t first = first_task * ROWS_PER_TASK;
    int64_t rows = min_int64(end_task * ROWS_PER_TASK, product->rows) - first;
    double *c = (double *)operand_elements(&product->c) + first * product->columns;
    if (!product->accumulate) {
        memset(c, 0, (size_t)(rows * product->columns) * sizeof *c);
    }
    loops.product(c, product->columns, matrix_of(&product->a, first), matrix_of(&product->b, 0),
                  rows, product->depth, product->columns);
}

static dnnl_status_t multiply(const Product *product) {
    int64_t work = product->rows * product->columns * product->depth;
    if (product->c.dtype == ND_FLOAT64) {
        parallel_for(divide_up(product->rows, ROWS_PER_TASK), work / 8, multiply_double_rows,
                     product);
    } else if (work <= TINY_PRODUCT) {
        multiply_tiny(product);
    } else {
        return multiply_with_onednn(product);
    }
    return dnnl_success;
}

typedef struct Batch {
    const Kernel *kernel;
    atomic_int *status;
} Batch;

static Operand item_of(const Operand *operand, int64_t item) {
    return (Operand){operand->buffer, operand->dtype, layout_slice(&operand->layout, 0, item, 1)};
}

static void multiply_items(const void *job, int64_t first, int64_t end) {
    const Batch *batch = job;
    const Operand *operands = batch->kernel->operands;
    for (int64_t item = first; item < end; item++) {
        dnnl_status_t status = multiply(&(Product){
            .a = item_of(&operands[0], item),
            .b = item_of(&operands[1], item),
            .c = item_of(kernel_output(batch->kernel), item),
            .rows = operands[0].layout.shape.dims[1],
            .depth = operands[0].layout.shape.dims[2],
            .columns = operands[1].layout.shape.dims[2],
            .accumulate = batch->kernel->input_count > 2,
        });
        if (status != dnnl_success) {
            *batch->status = (int)status;
        }
    }
}

/* Threads share a long batch, and otherwise each product. */
bool cpu_run_gemm(const Kernel *kernel) {
    const NDShape *result = &kernel_output(kernel)->layout.shape;
    int64_t work = shape_size(result) * kernel->operands[0].layout.shape.dims[2] / 8;
    atomic_int status = dnnl_success;
    parallel_for(result->dims[0], result->dims[0] >= LONG_BATCH ? work : 0, multiply_items,
                 &(Batch){kernel, &status});
    return onednn_check(status, "matrix product");
}
