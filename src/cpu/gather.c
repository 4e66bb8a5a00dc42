/* Gathering along the middle axis. Elements move as bytes, whatever their dtype. */
#include "cpu/kernels.h"

#include "cpu/parallel.h"
#include "cpu/walk.h"
#include "device/pool.h"
#include <string.h>

/* A copy of constant size compiles to one move. */
static void copy_element(char *to, const char *from, int64_t size) {
    if (size == 4) {
        memcpy(to, from, 4);
    } else {
        memcpy(to, from, (size_t)size);
    }
}

/* The unit of work is a run of `run` output elements that one index chooses together. */
typedef struct Job {
    const Kernel *kernel;
    Walk indices; /* one for each run */
    int64_t run;
    int64_t runs_per_index_row;
} Job;

static void gather_runs(const void *argument, int64_t first_run, int64_t end_run) {
    const Job *job = argument;
    const Operand *output = kernel_output(job->kernel);
    const Layout *data = &job->kernel->operands[0].layout;
    const char *source = job->kernel->operands[0].buffer->memory;
    int64_t size = (int64_t)nd_dtype_size(output->dtype);
    int64_t runs_per_outer = output->layout.shape.dims[1] * job->runs_per_index_row;
    char *target = operand_elements(output);
    Tile tile;
    for (int64_t first = first_run; first < end_run; first += TILE) {
        int count = (int)min_int64(TILE, end_run - first);
        const int64_t *indices = walk_load(&job->indices, first, count, &tile);
        for (int64_t run = first; run < first + count; run++) {
            int64_t position = data->offset + run / runs_per_outer * data->strides[0] +
                               indices[run - first] * data->strides[1] +
                               run % job->runs_per_index_row * data->strides[2];
            copy_element(target + run * job->run * size, source + position * size, job->run * size);
        }
    }
}

bool cpu_run_gather(const Kernel *kernel) {
    const Operand *indices = &kernel->operands[1];
    int64_t inner = indices->layout.shape.dims[2];
    bool whole_rows = indices->layout.strides[2] == 0 && kernel->operands[0].layout.strides[2] == 1;
    Layout per_run = layout_slice(&indices->layout, 2, 0, whole_rows ? 1 : inner);
    per_run = layout_simplified(&per_run);
    Job job = {kernel, walk_over(indices, &per_run), whole_rows ? inner : 1,
               whole_rows ? 1 : inner};
    int64_t runs = shape_size(&per_run.shape);
    parallel_for(runs, runs * job.run, gather_runs, &job);
    return true;
}
