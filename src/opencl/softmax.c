/* Launches softmax.cl. */
#include "opencl/compile.h"

typedef struct Key {
    uint8_t result;
    uint8_t input;
    uint8_t label;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    static const char *const results[] = {"PROBABILITIES", "LOGARITHMS", "CROSS_ENTROPY"};
    const Key *key = key_bytes;
    source_begin(source, key->input == ND_FLOAT64 || key->label == ND_FLOAT64);
    source_name_dtype(source, "INPUT", key->input);
    source_name_dtype(source, "LABEL", key->label);
    text_append(source, "#define RESULT_%s\n%s%s", results[key->result], source_groups,
                source_softmax);
}

bool opencl_run_softmax(Driver *driver, const Kernel *kernel) {
    const Operand *input = &kernel->operands[0];
    bool has_labels = kernel->softmax.result == SOFTMAX_CROSS_ENTROPY;
    /* Without labels, the input fills that argument and is not read through it. */
    const Operand *labels = &kernel->operands[has_labels ? 1 : 0];
    Key key = {(uint8_t)kernel->softmax.result, (uint8_t)input->dtype, (uint8_t)labels->dtype};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    NDDType real = dtype_widened(input->dtype);
    Scalar scale = scalar_from_double(real, kernel->softmax.scale);

    pass_operand(&invocation, input);
    pass_operand(&invocation, labels);
    pass_operand(&invocation, kernel_output(kernel));
    pass_memory(&invocation, driver->status);
    pass_bytes(&invocation, &scale, nd_dtype_size(real));
    return invocation_launch_rows(&invocation, &input->layout) &&
           driver_check_indices(driver, kernel);
}
