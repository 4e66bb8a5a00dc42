/* Launches sort_blocks.cl, and then sort_merge.cl until each row is one run. */
#include "opencl/kernels/groups.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

/* Powers of two. A span is at most two blocks. */
enum {
    BLOCK = 512,
    SPAN = 8,
    SERIAL_SPAN = 2 * BLOCK,
};

typedef struct Key {
    uint8_t dtype;
    uint8_t is_packed;
    uint8_t merges;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin(source, key->dtype == ND_FLOAT64);
    source_name_dtype(source, "KEY", key->dtype);
    text_append(source, "#define BLOCK %d\n#define PACKED %d\n%s%s", BLOCK, key->is_packed,
                source_sort_order, key->merges ? source_sort_merge : source_sort_blocks);
}

static bool begin(Invocation *invocation, Driver *driver, const Sorting *sorting, bool merges) {
    const Operand *keys = sorting->keys;
    bool is_packed = (nd_dtype_size(keys->dtype) <= sizeof(cl_int) || sorting->fits_32_bits) &&
                     keys->layout.shape.dims[1] <= INT32_MAX;
    Key key = {(uint8_t)keys->dtype, is_packed, merges};
    return invocation_begin(invocation, driver, write_source, &key, sizeof key);
}

/* Passes alternate between scratch memory and the target, so that the last one ends in the target.
 */
static void pass_arguments(Invocation *invocation, const Sorting *sorting, int64_t run_length,
                           int passes_after) {
    const cl_mem memories[] = {sorting->target, invocation->driver->scratch.memory};
    const int64_t offsets[] = {sorting->target_offset, 0};
    int to = passes_after % 2;
    Layout dense = layout_dense(&sorting->keys->layout.shape);
    pass_operand(invocation, sorting->keys);
    pass_long(invocation, sorting->descends);
    pass_layout(invocation, &dense);
    pass_memory(invocation, memories[1 - to]);
    pass_long(invocation, offsets[1 - to]);
    pass_memory(invocation, memories[to]);
    pass_long(invocation, offsets[to]);
    pass_long(invocation, run_length);
    pass_long(invocation, passes_after == 0);
}

bool opencl_sort(Driver *driver, const Sorting *sorting) {
    const NDShape *shape = &sorting->keys->layout.shape;
    int64_t rows = shape->dims[0] * shape->dims[2];
    int64_t length = shape->dims[1];
    int64_t run_length = power_of_two_covering(length, BLOCK);
    int merges = 0;
    while (run_length << merges < length) {
        merges++;
    }
    Invocation invocation;
    if (!begin(&invocation, driver, sorting, false)) {
        return false;
    }
    pass_arguments(&invocation, sorting, run_length, merges);
    int64_t slots = rows * divide_up(length, run_length) * run_length;
    bool queued = invocation_launch(&invocation, divide_up(slots, BLOCK)) &&
                  (merges == 0 || begin(&invocation, driver, sorting, true));
    int64_t span = driver->is_serial ? SERIAL_SPAN : SPAN;
    for (int pass = 0; pass < merges && queued; pass++) {
        pass_arguments(&invocation, sorting, run_length << pass, merges - pass - 1);
        pass_long(&invocation, span);
        int64_t items = rows * divide_up(length, span);
        queued = invocation_launch(&invocation, divide_up(items, invocation.group_size));
    }
    return queued;
}

/* Only merges need scratch memory. They take as many of the outer slices at a time as fit it. */
bool opencl_run_sort(Driver *driver, const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    const NDShape *shape = &output->layout.shape;
    int64_t slice = shape_product(shape, 1, 3);
    int64_t slice_bytes = shape->dims[1] > BLOCK ? slice * (int64_t)sizeof(cl_long) : 0;
    int64_t allowance = (int64_t)memory_allowance(driver, MOST_PIECE_BYTES);
    int64_t most = slice_bytes > 0 ? max_int64(allowance / slice_bytes, 1) : shape->dims[0];
    most = min_int64(most, shape->dims[0]);
    Operand keys = kernel->operands[0];
    Sorting sorting = {
        .keys = &keys,
        .descends = kernel->sort.descends,
        .target = output->buffer->memory,
        .target_offset = output->layout.offset,
    };
    bool queued = memory_reserve(driver, (size_t)(most * slice_bytes));
    for (int64_t first = 0; first < shape->dims[0] && queued; first += most) {
        keys.layout.shape.dims[0] = min_int64(most, shape->dims[0] - first);
        queued = opencl_sort(driver, &sorting);
        keys.layout.offset += most * keys.layout.strides[0];
        sorting.target_offset += most * slice;
    }
    return queued;
}
