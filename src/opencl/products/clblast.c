/* CLBlast's calls, and what is known of its faults. */
#include "opencl/products/clblast.h"

#include "opencl/runtime/notice.h"

enum {
    WIDEST_VECTOR = 16,
    /* Any tile that CLBlast can use divides this, and its cube is past any threshold. */
    WHOLE_TILES = 256 * 9 * 5 * 7,
};

static CLBlastStatusCode enqueue_one(Driver *driver, const Product *p) {
#define GEMM(function)                                                                             \
    function(CLBlastLayoutRowMajor, p->a.transpose, p->b.transpose, p->rows, p->columns, p->depth, \
             1, p->a.memory, p->a.offset, p->a.leading, p->b.memory, p->b.offset, p->b.leading,    \
             p->accumulate ? 1 : 0, p->c.memory, p->c.offset, p->c.leading, &driver->queue, NULL,  \
             driver->scratch.memory)
    return p->is_double ? GEMM(CLBlastDgemmWithTempBuffer) : GEMM(CLBlastSgemmWithTempBuffer);
#undef GEMM
}

static CLBlastStatusCode enqueue_batch(Driver *driver, const Product *p) {
#define GEMM(function)                                                                             \
    function(CLBlastLayoutRowMajor, p->a.transpose, p->b.transpose, p->rows, p->columns, p->depth, \
             1, p->a.memory, p->a.offset, p->a.leading, p->a.batch_stride, p->b.memory,            \
             p->b.offset, p->b.leading, p->b.batch_stride, p->accumulate ? 1 : 0, p->c.memory,     \
             p->c.offset, p->c.leading, p->c.batch_stride, p->batch, &driver->queue, NULL)
    return p->is_double ? GEMM(CLBlastDgemmStridedBatched) : GEMM(CLBlastSgemmStridedBatched);
#undef GEMM
}

CLBlastStatusCode clblast_enqueue(Driver *driver, const Product *product) {
    bool *is_built = &driver->gemm[product->is_double].is_built[product->batch > 1];
    CompileTimer timer;
    if (!*is_built) {
        compile_timer_start(&timer, driver);
    }
    CLBlastStatusCode status =
        product->batch > 1 ? enqueue_batch(driver, product) : enqueue_one(driver, product);
    if (!*is_built) {
        compile_timer_stop(&timer);
    }
    *is_built = status == CLBlastSuccess;
    return status;
}

static CLBlastStatusCode ask_size(Driver *driver, const Product *p, size_t *bytes) {
    return (p->is_double ? CLBlastDGemmTempBufferSize : CLBlastSGemmTempBufferSize)(
        CLBlastLayoutRowMajor, p->a.transpose, p->b.transpose, p->rows, p->columns, p->depth,
        p->a.offset, p->a.leading, p->b.offset, p->b.leading, p->c.offset, p->c.leading,
        &driver->queue, bytes);
}

bool clblast_measure_copies(Driver *driver, const Product *product, size_t *bytes) {
    return driver_check(driver, (cl_int)ask_size(driver, product, bytes),
                        "CLBlast's matrix product");
}

/* For dense matrices. With an offset, only the direct kernel needs no copies. */
static bool measure_dense(Driver *driver, bool is_double, size_t rows, size_t columns, size_t depth,
                          size_t offset, size_t *bytes) {
    Product product = {
        .a = {CLBlastTransposeNo, NULL, offset, depth},
        .b = {CLBlastTransposeNo, NULL, offset, columns},
        .c = {CLBlastTransposeNo, NULL, offset, columns},
        .rows = rows,
        .depth = depth,
        .columns = columns,
        .is_double = is_double,
    };
    return clblast_measure_copies(driver, &product, bytes);
}

/* With GEMMK=1 and MWG != NWG, CLBlast mixes up the sides of a tile: in every product before 1.6.3,
 * and in batches since, up to 1.7 at least. Its C interface does not give the parameters, but the
 * sizes of its copies do. Only GEMMK=1 takes row-major matrices as they are, and a single row or
 * column is padded to a side of the tile. */
bool clblast_judge_parameters(Driver *driver, bool is_double, bool *is_sound) {
    const size_t side = WHOLE_TILES;
    size_t of_cube = 0;
    size_t of_row = 0;
    size_t of_column = 0;
    bool measured = measure_dense(driver, is_double, side, side, side, 0, &of_cube) &&
                    measure_dense(driver, is_double, 1, side, side * side, 1, &of_row) &&
                    measure_dense(driver, is_double, side, 1, side * side, 1, &of_column);
    *is_sound = of_cube > 0 || of_row == of_column;
    return measured;
}

bool clblast_find_threshold(Driver *driver, bool is_double, size_t *side) {
    size_t direct = 0;
    *side = WHOLE_TILES;
    while (direct + 1 < *side) {
        size_t middle = (direct + *side) / 2;
        size_t bytes = 0;
        if (!measure_dense(driver, is_double, middle, middle, middle, 1, &bytes)) {
            return false;
        }
        *(bytes > 0 ? side : &direct) = middle;
    }
    return true;
}

/* 0 if CLBlast would copy none of the matrices. An offset makes it copy that one, if it copies any.
 */
static size_t size_with_offsets(Driver *driver, Product product, bool a, bool b, bool c) {
    product.a.offset = a;
    product.b.offset = b;
    product.c.offset = c;
    size_t bytes = 0;
    return ask_size(driver, &product, &bytes) == CLBlastSuccess ? bytes : SIZE_MAX;
}

static bool is_packed(const Side *side, size_t elements) {
    return side->offset == 0 && side->batch_stride == elements;
}

/* Its kernel for small sizes is sound. That for large ones, up to 1.7 at least, rounds the depth up
 * to a whole vector without always padding to match, and ignores the offset and the stride of any
 * operand that it has no other reason to copy. */
bool clblast_can_batch(Driver *driver, const Product *p) {
    size_t all_copied = size_with_offsets(driver, *p, true, true, true);
    return all_copied == 0 ||
           (p->depth % WIDEST_VECTOR == 0 &&
            all_copied == size_with_offsets(driver, *p, is_packed(&p->a, p->rows * p->depth),
                                            is_packed(&p->b, p->depth * p->columns),
                                            is_packed(&p->c, p->rows * p->columns)));
}
