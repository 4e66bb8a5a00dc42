/* Turning indices of any dtype into positions. */

#include "cpu/runtime/kernels.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"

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
            if (indices[item] < check.lowest || indices[item] >= check.extent) {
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

static void resolve_range(const void *job, int64_t start, int64_t end) {
    const Kernel *kernel = job;
    const ResolveKernel resolve = kernel->resolve;
    Walk walk = walk_over(kernel->operands, &kernel->operands[0].layout);
    int64_t *positions = operand_elements(kernel_output(kernel));
    Tile tile;
    for (int64_t first = start; first < end; first += TILE) {
        int count = (int)min_int64(TILE, end - first);
        const int64_t *indices = walk_load_indices(&walk, first, count, &tile);
        for (int item = 0; item < count; item++) {
            positions[first + item] = position_of(indices[item], resolve);
        }
    }
}

bool cpu_run_resolve(const Kernel *kernel) {
    if (!indices_check(kernel)) {
        return false;
    }
    int64_t count = shape_size(&kernel_output(kernel)->layout.shape);
    parallel_for(count, count, resolve_range, kernel);
    return true;
}
