/* Turns an element-wise program into one generated kernel. */
#include "opencl/compile.h"

#include <stddef.h>
#include <string.h>

/* A GPU reaches its memory's speed only with several loads in flight for each work-item. Smaller
 * arrays need their work-items more, to fill it. */
enum {
    GPU_TURNS = 4,
    FEWEST_ELEMENTS_FOR_TURNS = 1 << 21
};

/* All that the source depends on. Only the instructions in use count as part of the key. */
typedef struct Key {
    uint8_t length;
    uint8_t input_count;
    uint8_t output_count;
    uint8_t rank;     /* 0 when no operand needs coordinates */
    uint8_t is_large; /* positions need more than 32 bits */
    uint8_t turns;    /* elements for each work-item */
    uint8_t results[PROGRAM_MOST_OUTPUTS];
    uint8_t is_strided[PROGRAM_MOST_OPERANDS];
    uint8_t dtypes[PROGRAM_MOST_OPERANDS];
    Instruction instructions[PROGRAM_MOST_INSTRUCTIONS];
} Key;

static const char *formula(Opcode opcode, bool for_floats) {
#define CALL_1(function) #function "(a)"
#define CALL_2(function) #function "(a, b)"
#define BOTH(name, arity, floats, integers) [OP_##name] = {#integers, #floats},
#define EITHER(name, arity, text) [OP_##name] = {#text, #text},
#define LIBRARY(name, arity, function, accuracy) [OP_##name] = {NULL, CALL_##arity(function)},
    static const char *const formulas[OPCODE_LIMIT][2] = {
        INSTRUCTIONS(BOTH, EITHER, EITHER, LIBRARY)};
    return formulas[opcode][for_floats];
}

static const char *compute_name(NDDType dtype) {
    static const char *const names[COMPUTE_LIMIT] = {"float", "double", "int", "long"};
    return names[dtype_compute(dtype)];
}

