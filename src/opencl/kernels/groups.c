/* The shapes of work-groups that fill a device, whether rows are few and long or many and short. */
#include "opencl/kernels/groups.h"

#include "opencl/runtime/scratch.h"
#include <stdlib.h>

enum {
    WIDEST_COLUMNS = 32,
    FEWEST_TERMS_PER_LANE = 8,

    GROUPS_PER_COMPUTE_UNIT = 8,
    /* A second launch costs about as much as a work-group takes over so many elements. */
    FEWEST_ELEMENTS_PER_PART = 8192,
    MOST_TERMS_PER_LANE = 8192,
    MEASURES = 3, /* of a part */
};

/* As in rows.cl. */
typedef enum Phase {
    PHASE_WHOLE,
    PHASE_MEASURE,
    PHASE_FINISH
} Phase;

bool rows_interleave(const Layout *layout) {
    return layout->shape.dims[2] > 1 && llabs(layout->strides[2]) < llabs(layout->strides[1]);
}

int power_of_two_covering(int64_t count, int limit) {
    int power = 1;
    while (power < count && power < limit) {
        power *= 2;
    }
    return power;
}

/* Neighbouring work-items should read neighbouring memory, whichever axis that lies along. */
GroupShape group_shape(const Invocation *invocation, int64_t outputs, int64_t length,
                       bool by_columns) {
    int group_size = invocation->group_size;
    int most_lanes = group_size;
    if (by_columns) {
        most_lanes /= power_of_two_covering(min_int64(outputs, WIDEST_COLUMNS), group_size);
    }
    int lanes = power_of_two_covering(divide_up(length, FEWEST_TERMS_PER_LANE), most_lanes);
    return (GroupShape){lanes, group_size / lanes};
}

static int64_t count_parts(const Driver *driver, GroupShape group, int64_t blocks, int64_t length) {
    int64_t enough_groups = (int64_t)driver->limits.compute_units * GROUPS_PER_COMPUTE_UNIT;
    int64_t to_fill =
        min_int64(enough_groups / blocks, length * group.width / FEWEST_ELEMENTS_PER_PART);
    int64_t to_shorten = divide_up(length, (int64_t)group.lanes * MOST_TERMS_PER_LANE);
    return max_int64(max_int64(to_fill, to_shorten), 1);
}

bool launch_over_rows(Invocation *invocation, const Kernel *kernel, ArgumentPasser pass_arguments) {
    Driver *driver = invocation->driver;
    const Layout *layout = &kernel->operands[0].layout;
    int64_t rows = layout->shape.dims[0] * layout->shape.dims[2];
    int64_t length = max_int64(layout->shape.dims[1], 1);
    bool by_columns = rows_interleave(layout);
    GroupShape group = group_shape(invocation, rows, length, by_columns);
    int64_t blocks = divide_up(rows, group.width);
    int64_t part_length = divide_up(length, count_parts(driver, group, blocks, length));
    int64_t parts = divide_up(length, part_length);

    size_t bytes = parts > 1 ? (size_t)(rows * parts) * MEASURES * sizeof(cl_double) : 0;
    bool queued = memory_reserve(driver, bytes);
    Phase last = parts > 1 ? PHASE_FINISH : PHASE_WHOLE;
    for (Phase phase = parts > 1 ? PHASE_MEASURE : PHASE_WHOLE; phase <= last && queued; phase++) {
        pass_arguments(invocation, kernel);
        pass_memory(invocation, driver->scratch.memory);
        pass_long(invocation, phase);
        pass_long(invocation, parts);
        pass_long(invocation, part_length);
        pass_long(invocation, group.lanes);
        pass_long(invocation, by_columns);
        queued = invocation_launch(invocation, blocks * parts);
    }
    return queued;
}
