/* nd_opencl_run. */
#include "support.h"

static const char source[] =
    "__kernel void scale(__global const float *x, float factor, __global float *y, uchar shift) {\n"
    "    y[get_global_id(0)] = x[get_global_id(0)] * factor + shift;\n"
    "}\n"
    "__kernel void count(__global float *x) { x[get_global_id(0)] += STEP; }\n"
    "__kernel void place(__global int *where, __global long *large, long number) {\n"
    "    where[get_global_id(0) * 4 + get_global_id(1)] = get_group_id(0) * 10 + get_group_id(1);\n"
    "    if (get_global_id(0) + get_global_id(1) == 0) *large = number;\n"
    "}\n"
    "__kernel void shared(__global float *x, __local float *tile) { x[0] = tile[0]; }\n";

#define RUN(...) nd_opencl_run(source, __VA_ARGS__, .build_options = "-DSTEP=2")
#define NO_ARRAYS ((NDList){0})

static NDStatus scale(NDArray *x, NDArray *y) {
    return RUN("scale", ND_LIST(x), ND_LIST(y), .scalars = ND_VALUES(10, 1));
}

TEST(a_kernel_runs_in_order_with_other_work_and_spares_held_values, ON_OPENCL) {
    NDArray *x = nd_add(VECTOR(0, 1, 2), nd_scalar(1));
    NDArray *y = VECTOR(7, 8, 9);
    NDArray *deferred = nd_negative(y);
    scale(x, y);
    int64_t waits = counter(ND_COUNTER_CALLER_WAITS);
    scale(y, y);
    ck_assert_int_eq(counter(ND_COUNTER_CALLER_WAITS), waits);
    RUN("count", NO_ARRAYS, ND_LIST(y));
    CHECK_VALUES(y, 113, 213, 313);
    CHECK_VALUES(deferred, -7, -8, -9);
    ck_assert_int_eq(scale(nd_zeros(ND_SHAPE(0)), nd_zeros(ND_SHAPE(0))), ND_OK);
}

TEST(a_kernel_sees_views_as_dense_arrays, ON_OPENCL) {
    NDArray *x = nd_reshape(nd_arange(0, 4), ND_SHAPE(2, 2));
    NDArray *whole = nd_zeros(ND_SHAPE(6));
    scale(nd_transpose(x), nd_index(whole, ND_RANGE(1, 5)));
    RUN("count", NO_ARRAYS, ND_LIST(nd_index(whole, ND_SLICE(0, 6, 2))));
    CHECK_VALUES(whole, 2, 1, 23, 11, 33, 0);
}

TEST(a_kernel_takes_a_range_and_several_outputs, ON_OPENCL) {
    NDArray *where = nd_empty(ND_SHAPE(2, 4), .dtype = ND_INT32);
    NDArray *large = nd_empty(ND_SHAPE(1), .dtype = ND_INT64);
    RUN("place", NO_ARRAYS, ND_LIST(where, large), .scalars = ND_VALUES(-1e15),
        .global_size = ND_SHAPE(2, 4), .local_size = ND_SHAPE(1, 2));
    CHECK_VALUES(where, 0, 0, 1, 1, 10, 10, 11, 11);
    CHECK_VALUES(large, -1e15);
}

#define CHECK_REFUSED(call, status, words) CHECK_ERROR((call) != ND_OK, status, words)

TEST(mistaken_arguments_are_named_at_the_call_and_change_nothing, ON_OPENCL) {
    NDArray *x = VECTOR(1, 2);
    NDList both = ND_LIST(x);
    CHECK_REFUSED(RUN("scale", both, both), ND_ERROR_ARGUMENT,
                  "2 arrays and 2 scalars, but was given 2 and 0");
    CHECK_REFUSED(RUN("scale", both, both, .scalars = ND_VALUES(1, 256)), ND_ERROR_ARGUMENT,
                  "cannot hold 256");
    CHECK_REFUSED(scale(nd_cast(x, ND_INT32), x), ND_ERROR_DTYPE,
                  "points to float, but its array is int32");
    CHECK_REFUSED(scale(nd_copyto(x, nd_cpu(0)), x), ND_ERROR_CONTEXT, "cpu(0) and gpu(0)");
    CHECK_REFUSED(RUN("count", NO_ARRAYS, ND_LIST(nd_copyto(x, nd_cpu(0)))), ND_ERROR_CONTEXT,
                  "needs an OpenCL device");
    CHECK_REFUSED(RUN("count", both, NO_ARRAYS), ND_ERROR_ARGUMENT, "at least one output");
    CHECK_REFUSED(RUN("count", NO_ARRAYS, both, .local_size = ND_SHAPE(3)), ND_ERROR_ARGUMENT,
                  "not a multiple");
    CHECK_REFUSED(RUN("count", NO_ARRAYS, both, .local_size = ND_SHAPE(1, 1)), ND_ERROR_ARGUMENT,
                  "same number");
    CHECK_REFUSED(RUN("count", NO_ARRAYS, both, .global_size = ND_SHAPE(1 << 20),
                      .local_size = ND_SHAPE(1 << 20)),
                  ND_ERROR_ARGUMENT, "allows at most");
    CHECK_REFUSED(RUN("shared", NO_ARRAYS, both), ND_ERROR_ARGUMENT, "local memory");
    CHECK_REFUSED(RUN("missing", NO_ARRAYS, both), ND_ERROR_KEY, "no kernel called 'missing'");
    CHECK_REFUSED(RUN(NULL, NO_ARRAYS, both), ND_ERROR_ARGUMENT, "the name is NULL");
    capture_standard_error();
    CHECK_REFUSED(nd_opencl_run(source, "count", NO_ARRAYS, both), ND_ERROR_DEVICE, "STEP");
    nd_freeze(x);
    CHECK_REFUSED(scale(x, x), ND_ERROR_FROZEN, "frozen");
    CHECK_VALUES(x, 1, 2);
    ck_assert_int_eq(nd_wait_all(), ND_OK);
}

TEST(a_failure_before_a_kernel_reaches_its_output, ON_OPENCL) {
    NDArray *y = VECTOR(0);
    ck_assert_int_eq(scale(poisoned_array(), y), ND_OK);
    CHECK_ERROR(nd_wait(y) != ND_OK, ND_ERROR_INDEX, "label 7");
}

static void scale_forward(NDCustomCall *call) {
    call->outputs[0] = nd_empty(nd_shape(call->inputs[0]));
    scale(call->inputs[0], call->outputs[0]);
}

static void scale_backward(NDCustomCall *call) {
    call->input_grads[0] = nd_empty(nd_shape(call->inputs[0]));
    RUN("scale", ND_LIST(call->output_grads[0]), ND_LIST(call->input_grads[0]),
        .scalars = ND_VALUES(10, 0));
}

TEST(a_kernel_is_recorded_only_with_a_gradient, ON_OPENCL) {
    NDArray *x = LEAF(1, 2);
    ND_RECORD;
    CHECK_REFUSED(scale(x, nd_empty(ND_SHAPE(2))), ND_ERROR_AUTOGRAD, "nd_autograd_function");
    nd_backward(nd_square(nd_autograd_function(scale_forward, scale_backward, ND_LIST(x))));
    CHECK_VALUES(nd_grad(x), 220, 420);
}
