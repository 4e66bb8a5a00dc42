/* The kernel of element-wise programs. */
#include "cpu/runtime/kernels.h"

#include "cpu/kernels/evaluation.h"
#include "cpu/runtime/parallel.h"
#include "device/pool.h"

enum {
    /* A transposed copy goes through a square of this side, so that memory is both read and
     * written in runs, and strides that are powers of two do not evict each other. */
    SQUARE_BYTES = 256,
    SQUARE_ROWS = 64,
    FEWEST_TO_TRANSPOSE = 4,
};

static void run_tiles(const void *job, int64_t first_tile, int64_t end_tile) {
    const Evaluation *evaluation = job;
    Registers registers;
    evaluation_begin(evaluation, &registers);
    for (int64_t tile = first_tile; tile < end_tile; tile++) {
        int64_t first = tile * evaluation->tile;
        evaluate(evaluation, &registers, first,
                 (int)min_int64(evaluation->tile, evaluation->count - first));
    }
    walk_fence();
}

/* A copy whose source is dense along `axis`, and whose target is along the last. */
typedef struct Transposition {
    const Kernel *kernel;
    int axis;
    Layout others[2]; /* the remaining axes of each operand */
    int64_t squares_down;
    int64_t squares_across;
} Transposition;

static void transpose_squares(const void *argument, int64_t first, int64_t end) {
    const Transposition *job = argument;
    const Operand *from = &job->kernel->operands[0];
    const Operand *to = &job->kernel->operands[1];
    const NDShape *shape = &to->layout.shape;
    int64_t size = (int64_t)nd_dtype_size(to->dtype);
    int64_t from_stride = from->layout.strides[shape->ndim - 1];
    int64_t to_stride = to->layout.strides[job->axis];
    _Alignas(64) char square[SQUARE_ROWS * SQUARE_BYTES];
    for (int64_t item = first; item < end; item++) {
        int64_t matrix = item / job->squares_across / job->squares_down;
        int64_t row = item / job->squares_across % job->squares_down * SQUARE_ROWS;
        int64_t column = item % job->squares_across * (SQUARE_BYTES / size);
        int64_t rows = min_int64(SQUARE_ROWS, shape->dims[job->axis] - row);
        int64_t columns = min_int64(SQUARE_BYTES / size, shape->dims[shape->ndim - 1] - column);
        int64_t source = layout_position(&job->others[0], matrix) + column * from_stride + row;
        int64_t target = layout_position(&job->others[1], matrix) + row * to_stride + column;
        Matrix staged = {square, SQUARE_BYTES / size, 1, NULL};
        loops.transpose[dtype_compute(to->dtype)](square, staged.row_stride,
                                                  (char *)from->buffer->memory + source * size,
                                                  from_stride, columns, rows);
        loops.copy_block[dtype_compute(to->dtype)](
            &(Matrix){(char *)to->buffer->memory + target * size, to_stride, 1, NULL}, &staged,
            rows, columns);
    }
}

/* The axis, or else -1. */
static int transposed_axis(const Kernel *kernel) {
    const Operand *from = &kernel->operands[0];
    const NDShape *shape = &from->layout.shape;
    int last = shape->ndim - 1;
    bool is_plain_copy = kernel->program.length == 1 && kernel->input_count == 1 &&
                         kernel->output_count == 1 && dtype_widened(from->dtype) == from->dtype;
    if (!is_plain_copy || kernel->operands[1].layout.strides[last] != 1 ||
        from->layout.strides[last] <= 1 || shape->dims[last] < FEWEST_TO_TRANSPOSE) {
        return -1;
    }
    int axis = last - 1;
    while (axis >= 0 &&
           (from->layout.strides[axis] != 1 || shape->dims[axis] < FEWEST_TO_TRANSPOSE)) {
        axis--;
    }
    return axis;
}

static void copy_transposed(const Kernel *kernel, int axis) {
    const Operand *to = &kernel->operands[1];
    const NDShape *shape = &to->layout.shape;
    AxisSet others = ~(1U << axis | 1U << (shape->ndim - 1));
    Transposition job = {
        kernel,
        axis,
        {layout_select_axes(&kernel->operands[0].layout, others),
         layout_select_axes(&to->layout, others)},
        divide_up(shape->dims[axis], SQUARE_ROWS),
        divide_up(shape->dims[shape->ndim - 1], SQUARE_BYTES / (int64_t)nd_dtype_size(to->dtype)),
    };
    int64_t squares = shape_size(&job.others[0].shape) * job.squares_down * job.squares_across;
    parallel_for(squares, shape_size(shape), transpose_squares, &job);
}

bool cpu_run_program(const Kernel *kernel) {
    int axis = transposed_axis(kernel);
    if (axis >= 0) {
        copy_transposed(kernel, axis);
        return true;
    }
    if (run_if_biased_sum(kernel)) {
        return true;
    }
    Evaluation evaluation;
    evaluation.program = &kernel->program;
    evaluation.input_count = kernel->input_count;
    evaluation.output_count = kernel->output_count;
    evaluation.count = shape_size(&kernel_output(kernel)->layout.shape);
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        walk_begin(&evaluation.walks[item], &kernel->operands[item],
                   &kernel->operands[item].layout);
    }
    walk_stream_if_huge(&evaluation.walks[kernel->input_count], kernel);
    evaluation_plan(&evaluation);
    int64_t work = evaluation.count * divide_up(kernel->program.length, 4);
    parallel_for(divide_up(evaluation.count, evaluation.tile), work, run_tiles, &evaluation);
    return true;
}
