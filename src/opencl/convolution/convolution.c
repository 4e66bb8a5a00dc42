/* Launches the kernels that convolve straight from their operands. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    /* A work-item's tile, which the kernels have built in. */
    TILE_CHANNELS = 8,
    TILE_LENGTH = 4,

    /* A float32 sum of more terms than this is compensated. */
    MOST_PLAIN_TERMS = 2048,

    LANES = 32,
    FEWEST_PIXELS_PER_LANE = 16,
    /* Parts are added to reach this many work-items, so their sums take at most twice as many
     * elements of scratch memory. */
    ENOUGH_ITEMS = 1 << 17,
    MOST_PARTS = 256,
    /* More parts than that are needed to keep each lane's plain sum short. */
    LONGEST_PART = LANES * 256,

    /* The same for the weights' gradient in convolution_serial.cl. */
    SERIAL_TILE_FILTERS = 4,
    SERIAL_TILE_ENTRIES = 3,
    FEWEST_ROWS_PER_PART = 256,
    MOST_SERIAL_SCRATCH = 2 * ENOUGH_ITEMS,
};

typedef struct Key {
    uint8_t dtype;
    uint8_t wanted;
    uint8_t by_rows;
    uint8_t is_deep;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin(source, key->dtype == ND_FLOAT64);
    source_name_dtype(source, "REAL", key->dtype);
    source_add_sums(source, key->dtype, false);
    text_append(source, "#define IS_DEEP %d\n", key->is_deep);
    bool wants_weights = key->wanted == ROLE_WEIGHTS;
    const char *general = wants_weights ? source_convolution_weights : source_convolution;
    text_append(source, "#define TRANSPOSED %d\n#define WANTS_WEIGHTS %d\n%s%s%s",
                key->wanted == ROLE_IMAGE, wants_weights, source_groups, source_sliding,
                key->by_rows ? source_convolution_serial : general);
}

static bool goes_by_rows(const Driver *driver, const Kernel *kernel) {
    return driver->is_serial && kernel->convolution.window.across.stride == 1;
}

/* A dense layout may have any stride along an axis of extent 1, but the kernels use them. */
static void pass_dense(Invocation *invocation, const Operand *operand) {
    Layout layout = layout_dense(&operand->layout.shape);
    layout.offset = operand->layout.offset;
    pass_memory(invocation, operand->buffer->memory);
    pass_layout(invocation, &layout);
}

static void pass_arguments(Invocation *invocation, const Kernel *kernel, Role first, Role second,
                           const Operand *output) {
    pass_dense(invocation, convolution_operand(kernel, first));
    pass_dense(invocation, convolution_operand(kernel, second));
    pass_dense(invocation, output);
    pass_bytes(invocation, &kernel->convolution.window, sizeof(Window));
    pass_long(invocation, kernel->convolution.groups);
}

static int64_t pixel_count(const Operand *operand) {
    return shape_size(&operand->layout.shape) / operand->layout.shape.dims[1];
}

static int64_t channel_tiles(const Kernel *kernel, const Operand *operand, int channels) {
    int groups = kernel->convolution.groups;
    return groups * divide_up(operand->layout.shape.dims[1] / groups, channels);
}

/* These kernels read a factor for every few terms. */
static bool launch(Invocation *invocation, const Kernel *kernel, int64_t groups) {
    const NDShape *weights = &convolution_operand(kernel, ROLE_WEIGHTS)->layout.shape;
    double terms = (double)pixel_count(convolution_operand(kernel, ROLE_FEATURES)) *
                   (double)shape_size(weights);
    return invocation_launch_paced(invocation, groups,
                                   (int64_t)(terms / (double)groups) * TILE_LENGTH);
}

static bool run_pixels(Invocation *invocation, const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    Role input = kernel->convolution.wanted == ROLE_IMAGE ? ROLE_FEATURES : ROLE_IMAGE;
    pass_arguments(invocation, kernel, input, ROLE_WEIGHTS, output);
    int64_t block_size = goes_by_rows(invocation->driver, kernel)
                             ? output->layout.shape.dims[3]
                             : (int64_t)TILE_LENGTH * invocation->group_size;
    int64_t blocks = divide_up(pixel_count(output), block_size);
    return launch(invocation, kernel, blocks * channel_tiles(kernel, output, TILE_CHANNELS));
}

/* How the sum that gives the weights' gradient is shared out. */
typedef struct Split {
    int64_t tiles;
    int64_t lanes;
    int64_t part_length;
    int64_t parts;
} Split;

