/* Launches row_gradient.cl, and adds up its strips. */
#include "opencl/kernels/groups.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    STRIPS_PER_COMPUTE_UNIT = 4,
    /* Each strip has sums in scratch memory, and adds its terms plainly. */
    SHORTEST_STRIP = 16,
    LONGEST_STRIP = 256,
    STRIP_ELEMENTS = 1 << 15, /* that stay in the cache */
};

static void write_source(Text *source, const void *key) {
    (void)key;
    source_begin(source, false);
    text_append(source,
                "enum { ROW_UNIT = %d, ROW_MEAN = %d, ROW_MEAN_ERROR = %d, ROW_SCALE = %d,\n"
                "       ROW_INVERSE_SPREAD = %d, ROW_STATISTICS = %d };\n%s%s",
                ROW_UNIT, ROW_MEAN, ROW_MEAN_ERROR, ROW_SCALE, ROW_INVERSE_SPREAD, ROW_STATISTICS,
                source_groups, source_row_gradient);
}

static int64_t strip_length(const Driver *driver, int64_t rows, int64_t length) {
    int64_t to_fill = rows / ((int64_t)driver->limits.compute_units * STRIPS_PER_COMPUTE_UNIT);
    return max_int64(min_int64(min_int64(to_fill, STRIP_ELEMENTS / length), LONGEST_STRIP),
                     SHORTEST_STRIP);
}

bool opencl_run_row_gradient(Driver *driver, const Kernel *kernel) {
    const Operand *outputs = kernel_output(kernel);
    int64_t length = outputs[1].layout.shape.dims[1];
    int64_t rows = shape_size(&outputs[0].layout.shape) / length;
    int64_t strip = strip_length(driver, rows, length);
    int64_t strips = divide_up(rows, strip);
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, "", 1) ||
        !memory_reserve(driver, dtype_bytes(ND_FLOAT32, strips * 2 * length))) {
        return false;
    }
    for (int input = 0; input < kernel->input_count; input++) {
        pass_memory(&invocation, kernel->operands[input].buffer->memory);
        pass_long(&invocation, kernel->operands[input].layout.offset);
    }
    pass_memory(&invocation, outputs[0].buffer->memory);
    pass_memory(&invocation, strips > 1 ? driver->scratch.memory : outputs[1].buffer->memory);
    pass_long(&invocation, rows);
    pass_long(&invocation, length);
    pass_long(&invocation, strip);
    pass_long(&invocation, group_shape(&invocation, rows, length, false).lanes);
    pass_long(&invocation, kernel->normalise.centres);
    return invocation_launch(&invocation, strips) &&
           (strips == 1 ||
            opencl_add_parts(driver, driver->scratch.memory, strips, &outputs[1], false));
}
