/* Gathering along the middle axis. Elements move as bytes, whatever their dtype. */
#include "cpu/runtime/kernels.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <string.h>

/* The unit of work is a run of `run` output elements that one index chooses together. */
typedef struct Job {
    const Kernel *kernel;
    Walk indices; /* one for each run */
    int64_t run;
    int64_t runs_per_index_row;
} Job;

/* A copy of constant size compiles to one move. */
SPECIALISED void copy_runs(char *to, const char *from, const int64_t *offsets, int64_t step,
                           int count, size_t bytes) {
    for (int item = 0; item < count; item++) {
        memcpy(to + (size_t)item * bytes, from + offsets[item] * step, bytes);
    }
}

/* Turns the indices of some runs within one outer index into offsets. */
static void add_columns(const Job *job, int64_t *offsets, const int64_t *indices, int64_t first,
                        int count) {
    const int64_t *strides = job->kernel->operands[0].layout.strides;
    int64_t column = first % job->runs_per_index_row;
    for (int item = 0; item < count; item++) {
        offsets[item] = indices[item] * strides[1] + column * strides[2];
        column = column + 1 < job->runs_per_index_row ? column + 1 : 0;
    }
}

static void gather_runs(const void *argument, int64_t first_run, int64_t end_run) {
    const Job *job = argument;
    const Operand *data = &job->kernel->operands[0];
    const Operand *output = kernel_output(job->kernel);
    int64_t size = (int64_t)nd_dtype_size(output->dtype);
    int64_t runs_per_outer = output->layout.shape.dims[1] * job->runs_per_index_row;
    Tile tile;
    for (int64_t first = first_run; first < end_run;) {
        int64_t outer = first / runs_per_outer;
        int count = (int)min_int64(TILE, min_int64(end_run, (outer + 1) * runs_per_outer) - first);
        const int64_t *offsets = walk_load(&job->indices, first, count, &tile);
        int64_t step = data->layout.strides[1] * size;
        if (job->runs_per_index_row > 1) {
            add_columns(job, (int64_t *)&tile, offsets, first, count);
            offsets = (int64_t *)&tile;
            step = size;
        }
        char *to = (char *)operand_elements(output) + first * job->run * size;
        const char *from = (char *)operand_elements(data) + outer * data->layout.strides[0] * size;
        if (job->run * size == sizeof(float)) {
            copy_runs(to, from, offsets, step, count, sizeof(float));
        } else {
            copy_runs(to, from, offsets, step, count, (size_t)(job->run * size));
        }
        first += count;
    }
}

bool cpu_run_gather(const Kernel *kernel) {
    const Operand *indices = &kernel->operands[1];
    int64_t inner = indices->layout.shape.dims[2];
    bool whole_rows = indices->layout.strides[2] == 0 && kernel->operands[0].layout.strides[2] == 1;
    Layout per_run = layout_slice(&indices->layout, 2, 0, whole_rows ? 1 : inner);
    Job job = {kernel, walk_over(indices, &per_run), whole_rows ? inner : 1,
               whole_rows ? 1 : inner};
    int64_t runs = shape_size(&per_run.shape);
    parallel_for(runs, runs * job.run, gather_runs, &job);
    return true;
}
