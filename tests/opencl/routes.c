/* Routes that fail their trials, and launches that a watchdog would not allow. */
#include "opencl/agreement.h"

#include "opencl/products/routes.h"
#include <clblast_c.h>

/* Spoiled kernels must not reach the shared cache. */
static void start_apart(void) {
    setenv("NDARRAY_CACHE_DIR", scratch_path(""), 1);
    capture_standard_error();
    mock.allows_failed_routes = true;
}

static void check_product(int64_t rows, NDDType dtype) {
    CHECK_AGREES(0, integers(ND_SHAPE(rows, 21), -3, 4, dtype),
                 integers(ND_SHAPE(10, 21), -3, 4, dtype), nd_fully_connected(x, y));
}

static int count_in_standard_error(const char *words) {
    int count = 0;
    for (const char *text = capture_standard_error(); (text = strstr(text, words)) != NULL;
         text++) {
        count++;
    }
    return count;
}

/* Each puts the route's own kernel wrong, and returns the route that should take over. */
static Route spoil(Route route, bool breaks_build) {
    Driver *driver = default_driver();
    driver->routes.prefers_clblast = route == ROUTE_CLBLAST;
    if (route == ROUTE_ROWS) {
        mock.mistake[0] = "total_of(sums[sum])";
        mock.mistake[1] = breaks_build ? "no such sum" : "total_of(sums[sum]) + 1";
    } else if (route == ROUTE_MATRIX) {
        emulate_unit(UNIT_RDNA4);
        mock.mistake[0] = "#define SUM_COLUMN(lane, sum) ((lane) % 16)";
        mock.mistake[1] =
            breaks_build ? "#error" : "#define SUM_COLUMN(lane, sum) (15 - (lane) % 16)";
    } else if (route == ROUTE_TILES) {
        driver->limits.unit = UNIT_NONE;
        mock.mistake[0] = "c[position] = sum;";
        mock.mistake[1] = breaks_build ? "\n#if ITEMS != 1\n#error\n#endif\nc[position] = sum;"
                                       : "\n#if ITEMS != 1\nsum++;\n#endif\nc[position] = sum;";
    } else {
        mock.skips_clblast = true;
        mock.clblast_status = breaks_build ? CLBlastOpenCLBuildProgramFailure : CLBlastSuccess;
    }
    return route == ROUTE_TILES ? ROUTE_SIMPLE : ROUTE_TILES;
}

REPEATED_TEST(a_route_that_is_wrong_or_does_not_build_gives_way_with_one_line, BEFORE_OPENCL,
              2 * ROUTE_SIMPLE) {
    Route route = (Route)(test_repeat() / 2);
    bool breaks_build = test_repeat() % 2 == 1;
    start_apart();
    ND_CONTEXT(nd_gpu(0));
    if (route == ROUTE_MATRIX && !has_large_groups()) {
        return;
    }
    Route successor = spoil(route, breaks_build);
    if (route == ROUTE_ROWS) {
        default_driver()->limits.unit = UNIT_NONE;
    }
    for (int turn = 0; turn < 2; turn++) {
        check_product(route == ROUTE_ROWS ? 2 : 9,
                      route == ROUTE_CLBLAST ? ND_FLOAT32 : ND_BFLOAT16);
        ck_assert_int_eq(default_driver()->routes.last, successor);
    }
    ck_assert_int_eq(count_in_standard_error("will not take the route"), 1);
    ck_assert_int_eq(count_in_standard_error(ND_NAME("route '%s'", route_name(route))), 1);
    REQUIRE(count_in_standard_error("wrong answers") == !breaks_build, "%s",
            capture_standard_error());
}

