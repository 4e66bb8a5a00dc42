/* Writing and running scripts. A short program over dense operands becomes a call of one vector
 * loop for each instruction. Any other kernel is kept as it is. */
#include "cpu/script.h"

#include "base/memory.h"
#include "cpu/runtime/loops.h"
#include "cpu/runtime/walk.h"

enum {
    REGISTER_BYTES = 16384,
    ALIGNMENT = 64,
    /* More elements than these are worth a worker. Starting a command costs as much as a few. */
    MOST_BRIEF_WORK = 1 << 16,
    WORK_PER_COMMAND = 16,

    /* The areas that are not a script's operands. */
    REGISTERS = MOST_SCRIPT_OPERANDS,
    DATA,
    AREA_LIMIT
};

typedef struct Address {
    int32_t area;
    int32_t offset; /* in bytes */
} Address;

/* It applies a loop, or else repeats one element, or else runs the StoredKernel at `arguments`. */
typedef struct Command {
    MapLoop apply;
    LoadLoop repeat;
    Address result;
    Address arguments[MOST_ARGUMENTS];
    int count;
} Command;

typedef struct StoredKernel {
    Kernel kernel;
    uint8_t sources[PROGRAM_MOST_OPERANDS];
    Operand operands[];
} StoredKernel;

typedef struct HostScript {
    Script script; /* first, so that each can be found from the other */
    char *data;    /* constants and stored kernels, which follow the commands */
    size_t count;
    Command commands[];
} HostScript;

typedef struct Writer {
    Command *commands;
    size_t count;
    size_t capacity;
    char *data;
    size_t bytes;
    size_t data_capacity;
    int64_t work;
} Writer;

