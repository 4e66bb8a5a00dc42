/* Interprets an element-wise program one tile at a time, so that intermediate values stay in the
 * first-level cache. Dense operands are read and written where they lie. */
#include "cpu/kernels.h"

#include "cpu/parallel.h"
#include "cpu/walk.h"

enum {
    ARENA_BYTES = 64 << 10,
    NO_OUTPUT = -1
};

typedef struct Step {
    MapLoop loop;
    MapLoop round;
    int slot;      /* where the result goes in the arena */
    int output;    /* an output that the result may go straight to instead */
    bool constant; /* the same in every tile, so computed once */
} Step;

typedef struct Plan {
    const Kernel *kernel;
    int64_t count;
    int tile;
    size_t slot_bytes;
    Walk walks[PROGRAM_MOST_OPERANDS];
    Step steps[PROGRAM_MOST_INSTRUCTIONS];
    int last_use[PROGRAM_MOST_INSTRUCTIONS];
} Plan;

static void find_last_uses(Plan *plan) {
    const Program *program = &plan->kernel->program;
    for (Register here = 0; here < program->length; here++) {
        const Instruction *instruction = &program->instructions[here];
        plan->last_use[here] = here;
        for (int item = 0; item < opcode_arity(instruction->opcode); item++) {
            plan->last_use[instruction->arguments[item]] = here;
        }
    }
    for (int output = 0; output < plan->kernel->output_count; output++) {
        plan->last_use[program->results[output]] = program->length;
    }
}

static void choose_loops(Plan *plan, Register here) {
    const Instruction *instructions = plan->kernel->program.instructions;
    Opcode opcode = instructions[here].opcode;
    Compute compute = dtype_compute(instructions[here].dtype);
    Step *step = &plan->steps[here];
    *step = (Step){.output = NO_OUTPUT, .constant = opcode == OP_CONSTANT};
    if (opcode == OP_LOAD) {
        const Layout *layout = &plan->walks[instructions[here].arguments[0]].layout;
        step->constant = layout->shape.ndim == 1 && layout->strides[0] == 0;
    } else if (opcode_arity(opcode) > 0) {
        Compute from = dtype_compute(instructions[instructions[here].arguments[0]].dtype);
        step->loop =
            opcode == OP_CONVERT ? loops.convert[from][compute] : loops.map[opcode][compute];
        step->round = loops.round[instructions[here].dtype];
    }
}

/* A result never shares a slot with its own arguments, which a conversion could overrun. */
static int assign_slots(Plan *plan) {
    const Program *program = &plan->kernel->program;
    int busy_until[PROGRAM_MOST_INSTRUCTIONS];
    int slot_count = 0;
    for (Register here = 0; here < program->length; here++) {
        Step *step = &plan->steps[here];
        step->slot = step->constant ? slot_count : 0;
        while (step->slot < slot_count && busy_until[step->slot] >= here) {
            step->slot++;
        }
        slot_count += step->slot == slot_count;
        busy_until[step->slot] = step->constant ? program->length : plan->last_use[here];
    }
    return slot_count;
}

/* Writing an output early is safe unless the program still needs what it held before. */
static bool may_write_early(const Plan *plan, Register here, const Operand *output) {
    const Program *program = &plan->kernel->program;
    for (Register load = 0; load < program->length; load++) {
        const Instruction *instruction = &program->instructions[load];
        if (instruction->opcode == OP_LOAD && plan->last_use[load] > here &&
            plan->kernel->operands[instruction->arguments[0]].buffer == output->buffer) {
            return false;
        }
    }
    return plan->steps[here].loop != NULL;
}

static void make_plan(Plan *plan, const Kernel *kernel) {
    const Program *program = &kernel->program;
    plan->kernel = kernel;
    plan->count = shape_size(&kernel_output(kernel)->layout.shape);
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        plan->walks[item] = walk_over(&kernel->operands[item], &kernel->operands[item].layout);
    }
    find_last_uses(plan);
    size_t width = sizeof(float);
    for (Register here = 0; here < program->length; here++) {
        choose_loops(plan, here);
        size_t own_width = compute_size(dtype_compute(program->instructions[here].dtype));
        width = own_width > width ? own_width : width;
    }
    for (int output = 0; output < kernel->output_count; output++) {
        Register result = program->results[output];
        if (may_write_early(plan, result, kernel_output(kernel) + output)) {
            plan->steps[result].output = kernel->input_count + output;
        }
    }
    size_t slot_count = (size_t)assign_slots(plan);
    plan->tile = TILE;
    while ((size_t)plan->tile * width * slot_count > ARENA_BYTES) {
        plan->tile /= 2;
    }
    plan->slot_bytes = (size_t)plan->tile * width;
}

static const void *run_source(const Plan *plan, Register here, int64_t first, int count,
                              void *slot) {
    const Program *program = &plan->kernel->program;
    const Instruction *instruction = &program->instructions[here];
    if (instruction->opcode == OP_LOAD) {
        return walk_load(&plan->walks[instruction->arguments[0]], first, count, slot);
    }
    if (instruction->opcode == OP_CONSTANT) {
        const Scalar *value = &program->constants[instruction->arguments[0]];
        loops.load[dtype_widened(instruction->dtype)](slot, value, 0, count);
        return slot;
    }
    int64_t *positions = slot;
    for (int item = 0; item < count; item++) {
        positions[item] = first + item;
    }
    return slot;
}

static const void *run_step(const Plan *plan, Register here, int64_t first, int count,
                            const void *const *registers, void *slot) {
    const Step *step = &plan->steps[here];
    if (step->loop == NULL) {
        return run_source(plan, here, first, count, slot);
    }
    void *direct =
        step->output != NO_OUTPUT ? walk_direct(&plan->walks[step->output], first, count) : NULL;
    void *result = direct != NULL ? direct : slot;
    const uint8_t *arguments = plan->kernel->program.instructions[here].arguments;
    step->loop(result, registers[arguments[0]], registers[arguments[1]], registers[arguments[2]],
               count);
    if (step->round != NULL) {
        step->round(result, result, NULL, NULL, count);
    }
    return result;
}

static void store_outputs(const Plan *plan, int64_t first, int count,
                          const void *const *registers) {
    const Kernel *kernel = plan->kernel;
    for (int output = 0; output < kernel->output_count; output++) {
        const Walk *walk = &plan->walks[kernel->input_count + output];
        const void *values = registers[kernel->program.results[output]];
        if (values != walk_direct(walk, first, count)) {
            walk_store(walk, first, count, values);
        }
    }
}

static void run_tiles(const void *job, int64_t first_tile, int64_t end_tile) {
    const Plan *plan = job;
    _Alignas(64) char arena[ARENA_BYTES];
    const void *registers[PROGRAM_MOST_INSTRUCTIONS] = {0};
    for (int64_t tile = first_tile; tile < end_tile; tile++) {
        int64_t first = tile * plan->tile;
        int count = (int)min_int64(plan->tile, plan->count - first);
        for (Register here = 0; here < plan->kernel->program.length; here++) {
            const Step *step = &plan->steps[here];
            if (!step->constant || tile == first_tile) {
                void *slot = arena + (size_t)step->slot * plan->slot_bytes;
                registers[here] = run_step(plan, here, first, count, registers, slot);
            }
        }
        store_outputs(plan, first, count, registers);
    }
}

bool cpu_run_program(const Kernel *kernel) {
    Plan plan;
    make_plan(&plan, kernel);
    parallel_for(divide_up(plan.count, plan.tile), plan.count, run_tiles, &plan);
    return true;
}
