/* The multiplication of two tiles in local memory, on which products and attention are built. */
#ifndef OPENCL_TILES_TILES_H
#define OPENCL_TILES_TILES_H

#include "opencl/runtime/invocation.h"

/* Part of a kernel's key. A work-group of `items` computes `side` by `side` sums. */
typedef struct TileKey {
    uint16_t side;
    uint16_t items;
    uint8_t unit; /* a MatrixUnit */
    uint8_t cell; /* the dtype in local memory */
} TileKey;

/* Whether the device's matrix instruction takes two factors of this dtype. It takes float32 only as
 * tf32, and only if the user has asked for that. */
bool unit_takes(const Driver *driver, NDDType dtype);

const char *unit_name(MatrixUnit unit);

/* How many terms of each sum the tiles hold at a time. */
int tile_depth(const TileKey *key);

/* Starts a source with the loads of every float dtype and block format, and with the type Real. */
void source_begin_with_loads(Text *source, NDDType sums);

/* Adds tiles.cl, for the key's instruction. */
void source_add_tiles(Text *source, const TileKey *key);

/* Part of a kernel's key: how a factor lies in memory. Its *lines* are the rows of a left factor,
 * or the columns of a right one. */
typedef struct FactorKey {
    uint8_t dtype;
    uint8_t is_unfolded; /* each axis has three digits, and some elements are padding */
    uint8_t along_depth; /* neighbours in memory are neighbours in the depth, not in the lines */
} FactorKey;

/* Adds a copy of the text, whose names then start with `name`. Its loads give the tiles' cells. */
void source_add_factor(Text *source, const char *text, const char *name, const FactorKey *factor,
                       const TileKey *tiles);

/* Whether the device allows the kernel so many work-items, and its local memory. */
bool invocation_fits(const Invocation *invocation, int items);

#endif
