/* Sorts the positions, then launches scatter.cl. */
#include "opencl/compile.h"

typedef struct Key {
    uint8_t dtype;
    uint8_t adds;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin(source, key->dtype == ND_FLOAT64);
    source_name_dtype(source, "VALUE", key->dtype);
    text_append(source, "#define ADDS %d\n%s", key->adds, source_scatter);
}

/* Positions that are the same for every row need sorting only once. */
static Operand distinct_rows(const Operand *positions) {
    Operand distinct = *positions;
    for (int axis = 0; axis < 3; axis += 2) {
        if (distinct.layout.strides[axis] == 0) {
            distinct.layout.shape.dims[axis] = 1;
        }
    }
    return distinct;
}

bool opencl_run_scatter(Driver *driver, const Kernel *kernel) {
    const Operand *values = &kernel->operands[0];
    Operand positions = distinct_rows(&kernel->operands[1]);
    int64_t count = shape_size(&positions.layout.shape);
    Key key = {(uint8_t)values->dtype, kernel->scatter.adds};
    Invocation invocation;
    if (!driver_reserve_scratch(driver, 2 * (size_t)count * sizeof(cl_long)) ||
        !opencl_sort_into(driver, &positions, false, driver->scratch, count) ||
        !invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    Layout order = layout_dense(&positions.layout.shape);
    order.offset = count;
    order = layout_broadcast(&order, &values->layout.shape);
    pass_all_operands(&invocation, kernel);
    pass_memory(&invocation, driver->scratch);
    pass_layout(&invocation, &order);
    return invocation_launch_items(&invocation, shape_size(&values->layout.shape));
}
