/* Eager code stores a value whenever a later operator might want it. A plan knows better, so it can
 * keep that value in a register. This is only for the host, since any other device would have to
 * compile the new program. */
#include "jit/passes.h"

typedef struct Merger {
    const Survey *survey;
    int last_step; /* of the two */
    NDShape shape;
    Program program;
    PlanOperand inputs[PROGRAM_MOST_INPUTS];
    Register loads[PROGRAM_MOST_INPUTS];
    int input_count;
    PlanOperand outputs[2 * PROGRAM_MOST_OUTPUTS];
    Register stores[2 * PROGRAM_MOST_OUTPUTS];
    int output_count;
    bool passes_value; /* from the first to the second */
} Merger;

static bool is_large_program(const Plan *plan, const Survey *survey, size_t position) {
    const PlanStep *step = &plan->steps.items[position];
    if (!step_may_be_joined(step, &survey->steps[position]) ||
        step->launch->kernel.kind != KERNEL_PROGRAM) {
        return false;
    }
    Operand operands[PROGRAM_MOST_OPERANDS];
    Kernel kernel = plan_launch_describe(step->launch, operands);
    /* A plain copy may be a transposition, which has a quicker way. */
    return !kernel_is_tiny(&kernel) && kernel.program.length > 1;
}

static bool is_same(const PlanOperand *left, const PlanOperand *right) {
    return left->buffer == right->buffer && layout_equal(&left->layout, &right->layout);
}

/* These return NO_NUMBER, or false, where the two cannot be joined. */
static Register add_load(Merger *self, PlanOperand operand) {
    Layout given = operand.layout;
    if (!layout_reshape(&given, &self->shape, &operand.layout)) {
        return NO_NUMBER;
    }
    for (int item = 0; item < self->output_count; item++) {
        if (self->outputs[item].buffer == operand.buffer) {
            /* A constant of 16 bits may have more digits until it is stored. */
            bool is_exact = self->program.instructions[self->stores[item]].opcode != OP_CONSTANT;
            self->passes_value = true;
            return is_exact && is_same(&self->outputs[item], &operand) ? self->stores[item]
                                                                       : NO_NUMBER;
        }
    }
    for (int item = 0; item < self->input_count; item++) {
        if (is_same(&self->inputs[item], &operand)) {
            return self->loads[item];
        }
    }
    if (self->input_count == PROGRAM_MOST_INPUTS) {
        return NO_NUMBER;
    }
    self->inputs[self->input_count] = operand;
    self->loads[self->input_count] = program_load(&self->program, self->input_count, operand.dtype);
    return self->loads[self->input_count++];
}

static Register add_instruction(Merger *self, const PlanLaunch *launch, Register here,
                                const Register *registers) {
    const Program *source = &launch->kernel.program;
    Instruction instruction = source->instructions[here];
    Program *program = &self->program;
    if (program->length == PROGRAM_MOST_INSTRUCTIONS) {
        return NO_NUMBER;
    }
    if (instruction.opcode == OP_LOAD) {
        return add_load(self, launch->operands[instruction.arguments[0]]);
    }
    if (instruction.opcode == OP_CONSTANT) {
        return program->constant_count < PROGRAM_MOST_CONSTANTS
                   ? program_constant(program, source->constants[instruction.arguments[0]],
                                      instruction.dtype)
                   : NO_NUMBER;
    }
    for (int item = 0; item < opcode_arity(instruction.opcode); item++) {
        instruction.arguments[item] = (uint8_t)registers[instruction.arguments[item]];
    }
    program->instructions[program->length] = instruction;
    return program->length++;
}

/* Nothing may be written that either reads from memory, or that the first has written. */
static bool add_store(Merger *self, PlanOperand operand, Register value) {
    Layout given = operand.layout;
    bool is_apart = layout_reshape(&given, &self->shape, &operand.layout);
    for (int item = 0; item < self->input_count; item++) {
        is_apart = is_apart && self->inputs[item].buffer != operand.buffer;
    }
    for (int item = 0; item < self->output_count; item++) {
        is_apart = is_apart && self->outputs[item].buffer != operand.buffer;
    }
    self->outputs[self->output_count] = operand;
    self->stores[self->output_count++] = value;
    return is_apart;
}

