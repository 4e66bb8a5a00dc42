/* Launches indices.cl. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"

typedef struct Key {
    uint8_t mode;
    uint8_t index;
    uint8_t is_checked;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    static const char *const modes[] = {[INDEX_CLIP] = "CLIP",
                                        [INDEX_WRAP] = "WRAP",
                                        [INDEX_RAISE] = "BOUNDED",
                                        [INDEX_UNBOUNDED] = "UNBOUNDED"};
    const Key *key = key_bytes;
    source_begin(source, key->index == ND_FLOAT64);
    source_name_dtype(source, "INDEX", key->index);
    text_append(source, "#define MODE_%s\n#define IS_CHECKED %d\n%s", modes[key->mode],
                key->is_checked, source_indices);
}

bool opencl_run_resolve(Driver *driver, const Kernel *kernel) {
    IndexCheck check = kernel_index_check(kernel);
    Operand indices = kernel->operands[0];
    indices.layout = layout_simplified(&indices.layout);
    IndexMode mode = kernel->resolve.mode == INDEX_PYTHON ? INDEX_RAISE : kernel->resolve.mode;
    Key key = {(uint8_t)mode, (uint8_t)indices.dtype, check.indices != NULL};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    int64_t count = shape_size(&indices.layout.shape);
    pass_operand(&invocation, &indices);
    pass_operand(&invocation, kernel_output(kernel));
    pass_memory(&invocation, driver->status.word);
    pass_long(&invocation, count);
    pass_long(&invocation, check.lowest);
    pass_long(&invocation, check.extent);
    pass_long(&invocation, kernel->resolve.extent);
    return invocation_launch_items(&invocation, count);
}