static void write_helpers(Text *source, const Key *key) {
    bool uses_double = false;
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

static void write_signature(Text *source, const Key *key) {
    text_append(source, "__kernel void run(Count count");
    for (int axis = 1; axis < key->rank; axis++) {
        text_append(source, ", Count extent%d", axis);
    }
    for (int operand = 0; operand < key->input_count + key->output_count; operand++) {
        text_append(source, ",\n    __global %s_stored *memory%d, Offset offset%d",
                    nd_dtype_name(key->dtypes[operand]), operand, operand);
        for (int axis = 0; axis < key->rank && key->is_strided[operand]; axis++) {
            text_append(source, ", Offset stride%d_%d", operand, axis);
        }
    }
    for (Register here = 0; here < key->length; here++) {
        if (key->instructions[here].opcode == OP_CONSTANT) {
            text_append(source, ",\n    %s r%d", compute_name(key->instructions[here].dtype), here);
        }
    }
    text_append(source, ") {\n");
}

static void write_positions(Text *source, const Key *key) {
    text_append(source, "    Count index0 = element;\n");
    for (int axis = key->rank - 1; axis > 0; axis--) {
        text_append(source, "    Count index%d = index0 %% extent%d; index0 /= extent%d;\n", axis,
                    axis, axis);
    }
    for (int operand = 0; operand < key->input_count + key->output_count; operand++) {
        text_append(source, "    Offset at%d = offset%d", operand, operand);
        for (int axis = 0; axis < key->rank && key->is_strided[operand]; axis++) {
            text_append(source, " + (Offset)index%d * stride%d_%d", axis, operand, axis);
        }
        text_append(source, key->is_strided[operand] ? ";\n" : " + (Offset)element;\n");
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

static void write_instruction(Text *source, const Key *key, Register here) {
    const Instruction *instruction = &key->instructions[here];
    const char *type = compute_name(instruction->dtype);
    const char *dtype = nd_dtype_name(instruction->dtype);
    int first = instruction->arguments[0];
    if (instruction->opcode == OP_LOAD) {
        text_append(source, "    %s r%d = %s_load(memory%d, at%d);\n", type, here, dtype, first,
                    first);
    } else if (instruction->opcode == OP_POSITION) {
        text_append(source, "    long r%d = element;\n", here);
    } else if (instruction->opcode == OP_CONVERT) {
        bool saturates =
            dtype_is_float(key->instructions[first].dtype) && !dtype_is_float(instruction->dtype);
        text_append(source,
                    saturates ? "    %s r%d = %s_round(SATURATE(%s, r%d));\n"
                              : "    %s r%d = %s_round((%s)r%d);\n",
                    type, here, dtype, type, first);
    } else if (instruction->opcode != OP_CONSTANT) {
        write_formula(source, here, instruction);
    }
}

static void write_turn_loop(Text *source, const Key *key) {
    text_append(source,
                "#pragma unroll\n"
                "    for (int turn = 0; turn < %d; turn++) {\n"
                "    Count element = first + turn * (Count)get_local_size(0);\n",
                key->turns);
}

/* Every load comes before the first store, which may alias it and so would hold it back. Turns
 * past the end repeat the work-item's first element, so that no load is behind a branch. */
static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    write_helpers(source, key);
    write_signature(source, key);
    text_append(source,
                "    Count first = get_group_id(0) * get_local_size(0) * %d + get_local_id(0);\n"
                "    if (first >= count) return;\n",
                key->turns);
    for (int output = 0; output < key->output_count; output++) {
        text_append(source, "    %s result%d[%d];\n    Offset target%d[%d];\n",
                    compute_name(key->dtypes[key->input_count + output]), output, key->turns,
                    output, key->turns);
    }
    write_turn_loop(source, key);
    text_append(source, "    element = element < count ? element : first;\n");
    write_positions(source, key);
    for (Register here = 0; here < key->length; here++) {
        write_instruction(source, key, here);
    }
    for (int output = 0; output < key->output_count; output++) {
        text_append(source, "    result%d[turn] = r%d;\n    target%d[turn] = at%d;\n", output,
                    key->results[output], output, key->input_count + output);
    }
    text_append(source, "    }\n");
    write_turn_loop(source, key);
    for (int output = 0; output < key->output_count; output++) {
        int operand = key->input_count + output;
        text_append(
            source,
            "    if (element < count) %s_store(memory%d, target%d[turn], result%d[turn]);\n",
            nd_dtype_name(key->dtypes[operand]), operand, output, output);
    }
    text_append(source, "    }\n}\n");
}

static Key make_key(const Driver *driver, const Kernel *kernel, int64_t count) {
    const Program *program = &kernel->program;
    Key key = {
        .length = (uint8_t)program->length,
        .input_count = (uint8_t)kernel->input_count,
        .output_count = (uint8_t)kernel->output_count,
        .is_large = count > INT32_MAX,
        .turns = driver->device.is_real_gpu && count >= FEWEST_ELEMENTS_FOR_TURNS ? GPU_TURNS : 1,
    };
    memcpy(key.results, program->results, (size_t)kernel->output_count);
    memcpy(key.instructions, program->instructions, (size_t)program->length * sizeof(Instruction));
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        const Layout *layout = &kernel->operands[item].layout;
        key.dtypes[item] = (uint8_t)kernel->operands[item].dtype;
        key.is_strided[item] = !layout_is_dense(layout);
        key.rank = key.is_strided[item] ? (uint8_t)layout->shape.ndim : key.rank;
        key.is_large |= layout_range(layout).end > INT32_MAX;
    }
    return key;
}

static void pass_offset(Invocation *invocation, const Key *key, int64_t value) {
    cl_int narrow = (cl_int)value;
    if (key->is_large) {
        pass_long(invocation, value);
    } else {
        pass_bytes(invocation, &narrow, sizeof narrow);
    }
}

static void pass_arguments(Invocation *invocation, const Key *key, const Kernel *kernel) {
    for (int axis = 1; axis < key->rank; axis++) {
        pass_offset(invocation, key, kernel_output(kernel)->layout.shape.dims[axis]);
    }
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        const Operand *operand = &kernel->operands[item];
        pass_memory(invocation, operand->buffer->memory);
        pass_offset(invocation, key, operand->layout.offset);
        for (int axis = 0; axis < key->rank && key->is_strided[item]; axis++) {
            pass_offset(invocation, key, operand->layout.strides[axis]);
        }
    }
    for (Register here = 0; here < key->length; here++) {
        const Instruction *instruction = &key->instructions[here];
        if (instruction->opcode == OP_CONSTANT) {
            pass_bytes(invocation, &kernel->program.constants[instruction->arguments[0]],
                       compute_size(dtype_compute(instruction->dtype)));
        }
    }
}

bool opencl_run_program(Driver *driver, const Kernel *kernel) {
    int64_t count = shape_size(&kernel_output(kernel)->layout.shape);
    Key key = make_key(driver, kernel, count);
    size_t key_size = offsetof(Key, instructions) + key.length * sizeof(Instruction);
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, key_size)) {
        return false;
    }
    pass_offset(&invocation, &key, count);
    pass_arguments(&invocation, &key, kernel);
    return invocation_launch_items(&invocation, divide_up(count, key.turns));
}
