/* Launches normalise.cl. */
#include "opencl/kernels/groups.h"
#include "opencl/runtime/kernels.h"

static void write_source(Text *source, const void *key) {
    NDDType dtype = *(const uint8_t *)key;
    source_begin(source, dtype == ND_FLOAT64);
    source_name_dtype(source, "INPUT", dtype);
    source_add_sums(source, dtype, true);
    text_append(source, "%s%s%s", source_groups, source_rows, source_normalise);
}

static void pass_arguments(Invocation *invocation, const Kernel *kernel) {
    NDDType dtype = kernel->operands[0].dtype;
    Scalar epsilon = scalar_from_double(dtype, kernel->normalise.epsilon);
    const Operand *statistics = &kernel->operands[kernel->input_count + kernel->output_count - 1];
    Kernel without_statistics = *kernel;
    without_statistics.output_count = 1;
    pass_all_operands(invocation, &without_statistics);
    pass_memory(invocation, statistics->buffer->memory);
    pass_long(invocation, kernel->output_count > 1);
    pass_long(invocation, kernel->normalise.centres);
    pass_bytes(invocation, &epsilon, nd_dtype_size(dtype));
}

bool opencl_run_normalise(Driver *driver, const Kernel *kernel) {
    uint8_t key = (uint8_t)kernel->operands[0].dtype;
    Invocation invocation;
    return invocation_begin(&invocation, driver, write_source, &key, sizeof key) &&
           launch_over_rows(&invocation, kernel, pass_arguments);
}
