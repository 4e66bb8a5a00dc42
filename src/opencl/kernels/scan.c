/* Launches the passes of scan.cl. */
#include "opencl/kernels/groups.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    TERMS_PER_LANE = 8,
    TERMS_PER_SERIAL_LANE = 256,
    IN_OPERAND = -1,
};

static void write_source(Text *source, const void *key) {
    NDDType dtype = *(const uint8_t *)key;
    source_begin(source, dtype == ND_FLOAT64);
    source_name_dtype(source, "INPUT", dtype);
    source_add_sums(source, dtype, false); /* pairs of doubles would not fit local memory */
    text_append(source, "#define TERMS_PER_LANE (SERIAL ? %d : %d)\n%s%s", TERMS_PER_SERIAL_LANE,
                TERMS_PER_LANE, source_groups, source_scan);
}

/* One level of the scan: the input itself, or the totals of the level before. */
typedef struct Level {
    int64_t rows;
    int64_t length;
    int64_t source;
    bool by_columns;
    GroupShape group;
    int64_t parts;
} Level;

static Level plan_level(const Invocation *invocation, int64_t rows, int64_t length, int64_t source,
                        bool by_columns) {
    GroupShape group = group_shape(invocation, rows, length, by_columns);
    int64_t terms = invocation->driver->is_serial ? TERMS_PER_SERIAL_LANE : TERMS_PER_LANE;
    int64_t parts = divide_up(length, group.lanes * terms);
    return (Level){rows, length, source, by_columns, group, parts};
}

static int64_t place_of_totals(const Level *level) {
    return level->source == IN_OPERAND ? 0 : level->source + level->rows * level->length;
}

static bool launch_level(Invocation *invocation, const Kernel *kernel, const Level *level,
                         bool only_totals) {
    pass_all_operands(invocation, kernel);
    pass_memory(invocation, invocation->driver->scratch.memory);
    pass_long(invocation, level->source);
    pass_long(invocation, place_of_totals(level));
    pass_long(invocation, level->length);
    pass_long(invocation, level->parts);
    pass_long(invocation, level->group.lanes);
    pass_long(invocation, level->by_columns);
    pass_long(invocation, only_totals);
    return invocation_launch(invocation, divide_up(level->rows, level->group.width) * level->parts);
}

/* Each level is at most an eighth as long as the one before, which bounds the recursion. */
static bool scan_level(Invocation *invocation, const Kernel *kernel, const Level *level) {
    Level next = plan_level(invocation, level->rows, level->parts, place_of_totals(level), false);
    return (level->parts == 1 || (launch_level(invocation, kernel, level, true) &&
                                  scan_level(invocation, kernel, &next))) &&
           launch_level(invocation, kernel, level, false);
}

bool opencl_run_scan(Driver *driver, const Kernel *kernel) {
    const Layout *layout = &kernel->operands[0].layout;
    uint8_t dtype = (uint8_t)kernel->operands[0].dtype;
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &dtype, sizeof dtype)) {
        return false;
    }
    int64_t rows = layout->shape.dims[0] * layout->shape.dims[2];
    Level first =
        plan_level(&invocation, rows, layout->shape.dims[1], IN_OPERAND, rows_interleave(layout));
    int64_t totals = first.parts > 1 ? 2 * rows * first.parts : 1;
    return memory_reserve(driver, (size_t)totals * sizeof(cl_long)) &&
           scan_level(&invocation, kernel, &first);
}
