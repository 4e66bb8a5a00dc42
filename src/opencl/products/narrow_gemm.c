/* Products with a factor that is 16-bit or quantised. With few rows, few_rows.cl reads it as
 * stored. CLBlast takes only float32, so otherwise it gets one widened piece at a time. */
#include "opencl/products/weights.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    MOST_ROWS = 4,
    /* A work-item adds its terms in one run, as CLBlast does. */
    LONGEST_RUN = 8192,
    MOST_WIDENED_BYTES = 1 << 24,
    DEPTH = 2, /* as an axis of a */
};

static void write_source(Text *source, const void *key) {
    const uint8_t *formats = key;
    source_begin_with_blocks(source);
    source_name_dtype(source, "LEFT", formats[0]);
    source_name_dtype(source, "RIGHT", formats[1]);
    text_append(source, "%s", source_few_rows);
}

static bool multiply_few_rows(Driver *driver, const Kernel *kernel) {
    const Operand *operands = kernel->operands;
    uint8_t formats[] = {(uint8_t)operands[0].dtype, (uint8_t)operands[1].dtype};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, formats, sizeof formats)) {
        return false;
    }
    pass_operand(&invocation, &operands[0]);
    pass_operand(&invocation, &operands[1]);
    pass_operand(&invocation, &operands[2]); /* the output, if there is no addend */
    pass_long(&invocation, kernel->input_count > 2);
    pass_operand(&invocation, kernel_output(kernel));
    return invocation_launch(&invocation, shape_size(&kernel_output(kernel)->layout.shape));
}

/* The two factors, the addend and the output. The addend has no buffer if there is none. */
typedef struct Piece {
    Operand a;
    Operand b;
    Operand addend;
    Operand c;
} Piece;

static int64_t widened_size(const Operand *factor) {
    return factor->dtype != ND_FLOAT32 ? shape_size(&factor->layout.shape) : 0;
}

/* It keeps the factor's orientation, so that neighbouring work-items read neighbouring weights. */
static bool widen_factor(Driver *driver, Operand *factor, Buffer *space, int64_t offset) {
    if (factor->dtype == ND_FLOAT32) {
        return true;
    }
    MatrixForm form;
    matrix_form(&factor->layout, &form);
    const int order[] = {0, 1 + form.transposed, 2 - form.transposed};
    Operand source = {factor->buffer, factor->dtype, layout_permute(&factor->layout, order)};
    Operand target = {space, ND_FLOAT32, layout_dense(&source.layout.shape)};
    target.layout.offset = offset;
    *factor = (Operand){space, ND_FLOAT32, layout_permute(&target.layout, order)};
    return opencl_widen(driver, &source, NULL, &target);
}

static bool multiply_widened(Driver *driver, Piece piece) {
    int64_t size_of_a = widened_size(&piece.a);
    size_t bytes = (size_t)(size_of_a + widened_size(&piece.b)) * sizeof(float);
    if (!memory_reserve(driver, &driver->unfolded, bytes)) {
        return false;
    }
    Buffer space = {.memory = driver->unfolded.memory};
    bool adds = piece.addend.buffer != NULL;
    if (!widen_factor(driver, &piece.a, &space, 0) ||
        !widen_factor(driver, &piece.b, &space, size_of_a)) {
        return false;
    }
    Operand operands[] = {piece.a, piece.b, adds ? piece.addend : piece.c, piece.c};
    return opencl_run_gemm(driver, &(Kernel){KERNEL_GEMM, 2 + adds, 1, operands});
}

/* Leaves the first half along the axis, and gives the second operand the rest. */
static void halve(Operand *first, Operand *second, int axis) {
    int64_t extent = first->layout.shape.dims[axis];
    second->layout = layout_slice(&first->layout, axis, extent / 2, extent - extent / 2);
    first->layout = layout_slice(&first->layout, axis, 0, extent / 2);
}

/* It halves the batch, or else the longest side of the larger widened factor. */
static Piece split(Piece *first) {
    Piece second = *first;
    bool cuts_a = widened_size(&first->a) >= widened_size(&first->b);
    const int64_t *dims = (cuts_a ? &first->a : &first->b)->layout.shape.dims;
    int axis = dims[0] > 1 ? 0 : dims[1] >= dims[2] ? 1 : 2;
    if (axis == (cuts_a ? DEPTH : 1)) {
        halve(&first->a, &second.a, DEPTH);
        halve(&first->b, &second.b, 1);
        second.addend = second.c;
        return second;
    }
    if (axis != 2) {
        halve(&first->a, &second.a, axis);
    }
    if (axis != 1) {
        halve(&first->b, &second.b, axis);
    }
    halve(&first->addend, &second.addend, axis);
    halve(&first->c, &second.c, axis);
    return second;
}

static bool multiply_in_pieces(Driver *driver, Piece piece, int64_t most_elements) {
    if (widened_size(&piece.a) + widened_size(&piece.b) <= most_elements) {
        return multiply_widened(driver, piece);
    }
    Piece second = split(&piece);
    return multiply_in_pieces(driver, piece, most_elements) &&
           multiply_in_pieces(driver, second, most_elements);
}

bool opencl_multiply_narrow(Driver *driver, const Kernel *kernel) {
    const Operand *operands = kernel->operands;
    const Operand *output = kernel_output(kernel);
    if (output->layout.shape.dims[1] <= MOST_ROWS && operands[1].layout.strides[1] == 1 &&
        operands[0].layout.shape.dims[DEPTH] <= LONGEST_RUN) {
        return multiply_few_rows(driver, kernel);
    }
    Piece whole = {operands[0], operands[1], operands[2], *output};
    whole.addend.buffer = kernel->input_count > 2 ? whole.addend.buffer : NULL;
    uint64_t commands = driver->progress.enqueued;
    size_t most_bytes = memory_allowance(driver, MOST_WIDENED_BYTES);
    bool queued = multiply_in_pieces(driver, whole, (int64_t)(most_bytes / sizeof(float)));
    if (whole.addend.buffer == output->buffer && driver->progress.enqueued > commands) {
        driver->lacked_memory = false; /* another attempt would add some pieces twice */
    }
    return queued;
}
