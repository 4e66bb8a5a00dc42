/* Finding OpenCL devices, building their kernels, and moving data to them. */
#include "support.h"

#include "opencl/mock.h"

/* The loaders of ocl-icd and of Khronos each read one of these. */
TEST(with_no_driver_the_cpu_works_and_gpu_says_what_to_install, ON_HOST) {
    setenv("OCL_ICD_VENDORS", scratch_path(""), 1);
    unsetenv("OCL_ICD_FILENAMES");
    ck_assert_int_eq(nd_num_gpus(), 0);
    ck_assert(nd_context_equal(nd_try_gpu(0), nd_cpu(0)));
    CHECK_VALUES(nd_add(VECTOR(1), nd_scalar(1)), 2);
    CHECK_ERROR(nd_ones(ND_SHAPE(1), .ctx = nd_gpu(0)) == NULL, ND_ERROR_CONTEXT,
                "pocl-opencl-icd");
}

TEST(a_missing_device_is_an_error_that_names_the_last_one, ON_OPENCL) {
    NDContext missing = nd_gpu(nd_num_gpus());
    CHECK_ERROR(nd_ones(ND_SHAPE(1), .ctx = missing) == NULL, ND_ERROR_CONTEXT,
                "the last OpenCL device is");
    CHECK_ERROR(nd_ones(ND_SHAPE(1), .ctx = nd_cpu(1)) == NULL, ND_ERROR_CONTEXT, "no cpu(1)");
}

TEST(try_gpu_gives_only_what_is_described_as_a_gpu, ON_OPENCL) {
    bool is_real = strstr(nd_describe_context(nd_gpu(0)), "(OpenCL GPU") != NULL;
    ck_assert(nd_context_equal(nd_try_gpu(0), is_real ? nd_gpu(0) : nd_cpu(0)));
}

/* A CPU driver has one kernel for small arrays and one for large. */
TEST(builds_do_not_grow_with_shapes_or_scalars, ON_OPENCL) {
    int64_t builds = 0;
    for (int turn = 0; turn < 200; turn++) {
        ND_SCOPE;
        int size = turn + (turn % 2 == 0 ? 2 : 3000);
        CHECK_VALUES(nd_sum(nd_multiply(nd_ones(ND_SHAPE(size)), nd_scalar(size))), size * size);
        builds = turn == 1 ? counter(ND_COUNTER_KERNEL_BUILDS) : builds;
    }
    ck_assert_int_gt(builds, 0);
    ck_assert_int_eq(counter(ND_COUNTER_KERNEL_BUILDS), builds);
}

TEST(data_crosses_only_when_asked, ON_OPENCL) {
    NDArray *on_host = nd_ones(ND_SHAPE(100), .ctx = nd_cpu(0));
    CHECK_ERROR(nd_add(on_host, nd_ones(ND_SHAPE(100))) == NULL, ND_ERROR_CONTEXT,
                "nd_as_in_context");
    NDArray *total = nd_sum(nd_exp(nd_as_in_context(on_host, nd_default_context())));
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_FROM_HOST), 400);
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_TO_HOST), 0);
    CHECK_CLOSE(total, 100 * exp(1));
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_TO_HOST), 4);
}

TEST(assignment_moves_converts_and_broadcasts_in_both_directions, ON_OPENCL) {
    NDArray *matrix = nd_zeros(ND_SHAPE(2, 3), .dtype = ND_INT32);
    NDArray *on_host = nd_array(ND_VALUES(1.5, 2.5), ND_SHAPE(2, 1), .ctx = nd_cpu(0));
    nd_assign(nd_index(matrix, ND_ALL, ND_SLICE(0, 3, 2)), on_host);
    CHECK_VALUES(matrix, 1, 0, 1, 2, 0, 2);
    nd_assign(on_host, nd_index(matrix, ND_SLICE(ND_NONE, ND_NONE, -1), ND_RANGE(0, 1)));
    CHECK_VALUES(on_host, 2, 1);
}

/* PoCL lists two devices when asked to; with another driver, gpu(0) may be the only one. */
TEST(two_opencl_devices_exchange_data_but_do_not_mix, BEFORE_OPENCL) {
    setenv("POCL_DEVICES", "pthread pthread", 1);
    if (nd_num_gpus() < 2) {
        return;
    }
    NDArray *first = with_grad(nd_array(ND_VALUES(1, 2), ND_SHAPE(2), .ctx = nd_gpu(0)));
    ND_RECORD;
    NDArray *second = nd_square(nd_copyto(first, nd_gpu(1)));
    CHECK_ERROR(nd_add(first, second) == NULL, ND_ERROR_CONTEXT, "gpu(0) and gpu(1)");
    nd_backward(second);
    CHECK_VALUES(nd_grad(first), 2, 4);
}

