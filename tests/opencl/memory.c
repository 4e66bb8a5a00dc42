/* Running out of a device's memory, and memory that has been used before. */
#include "ndarray/array_handle.h"
#include "opencl/mock.h"
#include "support.h"

enum {
    MEBIBYTE = 1 << 20,
    FLOATS_PER_MEBIBYTE = MEBIBYTE / sizeof(float),
};

static NDArray *filled(int64_t mebibytes) {
    NDArray *array = nd_ones(ND_SHAPE(mebibytes * FLOATS_PER_MEBIBYTE));
    return nd_wait(array) == ND_OK ? array : NULL;
}

/* The second repeat is a driver that allocates at the first launch. */
static void allow_mebibytes(size_t count) {
    CHECK_VALUES(nd_sum(VECTOR(1, 2)), 3);
    nd_wait_all();
    mock.memory_limit = mock.bytes + count * MEBIBYTE + MEBIBYTE / 2;
    mock.allocates_lazily = test_repeat() == 1;
}

REPEATED_TEST(the_pool_gives_way_when_the_driver_refuses, ON_OPENCL, 2) {
    allow_mebibytes(8);
    NDArray *kept = filled(1);
    nd_free(filled(3));
    nd_free(filled(4));
    ck_assert_int_eq(mock.refusals, 0);
    NDArray *large = filled(6);
    ck_assert_int_eq(mock.refusals, 1);
    CHECK_VALUES(nd_sum(large), 6 * FLOATS_PER_MEBIBYTE);
    CHECK_VALUES(nd_sum(kept), FLOATS_PER_MEBIBYTE);
    nd_free(large);
    CHECK_VALUES(nd_sum(filled(4)), 4 * FLOATS_PER_MEBIBYTE);
}

REPEATED_TEST(a_full_device_gives_the_sizes_and_then_works_again, ON_OPENCL, 2) {
    allow_mebibytes(8);
    NDArray *kept = filled(6);
    {
        ND_SCOPE;
        CHECK_ERROR(filled(4) == NULL, ND_ERROR_MEMORY,
                    mock.allocates_lazily ? "bytes in use, of"
                                          : "4194304 more bytes wanted, with 629");
    }
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_MEMORY, "out of memory");
    CHECK_VALUES(nd_sum(kept), 6 * FLOATS_PER_MEBIBYTE);
    CHECK_VALUES(nd_sum(filled(2)), 2 * FLOATS_PER_MEBIBYTE);
}

TEST(emptying_the_cache_frees_working_memory_too, ON_OPENCL) {
    nd_wait(VECTOR(1));
    size_t before = mock.bytes;
    {
        ND_SCOPE;
        CHECK_VALUES(nd_sum(filled(1)), FLOATS_PER_MEBIBYTE);
    }
    ck_assert_uint_gt(mock.bytes, before + MEBIBYTE);
    nd_empty_cache(nd_default_context());
    ck_assert_uint_eq(mock.bytes, before);
}

TEST(a_setting_fills_new_and_recycled_buffers_with_nan, ON_HOST) {
    setenv("NDARRAY_FILL_NAN", "1", 1);
    const NDDType dtypes[] = {ND_FLOAT32, ND_FLOAT16, ND_BFLOAT16};
    for (int device = -1; device < nd_num_gpus(); device++) {
        ND_CONTEXT(device < 0 ? nd_cpu(0) : nd_gpu(device));
        for (int item = 0; item < 3; item++) {
            ND_SCOPE;
            Array *unwritten = array_create(&ND_SHAPE(3), dtypes[item], default_device());
            NDArray *array = array_into_handle(unwritten);
            CHECK_VALUES(array, NAN, NAN, NAN);
            nd_assign(array, nd_array(ND_VALUES(1, 2, 3), ND_SHAPE(3), .dtype = dtypes[item]));
            CHECK_VALUES(array, 1, 2, 3);
        }
    }
}
