/* Launches rotate.cl. */
#include "opencl/kernels/groups.h"
#include "opencl/runtime/kernels.h"

enum {
    /* Each work-item has its rows' starts to find, so it takes several places. */
    PLACES_PER_LANE = 4,
    MOST_LANES = 64,
};

static void write_source(Text *source, const void *key) {
    (void)key;
    source_begin(source, false);
    text_append(source, "%s", source_rotate);
}

static int64_t row_length(const Operand *operand) {
    return operand->layout.shape.dims[operand->layout.shape.ndim - 1];
}

bool opencl_run_rotate(Driver *driver, const Kernel *kernel) {
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, "", 1)) {
        return false;
    }
    for (int input = 0; input < kernel->input_count; input++) {
        Operand starts = kernel->operands[input];
        starts.layout.shape.ndim--;
        starts.layout = layout_simplified(&starts.layout);
        pass_operand(&invocation, &starts);
    }
    const Operand *output = kernel_output(kernel);
    int64_t features = row_length(output);
    int64_t pairs = row_length(&kernel->operands[1]);
    int64_t rows = shape_size(&output->layout.shape) / features;
    int64_t lanes = driver->is_serial
                        ? 1
                        : power_of_two_covering((features - pairs) / PLACES_PER_LANE, MOST_LANES);
    pass_memory(&invocation, output->buffer->memory);
    const int64_t numbers[] = {
        output->layout.offset,    rows, features, pairs, lanes, kernel->rotate.pairs_neighbours,
        kernel->rotate.turns_back};
    for (size_t item = 0; item < sizeof numbers / sizeof *numbers; item++) {
        pass_long(&invocation, numbers[item]);
    }
    return invocation_launch_items(&invocation, rows * lanes);
}
