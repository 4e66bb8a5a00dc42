/* Launches normalise.cl. */
#include "opencl/compile.h"

static void write_source(Text *source, const void *key) {
    NDDType dtype = *(const uint8_t *)key;
    source_begin(source, dtype == ND_FLOAT64);
    source_name_dtype(source, "INPUT", dtype);
    text_append(source, "%s%s", source_groups, source_normalise);
}

bool opencl_run_normalise(Driver *driver, const Kernel *kernel) {
    const Operand *input = &kernel->operands[0];
    uint8_t key = (uint8_t)input->dtype;
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    Scalar epsilon = scalar_from_double(input->dtype, kernel->normalise.epsilon);
    pass_all_operands(&invocation, kernel);
    pass_bytes(&invocation, &epsilon, nd_dtype_size(input->dtype));
    return invocation_launch_rows(&invocation, &input->layout);
}
