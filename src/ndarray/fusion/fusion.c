/* Flattens a graph of recipes into a program. */
#include "ndarray/fusion/fusion.h"

#include "base/memory.h"

enum {
    /* A value that costs no more is computed again sooner than it is stored and read back. */
    CHEAP_COST = 2
};

void fusion_begin(Fusion *fusion, const NDShape *shape) {
    fusion->kernel = (Kernel){.kind = KERNEL_PROGRAM};
    fusion->shape = *shape;
    fusion->absorbed_count = 0;
    fusion->drawn_levels = NULL;
}

Register fusion_load(Fusion *fusion, Array *array) {
    for (int input = 0; input < fusion->kernel.input_count; input++) {
        const Array *known = fusion->inputs[input];
        if (known->storage == array->storage && known->holder == array->holder &&
            layout_equal(&known->layout, &array->layout)) {
            return fusion->input_registers[input];
        }
    }
    int input = fusion->kernel.input_count++;
    fusion->inputs[input] = array;
    fusion->input_registers[input] =
        program_load(fusion_program(fusion), input, array_dtype(array));
    return fusion->input_registers[input];
}

bool fusion_can_absorb(const Array *array, const NDShape *shape) {
    const Recipe *recipe = &array->storage->recipe;
    return storage_has_recipe(array->storage, RECIPE_INSTRUCTION) &&
           shape_equal(&recipe->shape, shape) && shape_equal(array_shape(array), shape) &&
           layout_is_dense(&array->layout);
}

/* A condition is true wherever it is not 0, which a narrowing conversion could lose. */
static bool is_foreign_condition(Opcode opcode, int argument, NDDType from, NDDType to) {
    return opcode == OP_WHERE && argument == 0 && from != to;
}

int fusion_conversion_length(const Formula *formula, int operand) {
    NDDType from = array_dtype(formula->operands[operand]);
    return is_foreign_condition(formula->opcode, operand, from, formula->dtype) +
           program_conversion_length(from, formula->dtype);
}

Register fusion_apply(Fusion *fusion, Opcode opcode, NDDType dtype, const Register *arguments) {
    Program *program = fusion_program(fusion);
    Register converted[MOST_ARGUMENTS] = {0};
    for (int item = 0; item < opcode_arity(opcode); item++) {
        Register argument = arguments[item];
        if (is_foreign_condition(opcode, item, program->instructions[argument].dtype, dtype)) {
            argument = APPLY(program, OP_TRUTH, argument);
        }
        converted[item] = program_convert(program, argument, dtype);
    }
    return program_apply(program, opcode, converted);
}

static Register add_ingredient(Fusion *fusion, const Ingredient *ingredient) {
    if (ingredient->held != NULL) {
        return fusion_absorb(fusion, ingredient->held);
    }
    return program_constant(fusion_program(fusion), ingredient->constant, ingredient->dtype);
}

/* Recurses no deeper than a recipe is long. */
static Register add_recipe(Fusion *fusion, const Storage *storage) {
    const Recipe *recipe = &storage->recipe;
    if (recipe->kind != RECIPE_INSTRUCTION) {
        return add_ingredient(fusion, &recipe->ingredients[0]);
    }
    Register arguments[MOST_ARGUMENTS] = {0};
    for (int item = 0; item < opcode_arity(recipe->opcode); item++) {
        arguments[item] = add_ingredient(fusion, &recipe->ingredients[item]);
    }
    Register result = fusion_apply(fusion, recipe->opcode, recipe->dtype, arguments);
    return program_convert(fusion_program(fusion), result, storage->dtype);
}

Register fusion_absorb(Fusion *fusion, Array *array) {
    Array *source = array_source(array);
    Storage *storage = source->storage;
    if (array_is_constant(source)) {
        return add_recipe(fusion, storage);
    }
    if (!fusion_can_absorb(source, &fusion->shape)) {
        return fusion_load(fusion, source);
    }
    for (int item = 0; item < fusion->absorbed_count; item++) {
        if (fusion->absorbed[item] == storage) {
            return fusion->absorbed_registers[item];
        }
    }
    Register result = add_recipe(fusion, storage);
    fusion->absorbed[fusion->absorbed_count] = storage;
    fusion->absorbed_registers[fusion->absorbed_count++] = result;
    return result;
}

void fusion_store(Fusion *fusion, Write write, Register value) {
    Program *program = fusion_program(fusion);
    int output = fusion->kernel.output_count++;
    fusion->outputs[output] = write;
    program->results[output] = (uint8_t)program_convert(program, value, write.storage->dtype);
}

static void store_recipe(Fusion *fusion, Storage *storage, Register value) {
    Write write = {
        .storage = storage, .layout = layout_dense(&fusion->shape), .kind = WRITE_RECIPE};
    fusion_store(fusion, write, value);
}

/* Whatever is computed beside such a storage shares in its poison, or has its examples. */
static bool is_contagious(const Storage *storage) {
    return storage_is_stack(storage) || (storage->buffer != NULL && storage->buffer->suspect);
}

/* For each register, the contagious inputs that it depends on, one bit each. */
static unsigned trace_suspects(const Fusion *fusion, unsigned *suspects) {
    const Program *program = &fusion->kernel.program;
    unsigned all = 0;
    for (Register here = 0; here < program->length; here++) {
        const Instruction *instruction = &program->instructions[here];
        suspects[here] = 0;
        if (instruction->opcode == OP_LOAD) {
            int input = instruction->arguments[0];
            suspects[here] = (unsigned)is_contagious(fusion->inputs[input]->storage) << input;
        }
        for (int item = 0; item < opcode_arity(instruction->opcode); item++) {
            suspects[here] |= suspects[instruction->arguments[item]];
        }
        all |= suspects[here];
    }
    return all;
}