TEST(without_fp64_only_float64_is_refused, ON_OPENCL) {
    default_device()->has_float64 = false;
    CHECK_ERROR(nd_ones(ND_SHAPE(2), .dtype = ND_FLOAT64) == NULL, ND_ERROR_DTYPE,
                "not supported by gpu(");
    NDArray *floats = nd_zeros(ND_SHAPE(2));
    nd_assign(floats, nd_full(ND_SHAPE(2), 3, .dtype = ND_FLOAT64, .ctx = nd_cpu(0)));
    CHECK_VALUES(nd_mean(nd_multiply(floats, nd_scalar(0.5))), 1.5);
}

TEST(an_array_may_be_as_large_as_the_devices_limit_but_no_larger, ON_OPENCL) {
    default_device()->largest_buffer = 3000000;
    CHECK_VALUES(nd_sum(nd_ones(ND_SHAPE(750000))), 750000);
    ck_assert_int_le(counter(ND_COUNTER_PEAK_BYTES), 3000000 + 1024);
    CHECK_ERROR(nd_ones(ND_SHAPE(750001)) == NULL, ND_ERROR_MEMORY, "3000004 bytes");
}

TEST(a_broken_platform_hides_nothing_and_real_gpus_come_first, ON_HOST) {
    mock.has_false_platforms = true;
    ck_assert_int_eq(nd_num_gpus(), 3);
    ck_assert_str_eq(nd_describe_context(nd_gpu(0)), "gpu(0): A card (OpenCL GPU, )");
    ck_assert_str_eq(nd_describe_context(nd_gpu(1)), "gpu(1): An emulator (OpenCL accelerator, )");
    ck_assert_str_eq(nd_describe_context(nd_gpu(2)), "gpu(2): A processor (OpenCL on the CPU, )");
    ck_assert(nd_context_equal(nd_try_gpu(0), nd_gpu(0)));
    ck_assert(nd_context_equal(nd_try_gpu(1), nd_cpu(0)));
}

TEST(platforms_that_give_no_device_are_named_with_the_reasons, ON_HOST) {
    mock.has_false_platforms = true;
    mock.barren_platform = "rusticl";
    const char *words[] = {"no usable device: rusticl, rusticl.", "RUSTICL_ENABLE",
                           "An old card cannot compile OpenCL C 1.2",
                           "A small card has no 64-bit integers"};
    ck_assert_int_eq(nd_num_gpus(), 0);
    for (int item = 0; item < 4; item++) {
        CHECK_ERROR(nd_ones(ND_SHAPE(1), .ctx = nd_gpu(0)) == NULL, ND_ERROR_CONTEXT, words[item]);
    }
}

/* Some compilers print their count of errors themselves. */
TEST(a_failed_build_gives_the_compilers_log_and_can_be_tried_again, BEFORE_OPENCL) {
    setenv("NDARRAY_KERNEL_CACHE", "0", 1);
    ND_CONTEXT(nd_gpu(0));
    capture_standard_error();
    mock.source_prefix = "no_such_type value;\n";
    NDArray *x = VECTOR(1, 2);
    CHECK_ERROR(nd_wait(nd_add(x, x)) != ND_OK, ND_ERROR_DEVICE, "no_such_type");
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_DEVICE, "did not build");
    mock.source_prefix = NULL;
    CHECK_VALUES(nd_add(x, x), 2, 4);
}

TEST(a_view_at_any_offset_needs_no_alignment, ON_OPENCL) {
    NDArray *matrix = nd_reshape(nd_arange(0, 15), ND_SHAPE(5, 3));
    CHECK_VALUES(nd_add(nd_index(matrix, ND_AT(1)), nd_scalar(1)), 4, 5, 6);
    CHECK_VALUES(nd_dot(nd_index(matrix, ND_RANGE(1, 3)), nd_ones(ND_SHAPE(3, 1))), 12, 21);
}

TEST(float16_needs_no_extension, ON_OPENCL) {
    NDArray *ones = nd_cast(VECTOR(1, 1, 1, 1), ND_FLOAT16);
    nd_wait(ones);
    CHECK_VALUES(nd_add(ones, ones), 2, 2, 2, 2);
}

TEST(a_long_loop_keeps_few_events_and_buffers, ON_OPENCL) {
    NDArray *x = VECTOR(0, 0, 0, 0);
    nd_wait(x);
    long buffers = mock.buffers;
    for (int step = 0; step < 2000; step++) {
        ND_SCOPE;
        nd_add(x, nd_scalar(1), .out = x);
        REQUIRE(mock.events <= MARKERS + STAGING_SLOTS + 1, "%ld events live", (long)mock.events);
    }
    CHECK_VALUES(x, 2000, 2000, 2000, 2000);
    ck_assert_int_gt(mock.events, 0);
    ck_assert_int_eq(mock.buffers, buffers);
}
