/* ndinfo --check. A line's name is printed before its work, so that a crash shows where it was. */
#include "ndinfo.h"

#include "base/memory.h"
#include "opencl/products/routes.h"
#include "opencl/runtime/kernels.h"
#include "primitives.h"

enum {
    SIDE = 1499,
    QUICK_SIDE = 131,
    LARGEST_QUICK_PRODUCT = 128,
    /* Matrices of whole tiles are multiplied where they lie, and others as padded copies. */
    TILE = 128,
    /* The indirect kernel takes a batch only if its depth is a multiple of this. */
    WIDEST_VECTOR = 16,
};

typedef struct Tally {
    int passed;
    int failed;
} Tally;

static void begin_line(const char *name) {
    printf("  %-56s", name);
    fflush(stdout);
    nd_clear_error();
}

static void end_line(Tally *tally, bool passed, const char *finding) {
    const NDError *error = nd_last_error();
    bool has_error = error != NULL && error->status != ND_OK;
    passed = passed && !has_error;
    if (passed) {
        printf("ok\n");
    } else {
        printf("FAILED: %s\n", has_error ? error->message : finding);
    }
    tally->passed += passed;
    tally->failed += !passed;
}

static NDArray *result_on(NDContext ctx, const Primitive *primitive, NDArray *input) {
    ND_CONTEXT(ctx);
    NDArray *result = primitive->compute(nd_copyto(input, ctx));
    return nd_cast(nd_copyto(result, nd_cpu(0)), ND_FLOAT64);
}

static void check_primitive(Tally *tally, const Driver *driver, const Primitive *primitive,
                            NDArray *input) {
    ND_SCOPE;
    begin_line(primitive->name);
    if (primitive->needs_float64 && !driver->device.has_float64) {
        printf("skipped: the device has none\n");
        return;
    }
    NDArray *expected = result_on(nd_cpu(0), primitive, input);
    NDArray *actual = result_on(driver->device.context, primitive, input);
    double distance = nd_asscalar(nd_max(nd_abs(nd_subtract(actual, expected))));
    double error = distance / nd_asscalar(nd_max(nd_abs(expected)));
    char finding[128];
    snprintf(finding, sizeof finding, "the relative error is %.3g, and the limit %.3g", error,
             primitive->tolerance);
    end_line(tally, error <= primitive->tolerance, finding);
}

/* One route's products in one dtype. */
typedef struct Checks {
    Tally *tally;
    NDContext ctx;
    NDDType dtype;
    bool is_quick;
    Route route;
    int64_t threshold; /* the side of the smallest cube that takes CLBlast's indirect kernel */
} Checks;

static void check_product(const Checks *products, ProductSize size) {
    int64_t side = products->threshold;
    bool is_direct = size.rows * size.columns * size.depth < side * side * side;
    char text[128];
    const char *kind = products->route != ROUTE_CLBLAST ? "" : is_direct ? " direct" : " indirect";
    snprintf(text, sizeof text, "%s %s%s product, %d of %dx%dx%d", route_name(products->route),
             nd_dtype_name(products->dtype), kind, (int)size.batch, (int)size.rows,
             (int)size.columns, (int)size.depth);
    begin_line(text);
    if (products->is_quick && size.depth > LARGEST_QUICK_PRODUCT) {
        printf("skipped: too large for --quick\n");
        return;
    }
    int64_t wrong = count_wrong_products(products->ctx, size, products->dtype);
    snprintf(text, sizeof text, "%lld elements are wrong", (long long)wrong);
    end_line(products->tally, wrong == 0, text);
}

static int64_t round_up(int64_t number, int64_t multiple) {
    return divide_up(number, multiple) * multiple;
}

/* Alone and in a batch: just below the threshold, ragged above it, and in whole tiles. */
static void check_around_threshold(const Checks *products) {
    int64_t below = products->threshold - 1;
    int64_t above = max_int64(products->threshold, 31);
    int64_t whole = round_up(above, TILE);
    for (int64_t batch = 1; batch <= 2; batch++) {
        if (below > 0) {
            check_product(products, (ProductSize){batch, below, below, below});
        }
        check_product(products,
                      (ProductSize){batch, above + 1, above + 3, round_up(above, WIDEST_VECTOR)});
        check_product(products, (ProductSize){batch, whole, whole, whole});
    }
}