static bool is_target_contagious(const Write *write) {
    return is_contagious(write->storage) &&
           shape_size(&write->layout.shape) < write->storage->count;
}

static bool is_costly(const Storage *storage) {
    return storage->recipe.size.cost > CHEAP_COST;
}

/* An absorbed value that the tape holds, or a costly one that is being computed again, is stored by
 * this pass too. But a failed task poisons all of its outputs, so a value rides along only if
 * whatever could fail the task would have failed that value anyway. */
static void keep_wanted_values(Fusion *fusion) {
    unsigned suspects[PROGRAM_MOST_INSTRUCTIONS];
    unsigned all_suspects = trace_suspects(fusion, suspects);
    const Write *main = &fusion->outputs[0];
    for (int item = fusion->absorbed_count - 1; item >= 0; item--) {
        Storage *storage = fusion->absorbed[item];
        Register value = fusion->absorbed_registers[item];
        bool wanted =
            storage->tape_holds > 0 || (storage->recipe.was_absorbed && is_costly(storage));
        bool is_safe = suspects[value] == all_suspects && !is_target_contagious(main);
        if (wanted && is_safe && storage != main->storage &&
            fusion->kernel.output_count < PROGRAM_MOST_OUTPUTS) {
            store_recipe(fusion, storage, value);
        }
        storage->recipe.was_absorbed = true;
    }
}

bool fusion_run(Fusion *fusion, Variable *guard, const Schedule *schedule) {
    if (fusion->absorbed_count > 0) {
        keep_wanted_values(fusion);
    }
    /* Dropping one output's recipe may drop the last reference to another output. */
    int count = fusion->kernel.output_count;
    for (int item = 0; item < count; item++) {
        fusion->outputs[item].storage->references++;
    }
    bool queued = launch_request(&(Request){&fusion->kernel, fusion->inputs, fusion->outputs, NULL,
                                            guard, schedule, fusion->drawn_levels});
    for (int item = 0; item < count; item++) {
        storage_release(fusion->outputs[item].storage);
    }
    return queued;
}

Batch *batch_create(void) {
    Batch *batch = allocate(sizeof *batch);
    if (batch != NULL) {
        batch->count = 0;
    }
    return batch;
}

Fusion *batch_add(Batch *batch, const NDShape *shape) {
    batch->schedules[batch->count].counter = NULL;
    fusion_begin(&batch->fusions[batch->count], shape);
    return &batch->fusions[batch->count++];
}

bool batch_run(Batch *batch, Variable *guard) {
    int count = batch->count;
    batch->count = 0;
    for (int item = 0; item < count; item++) {
        Fusion *fusion = &batch->fusions[item];
        const Schedule *schedule = &batch->schedules[item];
        batch->requests[item] =
            (Request){&fusion->kernel, fusion->inputs,
                      fusion->outputs, NULL,
                      guard,           schedule->counter != NULL ? schedule : NULL};
    }
    return count == 0 || launch_batch(batch->requests, count);
}

bool fusion_compute_recipe(Storage *storage) {
    Fusion fusion;
    fusion_begin(&fusion, &storage->recipe.shape);
    store_recipe(&fusion, storage, add_recipe(&fusion, storage));
    return fusion_run(&fusion, NULL, NULL);
}

/* A reduction stores none of its terms, so it leaves alone whatever is costly and wanted again. */
static bool absorb_terms(Fusion *fusion, Array *terms) {
    const Array *source = array_source(terms);
    const RecipeSize *size = &source->storage->recipe.size;
    if (!fusion_can_absorb(source, array_shape(terms)) || array_size(terms) == 0 ||
        size->length > REDUCED_MOST_INSTRUCTIONS) {
        return false;
    }
    fusion_begin(fusion, array_shape(terms));
    fusion_program(fusion)->results[0] = (uint8_t)fusion_absorb(fusion, terms);
    bool suits =
        fusion->kernel.input_count > 0 && fusion->kernel.input_count <= REDUCED_MOST_INPUTS;
    for (int item = 0; item < fusion->absorbed_count && suits; item++) {
        const Storage *storage = fusion->absorbed[item];
        suits = !is_costly(storage) || (storage->tape_holds == 0 && !storage->recipe.was_absorbed);
    }
    for (int item = 0; item < fusion->absorbed_count && suits; item++) {
        fusion->absorbed[item]->recipe.was_absorbed = true;
    }
    return suits;
}

bool fusion_reduce(const ReduceKernel *reduce, Array *terms, Array *target) {
    /* Computing the target drops its recipe, which the fusion might have borrowed. */
    if (array_size(target) != target->storage->count && !storage_compute(target->storage)) {
        return false;
    }
    Fusion fusion;
    if (!absorb_terms(&fusion, terms)) {
        return launch_kernel(&(Kernel){.kind = KERNEL_REDUCE, .reduce = *reduce}, &terms, 1,
                             target);
    }
    fusion.kernel.kind = KERNEL_REDUCE;
    fusion.kernel.reduce = *reduce;
    fusion.kernel.reduce.shape = fusion.shape;
    return launch_kernel(&fusion.kernel, fusion.inputs, fusion.kernel.input_count, target);
}

void fusion_begin_prologue(Fusion *fusion, Array *array) {
    if (!absorb_terms(fusion, array)) {
        fusion_begin(fusion, array_shape(array));
        fusion_program(fusion)->results[0] = (uint8_t)fusion_load(fusion, array);
    }
}
