/* ndinfo --routes: how fast each route multiplies. */
#include "ndinfo.h"

#include "base/memory.h"
#include "opencl/products/routes.h"

typedef struct Row {
    Route route;
    NDDType dtype;
} Row;

static bool print_rate(Driver *driver, Row row, int64_t side) {
    NDContext ctx = driver->device.context;
    bool is_row = row.route == ROUTE_ROWS;
    ProductSize size = {1, is_row ? 1 : side, is_row ? 4 * side : side, is_row ? 4 * side : side};
    if (row.route == ROUTE_SIMPLE) { /* it may be a hundred times slower than the others */
        size = (ProductSize){1, side / 4, side / 4, side / 4};
    }
    bool is_tf32 = row.route == ROUTE_MATRIX && row.dtype == ND_FLOAT32;
    printf("  %-9s%-10s%5d by %5d by %5d  ", route_name(row.route),
           is_tf32 ? "tf32" : nd_dtype_name(row.dtype), (int)size.rows, (int)size.columns,
           (int)size.depth);
    fflush(stdout);
    force_route(driver, row.route);
    nd_clear_error();
    int64_t wrong =
        count_wrong_products(ctx, (ProductSize){1, is_row ? 1 : 131, 133, 129}, row.dtype);
    double speed = wrong == 0 ? product_speed(ctx, size, row.dtype, true) : 0;
    const NDError *error = nd_last_error();
    if (error != NULL || wrong != 0) {
        printf("FAILED: %s\n", error != NULL ? error->message : "it gave a wrong product");
        return false;
    }
    printf(is_row ? "%9.1f GB/s\n" : "%9.1f GFLOP/s\n",
           is_row ? speed / 2 * (double)dtype_size(row.dtype) : speed);
    return true;
}

int time_routes(NDContext ctx, bool is_quick) {
    static const Row rows[] = {
        {ROUTE_ROWS, ND_FLOAT32},    {ROUTE_ROWS, ND_BFLOAT16},   {ROUTE_MATRIX, ND_FLOAT16},
        {ROUTE_MATRIX, ND_BFLOAT16}, {ROUTE_MATRIX, ND_FLOAT32},  {ROUTE_TILES, ND_FLOAT32},
        {ROUTE_TILES, ND_BFLOAT16},  {ROUTE_CLBLAST, ND_FLOAT32}, {ROUTE_SIMPLE, ND_FLOAT32}};
    Driver *driver = find_driver(ctx);
    if (driver == NULL) {
        return 1;
    }
    printf("%s\n", driver->device.description);
    ND_CONTEXT(nd_cpu(0));
    bool is_large = driver->device.is_real_gpu && driver->limits.compute_units >= 16;
    int64_t side = is_quick ? 128 : is_large ? 4096 : 1024;
    bool is_well = true;
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->route != ROUTE_MATRIX || unit_takes(driver, row->dtype)) {
            is_well = print_rate(driver, *row, side) && is_well;
        }
    }
    return !is_well;
}
