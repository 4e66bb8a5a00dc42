/* Launches gather.cl. */
#include "opencl/compile.h"

typedef struct Key {
    uint8_t mode;
    uint8_t element_size;
    uint8_t index;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    static const char *const modes[] = {"CLIP", "WRAP", "RAISE", "PYTHON"};
    static const char *const elements[] = {
        [1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
    const Key *key = key_bytes;
    source_begin(source, key->index == ND_FLOAT64);
    source_name_dtype(source, "INDEX", key->index);
    text_append(source, "#define MODE_%s\n#define ELEMENT %s\n%s", modes[key->mode],
                elements[key->element_size], source_gather);
}

bool opencl_run_gather(Driver *driver, const Kernel *kernel) {
    Key key = {(uint8_t)kernel->gather.mode, (uint8_t)nd_dtype_size(kernel->operands[0].dtype),
               (uint8_t)kernel->operands[1].dtype};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    for (int item = 0; item < 3; item++) {
        pass_operand(&invocation, &kernel->operands[item]);
    }
    pass_memory(&invocation, driver->status);
    int64_t count = shape_size(&kernel_output(kernel)->layout.shape);
    return invocation_launch(&invocation, divide_up(count, invocation.group_size)) &&
           (!kernel_checks_indices(kernel) || driver_check_indices(driver, kernel));
}
