/* Launches convolution.cl and convolution_weights.cl. */
#include "opencl/compile.h"

enum {
    /* A work-item's tile, which the kernels have built in. */
    TILE_CHANNELS = 8,
    TILE_LENGTH = 4,

    LANES = 32,
    FEWEST_PIXELS_PER_LANE = 16,
    /* Parts are added to reach this many work-items, so their sums take at most twice as many
     * elements of scratch memory. */
    ENOUGH_ITEMS = 1 << 17,
    MOST_PARTS = 256,
};

typedef struct Key {
    uint8_t dtype;
    uint8_t wanted;
    uint8_t adds_parts;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin(source, key->dtype == ND_FLOAT64);
    source_name_dtype(source, "REAL", key->dtype);
    text_append(source, "#define TRANSPOSED %d\n#define ADDS_PARTS %d\n%s%s%s",
                key->wanted == ROLE_IMAGE, key->adds_parts, source_groups, source_sliding,
                key->wanted == ROLE_WEIGHTS ? source_convolution_weights : source_convolution);
}

static bool begin(Invocation *invocation, Driver *driver, const Kernel *kernel, bool adds_parts) {
    Key key = {(uint8_t)kernel->operands[0].dtype, (uint8_t)kernel->convolution.wanted, adds_parts};
    return invocation_begin(invocation, driver, write_source, &key, sizeof key);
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

static int64_t channel_tiles(const Kernel *kernel, const Operand *operand) {
    int groups = kernel->convolution.groups;
    return groups * divide_up(operand->layout.shape.dims[1] / groups, TILE_CHANNELS);
}

static bool run_pixels(Invocation *invocation, const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    Role input = kernel->convolution.wanted == ROLE_IMAGE ? ROLE_FEATURES : ROLE_IMAGE;
    pass_arguments(invocation, kernel, input, ROLE_WEIGHTS, output);
    int64_t blocks = divide_up(pixel_count(output), (int64_t)TILE_LENGTH * invocation->group_size);
    return invocation_launch(invocation, blocks * channel_tiles(kernel, output));
}

static bool add_parts(Driver *driver, const Kernel *kernel, int64_t parts) {
    Invocation invocation;
    if (!begin(&invocation, driver, kernel, true)) {
        return false;
    }
    pass_memory(&invocation, driver->scratch);
    pass_long(&invocation, parts);
    pass_dense(&invocation, kernel_output(kernel));
    return invocation_launch_items(&invocation, shape_size(&kernel_output(kernel)->layout.shape));
}

static bool run_weights(Invocation *invocation, const Kernel *kernel) {
    Driver *driver = invocation->driver;
    const Operand *features = convolution_operand(kernel, ROLE_FEATURES);
    const Operand *weights = kernel_output(kernel);
    int64_t tiles = channel_tiles(kernel, features) *
                    divide_up(shape_product(&weights->layout.shape, 1, 4), TILE_LENGTH);
    int64_t lanes = min_int64(LANES, invocation->group_size);
    int64_t pixels = pixel_count(features);
    int64_t wanted_parts = min_int64(divide_up(ENOUGH_ITEMS, tiles * LANES), MOST_PARTS);
    int64_t part_length =
        max_int64(divide_up(pixels, wanted_parts), lanes * FEWEST_PIXELS_PER_LANE);
    part_length = min_int64(part_length, LARGEST_PLANE);
    int64_t parts = divide_up(pixels, part_length);

    size_t bytes = (size_t)shape_size(&weights->layout.shape) * nd_dtype_size(weights->dtype);
    if (parts > 1 && !driver_reserve_scratch(driver, (size_t)parts * bytes)) {
        return false;
    }
    Operand partials = {&(Buffer){.memory = driver->scratch}, weights->dtype,
                        layout_dense(&weights->layout.shape)};
    pass_arguments(invocation, kernel, ROLE_IMAGE, ROLE_FEATURES, parts > 1 ? &partials : weights);
    pass_long(invocation, part_length);
    pass_long(invocation, lanes);
    return invocation_launch_items(invocation, parts * tiles * lanes) &&
           (parts == 1 || add_parts(driver, kernel, parts));
}

bool opencl_run_convolution(Driver *driver, const Kernel *kernel) {
    Invocation invocation;
    if (!begin(&invocation, driver, kernel, false)) {
        return false;
    }
    return kernel->convolution.wanted == ROLE_WEIGHTS ? run_weights(&invocation, kernel)
                                                      : run_pixels(&invocation, kernel);
}
