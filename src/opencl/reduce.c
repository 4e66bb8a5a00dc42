/* Launches the passes of reduce.cl. */
#include "opencl/compile.h"

enum {
    TERMS_PER_LANE = 64,
    LARGEST_PARTIAL = 16, /* bytes */
    IN_OPERAND = -1,
};

typedef struct Key {
    uint8_t fold;
    uint8_t result;
    uint8_t input;
    uint8_t output;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    static const char *const folds[FOLD_LIMIT] = {"SUM",     "SUM_ABS", "SUM_SQUARES",
                                                  "PRODUCT", "MAX",     "MIN"};
    static const char *const results[] = {"VALUE", "MEAN", "ROOT", "POSITION"};
    const Key *key = key_bytes;
    source_begin(source, key->input == ND_FLOAT64 || key->output == ND_FLOAT64);
    source_name_dtype(source, "INPUT", key->input);
    source_name_dtype(source, "OUTPUT", key->output);
    text_append(source, "#define FOLD_%s\n#define RESULT_%s\n#define TERMS_PER_LANE %d\n%s%s",
                folds[key->fold], results[key->result], TERMS_PER_LANE, source_groups,
                source_reduce);
}

typedef struct Pass {
    int64_t length;
    int64_t source;
    bool by_columns;
    GroupShape group;
    int64_t parts;
} Pass;

static Pass plan_pass(const Invocation *invocation, int64_t outputs, int64_t length, int64_t source,
                      bool by_columns) {
    GroupShape group = group_shape(invocation, outputs, length, by_columns);
    int64_t parts = max_int64(divide_up(length, (int64_t)group.lanes * TERMS_PER_LANE), 1);
    return (Pass){length, source, by_columns, group, parts};
}

static bool launch_pass(Invocation *invocation, const Kernel *kernel, const ReducePlan *plan,
                        const Pass *pass, int64_t target) {
    pass_memory(invocation, kernel->operands[0].buffer->memory);
    pass_layout(invocation, &plan->kept);
    pass_layout(invocation, &plan->reduced);
    pass_memory(invocation, kernel_output(kernel)->buffer->memory);
    pass_long(invocation, kernel_output(kernel)->layout.offset);
    pass_memory(invocation, invocation->driver->scratch);
    const int64_t numbers[] = {pass->source, target,      plan->outputs,     pass->length,
                               plan->length, pass->parts, pass->group.lanes, pass->by_columns};
    for (size_t item = 0; item < sizeof numbers / sizeof *numbers; item++) {
        pass_long(invocation, numbers[item]);
    }
    return invocation_launch(invocation, divide_up(plan->outputs, pass->group.width) * pass->parts);
}

bool opencl_run_reduce(Driver *driver, const Kernel *kernel) {
    Key key = {(uint8_t)kernel->reduce.fold, (uint8_t)kernel->reduce.result,
               (uint8_t)kernel->operands[0].dtype, (uint8_t)kernel_output(kernel)->dtype};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    ReducePlan plan = reduce_plan(kernel);
    Pass pass = plan_pass(&invocation, plan.outputs, plan.length, IN_OPERAND, plan.by_columns);

    /* Passes alternate between two halves of the scratch memory, and each is smaller. */
    int64_t half = pass.parts > 1 ? plan.outputs * pass.parts : 1;
    if (!driver_reserve_scratch(driver, (size_t)half * 2 * LARGEST_PARTIAL)) {
        return false;
    }
    while (pass.parts > 1) {
        int64_t target = pass.source == 0 ? half : 0;
        if (!launch_pass(&invocation, kernel, &plan, &pass, target)) {
            return false;
        }
        pass = plan_pass(&invocation, plan.outputs, pass.parts, target, false);
    }
    return launch_pass(&invocation, kernel, &plan, &pass, IN_OPERAND);
}
