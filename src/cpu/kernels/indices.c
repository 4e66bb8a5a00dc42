/* Turning indices of any dtype into positions. */

#include "cpu/runtime/kernels.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <stdatomic.h>

static bool is_allowed(int64_t index, const IndexCheck *check) {
    return index >= check->lowest && index < check->extent;
}

bool indices_check(const Kernel *kernel) {
    IndexCheck check = kernel_index_check(kernel);
    if (check.indices == NULL) {
        return true;
    }
    Walk walk = walk_over(check.indices, &check.indices->layout);
    int64_t total = shape_size(&walk.layout.shape);
    Tile tile;
    for (int64_t first = 0; first < total; first += TILE) {
        int count = (int)min_int64(TILE, total - first);
        const int64_t *indices = walk_load_indices(&walk, first, count, &tile);
        for (int item = 0; item < count; item++) {
            if (!is_allowed(indices[item], &check)) {
                return kernel_fail_index(kernel, walk_number(&walk, first + item));
            }
        }
    }
    return true;
}

static int64_t position_of(int64_t index, ResolveKernel resolve) {
    if ((uint64_t)index < (uint64_t)resolve.extent || resolve.mode == INDEX_UNBOUNDED) {
        return index;
    }
    if (resolve.mode == INDEX_CLIP) {
        return index < 0 ? 0 : resolve.extent - 1;
    }
    return (index % resolve.extent + resolve.extent) % resolve.extent;
}

typedef struct Job {
    const Kernel *kernel;
    atomic_bool *has_bad_index;
} Job;

/* Nearly always each index is its own position, which needs no branch to tell. */
static bool copy_if_in_range(int64_t *positions, const int64_t *indices, int count,
                             int64_t extent) {
    int64_t signs = 0;
    for (int item = 0; item < count; item++) {
        signs |= indices[item] | (extent - 1 - indices[item]);
    }
    memcpy(positions, indices, (size_t)count * sizeof *indices);
    return signs >= 0;
}

static void resolve_range(const void *argument, int64_t start, int64_t end) {
    const Job *job = argument;
    const Kernel *kernel = job->kernel;
    const ResolveKernel resolve = kernel->resolve;
    const IndexCheck check = kernel_index_check(kernel);
    Walk walk = walk_over(kernel->operands, &kernel->operands[0].layout);
    int64_t *positions = operand_elements(kernel_output(kernel));
    Tile tile;
    for (int64_t first = start; first < end; first += TILE) {
        int count = (int)min_int64(TILE, end - first);
        const int64_t *indices = walk_load_indices(&walk, first, count, &tile);
        if (copy_if_in_range(positions + first, indices, count, resolve.extent)) {
            continue;
        }
        for (int item = 0; item < count; item++) {
            if (check.indices != NULL && !is_allowed(indices[item], &check)) {
                *job->has_bad_index = true;
                return;
            }
            positions[first + item] = position_of(indices[item], resolve);
        }
    }
}

/* Threads may meet bad indices in any order, so the first is then looked for anew. */
bool cpu_run_resolve(const Kernel *kernel) {
    atomic_bool has_bad_index = false;
    int64_t count = shape_size(&kernel_output(kernel)->layout.shape);
    parallel_for(count, count, resolve_range, &(Job){kernel, &has_bad_index});
    return !has_bad_index || indices_check(kernel);
}
