/* Checking matrix products exactly, and timing them. Entries from -3 to 3 keep every sum a small
 * whole number, and, unlike ones, show a mix-up of indices. */
#include "ndinfo.h"

#include <math.h>

static const double seconds_per_shape = 0.25;

static NDArray *small_integers(NDShape shape, NDDType dtype) {
    return nd_cast(nd_random_randint(-3, 4, shape, .ctx = nd_cpu(0)), dtype);
}

/* The same matrices on the device, stored by rows or by columns. */
static NDArray *placed(NDArray *matrices, NDContext ctx, bool by_columns) {
    if (!by_columns) {
        return nd_copyto(matrices, ctx);
    }
    return nd_swapaxes(nd_copyto(nd_swapaxes(matrices, 1, 2), ctx), 1, 2);
}

int64_t count_wrong_products(NDContext ctx, ProductSize size, NDDType dtype) {
    ND_SCOPE;
    NDArray *a = small_integers(ND_SHAPE(size.batch, size.rows, size.depth), dtype);
    NDArray *b = small_integers(ND_SHAPE(size.batch, size.depth, size.columns), dtype);
    NDArray *expected = nd_matmul(a, b);
    double wrong = 0;
    for (int form = 0; form < 4 && !isnan(wrong); form++) {
        ND_SCOPE;
        NDArray *product = nd_matmul(placed(a, ctx, form & 1), placed(b, ctx, form & 2));
        NDArray *differs = nd_not_equal(nd_copyto(product, nd_cpu(0)), expected);
        wrong += nd_asscalar(nd_sum(nd_cast(differs, ND_INT64)));
    }
    return isnan(wrong) ? -1 : (int64_t)wrong;
}

void force_route(Driver *driver, Route route) {
    nd_wait_all();
    driver->routes.is_forced = true;
    driver->routes.forced = route;
}

double seconds_now(void) {
    return 1e-9 * (double)uv_hrtime();
}

/* Noise only ever slows a run. */
double product_speed(NDContext ctx, ProductSize size, NDDType dtype, bool as_layer) {
    ND_SCOPE;
    NDShape right =
        as_layer ? ND_SHAPE(size.columns, size.depth) : ND_SHAPE(size.depth, size.columns);
    NDArray *a = nd_copyto(small_integers(ND_SHAPE(size.rows, size.depth), dtype), ctx);
    NDArray *b = nd_copyto(small_integers(right, dtype), ctx);
    NDArray *product = nd_dot(a, b, .transpose_b = as_layer);
    nd_wait(product);
    double least = INFINITY;
    double start = seconds_now();
    for (double end = start + seconds_per_shape; start < end;) {
        nd_wait(nd_dot(a, b, .transpose_b = as_layer, .out = product));
        double now = seconds_now();
        least = fmin(least, now - start);
        start = now;
    }
    return 2e-9 * (double)(size.rows * size.columns * size.depth) / least;
}
