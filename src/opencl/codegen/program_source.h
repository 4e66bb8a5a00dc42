/* An element-wise program as OpenCL C, and the ways to share out its elements. */
#ifndef OPENCL_CODEGEN_PROGRAM_SOURCE_H
#define OPENCL_CODEGEN_PROGRAM_SOURCE_H

#include "opencl/runtime/invocation.h"

/* How an operand's elements are found. All but the first have strides as arguments. */
typedef enum Addressing {
    ADDRESS_DENSE,
    ADDRESS_STRIDED,
    ADDRESS_NEXT,   /* its last stride is 1 */
    ADDRESS_SAME,   /* its last stride is 0 */
    ADDRESS_STAGED, /* it is read from local memory, as tileN[across][down] */
} Addressing;

/* All that the source depends on. Only the instructions in use count as part of a key. */
typedef struct ProgramKey {
    uint8_t length;
    uint8_t input_count;
    uint8_t output_count;
    uint8_t rank;     /* 0 when no operand needs coordinates; may exceed the operands' own */
    uint8_t is_large; /* positions need more than 32 bits */
    uint8_t results[PROGRAM_MOST_OUTPUTS];
    uint8_t addressing[PROGRAM_MOST_OPERANDS];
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

/* The last of those, each after a comma. */
void program_write_constants(Text *source, const ProgramKey *key, bool declares);
void program_pass_constants(Invocation *invocation, const ProgramKey *key, const Program *program);

/* From `element`, defines NAME0, NAME1... as each operand's position, and index0, index1... as the
 * coordinates. */
void program_write_positions(Text *source, const ProgramKey *key, const char *name);

/* From `element` and the positions at0, at1..., defines r0, r1... as the registers. */
void program_write_instructions(Text *source, const ProgramKey *key);

/* Stores the results at those positions. */
void program_write_stores(Text *source, const ProgramKey *key);

static inline int program_operand_count(const ProgramKey *key) {
    return key->input_count + key->output_count;
}

/* Runs the program on a serial device, with a long span of elements for each work-item. */
bool program_run_by_spans(Driver *driver, const Kernel *kernel);

/* The output's elements are neighbours along one axis, and some inputs' along another. */
typedef struct TilePlan {
    int across;
    int down;
    bool is_staged[PROGRAM_MOST_OPERANDS];
} TilePlan;

/* False, with no fault, if tiles would not pay. */
bool program_plan_tiles(const Driver *driver, const Kernel *kernel, TilePlan *plan);
bool program_run_by_tiles(Driver *driver, const Kernel *kernel, const TilePlan *plan);

#endif
