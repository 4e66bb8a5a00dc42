/* Sets of parameters that CLBlast picks for some cards, and with which it gives wrong products. */
#include "opencl/mock.h"
#include "opencl/products/clblast.h"
#include "opencl/products/gemm_parameters.h"
#include "support.h"

enum {
    PARAMETERS = 16,
    UNSOUND_SETS = 3,
    THRESHOLD = 24,
};

static const size_t sets[][PARAMETERS] = {
    {1, 4, 1, 1, 4, 4, 16, 16, 16, 64, 0, 0, 0, 0, 1, 4},   /* Intel Arc A770 */
    {1, 4, 1, 1, 4, 4, 64, 8, 8, 32, 0, 0, 0, 0, 4, 4},     /* NVIDIA Turing */
    {1, 1, 1, 1, 16, 16, 16, 16, 16, 32, 0, 0, 0, 0, 1, 1}, /* the same, in float64 */
    {1, 4, 1, 1, 8, 8, 64, 8, 8, 64, 0, 0, 0, 0, 4, 4},
    {1, 1, 1, 1, 3, 3, 48, 8, 8, 48, 0, 0, 0, 0, 8, 1},
    {0, 1, 32, 2, 8, 8, 64, 32, 16, 128, 1, 1, 1, 1, 2, 2},
};

static void override(bool is_double, const size_t *set, size_t threshold) {
    const char *names[] = {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
                           "NDIMC", "NWG",  "SA",  "SB",  "STRM",  "STRN",  "VWM", "VWN"};
    const char *threshold_name = "XGEMM_MIN_INDIRECT_SIZE";
    CLBlastPrecision precision = is_double ? CLBlastPrecisionDouble : CLBlastPrecisionSingle;
    cl_device_id id = default_driver()->id;
    ck_assert_int_eq(CLBlastOverrideParameters(id, "Xgemm", precision, PARAMETERS, names, set), 0);
    ck_assert_int_eq(
        CLBlastOverrideParameters(id, "GemmRoutine", precision, 1, &threshold_name, &threshold), 0);
}

static NDArray *small_integers(NDShape shape, NDDType dtype) {
    return nd_cast(nd_random_randint(-3, 4, shape, .ctx = nd_cpu(0)), dtype);
}

static NDArray *on_device(NDArray *array) {
    return nd_copyto(array, nd_default_context());
}

static void check_equal(NDArray *actual, NDArray *expected) {
    CHECK_VALUES(nd_all(nd_equal(nd_copyto(actual, nd_cpu(0)), expected)), 1);
}

static void check_products(NDDType dtype) {
    for (int64_t batch = 1; batch <= 2; batch++) {
        NDArray *a = small_integers(ND_SHAPE(batch, 130, 64), dtype);
        NDArray *b = small_integers(ND_SHAPE(batch, 64, 70), dtype);
        check_equal(nd_matmul(on_device(a), on_device(b)), nd_matmul(a, b));
    }
    ck_assert_uint_eq(default_driver()->routes.failed, 0);
    ck_assert_int_eq(default_driver()->routes.last, ROUTE_CLBLAST);
}

TEST(unsound_sets_and_thresholds_are_found_without_a_launch, ON_OPENCL) {
    const size_t thresholds[] = {1, 512, 1792, 5000};
    Driver *driver = default_driver();
    nd_wait(VECTOR(1));
    nd_wait_all();
    for (size_t turn = 0; turn < 2 * sizeof sets / sizeof *sets; turn++) {
        bool is_double = turn % 2 == 1 && device_has(ND_FLOAT64);
        for (int item = 0; item < 4; item++) {
            override(is_double, sets[turn / 2], thresholds[item]);
            bool is_sound = false;
            size_t side = 0;
            ck_assert(clblast_judge_parameters(driver, is_double, &is_sound));
            ck_assert_int_eq(is_sound, turn / 2 >= UNSOUND_SETS);
            ck_assert(clblast_find_threshold(driver, is_double, &side));
            ck_assert_uint_eq(side, thresholds[item]);
        }
    }
}

/* An override stands for CLBlast's table too, whose entry it takes the place of. Each set and
 * dtype makes CLBlast compile again, so only a full run tries them. */
REPEATED_TEST(products_are_exact_under_an_unsound_override, BEFORE_OPENCL,
              is_full() ? 2 * UNSOUND_SETS : 0) {
    setenv("NDARRAY_GEMM_TUNING", "0", 1);
    setenv("NDARRAY_PRODUCTS", "clblast", 1);
    setenv("NDARRAY_KERNEL_CACHE", "0", 1); /* of verdicts too */
    ND_CONTEXT(nd_gpu(0));
    NDDType dtype = test_repeat() % 2 == 1 ? ND_FLOAT64 : ND_FLOAT32;
    if (device_has(dtype)) {
        override(dtype == ND_FLOAT64, sets[test_repeat() / 2], THRESHOLD);
        check_products(dtype);
    }
}

TEST(an_unsound_tuning_is_replaced, BEFORE_OPENCL) {
    setenv("NDARRAY_CACHE_DIR", scratch_path(""), 1);
    setenv("NDARRAY_PRODUCTS", "clblast", 1);
    ND_CONTEXT(nd_gpu(0));
    ck_assert(gemm_store_tuning(default_driver(),
                                "Xgemm GEMMK=1 KREG=4 KWG=1 KWI=1 MDIMA=4 MDIMC=4 MWG=64 NDIMB=8 "
                                "NDIMC=8 NWG=32 SA=0 SB=0 STRM=0 STRN=0 VWM=4 VWN=4\n"
                                "GemmRoutine XGEMM_MIN_INDIRECT_SIZE=24\n"));
    bool is_sound = false;
    nd_wait(VECTOR(1)); /* opens the queue */
    nd_wait_all();
    ck_assert(gemm_configure(default_driver(), false));
    ck_assert(clblast_judge_parameters(default_driver(), false, &is_sound) && is_sound);
    if (is_full()) {
        check_products(ND_FLOAT32);
    }
}
