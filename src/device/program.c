/* Appending instructions to a program. */
#include "device/program.h"

#define ARITY(name, arity, ...) [OP_##name] = (arity),
const uint8_t opcode_arities[OPCODE_LIMIT] = {[OP_CONVERT] = 1,
                                              INSTRUCTIONS(ARITY, ARITY, ARITY, ARITY)};

/* What floats and integers both have is plain arithmetic. The rest are long functions. */
int opcode_cost(Opcode opcode) {
#define CHEAP(name, ...) [OP_##name] = 1,
#define COSTLY(name, ...) [OP_##name] = LONG_FUNCTION_COST,
    static const uint8_t costs[OPCODE_LIMIT] = {INSTRUCTIONS(CHEAP, COSTLY, COSTLY, COSTLY)};
    return opcode == OP_TANH_BACKWARD || opcode == OP_SIGMOID_BACKWARD ? 3 : costs[opcode];
}

static Register append(Program *program, Opcode opcode, NDDType dtype, int argument) {
    program->instructions[program->length] =
        (Instruction){(uint8_t)opcode, (uint8_t)dtype, {(uint8_t)argument}};
    return program->length++;
}

Register program_load(Program *program, int input, NDDType dtype) {
    return append(program, OP_LOAD, dtype, input);
}

Register program_constant(Program *program, Scalar value, NDDType dtype) {
    program->constants[program->constant_count] = value;
    return append(program, OP_CONSTANT, dtype, program->constant_count++);
}

Register program_number(Program *program, double value, NDDType dtype) {
    return program_constant(program, scalar_from_double(dtype, value), dtype);
}

Register program_position(Program *program) {
    return append(program, OP_POSITION, ND_INT64, 0);
}

int program_conversion_length(NDDType from, NDDType to) {
    return from == to ? 0 : 1 + (to == ND_BOOL);
}

Register program_convert(Program *program, Register source, NDDType dtype) {
    if (program->instructions[source].dtype == dtype) {
        return source;
    }
    /* 0.5 is true, though it would truncate to 0. */
    Register narrowed = dtype == ND_BOOL ? APPLY(program, OP_TRUTH, source) : source;
    return append(program, OP_CONVERT, dtype, narrowed);
}

Register program_apply(Program *program, Opcode opcode, const Register *arguments) {
    if (opcode == OP_COPY) {
        return arguments[0];
    }
    Register result = append(program, opcode, program->instructions[arguments[0]].dtype, 0);
    for (int item = 0; item < opcode_arity(opcode); item++) {
        program->instructions[result].arguments[item] = (uint8_t)arguments[item];
    }
    return result;
}
