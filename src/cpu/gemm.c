/* Matrix products: oneDNN for float32, and our own blocked loop for float64. */
#include "cpu/kernels.h"

#include "base/fault.h"
#include "cpu/loops.h"
#include "cpu/parallel.h"
#include "device/pool.h"
#include <dnnl.h>
#include <dnnl_debug.h>
#include <string.h>

enum {
    /* Such products may run on the caller's thread, which must not start an OpenMP team. */
    TINY_PRODUCT = 4096,
    ROWS_PER_TASK = 4,
};

typedef struct Product {
    const Operand *a;
    const Operand *b;
    const Operand *c;
    int64_t rows;
    int64_t depth;
    int64_t columns;
    bool accumulate;
} Product;

static float *floats(const Operand *operand) {
    return (float *)operand->buffer->memory + operand->layout.offset;
}

static double *doubles(const Operand *operand) {
    return (double *)operand->buffer->memory + operand->layout.offset;
}

static void multiply_tiny(const Product *product) {
    const int64_t *a_strides = product->a->layout.strides;
    const int64_t *b_strides = product->b->layout.strides;
    float *c = floats(product->c);
    for (int64_t row = 0; row < product->rows; row++) {
        for (int64_t column = 0; column < product->columns; column++, c++) {
            const float *a = floats(product->a) + row * a_strides[0];
            const float *b = floats(product->b) + column * b_strides[1];
            float sum = product->accumulate ? *c : 0;
            for (int64_t term = 0; term < product->depth; term++) {
                sum += a[term * a_strides[1]] * b[term * b_strides[0]];
            }
            *c = sum;
        }
    }
}

static bool multiply_with_onednn(const Product *product) {
    MatrixForm a;
    MatrixForm b;
    matrix_form(&product->a->layout, &a);
    matrix_form(&product->b->layout, &b);
    int threads = parallel_limit_threads();
    dnnl_status_t status = dnnl_sgemm(
        a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', product->rows, product->columns,
        product->depth, 1, floats(product->a), a.leading, floats(product->b), b.leading,
        product->accumulate ? 1 : 0, floats(product->c), product->columns);
    parallel_restore_threads(threads);
    return status == dnnl_success ||
           FAIL(status == dnnl_out_of_memory ? ND_ERROR_MEMORY : ND_ERROR_DEVICE,
                "oneDNN's matrix product failed: %s", dnnl_status2str(status));
}

static Matrix matrix_of(const Operand *operand, int64_t first_row) {
    const int64_t *strides = operand->layout.strides;
    return (Matrix){doubles(operand) + first_row * strides[0], strides[0], strides[1]};
}

static void multiply_double_rows(const void *job, int64_t first_task, int64_t end_task) {
    const Product *product = job;
    int64_t first = first_task * ROWS_PER_TASK;
    int64_t rows = min_int64(end_task * ROWS_PER_TASK, product->rows) - first;
    double *c = doubles(product->c) + first * product->columns;
    if (!product->accumulate) {
        memset(c, 0, (size_t)(rows * product->columns) * sizeof *c);
    }
    loops.product(c, product->columns, matrix_of(product->a, first), matrix_of(product->b, 0), rows,
                  product->depth, product->columns);
}

bool cpu_run_gemm(const Kernel *kernel) {
    const Operand *operands = kernel->operands;
    Product product = {
        .a = &operands[0],
        .b = &operands[1],
        .c = kernel_output(kernel),
        .rows = operands[0].layout.shape.dims[0],
        .depth = operands[0].layout.shape.dims[1],
        .columns = operands[1].layout.shape.dims[1],
        .accumulate = kernel->input_count > 2,
    };
    int64_t work = product.rows * product.columns * product.depth;
    if (product.c->dtype == ND_FLOAT64) {
        parallel_for(divide_up(product.rows, ROWS_PER_TASK), work / 8, multiply_double_rows,
                     &product);
    } else if (work <= TINY_PRODUCT) {
        multiply_tiny(&product);
    } else {
        return multiply_with_onednn(&product);
    }
    return true;
}
