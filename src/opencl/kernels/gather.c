/* Launches gather.cl. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"

static void write_source(Text *source, const void *element_size) {
    static const char *const elements[] = {
        [1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
    source_begin(source, false);
    text_append(source, "#define ELEMENT %s\n%s", elements[*(const uint8_t *)element_size],
                source_gather);
}

bool opencl_run_gather(Driver *driver, const Kernel *kernel) {
    uint8_t element_size = (uint8_t)nd_dtype_size(kernel->operands[0].dtype);
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &element_size, sizeof element_size)) {
        return false;
    }
    pass_all_operands(&invocation, kernel);
    return invocation_launch_items(&invocation, shape_size(&kernel_output(kernel)->layout.shape));
}
