/* An element-wise program on a serial device. A work-item takes a long span of elements, as runs
 * along the last axis, whose loop the driver's compiler can vectorise. */
#include "opencl/codegen/program_source.h"

#include <string.h>

enum {
    /* Coordinates cost little once a run, so every rank up to this shares one kernel. */
    USUAL_RANK = 4,
    /* Up to this, any loop takes less time than its launch. One plain kernel then serves every
     * layout, and builds several times sooner than one with vectors. */
    MOST_PLAIN_ELEMENTS = 1024,
    SHORTEST_SPAN = 1 << 14,
    SPANS_PER_COMPUTE_UNIT = 8,
};

static bool has_neighbours(const ProgramKey *key) {
    return memchr(key->addressing, ADDRESS_NEXT, sizeof key->addressing) != NULL;
}

static void write_run(Text *source, const ProgramKey *key) {
    text_append(source,
                "#pragma clang loop vectorize(%s) interleave_count(1) unroll(disable)\n"
                "    for (long step = 0; step < length; step++) {\n"
                "    long element = first + step;\n",
                has_neighbours(key) ? "assume_safety" : "disable");
    for (int operand = 0; operand < program_operand_count(key); operand++) {
        text_append(source, "    long at%d = start%d + step * ", operand, operand);
        if (key->addressing[operand] == ADDRESS_STRIDED) {
            text_append(source, "stride%d_%d;\n", operand, key->rank - 1);
        } else {
            text_append(source, "%d;\n", key->addressing[operand] == ADDRESS_NEXT);
        }
    }
    program_write_instructions(source, key);
    program_write_stores(source, key);
    text_append(source, "    }\n");
}

static void write_source(Text *source, const void *key_bytes) {
    const ProgramKey *key = key_bytes;
    program_write_helpers(source, key, false);
    text_append(source, "__kernel void run(");
    program_write_parameters(source, key, true);
    text_append(source, ", long span) {\n"
                        "    long first = get_global_id(0) * span;\n"
                        "    long end = min(first + span, (long)count);\n"
                        "    while (first < end) {\n"
                        "    Count element = first;\n");
    program_write_positions(source, key, "start");
    text_append(source, "    long length = min(end - first, (long)(extent%d - index%d));\n",
                key->rank - 1, key->rank - 1);
    write_run(source, key);
    text_append(source, "    first += length;\n    }\n}\n");
}

static Addressing addressing_of(const Layout *layout) {
    if (shape_size(&layout->shape) <= MOST_PLAIN_ELEMENTS) {
        return ADDRESS_STRIDED;
    }
    int64_t stride = layout->strides[layout->shape.ndim - 1];
    if (stride == 0) {
        return ADDRESS_SAME;
    }
    return stride == 1 ? ADDRESS_NEXT : ADDRESS_STRIDED;
}

bool program_run_by_spans(Driver *driver, const Kernel *kernel) {
    const NDShape *shape = &kernel_output(kernel)->layout.shape;
    ProgramKey key = program_key(kernel);
    key.rank = shape->ndim <= USUAL_RANK ? USUAL_RANK : ND_MAX_AXES;
    for (int operand = 0; operand < program_operand_count(&key); operand++) {
        key.addressing[operand] = (uint8_t)addressing_of(&kernel->operands[operand].layout);
    }
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, program_key_size(&key))) {
        return false;
    }
    int64_t count = shape_size(shape);
    int64_t spans = (int64_t)driver->limits.compute_units * SPANS_PER_COMPUTE_UNIT;
    int64_t span = divide_up(count, spans * SHORTEST_SPAN) * SHORTEST_SPAN;
    program_pass_arguments(&invocation, &key, kernel);
    pass_long(&invocation, span);
    return invocation_launch(&invocation, divide_up(count, span));
}