static bool find_threshold(Driver *driver, Checks *products) {
    /* This opens the device, and leaves it idle. */
    nd_clear_error();
    nd_wait(nd_ones(ND_SHAPE(1), .ctx = products->ctx));
    size_t side = 0;
    bool found = nd_wait_all() == ND_OK &&
                 opencl_find_gemm_threshold(driver, products->dtype == ND_FLOAT64, &side);
    products->threshold = (int64_t)side;
    return found;
}

static void check_products(Tally *tally, Driver *driver, Route route, NDDType dtype,
                           bool is_quick) {
    static const ProductSize small_sizes[] = {{1, 7, 7, 7},    {1, 64, 64, 64}, {1, 33, 47, 29},
                                              {5, 33, 47, 29}, {5, 33, 47, 32}, {1, 1, 300, 700}};
    /* Some drivers have been wrong only from 1152 up, whatever their threshold. */
    static const ProductSize large_sizes[] = {{1, 1152, 1152, 1152}, {1, 2049, 2049, 2049}};
    Checks products = {tally, driver->device.context, dtype, is_quick, route};
    force_route(driver, route);
    if (route == ROUTE_CLBLAST && !find_threshold(driver, &products)) {
        begin_line(nd_dtype_name(dtype));
        end_line(tally, false, "CLBlast gives no threshold between its kernels");
        return;
    }
    for (size_t item = 0; item < COUNT_OF(small_sizes); item++) {
        check_product(&products, small_sizes[item]);
    }
    if (route == ROUTE_CLBLAST) {
        check_around_threshold(&products);
    }
    size_t large_count = route == ROUTE_SIMPLE ? 0 : dtype == ND_FLOAT32 ? 2 : 1;
    for (size_t item = 0; item < large_count; item++) {
        check_product(&products, large_sizes[item]);
    }
}

static void check_routes(Tally *tally, Driver *driver, bool is_quick) {
    static const NDDType dtypes[] = {ND_FLOAT32, ND_FLOAT64, ND_FLOAT16, ND_BFLOAT16};
    begin_line("every route that was tried proved itself");
    end_line(tally, driver->routes.failed == 0, "see the lines on standard error");
    for (const NDDType *dtype = dtypes; dtype < dtypes + COUNT_OF(dtypes); dtype++) {
        if (unit_takes(driver, *dtype)) {
            check_products(tally, driver, ROUTE_MATRIX, *dtype, is_quick);
        }
        if (*dtype == ND_FLOAT32 || (*dtype == ND_FLOAT64 && driver->device.has_float64)) {
            check_products(tally, driver, ROUTE_TILES, *dtype, is_quick);
            check_products(tally, driver, ROUTE_CLBLAST, *dtype, is_quick);
        }
    }
    check_products(tally, driver, ROUTE_SIMPLE, ND_FLOAT32, is_quick);
}

int check_device(NDContext ctx, bool is_quick) {
    Driver *driver = find_driver(ctx);
    if (driver == NULL) {
        return 1;
    }
    print_version();
    print_device(driver);
    printf("\nAgainst %s\n", nd_describe_context(nd_cpu(0)));
    ND_SCOPE;
    ND_CONTEXT(nd_cpu(0));
    nd_random_seed(0);
    int64_t side = is_quick ? QUICK_SIDE : SIDE;
    NDArray *input = nd_random_uniform(-1, 1, ND_SHAPE(side, side));
    Tally tally = {0};
    for (const Primitive *primitive = primitives; primitive->name != NULL; primitive++) {
        check_primitive(&tally, driver, primitive, input);
    }
    check_routes(&tally, driver, is_quick);
    printf("\n%d passed, %d failed\n", tally.passed, tally.failed);
    return tally.failed > 0;
}
