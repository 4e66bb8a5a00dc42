/* Choosing the shape of a product's kernel, and writing its source. */
#include "opencl/products/generated.h"

#include "base/memory.h"

enum {
    SERIAL_BLOCK_BYTES = 1 << 17, /* of the right factor: half of a small second cache */
    SERIAL_COLUMNS = 128,
    LEAST_SERIAL_COLUMNS = 32,
    PACKED_ROWS = 24, /* as in product_serial.cl */
    ROW_LANES = 32,
    ROW_ITEMS = 128,
    SERIAL_ROW_COLUMNS = 32,
};

/* From the largest. The last shares nothing between work-items, and so runs on any device. */
static const TileKey usual_shapes[] = {{128, 256}, {64, 128}, {32, 64}, {16, 16}, {8, 1}};
static const TileKey shapes_for_few_registers[] = {{0}, {64, 256}, {32, 128}, {16, 32}, {8, 1}};
enum {
    SMALLEST_USUAL = 2, /* the next is for drivers that allow a kernel only 32 work-items */
    SIMPLEST = 4
};

int64_t generated_rows(const ProductKey *key) {
    if (key->method == METHOD_ROWS) {
        return key->width;
    }
    return key->method == METHOD_SERIAL ? PACKED_ROWS : key->tiles.side;
}

int64_t generated_depth(const ProductKey *key) {
    if (key->method == METHOD_ROWS) {
        return min_int64(key->tiles.items, ROW_LANES) * 32;
    }
    if (key->method == METHOD_SERIAL) {
        return (int64_t)key->tiles.side * 8 / (int64_t)dtype_size(key->dtype);
    }
    return tile_depth(&key->tiles);
}

static void add_factors(Text *source, const ProductKey *key, const char *text) {
    source_add_factor(source, text, "left", &key->left, &key->tiles);
    source_add_factor(source, text, "right", &key->right, &key->tiles);
    text_append(source, "%s", source_results);
}

static void write_source(Text *source, const void *key_bytes) {
    const ProductKey *key = key_bytes;
    source_begin_with_loads(source, key->dtype);
    if (key->method == METHOD_TILES) {
        source_add_tiles(source, &key->tiles);
        add_factors(source, key, source_staging);
        text_append(source, "%s", source_product);
    } else if (key->method == METHOD_SERIAL) {
        text_append(source, "#define WIDTH %d\n#define BLOCK_COLUMNS %d\n#define BLOCK_DEPTH %d\n",
                    key->width, key->tiles.side, (int)generated_depth(key));
        add_factors(source, key, source_packing);
        text_append(source, "%s", source_product_serial);
    } else {
        text_append(source, "#define ROWS %d\n#define COLUMNS %d\n#define ITEMS %d\n", key->width,
                    key->tiles.side, key->tiles.items);
        source_name_dtype(source, "LEFT", key->left.dtype);
        source_name_dtype(source, "RIGHT", key->right.dtype);
        add_factors(source, key, "");
        text_append(source, "%s", source_few_rows);
    }
}

static bool build(Generated *generated, Driver *driver) {
    return invocation_begin(&generated->invocation, driver, write_source, &generated->key,
                            sizeof generated->key);
}

static bool fits(const Generated *generated) {
    return invocation_fits(&generated->invocation, generated->key.tiles.items);
}

static bool build_for_few_rows(Generated *generated, Driver *driver, const Plan *plan) {
    ProductKey *key = &generated->key;
    key->method = METHOD_ROWS;
    key->width = plan->results.rows == 1 ? 1 : MOST_FEW_ROWS;
    for (int items = driver->is_serial ? 1 : ROW_ITEMS;; items /= 2) {
        key->tiles.items = (uint16_t)items;
        key->tiles.side = (uint16_t)(items == 1 ? SERIAL_ROW_COLUMNS : divide_up(items, ROW_LANES));
        if (items > 1 && (size_t)items > driver->limits.group) {
            continue;
        }
        if (!build(generated, driver)) {
            return false;
        }
        if (items == 1 || fits(generated)) {
            return true;
        }
    }
}

static bool build_for_serial(Generated *generated, Driver *driver) {
    ProductKey *key = &generated->key;
    int width = driver->limits.vector_width / (key->dtype == ND_FLOAT64 ? 2 : 1);
    bool has_room = driver->limits.local_bytes >= SERIAL_BLOCK_BYTES * 3 / 2;
    key->method = METHOD_SERIAL;
    key->width = width >= 16 ? 16 : width >= 8 ? 8 : 4;
    key->tiles.side = has_room ? SERIAL_COLUMNS : LEAST_SERIAL_COLUMNS;
    key->tiles.items = 1;
    return build(generated, driver);
}

/* A larger tile reads less memory for each term, but only pays while it keeps the device busy. */
static bool pays(const Driver *driver, const Plan *plan, int side) {
    int64_t rows = plan->results.rows;
    int64_t columns = plan_columns(plan);
    int64_t tiles = plan->batch * divide_up(rows, side) * divide_up(columns, side);
    int64_t parts = max_int64(plan_depth(plan) / ((int64_t)side * 8), 1);
    bool unfolds = plan->right.key.is_unfolded;
    return side <= driver->routes.largest_tile && min_int64(rows, columns) > side / 2 &&
           tiles * parts >= driver->limits.compute_units &&
           (side < usual_shapes[0].side || (plan->dtype == ND_FLOAT32 && !unfolds));
}

static bool build_tiles(Generated *generated, Driver *driver, Route route, const Plan *plan) {
    TileKey *tiles = &generated->key.tiles;
    const TileKey *shapes =
        driver->limits.has_few_registers ? shapes_for_few_registers : usual_shapes;
    int last = route == ROUTE_MATRIX ? SMALLEST_USUAL : SIMPLEST;
    for (int shape = route == ROUTE_SIMPLE ? SIMPLEST : 0; shape <= last; shape++) {
        tiles->side = shapes[shape].side;
        tiles->items = shapes[shape].items;
        if (tiles->side == 0 || tiles->items > driver->limits.group ||
            (shape < SMALLEST_USUAL && !pays(driver, plan, tiles->side))) {
            continue;
        }
        if (!build(generated, driver)) {
            return false;
        }
        if (fits(generated)) {
            return true;
        }
    }
    return FAIL(ND_ERROR_DEVICE, "no tile fits in a work-group of %s", driver->device.description);
}

bool generated_build(Generated *generated, Driver *driver, Route route, const Plan *plan) {
    generated->key = (ProductKey){
        .tiles = {.unit = (uint8_t)(route == ROUTE_MATRIX ? driver->limits.unit : UNIT_NONE),
                  .cell = (uint8_t)(route == ROUTE_MATRIX ? plan->left.key.dtype : plan->dtype)},
        .left = plan->left.key,
        .right = plan->right.key,
        .method = METHOD_TILES,
        .dtype = (uint8_t)plan->dtype,
    };
    if (route == ROUTE_ROWS) {
        return build_for_few_rows(generated, driver, plan);
    }
    return route == ROUTE_TILES && driver->is_serial ? build_for_serial(generated, driver)
                                                     : build_tiles(generated, driver, route, plan);
}
