/* Checking indices before a kernel uses them, so that its threads cannot fail. */
#include "cpu/indices.h"

/* An index that is broadcast along an axis needs checking only once. */
static Layout without_repeats(const Layout *layout) {
    Layout distinct = *layout;
    for (int axis = 0; axis < distinct.shape.ndim; axis++) {
        if (distinct.strides[axis] == 0) {
            distinct.shape.dims[axis] = min_int64(distinct.shape.dims[axis], 1);
        }
    }
    return layout_simplified(&distinct);
}

bool indices_check(const Kernel *kernel, IndexMode mode) {
    if (mode == INDEX_CLIP || mode == INDEX_WRAP) {
        return true;
    }
    int64_t extent = kernel->operands[0].layout.shape.dims[1];
    int64_t lowest = mode == INDEX_PYTHON ? -extent : 0;
    Layout distinct = without_repeats(&kernel->operands[1].layout);
    Walk walk = walk_over(&kernel->operands[1], &distinct);
    int64_t total = shape_size(&distinct.shape);
    Tile tile;
    for (int64_t first = 0; first < total; first += TILE) {
        int count = (int)min_int64(TILE, total - first);
        const int64_t *indices = walk_load_indices(&walk, first, count, &tile);
        for (int item = 0; item < count; item++) {
            if (indices[item] < lowest || indices[item] >= extent) {
                return kernel_fail_index(kernel, walk_number(&walk, first + item));
            }
        }
    }
    return true;
}