static bool add_program(Merger *self, const PlanLaunch *launch) {
    const Kernel *kernel = &launch->kernel;
    Register registers[PROGRAM_MOST_INSTRUCTIONS];
    bool is_added = true;
    for (Register here = 0; here < kernel->program.length && is_added; here++) {
        registers[here] = add_instruction(self, launch, here, registers);
        is_added = registers[here] != NO_NUMBER;
    }
    for (int item = 0; item < kernel->output_count && is_added; item++) {
        is_added = add_store(self, launch->operands[kernel->input_count + item],
                             registers[kernel->program.results[item]]);
    }
    return is_added;
}

/* Returns the bytes that the outputs which stay will take. */
static int64_t drop_unused_outputs(Merger *self, const Plan *plan) {
    int kept = 0;
    int64_t bytes = 0;
    for (int item = 0; item < self->output_count; item++) {
        int buffer = self->outputs[item].buffer;
        const Lifetime *lifetime = &self->survey->lifetimes[buffer];
        if (lifetime->is_seen_outside || lifetime->last > self->last_step) {
            self->outputs[kept] = self->outputs[item];
            self->stores[kept++] = self->stores[item];
            bytes += host_bytes(&plan->buffers.items[buffer]);
        }
    }
    self->output_count = kept;
    return bytes;
}

static PlanLaunch *create_merged(const Merger *self, Device *device) {
    PlanLaunch *launch = plan_launch_create(self->input_count + self->output_count);
    if (launch == NULL) {
        return NULL;
    }
    launch->device = device;
    launch->kernel =
        (Kernel){KERNEL_PROGRAM, self->input_count, self->output_count, NULL, self->program};
    memcpy(launch->operands, self->inputs, (size_t)self->input_count * sizeof(PlanOperand));
    for (int item = 0; item < self->output_count; item++) {
        launch->operands[self->input_count + item] = self->outputs[item];
        launch->kernel.program.results[item] = (uint8_t)self->stores[item];
    }
    return launch;
}

static bool is_worth_merging(Merger *self, const Plan *plan, size_t first) {
    const PlanLaunch *earlier = plan->steps.items[first].launch;
    const PlanLaunch *later = plan->steps.items[self->last_step].launch;
    const NDShape *shapes[] = {&earlier->operands->layout.shape, &later->operands->layout.shape};
    const StepFacts *facts = self->survey->steps;
    self->shape = *shapes[shapes[1]->ndim > shapes[0]->ndim];
    if (shape_size(shapes[0]) != shape_size(shapes[1]) ||
        facts[first].doubts != facts[self->last_step].doubts || !add_program(self, earlier) ||
        !add_program(self, later) || !self->passes_value) {
        return false;
    }
    int64_t bytes = drop_unused_outputs(self, plan);
    return self->output_count > 0 && self->output_count <= PROGRAM_MOST_OUTPUTS &&
           facts[first].bytes_before + bytes <= plan->peak_bytes;
}

/* The merged program takes the first one's place, and may then take in another. */
bool merge_programs(Plan *plan, const Survey *survey) {
    size_t first = SIZE_MAX;
    for (size_t item = 0; item < plan->steps.count; item++) {
        PlanStep *step = &plan->steps.items[item];
        if (step_is_bookkeeping(step)) {
            continue;
        }
        Merger merger = {survey, (int)item};
        bool is_large = is_large_program(plan, survey, item);
        if (!is_large || first == SIZE_MAX || !is_worth_merging(&merger, plan, first)) {
            first = is_large ? item : SIZE_MAX;
            continue;
        }
        PlanLaunch *merged = create_merged(&merger, step->launch->device);
        if (merged == NULL) {
            return false;
        }
        plan_step_clear(step);
        free(plan->steps.items[first].launch);
        plan->steps.items[first].launch = merged;
    }
    return true;
}
