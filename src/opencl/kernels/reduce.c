/* Launches the passes of reduce.cl, or of reduce_serial.cl. */
#include "opencl/codegen/program_source.h"
#include "opencl/kernels/groups.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

#include <stddef.h>
#include <string.h>

enum {
    TERMS_PER_LANE = 64,    /* no total takes more in a row, */
    TERMS_PER_COLUMN = 256, /* but where a column has only a lane or two */
    STRANDS = 128,
    WIDEST_BLOCK = 1024,
    MOST_PLAIN_TERMS = 1024,
    FEWEST_TERMS_PER_BLOCK = 1 << 14,
    MOST_PARTIALS = 1 << 20, /* parts grow longer, rather than take more scratch memory */
    IN_OPERAND = -1,
};

typedef struct Key {
    uint8_t fold;
    uint8_t result;
    uint8_t input;
    uint8_t output;
    uint8_t is_serial;
    uint8_t is_plain;   /* serial, and too small to repay the build of vector loops */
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
static void write_terms(Text *source, const ProgramKey *key, bool is_serial) {
    if (key->length == 0) {
        text_append(source, "#define TERM_PARAMETERS __global const INPUT(stored) *input\n"
                            "#define TERM_ARGUMENTS input\n"
                            "#define TERM(position) INPUT(load)(input, position)\n");
        return;
    }
    text_append(source, "#define TERM_PARAMETERS ");
    program_write_parameters(source, key, true);
    text_append(source, "\n#define TERM_ARGUMENTS ");
    program_write_parameters(source, key, false);
    text_append(source,
                "\n#define TERM(position) compute_term(position, TERM_ARGUMENTS)\n"
                "static inline INPUT(value) compute_term(%s element, TERM_PARAMETERS) {\n",
                is_serial ? "long" : "Count");
    program_write_positions(source, key, "at");
    program_write_instructions(source, key);
    text_append(source, "    return r%d;\n}\n", key->results[0]);
}

static void write_source(Text *source, const void *key_bytes) {
    static const char *const folds[FOLD_LIMIT] = {"SUM",     "SUM_ABS", "SUM_SQUARES",
                                                  "PRODUCT", "MAX",     "MIN"};
    static const char *const results[] = {"VALUE", "MEAN", "ROOT", "ROOT_MEAN", "POSITION"};
    const Key *key = key_bytes;
    bool uses_double = key->input == ND_FLOAT64 || key->output == ND_FLOAT64;
    if (key->program.length > 0) {
        program_write_helpers(source, &key->program, uses_double);
    } else {
        source_begin(source, uses_double);
    }
    source_name_dtype(source, "INPUT", key->input);
    source_name_dtype(source, "OUTPUT", key->output);
    write_terms(source, &key->program, key->is_serial);
    bool rounds = dtype_is_float(key->input) && key->fold != FOLD_MAX && key->fold != FOLD_MIN;
    if (rounds) {
        source_add_sums(source, key->input, true);
    }
    text_append(source, "#define FOLD_%s\n#define RESULT_%s\n%s%s", folds[key->fold],
                results[key->result], rounds ? source_fold_scaled : source_fold_plain, source_fold);
    if (key->is_serial) {
        text_append(source, "#define PLAIN %d\n#define STRANDS %d\n#define WIDEST_BLOCK %d\n%s",
                    key->is_plain, STRANDS, WIDEST_BLOCK, source_reduce_serial);
    } else {
        text_append(source, "%s%s", source_groups, source_reduce);
    }
}

typedef struct Pass {
    int64_t length;
    int64_t source;
    bool by_columns;
    GroupShape group; /* on a serial device, the lanes are a work-item's totals for one output */
    int64_t part_length;
    int64_t parts;
} Pass;

/* Rows too short for strands are taken side by side, as columns are. */
static void shape_serial_pass(Pass *pass, const ReducePlan *plan) {
    const NDShape *terms = &plan->reduced.shape;
    int64_t run = terms->dims[terms->ndim - 1];
    pass->by_columns = pass->by_columns || pass->length <= TERMS_PER_LANE;
    if (pass->by_columns || pass->source != IN_OPERAND) {
        pass->group = (GroupShape){1, WIDEST_BLOCK};
        return;
    }
    int lanes = (int)min_int64(run, STRANDS);
    int64_t part_length = min_int64(pass->length, (int64_t)lanes * TERMS_PER_LANE);
    pass->group = (GroupShape){lanes, (int)divide_up(FEWEST_TERMS_PER_BLOCK, part_length)};
}

static Pass plan_pass(const Invocation *invocation, const ReducePlan *plan, int64_t length,
                      int64_t source) {
    Pass pass = {length, source, source == IN_OPERAND && plan->by_columns};
    if (invocation->driver->is_serial) {
        shape_serial_pass(&pass, plan);
    } else {
        pass.group = group_shape(invocation, plan->outputs, length, pass.by_columns);
    }
    bool is_serial_column = invocation->driver->is_serial && pass.by_columns;
    int64_t shared = max_int64((int64_t)pass.group.lanes * TERMS_PER_LANE, TERMS_PER_COLUMN);
    int64_t most_parts = max_int64(MOST_PARTIALS / plan->outputs, 1);
    pass.part_length =
        max_int64(is_serial_column ? TERMS_PER_COLUMN : shared, divide_up(length, most_parts));
    pass.parts = max_int64(divide_up(length, pass.part_length), 1);
    return pass;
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
    pass_memory(invocation, invocation->driver->scratch.memory);
    int share = invocation->driver->is_serial ? pass->group.width : pass->group.lanes;
    int64_t divisor = reduce_divisor(&kernel->reduce, plan->length);
    const int64_t numbers[] = {pass->source,      target,           plan->outputs,
                               pass->length,      divisor,          pass->parts,
                               pass->part_length, pass->by_columns, share};
    for (size_t item = 0; item < sizeof numbers / sizeof *numbers; item++) {
        pass_long(invocation, numbers[item]);
    }
    return invocation_launch(invocation, divide_up(plan->outputs, pass->group.width) * pass->parts);
}

static void describe(Reduction *reduction, const Kernel *kernel, bool is_serial) {
    reduction->kernel = kernel;
    reduction->plan = reduce_plan(kernel);
    reduction->key =
        (Key){(uint8_t)kernel->reduce.fold, (uint8_t)kernel->reduce.result,
              (uint8_t)reduce_term_dtype(kernel), (uint8_t)kernel_output(kernel)->dtype, is_serial};
    int64_t length = reduction->plan.length;
    reduction->key.is_plain = is_serial && length <= TERMS_PER_LANE &&
                              reduction->plan.outputs * length <= MOST_PLAIN_TERMS;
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
    describe(&reduction, kernel, driver->is_serial);
    size_t key_size = offsetof(Key, program) + program_key_size(&reduction.key.program);
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &reduction.key, key_size)) {
        return false;
    }
    const ReducePlan plan = reduction.plan;
    Pass pass = plan_pass(&invocation, &plan, plan.length, IN_OPERAND);

    /* Passes alternate between two halves of the scratch memory, and each is smaller. */
    int64_t half = pass.parts > 1 ? plan.outputs * pass.parts : 1;
    size_t largest_partial = reduction.key.input == ND_FLOAT64 ? 24 : 16;
    if (!memory_reserve(driver, (size_t)half * 2 * largest_partial)) {
        return false;
    }
    while (pass.parts > 1) {
        int64_t target = pass.source == 0 ? half : 0;
        if (!launch_pass(&invocation, &reduction, &pass, target)) {
            return false;
        }
        pass = plan_pass(&invocation, &plan, pass.parts, target);
    }
    return launch_pass(&invocation, &reduction, &pass, IN_OPERAND);
}
