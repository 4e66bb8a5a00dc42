/* Launches indices.cl. */
#include "opencl/invocation.h"
#include "opencl/kernels.h"

typedef struct Key {
    uint8_t mode;
    uint8_t index;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    static const char *const modes[] = {"CLIP", "WRAP", "CHECKED"};
    const Key *key = key_bytes;
    source_begin(source, key->index == ND_FLOAT64);
    source_name_dtype(source, "INDEX", key->index);
    text_append(source, "#define MODE_%s\n%s", modes[key->mode], source_indices);
}

bool opencl_run_resolve(Driver *driver, const Kernel *kernel) {
    IndexCheck check = kernel_index_check(kernel);
    Operand indices = kernel->operands[0];
    indices.layout = layout_simplified(&indices.layout);
    Key key = {(uint8_t)(check.indices != NULL ? INDEX_RAISE : kernel->resolve.mode),
               (uint8_t)indices.dtype};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    int64_t count = shape_size(&indices.layout.shape);
    pass_operand(&invocation, &indices);
    pass_operand(&invocation, kernel_output(kernel));
    pass_memory(&invocation, driver->status);
    pass_long(&invocation, count);
    pass_long(&invocation, check.lowest);
    pass_long(&invocation, kernel->resolve.extent);
    return invocation_launch_items(&invocation, count) && driver_check_indices(driver, kernel);
}
