/* Matrix products, by our own tiles and through CLBlast. */
#include "opencl/mock.h"
#include "opencl/products/gemm_parameters.h"
#include "support.h"
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

/* The second repeat has CLBlast, which takes long to compile, and so waits for a full run. */
#define ROUTES_TEST(name)                                                                          \
    static void name##_by_one_route(void);                                                         \
    REPEATED_TEST(name, BEFORE_OPENCL, 1 + is_full()) {                                            \
        setenv("NDARRAY_PRODUCTS", test_repeat() == 0 ? "tiles" : "clblast", 1);                   \
        ND_CONTEXT(nd_gpu(0));                                                                     \
        name##_by_one_route();                                                                     \
        ck_assert_uint_eq(default_driver()->routes.failed, 0);                                     \
        ck_assert_int_eq(default_driver()->gemm[0].is_configured, test_repeat());                  \
    }                                                                                              \
    static void name##_by_one_route(void)

static NDArray *small_integers(int64_t rows, int64_t columns) {
    return nd_cast(nd_random_randint(-3, 4, ND_SHAPE(rows, columns), .ctx = nd_cpu(0)), ND_FLOAT32);
}

static NDArray *placed(NDArray *matrix, bool by_columns) {
    NDArray *moved = nd_copyto(by_columns ? nd_transpose(matrix) : matrix, nd_default_context());
    return by_columns ? nd_transpose(moved) : moved;
}

static void check_exact(int64_t rows, int64_t columns, int64_t depth) {
    ND_SCOPE;
    NDArray *a = small_integers(rows, depth);
    NDArray *b = small_integers(depth, columns);
    NDArray *expected = nd_dot(a, b);
    for (int form = 0; form < 4; form++) {
        NDArray *product = nd_copyto(nd_dot(placed(a, form & 1), placed(b, form & 2)), nd_cpu(0));
        CHECK_VALUES(nd_all(nd_equal(product, expected)), 1);
    }
}

/* ndinfo --check goes on to the large sizes. */
ROUTES_TEST(products_of_small_integers_are_exact_in_all_four_forms) {
    check_exact(7, 7, 7);
    check_exact(64, 64, 64);
    check_exact(257, 33, 129);
}

static NDArray *small_batch(int64_t rows, int64_t columns) {
    return nd_reshape(small_integers(3 * rows, columns), ND_SHAPE(3, rows, columns));
}

/* A batch as it is, without its first matrix, and with one matrix for all. */
static NDArray *part_of(NDArray *batch, int kind) {
    return nd_index(batch, ND_RANGE(kind > 0, kind == 1 ? 3 : 2));
}

/* CLBlast pads none of these matrices, and so would not notice where they lie. */
ROUTES_TEST(a_batch_may_start_anywhere_repeat_a_matrix_and_have_any_depth) {
    for (int turn = 0; turn < 2 * 9; turn++) {
        ND_SCOPE;
        int64_t depth = turn < 9 ? 64 : 29;
        int a_kind = turn % 3;
        int b_kind = turn / 3 % 3;
        NDArray *a = small_batch(64, depth);
        NDArray *b = small_batch(depth, 64);
        NDContext ctx = nd_default_context();
        NDArray *product =
            nd_matmul(part_of(nd_copyto(a, ctx), a_kind), part_of(nd_copyto(b, ctx), b_kind));
        NDArray *expected = nd_matmul(part_of(a, a_kind), part_of(b, b_kind));
        CHECK_VALUES(nd_all(nd_equal(nd_copyto(product, nd_cpu(0)), expected)), 1);
    }
}

ROUTES_TEST(nan_in_the_output_does_not_survive_a_product) {
    const int64_t sizes[] = {3, 64, 65};
    for (int item = 0; item < 3; item++) {
        int64_t size = sizes[item];
        NDArray *ones = nd_ones(ND_SHAPE(size, size));
        NDArray *outputs[] = {nd_full(ND_SHAPE(size), NAN), nd_full(ND_SHAPE(size, size), NAN)};
        for (int rank = 0; rank < 2; rank++) {
            nd_wait(outputs[rank]);
            nd_dot(ones, nd_ones(nd_shape(outputs[rank])), .out = outputs[rank]);
            CHECK_VALUES(nd_mean(nd_copyto(outputs[rank], nd_cpu(0))), (double)size);
        }
    }
}

