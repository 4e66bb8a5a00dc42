/* Writing a program's parameters and instructions, and passing the arguments that go with them. */
#include "opencl/codegen/program_source.h"

#include <stddef.h>
#include <string.h>

static const char *formula(Opcode opcode, bool for_floats) {
#define CALL_1(function) #function "(a)"
#define CALL_2(function) #function "(a, b)"
#define BOTH(name, arity, floats, integers) [OP_##name] = {#integers, #floats},
#define EITHER(name, arity, text) [OP_##name] = {#text, #text},
#define LIBRARY(name, arity, function, accuracy) [OP_##name] = {NULL, CALL_##arity(function)},
    static const char *const formulas[OPCODE_LIMIT][2] = {
        INSTRUCTIONS(BOTH, EITHER, EITHER, LIBRARY)};
    /* See quotients.cl. */
    static const char *const exact_forms[OPCODE_LIMIT] = {
        [OP_DIVIDE] = "NAMED(quotient)(a, b)",
        [OP_RECIPROCAL] = "NAMED(quotient)(1, a)",
        [OP_CHAIN_OVER] = "NAMED(absorb)(a, NAMED(quotient)(a, b))",
        [OP_RSQUARE] = "NAMED(quotient)(1, a) * NAMED(quotient)(1, a)",
        [OP_SQRT] = "NAMED(root)(a)",
        [OP_RSQRT] = "NAMED(quotient)(1, NAMED(root)(a))",
        [OP_RCBRT] = "NAMED(quotient)(1, cbrt(a))",
    };
    return for_floats && exact_forms[opcode] != NULL ? exact_forms[opcode]
                                                     : formulas[opcode][for_floats];
}

static bool is_strided(const ProgramKey *key, int operand) {
    return key->addressing[operand] != ADDRESS_DENSE;
}

const char *compute_name(NDDType dtype) {
    static const char *const names[COMPUTE_LIMIT] = {"float", "double", "int", "long"};
    return names[dtype_compute(dtype)];
}

void program_write_helpers(Text *source, const ProgramKey *key, bool uses_double) {
    const char *special = ""; /* left out where it can be, since it is long */
    for (int item = 0; item < key->length; item++) {
        special = key->instructions[item].opcode >= OP_ERFINV ? source_special_math : special;
        uses_double = uses_double || key->instructions[item].dtype == ND_FLOAT64;
    }
    source_begin(source, uses_double);
    text_append(source, "%s#define NAMED(name) JOIN(name##_, T)\n", source_scalar_math);
    text_append(source, "#define T float\n%s%s#undef T\n", source_float_math, special);
    if (uses_double) {
        text_append(source, "#define T double\n%s%s#undef T\n", source_float_math, special);
    }
    text_append(source, "typedef %s Offset;\ntypedef u%s Count;\n", key->is_large ? "long" : "int",
                key->is_large ? "long" : "int");
}

void program_write_parameters(Text *source, const ProgramKey *key, bool declares) {
    const char *count = declares ? "Count " : "";
    const char *offset = declares ? "Offset " : "";
    text_append(source, "%scount", count);
    for (int axis = 1; axis < key->rank; axis++) {
        text_append(source, ", %sextent%d", count, axis);
    }
    for (int operand = 0; operand < program_operand_count(key); operand++) {
        text_append(source, declares ? ", __global %s_stored *" : ", ",
                    nd_dtype_name(key->dtypes[operand]));
        text_append(source, "memory%d, %soffset%d", operand, offset, operand);
        for (int axis = 0; axis < key->rank && is_strided(key, operand); axis++) {
            text_append(source, ", %sstride%d_%d", offset, operand, axis);
        }
    }
    program_write_constants(source, key, declares);
}

void program_write_constants(Text *source, const ProgramKey *key, bool declares) {
    for (Register here = 0; here < key->length; here++) {
        if (key->instructions[here].opcode == OP_CONSTANT) {
            text_append(source, ", %s r%d",
                        declares ? compute_name(key->instructions[here].dtype) : "", here);
        }
    }
}

void program_write_positions(Text *source, const ProgramKey *key, const char *name) {
    text_append(source, "    Count index0 = element;\n");
    for (int axis = key->rank - 1; axis > 0; axis--) {
        text_append(source, "    Count index%d = index0 %% extent%d; index0 /= extent%d;\n", axis,
                    axis, axis);
    }
    for (int operand = 0; operand < program_operand_count(key); operand++) {
        text_append(source, "    Offset %s%d = offset%d", name, operand, operand);
        for (int axis = 0; axis < key->rank && is_strided(key, operand); axis++) {
            text_append(source, " + (Offset)index%d * stride%d_%d", axis, operand, axis);
        }
        text_append(source, is_strided(key, operand) ? ";\n" : " + (Offset)element;\n");
    }
}

static void write_formula(Text *source, Register here, const Instruction *instruction) {
    const char *type = compute_name(instruction->dtype);
    text_append(source, "#define T %s\n#define U u%s\n    T r%d;\n    {\n", type, type, here);
    for (int item = 0; item < opcode_arity(instruction->opcode); item++) {
        text_append(source, "        T %c = r%d;\n", 'a' + item, instruction->arguments[item]);
    }
    text_append(source, "        r%d = %s_round((T)(%s));\n    }\n#undef T\n#undef U\n", here,
                nd_dtype_name(instruction->dtype),
                formula(instruction->opcode, dtype_is_float(instruction->dtype)));
}

