/* An element-wise program as OpenCL C, for the kernels that contain one. */
#ifndef OPENCL_PROGRAM_SOURCE_H
#define OPENCL_PROGRAM_SOURCE_H

#include "opencl/compile.h"

/* All that the source depends on. Only the instructions in use count as part of a key. */
typedef struct ProgramKey {
    uint8_t length;
    uint8_t input_count;
    uint8_t output_count;
    uint8_t rank;     /* 0 when no operand needs coordinates */
    uint8_t is_large; /* positions need more than 32 bits */
    uint8_t results[PROGRAM_MOST_OUTPUTS];
    uint8_t is_strided[PROGRAM_MOST_OPERANDS];
    uint8_t dtypes[PROGRAM_MOST_OPERANDS];
    Instruction instructions[PROGRAM_MOST_INSTRUCTIONS];
} ProgramKey;

/* The kernel's operands have one simplified shape. */
ProgramKey program_key(const Kernel *kernel);
size_t program_key_size(const ProgramKey *key);

const char *compute_name(NDDType dtype);

/* Starts a source with all that the instructions call, and the types Count and Offset. */
void program_write_helpers(Text *source, const ProgramKey *key, bool uses_double);

/* The parameters, with or without their types. The first is `count`. */
void program_write_parameters(Text *source, const ProgramKey *key, bool declares);
void program_pass_arguments(Invocation *invocation, const ProgramKey *key, const Kernel *kernel);

/* From `element`, defines at0, at1... as each operand's position, and r0, r1... as the registers.
 */
void program_write_element(Text *source, const ProgramKey *key);

#endif
