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

TEST(a_setting_fills_new_and_recycled_buffers_with_nan, EACH_DEVICE | WITH_CPU_AS_DEFAULT) {
    setenv("NDARRAY_FILL_NAN", "1", 1);
    const NDDType dtypes[] = {ND_FLOAT32, ND_FLOAT16, ND_BFLOAT16};
    ND_CONTEXT(test_context());
    for (int item = 0; item < 3; item++) {
        ND_SCOPE;
        Array *unwritten = array_create(&ND_SHAPE(3), dtypes[item], default_device());
        NDArray *array = array_into_handle(unwritten);
        CHECK_VALUES(array, NAN, NAN, NAN);
        nd_assign(array, nd_array(ND_VALUES(1, 2, 3), ND_SHAPE(3), .dtype = dtypes[item]));
        CHECK_VALUES(array, 1, 2, 3);
    }
}

/* Leaves this much beside the arrays that are in use. */
static void limit_to(size_t spare_bytes) {
    nd_wait_all();
    nd_empty_cache(nd_default_context());
    nd_set_memory_limit(nd_default_context(),
                        counter(ND_COUNTER_BYTES_IN_USE) + (int64_t)spare_bytes);
}

static NDArray *ones(NDShape shape) {
    NDArray *array = nd_ones(shape);
    nd_wait(array);
    return array;
}

/* Each would take 4 MB or more if it could. */
TEST(kernels_work_in_pieces_under_a_memory_limit, ON_OPENCL) {
    NDArray *images = ones(ND_SHAPE(24, 16, 20, 20));
    NDArray *weights = ones(ND_SHAPE(32, 16, 3, 3));
    NDArray *wide = ones(ND_SHAPE(5, 30000));
    NDArray *keys = nd_negative(nd_iota(ND_SHAPE(600, 1000), 1));
    NDArray *results[] = {ones(ND_SHAPE(24, 32, 18, 18)), ones(ND_SHAPE(5, 5))};
    nd_wait(keys);
    limit_to((size_t)2 * MEBIBYTE);
    size_t before = mock.bytes;
    mock.memory_limit = before + (size_t)2 * MEBIBYTE;
    nd_wait(nd_convolution(images, weights, .out = results[0]));
    nd_wait(nd_dot(wide, nd_transpose(wide), .out = results[1]));
    limit_to((size_t)7 * MEBIBYTE);
    mock.memory_limit = before + (size_t)7 * MEBIBYTE;
    NDArray *order = nd_argsort(keys, .dtype = ND_INT64);
    nd_wait(order);
    ck_assert_int_eq(mock.refusals, 0);
    mock.memory_limit = 0;
    nd_set_memory_limit(nd_default_context(), ND_NO_LIMIT);
    ND_CONTEXT(nd_cpu(0));
    CHECK_VALUES(nd_all(nd_equal(nd_copyto(results[0], nd_cpu(0)), nd_scalar(144))), 1);
    CHECK_VALUES(nd_all(nd_equal(nd_copyto(results[1], nd_cpu(0)), nd_scalar(30000))), 1);
    CHECK_VALUES(nd_all(nd_equal(nd_copyto(order, nd_cpu(0)),
                                 nd_arange(999, -1, .step = -1, .dtype = ND_INT64))),
                 1);
}

TEST(working_memory_that_cannot_fit_the_limit_is_an_error, ON_OPENCL) {
    NDArray *keys = filled(1);
    limit_to((size_t)3 * MEBIBYTE);
    CHECK_ERROR(nd_wait(nd_argsort(keys, .dtype = ND_INT64)) != ND_OK, ND_ERROR_MEMORY,
                "to work in");
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_MEMORY, "nd_set_memory_limit");
    CHECK_VALUES(nd_sum(keys), FLOATS_PER_MEBIBYTE);
}

TEST(large_working_memory_is_kept_only_while_kernels_keep_needing_it, ON_OPENCL) {
    NDArray *keys = ones(ND_SHAPE(1000, 600));
    const Scratch *scratch = &default_driver()->scratch;
    nd_wait(nd_argsort(keys));
    ck_assert_uint_lt(scratch->bytes, MEBIBYTE);
    nd_wait(nd_argsort(keys));
    ck_assert_uint_gt(scratch->bytes, MEBIBYTE);
    NDArray *x = VECTOR(0);
    for (int step = 0; step < 5000; step++) {
        nd_add(x, x, .out = x);
    }
    nd_wait(x);
    ck_assert_uint_lt(scratch->bytes, MEBIBYTE);
}
