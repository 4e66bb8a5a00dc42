/* Writing the tiles' part of a kernel's source. */
#include "opencl/tiles/tiles.h"

#include "base/settings.h"
#include "opencl/weights/weights.h"

enum {
    /* In bytes: two steps of any matrix instruction. */
    LINE_BYTES = 64,
    SERIAL_DEPTH = 32,
};

static const struct {
    const char *name;
    const char *source;
    int variant;
} units[UNIT_LIMIT] = {
    [UNIT_NONE] = {"none", "", 0},
    [UNIT_TURING] = {"mma.sync m16n8k8", source_mma_sync, 8},
    [UNIT_AMPERE] = {"mma.sync m16n8k16", source_mma_sync, 16},
    [UNIT_RDNA3] = {"wmma of RDNA 3", source_wmma, 3},
    [UNIT_RDNA4] = {"wmma of RDNA 4", source_wmma, 4},
    [UNIT_CDNA1] = {"mfma of CDNA 1", source_mfma, 1},
    [UNIT_CDNA2] = {"mfma", source_mfma, 2},
    [UNIT_INTEL_8] = {"Intel's, for 8 lanes", source_intel_matrix, 8},
    [UNIT_INTEL_16] = {"Intel's, for 16 lanes", source_intel_matrix, 16},
};

bool unit_takes(const Driver *driver, NDDType dtype) {
    MatrixUnit unit = driver->limits.unit;
    if (dtype == ND_FLOAT32) {
        return unit == UNIT_AMPERE && settings()->allows_tf32;
    }
    bool has_bfloat16 = unit != UNIT_TURING && unit != UNIT_CDNA1;
    return unit != UNIT_NONE && (dtype == ND_FLOAT16 || (dtype == ND_BFLOAT16 && has_bfloat16));
}

const char *unit_name(MatrixUnit unit) {
    return units[unit].name;
}

int tile_depth(const TileKey *key) {
    int depth = key->items == 1 ? SERIAL_DEPTH : LINE_BYTES / (int)dtype_size(key->cell);
    return (int)min_int64(depth, key->side);
}

void source_begin_with_loads(Text *source, NDDType sums) {
    source_begin_with_blocks(source, sums == ND_FLOAT64);
    text_append(source, "#define REAL %s\n%s%s", sums == ND_FLOAT64 ? "double" : "float",
                source_eights, source_factor);
}

void source_add_tiles(Text *source, const TileKey *key) {
    text_append(source, "#define TILE %d\n#define ITEMS %d\n#define TILE_DEPTH %d\n", key->side,
                key->items, tile_depth(key));
    text_append(source, "#define HAS_UNIT %d\n#define VARIANT %d\n", key->unit != UNIT_NONE,
                units[key->unit].variant);
    text_append(source, "#define CELL_BYTES %d\n#define CELL_IS_BFLOAT16 %d\n%s%s",
                (int)dtype_size(key->cell), key->cell == ND_BFLOAT16, units[key->unit].source,
                source_tiles);
}

/* A 16-bit cell holds bits, which are copied or else rounded from float32. */
static const char *loads_for(const FactorKey *factor, const TileKey *tiles) {
    if (dtype_size(tiles->cell) > sizeof(uint16_t)) {
        return nd_dtype_name(factor->dtype);
    }
    return factor->dtype == tiles->cell ? "copied" : "rounded";
}

void source_add_factor(Text *source, const char *text, const char *name, const FactorKey *factor,
                       const TileKey *tiles) {
    text_append(source, "#define OWN(part) %s_##part\n#define DATA(part) %s_##part\n", name,
                loads_for(factor, tiles));
    text_append(source, "#define IS_UNFOLDED %d\n#define ALONG_DEPTH %d\n", factor->is_unfolded,
                factor->along_depth);
    text_append(source, "typedef DATA(stored) OWN(stored);\n%s", text);
    text_append(source, "#undef OWN\n#undef DATA\n#undef IS_UNFOLDED\n#undef ALONG_DEPTH\n");
}

bool invocation_fits(const Invocation *invocation, int items) {
    return invocation->built->most_items >= (size_t)items &&
           invocation->built->local_bytes <= invocation->driver->limits.local_bytes;
}
