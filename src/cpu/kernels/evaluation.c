/* Giving each instruction a loop and a slot, and running them. */
#include "cpu/kernels/evaluation.h"

enum {
    NO_OUTPUT = -1,
    /* Smaller arrays are likely to be in cache. */
    FEWEST_TO_FETCH = 1 << 20,
    CACHE_LINE = 64,
};

static void choose_loops(Evaluation *self, Register here) {
    const Instruction *instructions = self->program->instructions;
    const Instruction *instruction = &instructions[here];
    Opcode opcode = instruction->opcode;
    Step *step = &self->steps[here];
    *step = (Step){.output = NO_OUTPUT, .last_use = here, .constant = opcode == OP_CONSTANT};
    if (opcode == OP_LOAD) {
        const Layout *layout = &self->walks[instruction->arguments[0]].layout;
        step->constant = layout->shape.ndim == 1 && layout->strides[0] == 0;
    } else if (opcode_arity(opcode) > 0) {
        Compute compute = dtype_compute(instruction->dtype);
        Compute from = dtype_compute(instructions[instruction->arguments[0]].dtype);
        step->loop =
            opcode == OP_CONVERT ? loops.convert[from][compute] : loops.map[opcode][compute];
        step->round = loops.round[instruction->dtype];
    }
    for (int item = 0; item < opcode_arity(opcode); item++) {
        self->steps[instruction->arguments[item]].last_use = here;
    }
}

/* A result never shares a slot with its own arguments, which a conversion could overrun. */
static int assign_slots(Evaluation *self) {
    int busy_until[PROGRAM_MOST_INSTRUCTIONS];
    int slot_count = 0;
    for (Register here = 0; here < self->program->length; here++) {
        Step *step = &self->steps[here];
        int slot = step->constant ? slot_count : 0;
        while (slot < slot_count && busy_until[slot] >= here) {
            slot++;
        }
        slot_count += slot == slot_count;
        busy_until[slot] = step->constant ? self->program->length : step->last_use;
        step->slot = slot;
    }
    return slot_count;
}

/* Writing an output early is safe unless the program still needs what it held before. */
static bool may_write_early(const Evaluation *self, Register here, const Walk *output) {
    const Program *program = self->program;
    for (Register load = 0; load < program->length; load++) {
        const Instruction *instruction = &program->instructions[load];
        if (instruction->opcode == OP_LOAD && self->steps[load].last_use > here &&
            self->walks[instruction->arguments[0]].memory == output->memory) {
            return false;
        }
    }
    return self->steps[here].loop != NULL;
}

/* Memory would stand idle during a chain's long functions, so each fetches a share of the next
 * tile. A lone function needs no help, since it reads and writes as it goes. */
static void choose_fetching_steps(Evaluation *self) {
    self->fetching_steps = 0;
    if (self->count < FEWEST_TO_FETCH || self->program->length <= 2) {
        return;
    }
    for (Register here = 0; here < self->program->length; here++) {
        if (opcode_cost(self->program->instructions[here].opcode) >= LONG_FUNCTION_COST) {
            self->steps[here].turn = ++self->fetching_steps;
        }
    }
}

/* Inline, since gcc drops the call to a function that only prefetches. */
SPECIALISED void fetch_ahead(const Evaluation *self, int turn, int64_t next_tile) {
    int64_t share = self->tile / self->fetching_steps;
    int64_t first = next_tile + (turn - 1) * share;
    for (int item = 0; item < self->input_count + self->output_count; item++) {
        const Walk *walk = &self->walks[item];
        if (walk_is_dense(walk) && !walk->streams && first + share <= self->count) {
            const char *start = walk->memory + (walk->layout.offset + first) * walk->element_size;
            for (int64_t done = 0; done < share * walk->element_size; done += CACHE_LINE) {
                __builtin_prefetch(start + done);
            }
        }
    }
}

void evaluation_plan(Evaluation *evaluation) {
    const Program *program = evaluation->program;
    size_t width = sizeof(float);
    for (Register here = 0; here < program->length; here++) {
        choose_loops(evaluation, here);
        size_t own_width = compute_size(dtype_compute(program->instructions[here].dtype));
        width = own_width > width ? own_width : width;
    }
    for (int output = 0; output == 0 || output < evaluation->output_count; output++) {
        evaluation->steps[program->results[output]].last_use = program->length;
    }
    for (int output = 0; output < evaluation->output_count; output++) {
        int operand = evaluation->input_count + output;
        if (may_write_early(evaluation, program->results[output], &evaluation->walks[operand])) {
            evaluation->steps[program->results[output]].output = operand;
        }
    }
    choose_fetching_steps(evaluation);
    size_t slot_count = (size_t)assign_slots(evaluation);
    int tile = TILE;
    while ((size_t)tile * width * slot_count > ARENA_BYTES) {
        tile /= 2;
    }
    evaluation->tile = tile;
    evaluation->slot_bytes = (size_t)min_int64(tile, divide_up(evaluation->count, 16) * 16) * width;
}

static const void *run_source(const Evaluation *self, Register here, int64_t first, int count,
                              void *slot) {
    const Instruction *instruction = &self->program->instructions[here];
    if (instruction->opcode == OP_LOAD) {
        return walk_load(&self->walks[instruction->arguments[0]], first, count, slot);
    }
    if (instruction->opcode == OP_CONSTANT) {
        const Scalar *value = &self->program->constants[instruction->arguments[0]];
        loops.load[dtype_widened(instruction->dtype)](slot, value, 0, count);
        return slot;
    }
    loops.count_from(slot, first, count);
    return slot;
}

static inline const void *run_step(const Evaluation *self, Registers *registers, Register here,
                                   int64_t first, int count) {
    const Step *step = &self->steps[here];
    void *slot = registers->arena + (size_t)step->slot * self->slot_bytes;
    if (step->loop == NULL) {
        return run_source(self, here, first, count, slot);
    }
    void *direct =
        step->output != NO_OUTPUT ? walk_direct(&self->walks[step->output], first, count) : NULL;
    void *result = direct != NULL ? direct : slot;
    const uint8_t *arguments = self->program->instructions[here].arguments;
    const void *const *values = registers->values;
    step->loop(result, values[arguments[0]], values[arguments[1]], values[arguments[2]], count);
    if (step->round != NULL) {
        step->round(result, result, NULL, NULL, count);
    }
    return result;
}

void evaluation_begin(const Evaluation *evaluation, Registers *registers) {
    int count = (int)min_int64(evaluation->tile, evaluation->count);
    for (Register here = 0; here < evaluation->program->length; here++) {
        if (evaluation->steps[here].constant) {
            registers->values[here] = run_step(evaluation, registers, here, 0, count);
        }
    }
}

const void *evaluate(const Evaluation *evaluation, Registers *registers, int64_t first, int count) {
    const Program *program = evaluation->program;
    for (Register here = 0; here < program->length; here++) {
        if (evaluation->steps[here].turn > 0) {
            fetch_ahead(evaluation, evaluation->steps[here].turn, first + count);
        }
        if (!evaluation->steps[here].constant) {
            registers->values[here] = run_step(evaluation, registers, here, first, count);
        }
    }
    for (int output = 0; output < evaluation->output_count; output++) {
        walk_store(&evaluation->walks[evaluation->input_count + output], first, count,
                   registers->values[program->results[output]]);
    }
    return registers->values[program->results[0]];
}
