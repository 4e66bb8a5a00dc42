/* Launches the passes of reduce.cl. */
#include "opencl/program_source.h"

#include <stddef.h>
#include <string.h>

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
    ProgramKey program; /* of length 0 if the terms are in memory */
} Key;

typedef struct Reduction {
    const Kernel *kernel;
    Kernel terms; /* its program, over the inputs alone */
    Operand inputs[REDUCED_MOST_INPUTS];
    Key key;
    ReducePlan plan;
} Reduction;

/* A computed term's position is the one that it would have in a dense array. */
static void write_terms(Text *source, const ProgramKey *key) {
    if (key->length == 0) {
        text_append(source, "#define TERM_PARAMETERS __global const INPUT(stored) *input\n"
                            "#define TERM(position) INPUT(load)(input, position)\n");
        return;
    }
    text_append(source, "#define TERM_PARAMETERS ");
    program_write_parameters(source, key, true);
    text_append(source, "\n#define TERM(position) compute_term(position, ");
    program_write_parameters(source, key, false);
    text_append(source,
                ")\nstatic inline INPUT(value) compute_term(Count element, TERM_PARAMETERS) {\n");
    program_write_element(source, key);
    text_append(source, "    return r%d;\n}\n", key->results[0]);
}

static void write_source(Text *source, const void *key_bytes) {
    static const char *const folds[FOLD_LIMIT] = {"SUM",     "SUM_ABS", "SUM_SQUARES",
                                                  "PRODUCT", "MAX",     "MIN"};
    static const char *const results[] = {"VALUE", "MEAN", "ROOT", "POSITION"};
    const Key *key = key_bytes;
    bool uses_double = key->input == ND_FLOAT64 || key->output == ND_FLOAT64;
    if (key->program.length > 0) {
        program_write_helpers(source, &key->program, uses_double);
    } else {
        source_begin(source, uses_double);
    }
    source_name_dtype(source, "INPUT", key->input);
    source_name_dtype(source, "OUTPUT", key->output);
    write_terms(source, &key->program);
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

static bool launch_pass(Invocation *invocation, const Reduction *reduction, const Pass *pass,
                        int64_t target) {
    const Kernel *kernel = reduction->kernel;
    const ReducePlan *plan = &reduction->plan;
    if (kernel->program.length > 0) {
        program_pass_arguments(invocation, &reduction->key.program, &reduction->terms);
    } else {
        pass_memory(invocation, kernel->operands[0].buffer->memory);
    }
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

static void describe(Reduction *reduction, const Kernel *kernel) {
    reduction->kernel = kernel;
    reduction->plan = reduce_plan(kernel);
    reduction->key =
        (Key){(uint8_t)kernel->reduce.fold, (uint8_t)kernel->reduce.result,
              (uint8_t)reduce_term_dtype(kernel), (uint8_t)kernel_output(kernel)->dtype};
    if (kernel->program.length > 0) {
        memcpy(reduction->inputs, kernel->operands, (size_t)kernel->input_count * sizeof(Operand));
        operands_simplify(reduction->inputs, kernel->input_count);
        reduction->terms =
            (Kernel){KERNEL_PROGRAM, kernel->input_count, 0, reduction->inputs, kernel->program};
        reduction->key.program = program_key(&reduction->terms);
    }
}

bool opencl_run_reduce(Driver *driver, const Kernel *kernel) {
    Reduction reduction;
    describe(&reduction, kernel);
    size_t key_size = offsetof(Key, program) + program_key_size(&reduction.key.program);
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &reduction.key, key_size)) {
        return false;
    }
    const ReducePlan plan = reduction.plan;
    Pass pass = plan_pass(&invocation, plan.outputs, plan.length, IN_OPERAND, plan.by_columns);

    /* Passes alternate between two halves of the scratch memory, and each is smaller. */
    int64_t half = pass.parts > 1 ? plan.outputs * pass.parts : 1;
    if (!driver_reserve_scratch(driver, (size_t)half * 2 * LARGEST_PARTIAL)) {
        return false;
    }
    while (pass.parts > 1) {
        int64_t target = pass.source == 0 ? half : 0;
        if (!launch_pass(&invocation, &reduction, &pass, target)) {
            return false;
        }
        pass = plan_pass(&invocation, plan.outputs, pass.parts, target, false);
    }
    return launch_pass(&invocation, &reduction, &pass, IN_OPERAND);
}
