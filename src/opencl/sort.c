/* Launches the passes of sort.cl. */
#include "opencl/compile.h"

enum {
    FIRST_RUN = 32 /* a power of two */
};

static void write_source(Text *source, const void *key) {
    NDDType dtype = *(const uint8_t *)key;
    source_begin(source, dtype == ND_FLOAT64);
    source_name_dtype(source, "KEY", dtype);
    text_append(source, "#define FIRST_RUN %d\n%s", FIRST_RUN, source_sort);
}

bool opencl_sort_into(Driver *driver, const Operand *keys, bool descends, cl_mem target,
                      int64_t offset) {
    uint8_t dtype = (uint8_t)keys->dtype;
    Invocation invocation;
    bool queued = invocation_begin(&invocation, driver, write_source, &dtype, sizeof dtype);
    Layout dense = layout_dense(&keys->layout.shape);
    int merges = 0;
    while ((int64_t)FIRST_RUN << merges < dense.shape.dims[1]) {
        merges++;
    }
    /* Passes alternate between the two places, so that the last one ends in the target. */
    const cl_mem memories[] = {target, driver->scratch};
    const int64_t offsets[] = {offset, 0};
    for (int pass = 0; pass <= merges && queued; pass++) {
        int to = (merges - pass) % 2;
        pass_operand(&invocation, keys);
        pass_layout(&invocation, &dense);
        pass_memory(&invocation, memories[1 - to]);
        pass_long(&invocation, offsets[1 - to]);
        pass_memory(&invocation, memories[to]);
        pass_long(&invocation, offsets[to]);
        pass_long(&invocation, pass == 0 ? 0 : (int64_t)FIRST_RUN << (pass - 1));
        pass_long(&invocation, descends);
        queued = invocation_launch_items(&invocation, shape_size(&dense.shape));
    }
    return queued;
}

bool opencl_run_sort(Driver *driver, const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    size_t bytes = (size_t)shape_size(&output->layout.shape) * sizeof(cl_long);
    return driver_reserve_scratch(driver, bytes) &&
           opencl_sort_into(driver, &kernel->operands[0], kernel->sort.descends,
                            output->buffer->memory, output->layout.offset);
}
