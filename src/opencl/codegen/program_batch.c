/* A batch of element-wise programs. Those that differ only in their operands share a launch, in
 * which each has whole work-groups to itself. */
#include "opencl/codegen/program_source.h"
#include "opencl/runtime/kernels.h"

#include <stddef.h>
#include <string.h>

enum {
    MOST_SLOTS = 16,
    /* Of the 1024 that OpenCL promises. The rest are for the constants and the guard. */
    BYTES_FOR_SLOTS = 896,
    ELEMENTS_PER_ITEM = 4,
    SERIAL_BLOCK = 1 << 14,
};

static int slot_count(const ProgramKey *key) {
    size_t bytes = (size_t)program_operand_count(key) * (sizeof(cl_mem) + sizeof(cl_uint)) +
                   2 * sizeof(cl_uint);
    return (int)min_size(BYTES_FOR_SLOTS / bytes, MOST_SLOTS);
}

/* The pointers come first, so that no padding lies between the parameters. */
static void write_parameters(Text *source, const ProgramKey *key) {
    text_append(source, "__kernel void run(__global const Record *records, ulong guards");
    for (int slot = 0; slot < slot_count(key); slot++) {
        for (int operand = 0; operand < program_operand_count(key); operand++) {
            text_append(source, ", __global %s_stored *memory%d_%d",
                        nd_dtype_name(key->dtypes[operand]), operand, slot);
        }
    }
    for (int slot = 0; slot < slot_count(key); slot++) {
        text_append(source, ", uint first_group%d, uint count%d", slot, slot);
        for (int operand = 0; operand < program_operand_count(key); operand++) {
            text_append(source, ", uint offset%d_%d", operand, slot);
        }
    }
    program_write_constants(source, key, true);
    text_append(source, ", uint block) {\n");
}

static void write_choice_of_slot(Text *source, const ProgramKey *key) {
    text_append(source, "    uint group = get_group_id(0), first_group, count;\n");
    for (int operand = 0; operand < program_operand_count(key); operand++) {
        text_append(source, "    __global %s_stored *memory%d;\n",
                    nd_dtype_name(key->dtypes[operand]), operand);
    }
    for (int slot = slot_count(key) - 1; slot >= 0; slot--) {
        text_append(source, slot > 0 ? "    if (group >= first_group%d) {\n" : "    { /* %d */\n",
                    slot);
        text_append(source, "    first_group = first_group%d; count = count%d;\n", slot, slot);
        for (int operand = 0; operand < program_operand_count(key); operand++) {
            text_append(source, "    memory%d = memory%d_%d + offset%d_%d;\n", operand, operand,
                        slot, operand, slot);
        }
        text_append(source, slot > 0 ? "    } else\n" : "    }\n");
    }
}

static void write_source(Text *source, const void *key_bytes) {
    const ProgramKey *key = key_bytes;
    program_write_helpers(source, key, false);
    text_append(source, "%s", source_records);
    write_parameters(source, key);
    text_append(source, "    if (any_has_failed(records, guards)) return;\n");
    write_choice_of_slot(source, key);
    text_append(source,
                "    long first = (long)(group - first_group) * block;\n"
                "    long end = min(first + block, (long)count);\n"
                "#if SERIAL\n"
                "#pragma clang loop vectorize(assume_safety) interleave_count(1) unroll(disable)\n"
                "    for (long element = first; element < end; element++) {\n"
                "#else\n"
                "    for (long element = first + get_local_id(0); element < end;\n"
                "         element += get_local_size(0)) {\n"
                "#endif\n");
    for (int operand = 0; operand < program_operand_count(key); operand++) {
        text_append(source, "    long at%d = %s;\n", operand,
                    key->addressing[operand] == ADDRESS_SAME ? "0" : "element");
    }
    program_write_instructions(source, key);
    program_write_stores(source, key);
    text_append(source, "    }\n}\n");
}

static ProgramKey key_of(const Kernel *member) {
    ProgramKey key = program_key(member);
    key.rank = 0;
    for (int operand = 0; operand < member->input_count; operand++) {
        bool is_point = member->operands[operand].layout.shape.ndim == 0;
        key.addressing[operand] = is_point ? ADDRESS_SAME : ADDRESS_DENSE;
    }
    return key;
}

/* The members of one launch. */
typedef struct Group {
    ProgramKey key;
    const Kernel *members[MOST_SLOTS];
    int count;
} Group;

static bool is_alike(const Group *group, const Kernel *member) {
    ProgramKey key = key_of(member);
    const Program *first = &group->members[0]->program;
    bool is_same = memcmp(&key, &group->key, program_key_size(&key)) == 0;
    for (Register here = 0; here < key.length && is_same; here++) {
        const Instruction *instruction = &key.instructions[here];
        int number = instruction->arguments[0];
        is_same = instruction->opcode != OP_CONSTANT ||
                  memcmp(&first->constants[number], &member->program.constants[number],
                         compute_size(dtype_compute(instruction->dtype))) == 0;
    }
    return is_same;
}

static void pass_number(Invocation *invocation, int64_t number) {
    pass_bytes(invocation, &(cl_uint){(cl_uint)number}, sizeof(cl_uint));
}

/* A slot that is not needed repeats the first member, and starts after the last work-group. */
static bool launch(Driver *driver, const Group *group, uint64_t guards) {
    const ProgramKey *key = &group->key;
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, key, program_key_size(key))) {
        return false;
    }
    pass_memory(&invocation, driver->status.records);
    pass_bytes(&invocation, &guards, sizeof guards);
    for (int slot = 0; slot < slot_count(key); slot++) {
        const Kernel *member = group->members[slot < group->count ? slot : 0];
        for (int operand = 0; operand < program_operand_count(key); operand++) {
            pass_memory(&invocation, member->operands[operand].buffer->memory);
        }
    }
    int64_t block = driver->is_serial ? SERIAL_BLOCK : invocation.group_size * ELEMENTS_PER_ITEM;
    int64_t groups = 0;
    for (int slot = 0; slot < slot_count(key); slot++) {
        const Kernel *member = group->members[slot < group->count ? slot : 0];
        int64_t count = slot < group->count ? shape_size(&kernel_output(member)->layout.shape) : 0;
        pass_number(&invocation, groups);
        pass_number(&invocation, count);
        for (int operand = 0; operand < program_operand_count(key); operand++) {
            pass_number(&invocation, member->operands[operand].layout.offset);
        }
        groups += divide_up(count, block);
    }
    program_pass_constants(&invocation, key, &group->members[0]->program);
    pass_number(&invocation, block);
    return invocation_launch(&invocation, groups);
}

bool opencl_run_batch(Driver *driver, const Kernel *kernel) {
    const BatchKernel *batch = &kernel->batch;
    uint64_t commands = driver->progress.enqueued;
    bool is_taken[MOST_BATCHED] = {false};
    bool queued = true;
    for (int first = 0; first < batch->count && queued; first++) {
        if (is_taken[first]) {
            continue;
        }
        Group group = {key_of(&batch->members[first]), {&batch->members[first]}, 1};
        for (int other = first + 1; other < batch->count && group.count < slot_count(&group.key);
             other++) {
            if (!is_taken[other] && is_alike(&group, &batch->members[other])) {
                is_taken[other] = true;
                group.members[group.count++] = &batch->members[other];
            }
        }
        queued = launch(driver, &group, batch->guards);
    }
    if (driver->progress.enqueued > commands) {
        driver->lacked_memory = false; /* another attempt would update some arrays twice */
    }
    return queued;
}
