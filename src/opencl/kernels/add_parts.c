/* Launches add_parts.cl. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"

static void write_source(Text *source, const void *key) {
    NDDType dtype = *(const uint8_t *)key;
    source_begin(source, dtype == ND_FLOAT64);
    source_name_dtype(source, "REAL", dtype);
    source_add_sums(source, dtype, false);
    text_append(source, "%s", source_add_parts);
}

bool opencl_add_parts(Driver *driver, cl_mem parts, int64_t count, const Operand *target,
                      bool accumulates) {
    uint8_t key = (uint8_t)target->dtype;
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    int64_t size = shape_size(&target->layout.shape);
    pass_memory(&invocation, parts);
    pass_long(&invocation, count);
    pass_memory(&invocation, target->buffer->memory);
    pass_long(&invocation, target->layout.offset);
    pass_long(&invocation, size);
    pass_long(&invocation, accumulates);
    return invocation_launch_items(&invocation, size);
}