static void write_conversion(Text *source, Register here, const Instruction *instruction,
                             NDDType from) {
    const char *type = compute_name(instruction->dtype);
    int argument = instruction->arguments[0];
    text_append(source, "    %s r%d = %s_round(", type, here, nd_dtype_name(instruction->dtype));
    if (dtype_is_float(from) && !dtype_is_float(instruction->dtype)) {
        text_append(source, "SATURATE(%s, r%d));\n", type, argument);
    } else if (dtype_compute(from) == COMPUTE_INT && instruction->dtype == ND_INT64) {
        text_append(source, "WIDEN(r%d));\n", argument);
    } else {
        text_append(source, "(%s)r%d);\n", type, argument);
    }
}

static void write_instruction(Text *source, const ProgramKey *key, Register here) {
    const Instruction *instruction = &key->instructions[here];
    const char *type = compute_name(instruction->dtype);
    const char *dtype = nd_dtype_name(instruction->dtype);
    int first = instruction->arguments[0];
    if (instruction->opcode == OP_LOAD && key->addressing[first] == ADDRESS_STAGED) {
        text_append(source, "    %s r%d = tile%d[across][down];\n", type, here, first);
    } else if (instruction->opcode == OP_LOAD) {
        text_append(source, "    %s r%d = %s_load(memory%d, at%d);\n", type, here, dtype, first,
                    first);
    } else if (instruction->opcode == OP_POSITION) {
        text_append(source, "    long r%d = element;\n", here);
    } else if (instruction->opcode == OP_CONVERT) {
        write_conversion(source, here, instruction, key->instructions[first].dtype);
    } else if (instruction->opcode != OP_CONSTANT) {
        write_formula(source, here, instruction);
    }
}

void program_write_instructions(Text *source, const ProgramKey *key) {
    for (Register here = 0; here < key->length; here++) {
        write_instruction(source, key, here);
    }
}

void program_write_stores(Text *source, const ProgramKey *key) {
    for (int output = 0; output < key->output_count; output++) {
        int operand = key->input_count + output;
        text_append(source, "    %s_store(memory%d, at%d, r%d);\n",
                    nd_dtype_name(key->dtypes[operand]), operand, operand, key->results[output]);
    }
}

ProgramKey program_key(const Kernel *kernel) {
    const Program *program = &kernel->program;
    ProgramKey key = {
        .length = (uint8_t)program->length,
        .input_count = (uint8_t)kernel->input_count,
        .output_count = (uint8_t)kernel->output_count,
        .is_large = shape_size(&kernel->operands[0].layout.shape) > INT32_MAX,
    };
    memcpy(key.results, program->results, sizeof key.results);
    memcpy(key.instructions, program->instructions, (size_t)program->length * sizeof(Instruction));
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        const Layout *layout = &kernel->operands[item].layout;
        key.dtypes[item] = (uint8_t)kernel->operands[item].dtype;
        key.addressing[item] = layout_is_dense(layout) ? ADDRESS_DENSE : ADDRESS_STRIDED;
        key.rank = is_strided(&key, item) ? (uint8_t)layout->shape.ndim : key.rank;
        key.is_large |= layout_range(layout).end > INT32_MAX;
    }
    return key;
}

size_t program_key_size(const ProgramKey *key) {
    return offsetof(ProgramKey, instructions) + key->length * sizeof(Instruction);
}

static void pass_offset(Invocation *invocation, const ProgramKey *key, int64_t value) {
    cl_int narrow = (cl_int)value;
    if (key->is_large) {
        pass_long(invocation, value);
    } else {
        pass_bytes(invocation, &narrow, sizeof narrow);
    }
}

void program_pass_arguments(Invocation *invocation, const ProgramKey *key, const Kernel *kernel) {
    const NDShape *shape = &kernel->operands[0].layout.shape;
    pass_offset(invocation, key, shape_size(shape));
    int added = key->rank - shape->ndim; /* leading axes of extent 1 */
    for (int axis = 1; axis < key->rank; axis++) {
        pass_offset(invocation, key, axis < added ? 1 : shape->dims[axis - added]);
    }
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        const Operand *operand = &kernel->operands[item];
        pass_memory(invocation, operand->buffer->memory);
        pass_offset(invocation, key, operand->layout.offset);
        for (int axis = 0; axis < key->rank && is_strided(key, item); axis++) {
            pass_offset(invocation, key, axis < added ? 0 : operand->layout.strides[axis - added]);
        }
    }
    program_pass_constants(invocation, key, &kernel->program);
}

void program_pass_constants(Invocation *invocation, const ProgramKey *key, const Program *program) {
    for (Register here = 0; here < key->length; here++) {
        const Instruction *instruction = &key->instructions[here];
        if (instruction->opcode == OP_CONSTANT) {
            pass_bytes(invocation, &program->constants[instruction->arguments[0]],
                       compute_size(dtype_compute(instruction->dtype)));
        }
    }
}