static Split split_by_pixels(const Invocation *invocation, const Kernel *kernel) {
    const Operand *features = convolution_operand(kernel, ROLE_FEATURES);
    int64_t entries = shape_product(&kernel_output(kernel)->layout.shape, 1, 4);
    int64_t tiles =
        channel_tiles(kernel, features, TILE_CHANNELS) * divide_up(entries, TILE_LENGTH);
    int64_t lanes = min_int64(LANES, invocation->group_size);
    int64_t pixels = pixel_count(features);
    int64_t wanted_parts = min_int64(divide_up(ENOUGH_ITEMS, tiles * LANES), MOST_PARTS);
    int64_t part_length =
        max_int64(divide_up(pixels, wanted_parts), lanes * FEWEST_PIXELS_PER_LANE);
    part_length = min_int64(part_length, LONGEST_PART);
    return (Split){tiles, lanes, part_length, divide_up(pixels, part_length)};
}

static Split split_by_rows(const Kernel *kernel) {
    const Operand *features = convolution_operand(kernel, ROLE_FEATURES);
    const NDShape *weights = &kernel_output(kernel)->layout.shape;
    int64_t tiles = channel_tiles(kernel, features, SERIAL_TILE_FILTERS) *
                    divide_up(shape_product(weights, 1, 4), SERIAL_TILE_ENTRIES);
    int64_t rows = features->layout.shape.dims[0] * features->layout.shape.dims[2];
    int64_t most_parts = max_int64(MOST_SERIAL_SCRATCH / shape_size(weights), 1);
    int64_t part_length = max_int64(divide_up(rows, most_parts), FEWEST_ROWS_PER_PART);
    return (Split){tiles, 1, part_length, divide_up(rows, part_length)};
}

static bool run_weights(Invocation *invocation, const Kernel *kernel) {
    Driver *driver = invocation->driver;
    const Operand *weights = kernel_output(kernel);
    bool by_rows = goes_by_rows(driver, kernel);
    Split split = by_rows ? split_by_rows(kernel) : split_by_pixels(invocation, kernel);
    size_t bytes = (size_t)shape_size(&weights->layout.shape) * nd_dtype_size(weights->dtype);
    if (split.parts > 1 && !memory_reserve(driver, (size_t)split.parts * bytes)) {
        return false;
    }
    Operand partials = {&(Buffer){.memory = driver->scratch.memory}, weights->dtype,
                        layout_dense(&weights->layout.shape)};
    pass_arguments(invocation, kernel, ROLE_IMAGE, ROLE_FEATURES,
                   split.parts > 1 ? &partials : weights);
    pass_long(invocation, split.part_length);
    if (!by_rows) {
        pass_long(invocation, split.lanes);
    }
    int64_t items = split.parts * split.tiles * split.lanes;
    return launch(invocation, kernel, divide_up(items, invocation->group_size)) &&
           (split.parts == 1 ||
            opencl_add_parts(driver, driver->scratch.memory, split.parts, weights, false));
}

/* The weights' gradient sums over the whole batch, whose size must not call for another build. */
static bool is_deep(const Kernel *kernel) {
    Role wanted = kernel->convolution.wanted;
    const NDShape *weights = &convolution_operand(kernel, ROLE_WEIGHTS)->layout.shape;
    int64_t inputs =
        wanted == ROLE_IMAGE ? weights->dims[0] / kernel->convolution.groups : weights->dims[1];
    return kernel->operands[0].dtype == ND_FLOAT32 &&
           (wanted == ROLE_WEIGHTS || inputs * shape_product(weights, 2, 4) > MOST_PLAIN_TERMS);
}

/* A compensated sum would not fit where registers are few. */
static bool takes_products(const Driver *driver, const Kernel *kernel) {
    const Layout *layouts[ROLE_LIMIT];
    int64_t end = 0;
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        layouts[role] = &convolution_operand(kernel, role)->layout;
        end = max_int64(end, layout_range(layouts[role]).end);
    }
    bool would_spill = driver->limits.has_few_registers &&
                       kernel->convolution.wanted != ROLE_WEIGHTS && is_deep(kernel);
    return product_is_narrow(kernel) || convolution_suits_products(&kernel->convolution, layouts) ||
           (would_spill && end <= INT32_MAX);
}

bool opencl_run_convolution(Driver *driver, const Kernel *kernel) {
    if (takes_products(driver, kernel)) {
        return opencl_convolve_by_products(driver, kernel);
    }
    Key key = {(uint8_t)kernel->operands[0].dtype, (uint8_t)kernel->convolution.wanted,
               goes_by_rows(driver, kernel), is_deep(kernel)};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    return kernel->convolution.wanted == ROLE_WEIGHTS ? run_weights(&invocation, kernel)
                                                      : run_pixels(&invocation, kernel);
}
