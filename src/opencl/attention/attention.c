/* Launches the kernels of attention. */
#include "opencl/products/routes.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    BATCH_AXES = ND_MAX_AXES - 2,
    MOST_FEW_QUERIES = 4,
    FEW_QUERIES_OUTPUTS = 64,
    INPUTS = 5,
};

/* As in visibility.cl. */
typedef struct Matrices {
    uint32_t offset;
    uint32_t strides[BATCH_AXES];
    uint32_t row_stride;
    uint32_t column_stride;
} Matrices;

typedef struct Problem {
    uint64_t key;
    int64_t threshold;
    int64_t reach_back;
    int64_t reach_ahead;
    uint32_t batch[BATCH_AXES];
    uint32_t shared_axes;
    uint32_t members;
    uint32_t queries;
    uint32_t keys;
    uint32_t features;
    uint32_t outputs;
    uint32_t keeps_extra;
    float scale;
    float survivor_scale;
    uint32_t unused;
} Problem;

/* The last three are in the order of the gradients that they give. */
typedef enum Pass {
    PASS_FEW_QUERIES,
    PASS_FORWARD,
    PASS_QUERIES,
    PASS_KEYS,
    PASS_VALUES,
} Pass;

typedef struct Key {
    TileKey tiles;
    uint8_t pass;
    uint8_t query;
    uint8_t key;
    uint8_t value;
    uint8_t bias;
    uint8_t has_mask;
    uint8_t has_bias;
    uint8_t drops;
} Key;

typedef struct Attention {
    Driver *driver;
    const Kernel *kernel;
    const Operand *inputs[INPUTS]; /* the query stands in for a mask or a bias that is absent */
    Problem problem;
    int64_t matrices;
    Key key;
    Invocation invocation;
} Attention;

static void add_rows(Text *source, const Key *key, const char *name, int dtype, bool along_depth) {
    source_add_factor(source, source_staging, name,
                      &(FactorKey){(uint8_t)dtype, false, along_depth}, &key->tiles);
}

static void write_tiled(Text *source, const Key *key) {
    const int summed[] = {[PASS_FORWARD] = key->value,
                          [PASS_QUERIES] = key->key,
                          [PASS_KEYS] = key->query,
                          [PASS_VALUES] = ND_FLOAT32};
    source_add_tiles(source, &key->tiles);
    add_rows(source, key, "query", key->query, true);
    add_rows(source, key, "key", key->key, true);
    add_rows(source, key, "value", key->value, true);
    add_rows(source, key, "gradient", ND_FLOAT32, true);
    add_rows(source, key, "summed", summed[key->pass], false);
    text_append(source,
                "#define WANTS_QUERIES %d\n#define WANTS_KEYS %d\n#define WANTS_VALUES %d\n",
                key->pass == PASS_QUERIES, key->pass == PASS_KEYS, key->pass == PASS_VALUES);
    text_append(source, "%s%s", source_meeting,
                key->pass == PASS_FORWARD ? source_attention_forward : source_attention_backward);
}

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin_with_loads(source, ND_FLOAT32);
    source_name_dtype(source, "QUERY", key->query);
    source_name_dtype(source, "KEY", key->key);
    source_name_dtype(source, "VALUE", key->value);
    source_name_dtype(source, "BIAS", key->bias);
    text_append(source, "#define HAS_MASK %d\n#define HAS_BIAS %d\n", key->has_mask, key->has_bias);
    text_append(source, "#define DROPS %d\n#define DROPOUT_BITS %d\n#undef REAL\n%s%s", key->drops,
                DROPOUT_BITS, key->drops ? source_scalar_math : "", source_visibility);
    if (key->pass == PASS_FEW_QUERIES) {
        text_append(source, "%s", source_few_queries);
    } else {
        write_tiled(source, key);
    }
}

static uint32_t extent_from_end(const Operand *operand, int place) {
    return (uint32_t)operand->layout.shape.dims[operand->layout.shape.ndim - place];
}

