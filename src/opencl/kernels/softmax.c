/* Launches softmax.cl. */
#include "opencl/kernels/groups.h"
#include "opencl/runtime/kernels.h"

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
    source_add_sums(source, key->input, true);
    text_append(source, "#define RESULT_%s\n%s%s%s", results[key->result], source_groups,
                source_rows, source_softmax);
}

/* Without labels, the input fills that argument and is not read through it. */
static const Operand *labels_of(const Kernel *kernel) {
    return &kernel->operands[kernel->softmax.result == SOFTMAX_CROSS_ENTROPY ? 1 : 0];
}

static void pass_arguments(Invocation *invocation, const Kernel *kernel) {
    NDDType real = dtype_widened(kernel->operands[0].dtype);
    Scalar scale = scalar_from_double(real, kernel->softmax.scale);
    pass_operand(invocation, &kernel->operands[0]);
    pass_operand(invocation, labels_of(kernel));
    pass_operand(invocation, kernel_output(kernel));
    pass_memory(invocation, invocation->driver->status.word);
    pass_bytes(invocation, &scale, nd_dtype_size(real));
}

bool opencl_run_softmax(Driver *driver, const Kernel *kernel) {
    Key key = {(uint8_t)kernel->softmax.result, (uint8_t)kernel->operands[0].dtype,
               (uint8_t)labels_of(kernel)->dtype};
    Invocation invocation;
    return invocation_begin(&invocation, driver, write_source, &key, sizeof key) &&
           launch_over_rows(&invocation, kernel, pass_arguments);
}