static size_t aligned(size_t bytes) {
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static bool add_command(Writer *writer, Command command) {
    if (!reserve_items(&writer->commands, &writer->capacity, writer->count + 1, sizeof command)) {
        return false;
    }
    writer->commands[writer->count++] = command;
    writer->work += WORK_PER_COMMAND + command.count;
    return true;
}

static void *add_data(Writer *writer, size_t bytes, Address *address) {
    if (!reserve_items(&writer->data, &writer->data_capacity, writer->bytes + aligned(bytes), 1)) {
        return NULL;
    }
    *address = (Address){DATA, (int32_t)writer->bytes};
    writer->bytes += aligned(bytes);
    return writer->data + address->offset;
}

static bool store_kernel(Writer *writer, const ScriptLine *line) {
    const Kernel *kernel = line->kernel;
    size_t bytes = (size_t)(kernel->input_count + kernel->output_count) * sizeof(Operand);
    Command command = {.count = (int)shape_size(&kernel->operands->layout.shape)};
    StoredKernel *stored = add_data(writer, sizeof *stored + bytes, command.arguments);
    if (stored == NULL) {
        return false;
    }
    stored->kernel = *kernel;
    memcpy(stored->sources, line->sources, sizeof stored->sources);
    memcpy(stored->operands, kernel->operands, bytes);
    return add_command(writer, command);
}

static size_t register_bytes(int64_t count) {
    return aligned((size_t)count * sizeof(Scalar));
}

/* Its last instruction may then write the output, even where that is an input too. */
static bool suits_commands(const Kernel *kernel) {
    const Program *program = &kernel->program;
    if (kernel->kind != KERNEL_PROGRAM || kernel->output_count != 1 ||
        program->results[0] != program->length - 1) {
        return false;
    }
    int64_t count = shape_size(&kernel_output(kernel)->layout.shape);
    bool suits = (size_t)program->length * register_bytes(count) <= REGISTER_BYTES;
    for (int item = 0; item <= kernel->input_count && suits; item++) {
        const Layout *layout = &kernel->operands[item].layout;
        suits = layout->shape.ndim == 1 && (layout->strides[0] == 0 || layout->strides[0] == 1) &&
                llabs(layout->offset) <= INT32_MAX / (int64_t)sizeof(Scalar);
    }
    for (Register here = 0; here < program->length && suits; here++) {
        const Instruction *instruction = &program->instructions[here];
        suits = instruction->opcode != OP_POSITION &&
                dtype_widened(instruction->dtype) == instruction->dtype;
    }
    return suits;
}

static Address address_of(const ScriptLine *line, int item) {
    const Operand *operand = &line->kernel->operands[item];
    return (Address){line->sources[item],
                     (int32_t)(operand->layout.offset * (int64_t)dtype_size(operand->dtype))};
}

/* The command sets its register, whose address this may change to spare the command. */
static bool write_source(Writer *writer, const ScriptLine *line, Register here, Command *command) {
    const Program *program = &line->kernel->program;
    const Instruction *instruction = &program->instructions[here];
    int number = instruction->arguments[0];
    bool is_last = here == program->length - 1;
    command->repeat = loops.load[instruction->dtype];
    if (instruction->opcode == OP_CONSTANT) {
        void *elements = add_data(writer, register_bytes(is_last ? 1 : command->count),
                                  is_last ? command->arguments : &command->result);
        if (elements != NULL) {
            command->repeat(elements, &program->constants[number], 0, is_last ? 1 : command->count);
        }
        return elements != NULL && (!is_last || add_command(writer, *command));
    }
    command->arguments[0] = address_of(line, number);
    if (line->kernel->operands[number].layout.strides[0] == 0) {
        return add_command(writer, *command);
    }
    command->apply = loops.map[OP_COPY][dtype_compute(instruction->dtype)];
    command->result = is_last ? command->result : command->arguments[0];
    return !is_last || add_command(writer, *command);
}

static bool write_operation(Writer *writer, const Program *program, Register here,
                            const Address *registers, Command *command) {
    const Instruction *instruction = &program->instructions[here];
    Compute compute = dtype_compute(instruction->dtype);
    Compute from = dtype_compute(program->instructions[instruction->arguments[0]].dtype);
    command->apply = instruction->opcode == OP_CONVERT ? loops.convert[from][compute]
                                                       : loops.map[instruction->opcode][compute];
    for (int item = 0; item < opcode_arity(instruction->opcode); item++) {
        command->arguments[item] = registers[instruction->arguments[item]];
    }
    return add_command(writer, *command);
}

static bool write_program(Writer *writer, const ScriptLine *line) {
    const Kernel *kernel = line->kernel;
    const Program *program = &kernel->program;
    int count = (int)shape_size(&kernel_output(kernel)->layout.shape);
    Address registers[PROGRAM_MOST_INSTRUCTIONS];
    bool is_written = true;
    for (Register here = 0; here < program->length && is_written; here++) {
        Address own = {REGISTERS, (int32_t)((size_t)here * register_bytes(count))};
        Command command = {
            .result = here < program->length - 1 ? own : address_of(line, kernel->input_count),
            .arguments = {own, own, own},
            .count = count};
        is_written = opcode_arity(program->instructions[here].opcode) == 0
                         ? write_source(writer, line, here, &command)
                         : write_operation(writer, program, here, registers, &command);
        registers[here] = command.result;
    }
    return is_written;
}

static Script *finish(const Writer *writer) {
    size_t commands = writer->count * sizeof(Command);
    size_t data = aligned(sizeof(HostScript) + commands);
    HostScript *self = allocate(data + writer->bytes);
    if (self == NULL) {
        return NULL;
    }
    *self = (HostScript){{1, writer->work <= MOST_BRIEF_WORK}, (char *)self + data, writer->count};
    if (writer->count > 0) {
        memcpy(self->commands, writer->commands, commands);
    }
    if (writer->bytes > 0) {
        memcpy(self->data, writer->data, writer->bytes);
    }
    return &self->script;
}

Script *cpu_write_script(const ScriptLine *lines, size_t count) {
    Writer writer = {0};
    bool is_written = true;
    for (const ScriptLine *line = lines; line < lines + count && is_written; line++) {
        is_written = (suits_commands(line->kernel) ? write_program : store_kernel)(&writer, line);
    }
    Script *script = is_written ? finish(&writer) : NULL;
    free(writer.commands);
    free(writer.data);
    return script;
}

static bool run_stored(const StoredKernel *stored, const Operand *sources, KernelFunction run) {
    Kernel kernel = stored->kernel;
    Operand operands[PROGRAM_MOST_OPERANDS];
    kernel.operands = operands;
    for (int item = 0; item < kernel.input_count + kernel.output_count; item++) {
        const Operand *source = &sources[stored->sources[item]];
        operands[item] = stored->operands[item];
        operands[item].buffer = source->buffer;
        operands[item].layout.offset += source->layout.offset;
    }
    return run(&kernel);
}

bool cpu_run_script(const Kernel *kernel, KernelFunction run) {
    const HostScript *self = (const HostScript *)kernel->script;
    _Alignas(ALIGNMENT) char registers[REGISTER_BYTES];
    char *areas[AREA_LIMIT];
    areas[REGISTERS] = registers;
    areas[DATA] = self->data;
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        areas[item] = operand_elements(&kernel->operands[item]);
    }
#define AT(address) (areas[(address).area] + (address).offset)
    for (const Command *command = self->commands; command < self->commands + self->count;
         command++) {
        const Address *arguments = command->arguments;
        if (command->apply != NULL) {
            command->apply(AT(command->result), AT(arguments[0]), AT(arguments[1]),
                           AT(arguments[2]), command->count);
        } else if (command->repeat != NULL) {
            command->repeat(AT(command->result), AT(arguments[0]), 0, command->count);
        } else if (!run_stored((const StoredKernel *)AT(arguments[0]), kernel->operands, run)) {
            return false;
        }
    }
    return true;
}
