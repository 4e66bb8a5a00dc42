/* Copies have a queue of their own, and must still keep their order with kernels. */
#include "opencl/mock.h"
#include "support.h"

enum {
    COUNT = 20000 /* enough for the copy queue */
};

static NDArray *on_host(int64_t count, double value) {
    return nd_full(ND_SHAPE(count), value, .ctx = nd_cpu(0));
}

TEST(copies_and_kernels_on_the_same_arrays_keep_their_order, ON_OPENCL) {
    enum {
        ARRAYS = 3,
        STEPS = 120
    };
    Random random = {7};
    NDArray *arrays[ARRAYS];
    double values[ARRAYS] = {0};
    NDArray *copies[STEPS] = {0};
    double copied[STEPS] = {0};
    for (int item = 0; item < ARRAYS; item++) {
        arrays[item] = nd_zeros(ND_SHAPE(COUNT));
    }
    for (int step = 0; step < STEPS; step++) {
        int one = random_below(&random, ARRAYS);
        int other = random_below(&random, ARRAYS);
        int action = random_below(&random, 3);
        if (action == 0) {
            nd_assign(arrays[one], on_host(COUNT, step));
            values[one] = step;
        } else if (action == 1) {
            nd_add(arrays[other], nd_scalar(1), .out = arrays[one]);
            values[one] = values[other] + 1;
        } else {
            copies[step] = nd_copyto(arrays[one], nd_cpu(0));
            copied[step] = values[one];
        }
    }
    for (int step = 0; step < STEPS; step++) {
        if (copies[step] != NULL) {
            CHECK_VALUES(nd_min(copies[step]), copied[step]);
            CHECK_VALUES(nd_max(copies[step]), copied[step]);
        }
    }
    ck_assert_uint_gt(default_driver()->staging.last_arrival, 0);
}

TEST(an_upload_may_be_larger_than_all_the_pinned_memory, ON_OPENCL) {
    nd_wait(VECTOR(1));
    int64_t count = (int64_t)(default_driver()->staging.slot_bytes * STAGING_SLOTS) / 3 + 1;
    NDArray *sent = nd_iota(ND_SHAPE(count), 0, .dtype = ND_INT32, .ctx = nd_cpu(0));
    NDArray *back = nd_copyto(nd_copyto(sent, nd_default_context()), nd_cpu(0));
    CHECK_VALUES(nd_all(nd_equal(sent, back)), 1);
}

/* A user's event holds the compute queue still. */
TEST(an_upload_does_not_wait_for_unrelated_kernels, ON_OPENCL) {
    unsetenv("NDARRAY_FILL_NAN"); /* a fill is a kernel, and would be behind the others */
    NDArray *x = VECTOR(1, 2);
    nd_wait(nd_add(x, x, .out = x));
    cl_event hold = clCreateUserEvent(nd_opencl_context(nd_default_context()), NULL);
    clEnqueueBarrierWithWaitList(nd_opencl_queue(nd_default_context()), 1, &hold, NULL);
    nd_add(x, x, .out = x);
    NDArray *sent = nd_copyto(on_host(COUNT, 3), nd_default_context());
    nd_opencl_queue(nd_default_context());
    const Staging *staging = &default_driver()->staging;
    ck_assert_int_eq(clWaitForEvents(1, &staging->events[staging->last_arrival % STAGING_SLOTS]),
                     CL_SUCCESS);
    clSetUserEventStatus(hold, CL_COMPLETE);
    CHECK_VALUES(nd_sum(sent), 3 * COUNT);
    CHECK_VALUES(x, 4, 8);
    clReleaseEvent(hold);
}