ROUTES_TEST(a_product_is_cut_up_when_its_working_memory_would_exceed_a_buffer) {
    default_device()->largest_buffer = 60000;
    check_exact(121, 119, 123);
    ck_assert_uint_le(default_driver()->scratch.bytes, 60000);
}

typedef struct Race {
    uv_barrier_t start;
    NDContext ctx;
    atomic_int right;
} Race;

static void multiply_first(void *argument) {
    Race *race = argument;
    ND_SCOPE;
    NDArray *ones = nd_ones(ND_SHAPE(33, 33), .ctx = race->ctx);
    uv_barrier_wait(&race->start);
    race->right += nd_asscalar(nd_mean(nd_copyto(nd_dot(ones, ones), nd_cpu(0)))) == 33;
}

ROUTES_TEST(threads_may_race_to_the_first_product) {
    enum {
        THREADS = 8
    };
    Race race = {.ctx = nd_default_context()};
    uv_thread_t threads[THREADS];
    uv_barrier_init(&race.start, THREADS);
    for (int item = 0; item < THREADS; item++) {
        ck_assert_int_eq(uv_thread_create(&threads[item], multiply_first, &race), 0);
    }
    for (int item = 0; item < THREADS; item++) {
        uv_thread_join(&threads[item]);
    }
    uv_barrier_destroy(&race.start);
    ck_assert_int_eq(race.right, THREADS);
}

/* The file is written by hand, since every later release must read what this one stored. Its set
 * sends every size to the kernel that needs no working memory, or to the one that does. The first
 * is one more for CLBlast to compile, so this waits for a full run. */
REPEATED_TEST(a_stored_tuning_is_used, BEFORE_OPENCL, is_full() ? 2 : 0) {
    setenv("NDARRAY_CACHE_DIR", scratch_path(""), 1);
    setenv("NDARRAY_PRODUCTS", "clblast", 1);
    ND_CONTEXT(nd_gpu(0));
    const Driver *driver = default_driver();
    const char *set = test_repeat() == 0 ? "GemmRoutine XGEMM_MIN_INDIRECT_SIZE=999\n"
                                         : "GemmRoutine XGEMM_MIN_INDIRECT_SIZE=0\n";
    const Bytef *key = (const Bytef *)driver->identity;
    char name[64];
    snprintf(name, sizeof name, "gemm/%08lx%08lx", crc32_z(0, key, strlen(driver->identity)),
             adler32_z(1, key, strlen(driver->identity)));
    ck_assert_int_ne(gemm_source(driver), GEMM_FROM_TUNING);
    mkdir(scratch_path("gemm"), 0700);
    FILE *file = fopen(scratch_path(name), "wb");
    fprintf(file, "libndarray cache 1 %08lx\n%s%c%s", crc32_z(0, (const Bytef *)set, strlen(set)),
            driver->identity, 0, set);
    fclose(file);
    ck_assert_int_eq(gemm_source(driver), GEMM_FROM_TUNING);
    check_exact(7, 7, 7);
    ck_assert_int_eq(driver->scratch.bytes > 100, test_repeat());
    ck_assert(gemm_remove_tuning(driver));
    ck_assert_int_ne(gemm_source(driver), GEMM_FROM_TUNING);
}

static void check_long_product(int64_t side, int64_t depth, bool by_columns) {
    ND_SCOPE;
    NDArray *a = placed(nd_full(ND_SHAPE(side, depth), 0.001, .ctx = nd_cpu(0)), by_columns);
    NDArray *product = nd_copyto(nd_dot(a, nd_ones(ND_SHAPE(depth, side))), nd_cpu(0));
    ck_assert_double_eq_tol(nd_asscalar(nd_min(product)), 0.001 * (double)depth,
                            2e-7 * (double)depth);
    ck_assert_double_eq_tol(nd_asscalar(nd_max(product)), 0.001 * (double)depth,
                            2e-7 * (double)depth);
}

TEST(a_long_depth_does_not_drift, EACH_DEVICE) {
    check_long_product(1, 3000000, false);
    check_long_product(5, 200001, false);
    check_long_product(5, 200001, true);
}

ROUTES_TEST(a_long_depth_loses_no_term) {
    check_exact(3, 4, 9001);
    check_exact(5, 6, 17001);
}
