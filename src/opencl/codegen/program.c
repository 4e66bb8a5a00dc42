/* Runs an element-wise program as one generated kernel. The usual one, here, gives neighbouring
 * elements to neighbouring work-items. */
#include "opencl/codegen/program_source.h"
#include "opencl/runtime/kernels.h"

#include <stddef.h>

/* A GPU reaches its memory's speed only with several loads in flight for each work-item. Smaller
 * arrays need their work-items more, to fill it. */
enum {
    GPU_TURNS = 4,
    FEWEST_ELEMENTS_FOR_TURNS = 1 << 21
};

typedef struct Key {
    uint8_t turns; /* elements for each work-item */
    ProgramKey program;
} Key;

static void write_turn_loop(Text *source, int turns) {
    text_append(source,
                "#pragma unroll\n"
                "    for (int turn = 0; turn < %d; turn++) {\n"
                "    Count element = first + turn * (Count)get_local_size(0);\n",
                turns);
}

/* Every load comes before the first store, which may alias it and so would hold it back. Turns
 * past the end repeat the work-item's first element, so that no load is behind a branch. */
static void write_source(Text *source, const void *key_bytes) {
    int turns = ((const Key *)key_bytes)->turns;
    const ProgramKey *key = &((const Key *)key_bytes)->program;
    program_write_helpers(source, key, false);
    text_append(source, "__kernel void run(");
    program_write_parameters(source, key, true);
    text_append(
        source,
        ") {\n    Count first = get_group_id(0) * get_local_size(0) * %d + get_local_id(0);\n"
        "    if (first >= count) return;\n",
        turns);
    for (int output = 0; output < key->output_count; output++) {
        text_append(source, "    %s result%d[%d];\n    Offset target%d[%d];\n",
                    compute_name(key->dtypes[key->input_count + output]), output, turns, output,
                    turns);
    }
    write_turn_loop(source, turns);
    text_append(source, "    element = element < count ? element : first;\n");
    program_write_positions(source, key, "at");
    program_write_instructions(source, key);
    for (int output = 0; output < key->output_count; output++) {
        text_append(source, "    result%d[turn] = r%d;\n    target%d[turn] = at%d;\n", output,
                    key->results[output], output, key->input_count + output);
    }
    text_append(source, "    }\n");
    write_turn_loop(source, turns);
    for (int output = 0; output < key->output_count; output++) {
        int operand = key->input_count + output;
        text_append(
            source,
            "    if (element < count) %s_store(memory%d, target%d[turn], result%d[turn]);\n",
            nd_dtype_name(key->dtypes[operand]), operand, output, output);
    }
    text_append(source, "    }\n}\n");
}

static bool run_by_elements(Driver *driver, const Kernel *kernel) {
    int64_t count = shape_size(&kernel_output(kernel)->layout.shape);
    Key key = {count >= FEWEST_ELEMENTS_FOR_TURNS ? GPU_TURNS : 1, program_key(kernel)};
    size_t key_size = offsetof(Key, program) + program_key_size(&key.program);
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, key_size)) {
        return false;
    }
    program_pass_arguments(&invocation, &key.program, kernel);
    return invocation_launch_items(&invocation, divide_up(count, key.turns));
}

bool opencl_run_program(Driver *driver, const Kernel *kernel) {
    TilePlan tiles;
    if (program_plan_tiles(driver, kernel, &tiles)) {
        return program_run_by_tiles(driver, kernel, &tiles);
    }
    return driver->is_serial ? program_run_by_spans(driver, kernel)
                             : run_by_elements(driver, kernel);
}
