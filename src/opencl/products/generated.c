/* Sharing a product out among work-groups, and launching its generated kernel. */
#include "opencl/products/generated.h"

#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    SHORTEST_PART = 256,
    GROUPS_PER_COMPUTE_UNIT = 2,
    /* The rows that share one packing of the right factor. */
    MOST_SERIAL_ROWS = 528,
};

/* As in results.cl. */
typedef struct Grid {
    uint32_t tile_rows;
    uint32_t across;
    uint32_t down;
    uint32_t batch;
    uint32_t first_depth;
    uint32_t part_depth;
    uint32_t depth;
    uint32_t part_stride;
} Grid;

static int64_t enough_groups(const Generated *generated) {
    return (int64_t)generated->invocation.driver->limits.compute_units * GROUPS_PER_COMPUTE_UNIT;
}

static int64_t tile_rows(const Generated *generated, const Plan *plan, int64_t across) {
    int64_t least = generated_rows(&generated->key);
    if (generated->key.method != METHOD_SERIAL) {
        return least;
    }
    int64_t rows = plan->results.rows;
    int64_t to_fill = divide_up(enough_groups(generated), across * plan->batch);
    int64_t down =
        max_int64(divide_up(rows, MOST_SERIAL_ROWS), min_int64(to_fill, rows / (2 * least)));
    return divide_up(rows, down * least) * least;
}

static Grid grid_of(const Generated *generated, const Plan *plan) {
    int64_t across = divide_up(plan_columns(plan), generated->key.tiles.side);
    int64_t rows = tile_rows(generated, plan, across);
    return (Grid){(uint32_t)rows, (uint32_t)across, (uint32_t)divide_up(plan->results.rows, rows),
                  (uint32_t)plan->batch, .depth = (uint32_t)plan_depth(plan)};
}

static int64_t count_tiles(const Grid *grid) {
    return (int64_t)grid->across * grid->down * grid->batch;
}

/* Parts also bound the run of a sum, and the time of a work-group. Their own sum drifts as well, so
 * there are never more parts than a part has terms. */
int64_t generated_parts(const Generated *generated, const Plan *plan) {
    Grid grid = grid_of(generated, plan);
    int64_t depth = plan_depth(plan);
    bool is_serial = generated->key.method == METHOD_SERIAL; /* which adds in runs by itself */
    int64_t run = generated->invocation.driver->limits.longest_run;
    int64_t longest = run * (is_serial ? 32 : 1);
    while (longest * longest < depth) {
        longest += run;
    }
    int64_t shortest = max_int64(SHORTEST_PART, 2 * generated_depth(&generated->key));
    int64_t to_fill = min_int64(enough_groups(generated) / count_tiles(&grid), depth / shortest);
    return max_int64(max_int64(divide_up(depth, longest), plan->is_dense ? to_fill : 1), 1);
}

static bool launch(Generated *generated, const Plan *plan, const Grid *grid, int64_t parts) {
    Invocation *invocation = &generated->invocation;
    pass_memory(invocation, plan->left.memory);
    pass_bytes(invocation, &plan->left.factor, sizeof(Factor));
    pass_memory(invocation, plan->right.memory);
    pass_bytes(invocation, &plan->right.factor, sizeof(Factor));
    pass_memory(invocation, plan->addends);
    pass_bytes(invocation, &plan->addend, sizeof(Addend));
    pass_memory(invocation, plan->output);
    pass_bytes(invocation, &plan->results, sizeof(Results));
    pass_bytes(invocation, grid, sizeof *grid);
    invocation->group_size = generated->key.tiles.items;
    int64_t terms = (int64_t)grid->tile_rows * generated->key.tiles.side * grid->part_depth;
    return invocation_launch_paced(invocation, count_tiles(grid) * parts, terms);
}

/* Each part has a copy of the results in scratch memory. */
static bool run_side_by_side(Generated *generated, const Plan *plan, Grid *grid, int64_t parts) {
    Driver *driver = generated->invocation.driver;
    int64_t size = plan_size(plan);
    if (!memory_reserve(driver, dtype_bytes(plan->dtype, size * parts))) {
        return false;
    }
    Plan in_parts = *plan;
    in_parts.output = driver->scratch.memory;
    in_parts.results.offset = 0;
    bool accumulates = plan->addend.source == ADDS_RESULTS;
    in_parts.addend.source = accumulates ? ADDS_NOTHING : plan->addend.source;
    grid->part_stride = (uint32_t)size;
    Operand target = {&(Buffer){.memory = plan->output}, plan->dtype,
                      layout_dense(&ND_SHAPE(size))};
    target.layout.offset = plan->results.offset;
    return launch(generated, &in_parts, grid, parts) &&
           opencl_add_parts(driver, driver->scratch.memory, parts, &target, accumulates);
}

static bool run_in_turn(Generated *generated, Plan plan, Grid *grid, int64_t parts) {
    bool queued = true;
    for (int64_t part = 0; part < parts && queued; part++) {
        grid->first_depth = (uint32_t)part * grid->part_depth;
        queued = launch(generated, &plan, grid, 1);
        plan.addend.source = ADDS_RESULTS;
    }
    return queued;
}

bool generated_run(Generated *generated, const Plan *plan, int64_t parts) {
    Grid grid = grid_of(generated, plan);
    int64_t step = generated_depth(&generated->key);
    grid.part_depth = (uint32_t)(max_int64(divide_up(grid.depth, parts * step), 1) * step);
    parts = max_int64(divide_up(grid.depth, grid.part_depth), 1);
    bool has_room = parts > 1 && plan->is_dense &&
                    dtype_bytes(plan->dtype, plan_size(plan) * parts) <=
                        memory_allowance(generated->invocation.driver, MOST_PIECE_BYTES);
    return has_room ? run_side_by_side(generated, plan, &grid, parts)
                    : run_in_turn(generated, *plan, &grid, parts);
}
