/* Scattering along the middle axis. Threads share out the other two axes, and each goes through its
 * positions in order, so duplicates need no locks and give the same bits on every run. */
#include "cpu/runtime/kernels.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"

enum {
    COLUMNS_PER_BLOCK = 128
};

typedef struct Job {
    const Operand *positions;
    const Operand *values;
    const Operand *target;
    bool adds;
    int64_t columns; /* neighbours along the inner axis that one position moves together */
    int64_t blocks_per_outer;
} Job;

/* Neighbouring elements of a three-axis operand, along its inner axis. */
typedef struct Run {
    char *start;  /* at position 0 of the middle axis */
    int64_t step; /* bytes along the middle axis */
    int64_t stride;
} Run;

static Run run_of(const Operand *operand, int64_t outer, int64_t column) {
    const int64_t *strides = operand->layout.strides;
    int64_t size = (int64_t)nd_dtype_size(operand->dtype);
    char *start = operand_elements(operand);
    return (Run){start + (outer * strides[0] + column * strides[2]) * size, strides[1] * size,
                 strides[2]};
}

static void scatter_block(const Job *job, int64_t outer, int64_t column, int count) {
    NDDType dtype = job->target->dtype;
    Run positions = run_of(job->positions, outer, column);
    Run values = run_of(job->values, outer, column);
    Run target = run_of(job->target, outer, column);
    Tile moved;
    Tile present;
    for (int64_t item = 0; item < job->values->layout.shape.dims[1]; item++) {
        int64_t position = *(const int64_t *)(positions.start + item * positions.step);
        char *place = target.start + position * target.step;
        loops.load[dtype](&moved, values.start + item * values.step, values.stride, count);
        if (job->adds) {
            loops.load[dtype](&present, place, target.stride, count);
            loops.map[OP_ADD][dtype_compute(dtype)](&moved, &present, &moved, NULL, count);
        }
        loops.store[dtype](place, target.stride, &moved, count);
    }
}

static void scatter_blocks(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    for (int64_t block = first; block < end; block++) {
        int64_t column = block % job->blocks_per_outer * job->columns;
        int64_t count = min_int64(job->columns, job->target->layout.shape.dims[2] - column);
        scatter_block(job, block / job->blocks_per_outer, column, (int)count);
    }
}

bool cpu_run_scatter(const Kernel *kernel) {
    Job job = {&kernel->operands[1], &kernel->operands[0], kernel_output(kernel),
               kernel->scatter.adds};
    const NDShape *shape = &job.values->layout.shape;
    job.columns = job.positions->layout.strides[2] == 0 ? COLUMNS_PER_BLOCK : 1;
    job.blocks_per_outer = divide_up(shape->dims[2], job.columns);
    parallel_for(shape->dims[0] * job.blocks_per_outer, shape_size(shape), scatter_blocks, &job);
    return true;
}
