/* An element-wise program: scalar instructions that run once for each element of one shape.
 * Instruction i defines register i, and rounds it to its dtype, so joining programs changes no bit.
 */
#ifndef DEVICE_PROGRAM_H
#define DEVICE_PROGRAM_H

#include "base/dtype.h"
#include "device/instructions.h"

enum {
    PROGRAM_MOST_INSTRUCTIONS = 64,
    PROGRAM_MOST_INPUTS = 12,
    PROGRAM_MOST_CONSTANTS = 12,
    PROGRAM_MOST_OUTPUTS = 8,
    PROGRAM_MOST_OPERANDS = PROGRAM_MOST_INPUTS + PROGRAM_MOST_OUTPUTS,
    MOST_ARGUMENTS = 3,
    /* For one that feeds a reduction, whose own arguments take up some of what OpenCL allows. */
    REDUCED_MOST_INSTRUCTIONS = 16,
    REDUCED_MOST_INPUTS = 6,
};

typedef int Register;

/* All bytes, with no padding: back ends compare instructions as memory. */
typedef struct Instruction {
    uint8_t opcode;
    uint8_t dtype;
    uint8_t arguments[MOST_ARGUMENTS];
} Instruction;

/* Start with {0}. Whoever builds one keeps it within the limits above. */
typedef struct Program {
    int length;
    int constant_count;
    Instruction instructions[PROGRAM_MOST_INSTRUCTIONS];
    uint8_t results[PROGRAM_MOST_OUTPUTS]; /* the register stored in each output operand */
    Scalar constants[PROGRAM_MOST_CONSTANTS];
} Program;

Register program_load(Program *program, int input, NDDType dtype);
Register program_constant(Program *program, Scalar value, NDDType dtype);
Register program_number(Program *program, double value, NDDType dtype);
Register program_position(Program *program);

/* Adds program_conversion_length instructions. */
Register program_convert(Program *program, Register source, NDDType dtype);
int program_conversion_length(NDDType from, NDDType to);

/* The arguments share a dtype, which is the result's. */
Register program_apply(Program *program, Opcode opcode, const Register *arguments);
#define APPLY(program, opcode, ...)                                                                \
    program_apply(program, opcode, (const Register[MOST_ARGUMENTS]){__VA_ARGS__})

#endif
