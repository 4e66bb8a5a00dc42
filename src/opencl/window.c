/* Launches window.cl. */
#include "opencl/invocation.h"
#include "opencl/kernels.h"

typedef struct Key {
    uint8_t dtype;
    uint8_t mode;
    uint8_t is_transposed;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin(source, key->dtype == ND_FLOAT64);
    source_name_dtype(source, "REAL", key->dtype);
    text_append(source, "#define MODE %d\n#define TRANSPOSED %d\n%s%s", key->mode,
                key->is_transposed, source_sliding, source_window);
}

bool opencl_run_window(Driver *driver, const Kernel *kernel) {
    const WindowKernel *pass = &kernel->window;
    Key key = {(uint8_t)kernel->operands[0].dtype, (uint8_t)pass->mode, pass->is_transposed};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    pass_operand(&invocation, &kernel->operands[0]);
    /* Without places, the input fills that argument and is not read through it. */
    pass_operand(&invocation, &kernel->operands[kernel->input_count - 1]);
    pass_operand(&invocation, kernel_output(kernel));
    pass_bytes(&invocation, &pass->window, sizeof pass->window);
    const NDShape *shape = &kernel_output(kernel)->layout.shape;
    return driver->is_serial ? invocation_launch(&invocation, shape_product(shape, 0, 2))
                             : invocation_launch_items(&invocation, shape_size(shape));
}
