/* The products whose kernels we generate. */
#ifndef OPENCL_PRODUCTS_GENERATED_H
#define OPENCL_PRODUCTS_GENERATED_H

#include "opencl/products/plan.h"

typedef enum Method {
    METHOD_TILES,
    METHOD_SERIAL,
    METHOD_ROWS,
} Method;

/* A work-group takes `tiles.side` columns. */
typedef struct ProductKey {
    TileKey tiles;
    FactorKey left;
    FactorKey right;
    uint8_t method;
    uint8_t dtype;
    uint16_t width; /* a serial device's vector, in elements; or else the number of few rows */
} ProductKey;

typedef struct Generated {
    ProductKey key;
    Invocation invocation;
} Generated;

enum {
    MOST_FEW_ROWS = 4
};

/* Builds the route's kernel for the plan, in the largest shape that pays and that the device
 * allows. */
bool generated_build(Generated *generated, Driver *driver, Route route, const Plan *plan);

/* The extents that one work-group takes in one step. */
int64_t generated_rows(const ProductKey *key);
int64_t generated_depth(const ProductKey *key);

/* Into how many parts the depth is best cut. */
int64_t generated_parts(const Generated *generated, const Plan *plan);

bool generated_run(Generated *generated, const Plan *plan, int64_t parts);

#endif
