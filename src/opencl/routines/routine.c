/* Launches routine.cl. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"

enum {
    /* A routine's multiply-add, from global memory, costs as much as this many of a product's. */
    COST_OF_TERM = 32,
    FEWEST_MEMBERS = 32
};

typedef struct RoutineKey {
    uint8_t routine;
    bool is_double;
} RoutineKey;

/* As in routine.cl. */
typedef struct Arguments {
    cl_long starts[MOST_ROUTINE_OPERANDS];
    cl_long strides[MOST_ROUTINE_OPERANDS];
    cl_long items;
    cl_long parts;
    cl_int sizes[MOST_ROUTINE_SIZES];
} Arguments;

static void write_source(Text *source, const void *argument) {
#define BY_TEAM(name, function, file) [ROUTINE_##name] = {#function, source_##file, true},
#define IN_PARTS(name, function, file) [ROUTINE_##name] = {#function, source_##file, false},
    static const struct {
        const char *function;
        const char *text;
        bool is_by_team;
    } routines[] = {ROUTINES(BY_TEAM, IN_PARTS)};
    const RoutineKey *key = argument;
    source_begin(source, key->is_double);
    text_append(source, "#define T %s\n#define NAMED(name) JOIN(name##_, T)\n",
                key->is_double ? "double" : "float");
    text_append(source, "#define MOST_ROUTINE_OPERANDS %d\n#define MOST_ROUTINE_SIZES %d\n",
                MOST_ROUTINE_OPERANDS, MOST_ROUTINE_SIZES);
    text_append(source, "#define ROUTINE NAMED(%s)\n#define IS_BY_TEAM %d\n%s%s%s",
                routines[key->routine].function, routines[key->routine].is_by_team,
                source_routine_math, routines[key->routine].text, source_routine);
}

static void pass_job(Invocation *invocation, const Kernel *kernel) {
    Arguments arguments = {.items = routine_items(kernel), .parts = kernel->routine.parts};
    memcpy(arguments.sizes, kernel->routine.sizes, sizeof arguments.sizes);
    int count = kernel->input_count + kernel->output_count;
    for (int position = 0; position < MOST_ROUTINE_OPERANDS; position++) {
        const Operand *operand = &kernel->operands[position < count ? position : 0];
        int64_t size = (int64_t)dtype_size(operand->dtype);
        arguments.starts[position] = operand->layout.offset * size;
        arguments.strides[position] = operand->layout.strides[0] * size;
        pass_memory(invocation, operand->buffer->memory);
    }
    pass_bytes(invocation, &arguments, sizeof arguments);
    NDDType dtype = kernel->operands[0].dtype;
    Scalar number = scalar_from_double(dtype, kernel->routine.number);
    pass_bytes(invocation, &number, dtype_size(dtype));
}

/* A team that is larger than its item would only wait at more barriers. */
static int members_for(const Kernel *kernel, int most) {
    int64_t elements = shape_size(&kernel->operands[0].layout.shape) / routine_items(kernel);
    int members = most;
    while (members > FEWEST_MEMBERS && 2 * (int64_t)members > elements) {
        members /= 2;
    }
    return members;
}

bool opencl_run_routine(Driver *driver, const Kernel *kernel) {
    const RoutineKernel *routine = &kernel->routine;
    RoutineKey key = {(uint8_t)routine->routine, kernel->operands[0].dtype == ND_FLOAT64};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    pass_job(&invocation, kernel);
    int64_t items = routine_items(kernel);
    if (routine->parts == 0) {
        invocation.group_size = members_for(kernel, invocation.group_size);
        return invocation_launch_paced(&invocation, items, routine->work * COST_OF_TERM);
    }
    int64_t terms = divide_up(routine->work, routine->parts) * invocation.group_size;
    return invocation_launch_paced(&invocation,
                                   divide_up(items * routine->parts, invocation.group_size),
                                   terms * COST_OF_TERM);
}
