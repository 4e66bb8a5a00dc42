/* Sorts the positions, then launches scatter.cl. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    SHORTEST_BLOCK = 256
};

typedef struct Key {
    uint8_t dtype;
    uint8_t adds;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin(source, key->dtype == ND_FLOAT64);
    source_name_dtype(source, "VALUE", key->dtype);
    source_add_sums(source, key->dtype, false); /* a block's sum has room for one double */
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

/* Scratch memory holds the sort's own entries, then the order, and then the blocks' sums. */
typedef struct Plan {
    Layout order;
    int64_t sums_start;
    Layout blocks;
    int64_t block_length; /* a power of two near the root of the length */
} Plan;

static Plan make_plan(const NDShape *values, const NDShape *positions) {
    Plan plan = {.sums_start = 2 * shape_size(positions), .block_length = SHORTEST_BLOCK};
    Layout order = layout_dense(positions);
    order.offset = shape_size(positions);
    plan.order = layout_broadcast(&order, values);
    while (plan.block_length < values->dims[1] / plan.block_length) {
        plan.block_length *= 2;
    }
    /* The block that ends with the last rank is never taken whole. */
    NDShape blocks = *values;
    blocks.dims[1] = (values->dims[1] - 1) / plan.block_length;
    plan.blocks = layout_dense(&blocks);
    return plan;
}

static bool launch(Invocation *invocation, const Kernel *kernel, const Plan *plan,
                   bool sums_blocks) {
    pass_all_operands(invocation, kernel);
    pass_memory(invocation, invocation->driver->scratch.memory);
    pass_layout(invocation, &plan->order);
    pass_long(invocation, plan->sums_start);
    pass_layout(invocation, &plan->blocks);
    pass_long(invocation, plan->block_length);
    pass_long(invocation, sums_blocks);
    const Layout *cells = sums_blocks ? &plan->blocks : &kernel->operands[0].layout;
    return invocation_launch_items(invocation, shape_size(&cells->shape));
}

bool opencl_run_scatter(Driver *driver, const Kernel *kernel) {
    const Operand *values = &kernel->operands[0];
    Operand positions = distinct_rows(&kernel->operands[1]);
    Plan plan = make_plan(&values->layout.shape, &positions.layout.shape);
    int64_t sums = kernel->scatter.adds ? shape_size(&plan.blocks.shape) : 0;
    if (!memory_reserve(driver, (size_t)(plan.sums_start + sums) * sizeof(cl_long))) {
        return false;
    }
    Sorting sorting = {
        .keys = &positions,
        .fits_32_bits = kernel_output(kernel)->layout.shape.dims[1] <= INT32_MAX,
        .target = driver->scratch.memory,
        .target_offset = plan.order.offset,
    };
    Key key = {(uint8_t)values->dtype, kernel->scatter.adds};
    Invocation invocation;
    return opencl_sort(driver, &sorting) &&
           invocation_begin(&invocation, driver, write_source, &key, sizeof key) &&
           (sums == 0 || launch(&invocation, kernel, &plan, true)) &&
           launch(&invocation, kernel, &plan, false);
}
