/* The kernel of batched matrix products. */
#include "cpu/runtime/kernels.h"

#include "cpu/products/gemm_blocks.h"
#include "cpu/runtime/loops.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"

enum {
    ITEMS_PER_MEMBER = 4,
    /* A small result of many terms is summed in parts, since threads could not share it well. */
    LARGEST_DEEP_RESULT = 128 * 128,
    SHORTEST_PART = 1024,
    MOST_PARTS = 16,
};

typedef struct Batch {
    const Kernel *kernel;
    void *packing; /* NULL for a tiny kernel, which may not use scratch memory */
} Batch;

/* An axis of extent 1 gets the stride 1, whatever it had. */
static Matrix matrix_of(const Operand *operand, int64_t item) {
    const int64_t *dims = operand->layout.shape.dims;
    const int64_t *strides = operand->layout.strides;
    Matrix matrix = {operand->buffer != NULL ? operand->buffer->memory : NULL,
                     dims[1] > 1 ? strides[1] : 1, dims[2] > 1 ? strides[2] : 1};
    int64_t first = operand->layout.offset + item * strides[0];
    if (dtype_widened(operand->dtype) != operand->dtype) {
        matrix.narrow = operand->dtype;
        matrix.first_weight = first;
    } else if (matrix.elements != NULL) {
        matrix.elements = (char *)matrix.elements + dtype_bytes(operand->dtype, first);
    }
    return matrix;
}

#define MULTIPLY_PLAINLY(T)                                                                        \
    static inline T *element_##T(const Matrix *matrix, int64_t row, int64_t column) {              \
        return (T *)matrix->elements + row * matrix->row_stride + column * matrix->column_stride;  \
    }                                                                                              \
    static void multiply_##T(const Product *product) {                                             \
        for (int64_t row = 0; row < product->rows; row++) {                                        \
            for (int64_t column = 0; column < product->columns; column++) {                        \
                bool adds = product->addend.elements != NULL;                                      \
                T sum = adds ? *element_##T(&product->addend, row, column) : 0;                    \
                for (int64_t term = 0; term < product->depth; term++) {                            \
                    sum += *element_##T(&product->a, row, term) *                                  \
                           *element_##T(&product->b, term, column);                                \
                }                                                                                  \
                *element_##T(&product->c, row, column) = sum;                                      \
            }                                                                                      \
        }                                                                                          \
    }
MULTIPLY_PLAINLY(float)
MULTIPLY_PLAINLY(double)

static Product product_of(const Kernel *kernel, int64_t item) {
    const Operand *operands = kernel->operands;
    bool is_packed = kernel->product.is_packed;
    return (Product){
        .compute = dtype_compute(kernel_output(kernel)->dtype),
        .rows = operands[0].layout.shape.dims[1],
        .depth = operands[0].layout.shape.dims[2],
        .columns = operands[1].layout.shape.dims[2],
        .a = matrix_of(&operands[0], item),
        .b = matrix_of(&operands[1], item),
        .c = matrix_of(kernel_output(kernel), item),
        .addend = kernel->input_count - is_packed > 2 ? matrix_of(&operands[2], item) : (Matrix){0},
        .panels = is_packed ? operands[kernel->input_count - 1].buffer->memory : NULL,
        .panel_depth = operands[0].layout.shape.dims[2],
    };
}

typedef struct Parts {
    Product whole;
    int64_t count;
    char *sums; /* of each part but the first, which goes to c */
    void *packing;
} Parts;

static void multiply_parts(const void *job, int64_t first, int64_t end) {
    const Parts *parts = job;
    int64_t size = (int64_t)compute_size(parts->whole.compute);
    for (int64_t part = first; part < end; part++) {
        Product product = parts->whole;
        int64_t term = product.depth * part / parts->count;
        product.depth = product.depth * (part + 1) / parts->count - term;
        product.a = matrix_from(product.a, 0, term, size);
        product.b = matrix_from(product.b, term, 0, size);
        if (part > 0) {
            product.c.elements = parts->sums + (part - 1) * product.rows * product.columns * size;
            product.addend = (Matrix){0};
        }
        product_run(&product, parts->packing);
    }
}

static bool multiply_in_parts(const Batch *batch, int64_t count, int64_t work) {
    Parts parts = {product_of(batch->kernel, 0), count, NULL, batch->packing};
    int64_t elements = parts.whole.rows * parts.whole.columns;
    parts.sums = scratch_reserve(SCRATCH_OPERANDS, (size_t)(count * elements) * sizeof(double));
    if (parts.sums == NULL) {
        return false;
    }
    parallel_for(count, work, multiply_parts, &parts);
    loops.add_block[parts.whole.compute](&(Matrix){parts.whole.c.elements, 0, 1, NULL},
                                         &(Matrix){parts.sums, elements, 1, NULL}, count - 1,
                                         elements);
    return true;
}

static void multiply_items(const void *job, int64_t first, int64_t end) {
    const Batch *batch = job;
    for (int64_t item = first; item < end; item++) {
        Product product = product_of(batch->kernel, item);
        if (batch->packing != NULL) {
            product_run(&product, batch->packing);
        } else {
            (product.compute == COMPUTE_FLOAT ? multiply_float : multiply_double)(&product);
        }
    }
}

static int64_t count_parts(const Kernel *kernel) {
    const int64_t *dims = kernel_output(kernel)->layout.shape.dims;
    int64_t parts = min_int64(kernel->operands[0].layout.shape.dims[2] / SHORTEST_PART, MOST_PARTS);
    bool is_deep = !kernel_is_tiny(kernel) && dims[0] == 1 &&
                   dims[1] * dims[2] <= LARGEST_DEEP_RESULT && parts >= MOST_PARTS / 4 &&
                   !dtype_is_quantised(kernel->operands[1].dtype);
    return is_deep ? parts : 1;
}

size_t cpu_packed_bytes(const Kernel *product) {
    bool is_plain = kernel_output(product)->layout.shape.dims[0] == 1 && !kernel_is_tiny(product) &&
                    count_parts(product) == 1;
    Product described = product_of(product, 0);
    return is_plain ? product_packed_bytes(&described) : 0;
}

bool cpu_run_pack(const Kernel *kernel) {
    const Operand *factor = kernel->operands;
    const int64_t *dims = factor->layout.shape.dims;
    product_pack(&(Product){dtype_compute(factor->dtype), .depth = dims[1], .columns = dims[2],
                            .b = matrix_of(factor, 0)},
                 kernel_output(kernel)->buffer->memory);
    return true;
}

/* Threads share a long batch, and otherwise each product. */
bool cpu_run_gemm(const Kernel *kernel) {
    const int64_t *dims = kernel_output(kernel)->layout.shape.dims;
    bool is_tiny = kernel_is_tiny(kernel);
    Batch batch = {kernel, is_tiny ? NULL : product_reserve_packing()};
    if (!is_tiny && batch.packing == NULL) {
        return false;
    }
    int64_t depth = kernel->operands[0].layout.shape.dims[2];
    int64_t work = product_work(dims[1], depth, dims[2]);
    if (count_parts(kernel) > 1) {
        return multiply_in_parts(&batch, count_parts(kernel), work);
    }
    bool is_long = dims[0] >= (int64_t)ITEMS_PER_MEMBER * parallel_members_for(work);
    parallel_for(dims[0], is_long ? dims[0] * work : 0, multiply_items, &batch);
    return true;
}