/* A stray write, a lost low bit, a short sum, and a failed build. */
REPEATED_TEST(when_the_last_route_fails_too_so_does_the_product, BEFORE_OPENCL, 4) {
    const char *const mistakes[] = {"c[position] = sum; c[of_c->offset - 1] = 0;",
                                    "c[position] = as_float(as_uint(sum) & ~1U);",
                                    "c[position] = float16_round(sum);", "no such statement;"};
    start_apart();
    ND_CONTEXT(nd_gpu(0));
    mock.mistake[0] = "c[position] = sum;";
    mock.mistake[1] = mistakes[test_repeat()];
    default_driver()->routes.failed = (1U << ROUTE_SIMPLE) - 1;
    NDArray *ones = nd_ones(ND_SHAPE(9, 9), .dtype = test_repeat() == 2 ? ND_FLOAT16 : ND_FLOAT32);
    const char *words = test_repeat() < 3 ? "wrong answers" : "did not build";
    CHECK_ERROR(nd_wait(nd_dot(ones, ones)) != ND_OK, ND_ERROR_DEVICE, words);
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_DEVICE, words);
}

static void count_launches_of_first_product(void *launches) {
    ND_SCOPE;
    ND_CONTEXT(nd_gpu(0));
    NDArray *ones = nd_ones(ND_SHAPE(9, 9));
    nd_wait(nd_dot(ones, ones));
    *(int64_t *)launches = counter(ND_COUNTER_LAUNCHES);
}

TEST(a_verdict_is_kept_for_later_processes, BARE_OPENCL) {
    setenv("NDARRAY_CACHE_DIR", scratch_path(""), 1);
    setenv("NDARRAY_PRODUCTS", "tiles", 1);
    int64_t *launches = shared_with_children(2 * sizeof *launches);
    for (int turn = 0; turn < 2; turn++) {
        ck_assert_int_eq(run_in_child(count_launches_of_first_product, &launches[turn]), 0);
    }
    ck_assert_int_gt(launches[0], 2);
    ck_assert_int_eq(launches[1], 2);
    support_end();
}

TEST(a_stored_choice_of_route_is_used, BEFORE_OPENCL) {
    start_apart();
    ND_CONTEXT(nd_gpu(0));
    Driver *driver = default_driver();
    ck_assert(routes_store_choice(driver, ROUTE_CLBLAST, 64));
    routes_prepare(driver);
    ck_assert(driver->routes.is_tuned && driver->routes.prefers_clblast);
    ck_assert_int_eq(driver->routes.largest_tile, 64);
    ck_assert(routes_remove_choice(driver));
}

/* The budget is that of eight tiles, and the product has a hundred. */
TEST(a_long_product_takes_several_launches_and_few_are_queued_at_once, ON_OPENCL) {
    Driver *driver = default_driver();
    if (!has_large_groups()) {
        return;
    }
    driver->is_serial = false;
    driver->limits.compute_units = 2;
    driver->limits.launch_terms = 4L * 32 * 32 * 16;
    driver->routes = (Routes){.is_prepared = true, .largest_tile = 32};
    check_product(9, ND_FLOAT32);
    mock.most_groups = 0;
    driver->progress.long_launch_count = 0;
    int64_t launches = counter(ND_COUNTER_LAUNCHES);
    CHECK_AGREES(0, integers(ND_SHAPE(320, 16), -3, 4, ND_FLOAT32),
                 integers(ND_SHAPE(320, 16), -3, 4, ND_FLOAT32), nd_fully_connected(x, y));
    ck_assert_uint_eq(mock.most_groups, 8);
    ck_assert_int_eq(counter(ND_COUNTER_LAUNCHES) - launches, 13);
    ck_assert_uint_ge(driver->progress.long_launch_count, 13);
}

TEST(amds_devices_are_told_apart_by_their_names, ON_HOST) {
    const char *const names[] = {"gfx1030",
                                 "gfx1100",
                                 "gfx1201",
                                 "gfx908:xnack-",
                                 "gfx90a",
                                 "gfx942",
                                 "AMD Radeon (radeonsi, gfx1100)"};
    const MatrixUnit units[] = {UNIT_NONE,  UNIT_RDNA3, UNIT_RDNA4, UNIT_CDNA1,
                                UNIT_CDNA2, UNIT_CDNA2, UNIT_NONE};
    for (size_t item = 0; item < COUNT_OF(names); item++) {
        ck_assert_int_eq(find_matrix_unit(NULL, names[item], "cl_khr_fp16"), units[item]);
    }
}