static Attention describe(Driver *driver, const Kernel *kernel) {
    const AttentionKernel *settings = &kernel->attention;
    const Operand *operands = kernel->operands;
    Attention self = {
        driver,
        kernel,
        {&operands[0], &operands[1], &operands[2], &operands[settings->has_mask ? 3 : 0],
         &operands[settings->has_bias ? 3 + settings->has_mask : 0]},
        {settings->key, settings->threshold, settings->reach_back, settings->reach_ahead,
         .members = 1, extent_from_end(&operands[0], 2), extent_from_end(&operands[1], 2),
         extent_from_end(&operands[0], 1), extent_from_end(&operands[2], 1),
         kernel->output_count > (settings->is_backward ? 3 : 1), (float)settings->scale,
         (float)settings->survivor_scale},
        .matrices = 1,
    };
    const NDShape *all = &operands[0].layout.shape;
    for (int axis = 0; axis < BATCH_AXES; axis++) {
        self.problem.batch[axis] = axis < all->ndim - 2 ? (uint32_t)all->dims[axis] : 1;
        self.matrices *= self.problem.batch[axis];
        if (axis < all->ndim - 2 && operands[1].layout.shape.dims[axis] == 1) {
            self.problem.shared_axes |= 1U << axis;
            self.problem.members *= self.problem.batch[axis];
        }
    }
    self.key = (Key){{.cell = ND_FLOAT32},       0,
                     (uint8_t)operands[0].dtype, (uint8_t)operands[1].dtype,
                     (uint8_t)operands[2].dtype, (uint8_t)self.inputs[4]->dtype,
                     settings->has_mask,         settings->has_bias,
                     settings->threshold > 0};
    return self;
}

static void pass_matrices(Invocation *invocation, const Operand *operand) {
    const Layout *layout = &operand->layout;
    int batch_axes = layout->shape.ndim - 2;
    Matrices matrices = {(uint32_t)layout->offset,
                         .row_stride = (uint32_t)layout->strides[batch_axes],
                         (uint32_t)layout->strides[batch_axes + 1]};
    for (int axis = 0; axis < batch_axes; axis++) {
        matrices.strides[axis] = layout->shape.dims[axis] > 1 ? (uint32_t)layout->strides[axis] : 0;
    }
    pass_memory(invocation, operand->buffer->memory);
    pass_bytes(invocation, &matrices, sizeof matrices);
}

static void pass_start(Invocation *invocation, const Operand *operand) {
    pass_memory(invocation, operand->buffer->memory);
    pass_long(invocation, operand->layout.offset);
}

static void pass_arguments(Attention *self) {
    Invocation *invocation = &self->invocation;
    for (int input = 0; input < INPUTS; input++) {
        pass_matrices(invocation, self->inputs[input]);
    }
    pass_bytes(invocation, &self->problem, sizeof self->problem);
    const Operand *outputs = kernel_output(self->kernel);
    if (self->kernel->attention.is_backward) {
        pass_start(invocation, outputs - 3);
        pass_start(invocation, outputs - 2);
        pass_matrices(invocation, outputs - 1);
        pass_memory(invocation, self->driver->scratch.memory);
        pass_memory(invocation, outputs[self->key.pass - PASS_QUERIES].buffer->memory);
    } else {
        pass_start(invocation, outputs);
    }
    pass_memory(invocation, outputs[self->kernel->output_count - 1].buffer->memory);
}

static bool build(Attention *self) {
    return invocation_begin(&self->invocation, self->driver, write_source, &self->key,
                            sizeof self->key);
}

static bool run_few_queries(Attention *self) {
    const Problem *problem = &self->problem;
    if (!build(self)) {
        return false;
    }
    pass_arguments(self);
    int64_t groups =
        self->matrices * problem->queries * divide_up(problem->outputs, FEW_QUERIES_OUTPUTS);
    int64_t terms = (int64_t)problem->keys * (problem->features + FEW_QUERIES_OUTPUTS);
    return invocation_launch_paced(&self->invocation, groups, terms * TERMS_PER_ELEMENT);
}

