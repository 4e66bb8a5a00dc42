/* An element-wise program with transposed inputs. A work-group reads a square tile of each into
 * local memory along its own rows, and then works along the output's, so that both are coalesced.
 */
#include "opencl/codegen/program_source.h"

#include <stdlib.h>

enum {
    SIDE = 32,
    /* A row one longer puts the elements of a column in different banks. */
    PADDED_SIDE = SIDE + 1,
    SHORTEST_AXIS = 12,
    FEWEST_ELEMENTS = 1 << 14,
    MOST_STAGED = 2,
};

/* Neighbouring work-items differ in the inner coordinate. */
static void write_cell_loop(Text *source, const ProgramKey *key, const char *outer,
                            const char *inner) {
    text_append(source,
                "    EACH_CELL(%s, %s) {\n"
                "    if (down >= height || across >= width) continue;\n",
                outer, inner);
    for (int operand = 0; operand < program_operand_count(key); operand++) {
        text_append(source,
                    "    Offset at%d = corner%d + down * stride%d_%d + across * stride%d_%d;\n",
                    operand, operand, operand, key->rank - 2, operand, key->rank - 1);
    }
}

static void write_corner(Text *source, const ProgramKey *key) {
    text_append(
        source,
        "    Count rows = extent%d, columns = extent%d, tile = get_group_id(0);\n"
        "    Count tiles_down = (rows + SIDE - 1) / SIDE;\n"
        "    Count tiles_across = (columns + SIDE - 1) / SIDE;\n"
        "    Count left = tile %% tiles_across * SIDE;\n"
        "    Count top = tile / tiles_across %% tiles_down * SIDE;\n"
        "    Count plane = tile / tiles_across / tiles_down;\n"
        "    int height = min(rows - top, (Count)SIDE), width = min(columns - left, (Count)SIDE);\n"
        "    Count element = (plane * rows + top) * columns + left;\n",
        key->rank - 2, key->rank - 1);
    program_write_positions(source, key, "corner");
}

static void write_staging(Text *source, const ProgramKey *key) {
    for (int input = 0; input < key->input_count; input++) {
        if (key->addressing[input] == ADDRESS_STAGED) {
            text_append(source, "    __local %s tile%d[SIDE][%d];\n",
                        compute_name(key->dtypes[input]), input, PADDED_SIDE);
            write_cell_loop(source, key, "across", "down");
            text_append(source, "    tile%d[across][down] = %s_load(memory%d, at%d);\n    }\n",
                        input, nd_dtype_name(key->dtypes[input]), input, input);
        }
    }
    text_append(source, "    barrier(CLK_LOCAL_MEM_FENCE);\n");
}

static void write_source(Text *source, const void *key_bytes) {
    const ProgramKey *key = key_bytes;
    program_write_helpers(source, key, false);
    text_append(source,
                "#define SIDE %d\n"
                "#define LANES min((int)get_local_size(0), SIDE)\n"
                "#define EACH_CELL(outer, inner) for (int outer = get_local_id(0) / LANES; "
                "outer < SIDE; outer += get_local_size(0) / LANES) "
                "for (int inner = get_local_id(0) %% LANES; inner < SIDE; inner += LANES)\n"
                "__kernel void run(",
                SIDE);
    program_write_parameters(source, key, true);
    text_append(source, ") {\n");
    write_corner(source, key);
    write_staging(source, key);
    write_cell_loop(source, key, "down", "across");
    program_write_instructions(source, key);
    program_write_stores(source, key);
    text_append(source, "    }\n}\n");
}

/* The axis along which elements are neighbours, if it is long enough to tile; or -1. */
static int nearest_axis(const Layout *layout) {
    for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
        if (llabs(layout->strides[axis]) == 1 && layout->shape.dims[axis] >= SHORTEST_AXIS) {
            return axis;
        }
    }
    return -1;
}

/* Tiles reorder the axes, and so the elements' numbers. */
static bool uses_position(const Program *program) {
    for (int item = 0; item < program->length; item++) {
        if (program->instructions[item].opcode == OP_POSITION) {
            return true;
        }
    }
    return false;
}

bool program_plan_tiles(const Driver *driver, const Kernel *kernel, TilePlan *plan) {
    const Layout *output = &kernel_output(kernel)->layout;
    *plan = (TilePlan){.across = nearest_axis(output), .down = -1};
    if (shape_size(&output->shape) < FEWEST_ELEMENTS || plan->across < 0 ||
        uses_position(&kernel->program)) {
        return false;
    }
    size_t room = driver->limits.local_bytes / (sizeof(cl_long) * SIDE * PADDED_SIDE);
    size_t staged = 0;
    for (int input = 0; input < kernel->input_count && staged < room && staged < MOST_STAGED;
         input++) {
        const Layout *layout = &kernel->operands[input].layout;
        int axis = nearest_axis(layout);
        if (axis >= 0 && llabs(layout->strides[plan->across]) > 1 &&
            (staged == 0 || axis == plan->down)) {
            plan->down = axis;
            plan->is_staged[input] = true;
            staged++;
        }
    }
    return staged > 0;
}

static Layout with_tiled_axes_last(const Layout *layout, const TilePlan *plan) {
    Layout moved = *layout;
    int last = layout->shape.ndim - 1;
    int others = 0;
    for (int axis = 0; axis <= last; axis++) {
        bool is_tiled = axis == plan->down || axis == plan->across;
        int place = is_tiled ? last - (axis == plan->down) : others++;
        moved.shape.dims[place] = layout->shape.dims[axis];
        moved.strides[place] = layout->strides[axis];
    }
    return moved;
}

bool program_run_by_tiles(Driver *driver, const Kernel *kernel, const TilePlan *plan) {
    Operand operands[PROGRAM_MOST_OPERANDS];
    Kernel tiled = *kernel;
    tiled.operands = operands;
    ProgramKey key = program_key(kernel);
    const NDShape *shape = &kernel_output(kernel)->layout.shape;
    /* The first axis has no extent among the arguments, and both tiled ones need theirs. */
    key.rank = (uint8_t)max_int64(shape->ndim, 3);
    for (int operand = 0; operand < program_operand_count(&key); operand++) {
        operands[operand] = kernel->operands[operand];
        operands[operand].layout = with_tiled_axes_last(&operands[operand].layout, plan);
        key.addressing[operand] = plan->is_staged[operand] ? ADDRESS_STAGED : ADDRESS_STRIDED;
    }
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, program_key_size(&key))) {
        return false;
    }
    int64_t rows = shape->dims[plan->down];
    int64_t columns = shape->dims[plan->across];
    int64_t planes = shape_size(shape) / (rows * columns);
    program_pass_arguments(&invocation, &key, &tiled);
    return invocation_launch(&invocation,
                             planes * divide_up(rows, SIDE) * divide_up(columns, SIDE));
}
