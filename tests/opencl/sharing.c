/* Buffers that the user and the library both reach. */
#include "opencl/mock.h"
#include "support.h"

static void write_floats(cl_mem buffer, size_t first, float one, float other) {
    const float values[] = {one, other};
    ck_assert_int_eq(clEnqueueWriteBuffer(nd_opencl_queue(nd_default_context()), buffer, CL_TRUE,
                                          first * sizeof(float), sizeof values, values, 0, NULL,
                                          NULL),
                     CL_SUCCESS);
}

static void check_floats(cl_mem buffer, size_t first, float one, float other) {
    float values[2] = {0};
    clEnqueueReadBuffer(nd_opencl_queue(nd_default_context()), buffer, CL_TRUE,
                        first * sizeof(float), sizeof values, values, 0, NULL, NULL);
    ck_assert_float_eq(values[0], one);
    ck_assert_float_eq(values[1], other);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags) {
    float values[] = {1, 2, 3, 4};
    cl_int status = CL_SUCCESS;
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
}

TEST(writes_through_a_buffer_change_its_array_and_no_other, ON_OPENCL) {
    NDArray *x = nd_add(VECTOR(0, 1), nd_scalar(1));
    NDArray *earlier[] = {nd_negative(x), nd_identity(x)};
    cl_mem buffer = nd_opencl_buffer(x);
    NDArray *later[] = {nd_negative(x), nd_identity(x)};
    check_floats(buffer, 0, 1, 2);
    write_floats(buffer, 0, 5, 6);
    CHECK_VALUES(x, 5, 6);
    CHECK_VALUES(nd_concat(ND_LIST(earlier[0], earlier[1], later[0], later[1]), 0), -1, -2, 1, 2,
                 -1, -2, 1, 2);
}

TEST(an_array_stays_in_its_buffer_whatever_writes_it, ON_OPENCL) {
    NDArray *x = LEAF(1, 2);
    cl_mem buffer = nd_opencl_buffer(x);
    cl_mem gradient = nd_opencl_buffer(nd_grad(x));
    NDArray *loss = NULL;
    {
        ND_RECORD;
        loss = nd_dot(x, x);
    }
    nd_assign(x, nd_array(ND_VALUES(7, 8), ND_SHAPE(2), .ctx = nd_cpu(0)));
    check_floats(buffer, 0, 7, 8);
    write_floats(buffer, 0, 9, 9);
    nd_backward(loss);
    check_floats(gradient, 0, 2, 4);
    nd_concat(ND_LIST(VECTOR(3), VECTOR(4)), 0, .out = x);
    check_floats(buffer, 0, 3, 4);
    ck_assert_ptr_eq(nd_opencl_buffer(x), buffer);
}

TEST(a_view_must_be_dense_and_tell_its_offset, ON_OPENCL) {
    NDArray *matrix = nd_reshape(nd_arange(0, 4), ND_SHAPE(2, 2));
    NDArray *row = nd_index(matrix, ND_AT(1));
    CHECK_ERROR(nd_opencl_buffer(row) == NULL, ND_ERROR_ARGUMENT, ".offset");
    CHECK_ERROR(nd_opencl_buffer(nd_index(matrix, ND_ALL, ND_AT(0))) == NULL, ND_ERROR_ARGUMENT,
                "not dense");
    CHECK_ERROR(nd_opencl_buffer(nd_zeros(ND_SHAPE(0))) == NULL, ND_ERROR_SHAPE, "empty");
    CHECK_ERROR(nd_opencl_buffer(nd_copyto(row, nd_cpu(0))) == NULL, ND_ERROR_CONTEXT, "cpu(0)");
    CHECK_ERROR(nd_opencl_queue(nd_cpu(0)) == NULL, ND_ERROR_CONTEXT, "needs an OpenCL device");
    CHECK_ERROR(nd_opencl_buffer(poisoned_array()) == NULL, ND_ERROR_INDEX, "label 7");
    int64_t offset = 0;
    cl_mem buffer = nd_opencl_buffer(row, .offset = &offset);
    check_floats(buffer, (size_t)offset, 2, 3);
}

TEST(a_wrapped_buffer_is_used_in_place_and_then_let_go, ON_OPENCL) {
    cl_mem buffer = create_buffer(nd_opencl_context(nd_default_context()), CL_MEM_READ_WRITE);
    long references = mock.buffers;
    NDArray *x = nd_opencl_wrap(buffer, ND_SHAPE(2), .offset = 1);
    ck_assert_int_eq(mock.buffers, references + 1);
    nd_add(x, x, .out = x);
    nd_free(x);
    check_floats(buffer, 0, 1, 4);
    ck_assert_int_eq(mock.buffers, references);
    x = nd_opencl_wrap(buffer, ND_SHAPE(2, 2));
    clReleaseMemObject(buffer);
    CHECK_VALUES(x, 1, 4, 6, 4);
}

TEST(a_buffer_must_suit_its_wrapping, ON_OPENCL) {
    cl_device_id device = nd_opencl_device(nd_default_context());
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_mem foreign = create_buffer(other, CL_MEM_READ_WRITE);
    cl_mem fixed = create_buffer(nd_opencl_context(nd_default_context()), CL_MEM_READ_ONLY);
    CHECK_ERROR(nd_opencl_wrap(foreign, ND_SHAPE(4)) == NULL, ND_ERROR_CONTEXT,
                "nd_opencl_context");
    CHECK_ERROR(nd_opencl_wrap(fixed, ND_SHAPE(4), .offset = 1) == NULL, ND_ERROR_SHAPE,
                "needs 20 bytes, but the buffer has 16");
    CHECK_ERROR(nd_opencl_wrap(fixed, ND_SHAPE(1), .offset = -1) == NULL, ND_ERROR_ARGUMENT,
                "offset");
    NDArray *x = nd_opencl_wrap(fixed, ND_SHAPE(4));
    CHECK_ERROR(nd_add(x, x, .out = x) == NULL, ND_ERROR_FROZEN, "frozen");
    CHECK_VALUES(nd_sum(x), 10);
    clReleaseMemObject(fixed);
    clReleaseMemObject(foreign);
    clReleaseContext(other);
    ck_assert_int_eq(nd_wait_all(), ND_OK);
}
