/* ndinfo --check. A line's name is printed before its work, so that a crash shows where it was. */
#include "ndinfo.h"

#include "base/memory.h"
#include "primitives.h"

enum {
    SIDE = 1499,
    QUICK_SIDE = 131,
    LARGEST_QUICK_PRODUCT = 100,
};

typedef struct Tally {
    int passed;
    int failed;
} Tally;

static void begin_line(const char *name) {
    printf("  %-36s", name);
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

static void check_product(Tally *tally, NDContext ctx, ProductSize size, NDDType dtype) {
    char text[128];
    snprintf(text, sizeof text, "%s product, %d of %dx%dx%d", nd_dtype_name(dtype), (int)size.batch,
             (int)size.rows, (int)size.columns, (int)size.depth);
    begin_line(text);
    int64_t wrong = count_wrong_products(ctx, size, dtype);
    snprintf(text, sizeof text, "%lld elements are wrong", (long long)wrong);
    end_line(tally, wrong == 0, text);
}

/* CLBlast has one kernel for small sizes and one for large, and some drivers have been wrong only
 * from 1152 up. */
static void check_products(Tally *tally, const Driver *driver, bool is_quick) {
    static const ProductSize sizes[] = {
        {1, 7, 7, 7},          {1, 64, 64, 64},       {1, 33, 47, 29},       {5, 33, 47, 29},
        {5, 33, 47, 32},       {1, 1, 300, 700},      {1, 257, 257, 257},    {1, 897, 897, 897},
        {1, 1151, 1151, 1151}, {1, 1152, 1152, 1152}, {1, 1250, 1250, 1250}, {1, 2049, 2049, 2049},
    };
    NDContext ctx = driver->device.context;
    for (const ProductSize *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        if (!is_quick || size->depth <= LARGEST_QUICK_PRODUCT) {
            check_product(tally, ctx, *size, ND_FLOAT32);
        }
    }
    if (driver->device.has_float64 && !is_quick) {
        check_product(tally, ctx, (ProductSize){1, 33, 47, 29}, ND_FLOAT64);
        check_product(tally, ctx, (ProductSize){1, 1152, 1152, 1152}, ND_FLOAT64);
    }
}

int check_device(NDContext ctx, bool is_quick) {
    const Driver *driver = find_driver(ctx);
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
    check_products(&tally, driver, is_quick);
    printf("\n%d passed, %d failed\n", tally.passed, tally.failed);
    return tally.failed > 0;
}