static bool build_tiles(Attention *self, bool may_share) {
    static const TileKey shapes[] = {{64, 256}, {32, 64}, {16, 16}, {8, 1}};
    const Driver *driver = self->driver;
    TileKey *tiles = &self->key.tiles;
    bool is_short = self->problem.queries <= shapes[1].side && self->problem.keys <= shapes[1].side;
    bool is_cramped = driver->limits.has_few_registers;
    int last = tiles->unit != UNIT_NONE ? 1 : 3;
    for (int shape = may_share || driver->is_serial ? is_short || is_cramped : 3; shape <= last;
         shape++) {
        tiles->side = shapes[shape].side;
        tiles->items = driver->is_serial && tiles->unit == UNIT_NONE ? 1 : shapes[shape].items;
        tiles->items *= is_cramped && tiles->items > 1 ? 2 : 1; /* so that each has half the sums */
        if (tiles->items > driver->limits.group) {
            continue;
        }
        if (!build(self)) {
            return false;
        }
        if (invocation_fits(&self->invocation, tiles->items)) {
            return true;
        }
    }
    return FAIL(ND_ERROR_DEVICE, "no tile fits in a work-group of %s", driver->device.description);
}

/* The gradients of the scores might not fit the range of float16. */
static bool suits_unit(const Attention *self) {
    const Key *key = &self->key;
    return key->query == key->key && key->query == key->value &&
           (key->query == ND_BFLOAT16 || (key->query == ND_FLOAT16 && key->pass == PASS_FORWARD));
}

/* It multiplies only in ways that a product has proved on this device. */
static bool build_for_route(Attention *self) {
    Driver *driver = self->driver;
    bool is_offered = false;
    if (suits_unit(self) &&
        !route_offers_tiles(driver, ROUTE_MATRIX, self->key.query, &is_offered)) {
        return false;
    }
    if (is_offered) {
        self->key.tiles = (TileKey){.unit = (uint8_t)driver->limits.unit, .cell = self->key.query};
        if (build_tiles(self, true)) {
            return true;
        }
        if (!route_give_way(driver, ROUTE_MATRIX)) {
            return false;
        }
    }
    self->key.tiles = (TileKey){.cell = ND_FLOAT32};
    return (driver->is_serial ||
            route_offers_tiles(driver, ROUTE_TILES, ND_FLOAT32, &is_offered)) &&
           build_tiles(self, is_offered);
}

static bool run_pass(Attention *self, Pass pass) {
    const Problem *problem = &self->problem;
    self->key.pass = (uint8_t)pass;
    if (!build_for_route(self)) {
        return false;
    }
    pass_arguments(self);
    int64_t side = self->key.tiles.side;
    bool owns_keys = pass >= PASS_KEYS;
    int64_t members = owns_keys ? problem->members : 1;
    int64_t length =
        pass == PASS_FORWARD || pass == PASS_VALUES ? problem->outputs : problem->features;
    int64_t groups = self->matrices / members * divide_up(length, side) *
                     divide_up(owns_keys ? problem->keys : problem->queries, side);
    int64_t others = members * (owns_keys ? problem->queries : problem->keys);
    self->invocation.group_size = self->key.tiles.items;
    return invocation_launch_paced(&self->invocation, groups,
                                   side * others * (side + problem->features + problem->outputs));
}

bool opencl_run_attention(Driver *driver, const Kernel *kernel) {
    Attention self = describe(driver, kernel);
    if (!kernel->attention.is_backward) {
        return self.problem.queries <= MOST_FEW_QUERIES ? run_few_queries(&self)
                                                        : run_pass(&self, PASS_FORWARD);
    }
    /* A trial of a route may use the scratch memory, so all come before the expectations. */
    bool is_well = true;
    for (Pass pass = PASS_QUERIES; pass <= PASS_VALUES && is_well; pass++) {
        self.key.pass = (uint8_t)pass;
        is_well = build_for_route(&self);
    }
    is_well = is_well &&
              memory_reserve(driver, dtype_bytes(ND_FLOAT32, self.matrices * self.problem.queries));
    for (Pass pass = PASS_QUERIES; pass <= PASS_VALUES && is_well; pass++) {
        is_well = run_pass(&self, pass);
    }
    return is_well;
}
