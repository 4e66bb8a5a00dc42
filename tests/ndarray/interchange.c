/* Wrapped memory, and DLPack. */
#include "support.h"

#include <dlpack/dlpack.h>

/* It calls the library, as a deleter of ours does. */
static void count_release(void *count) {
    ++*(int *)count;
    nd_free(nd_ones(ND_SHAPE(1), .ctx = nd_cpu(0)));
}

enum {
    MANY = 1 << 16 /* too many for a kernel to run on the caller by chance */
};

TEST(wrapped_memory_may_change_between_any_two_calls, EVERYWHERE) {
    float *memory = calloc(MANY, sizeof *memory);
    NDArray *x = nd_wrap_host(memory, MANY * sizeof *memory, ND_SHAPE(MANY), .release = free);
    for (int round = 1; round <= 20; round++) {
        ND_SCOPE;
        memory[MANY - 1] = (float)round;
        NDArray *results[] = {nd_add(x, x), nd_identity(x), nd_sum(x),
                              nd_copyto(x, nd_default_context())};
        memory[MANY - 1] = -1;
        for (int item = 0; item < 4; item++) {
            CHECK_VALUES(nd_index(results[item], ND_AT(-1)), item == 0 ? 2 * round : round);
        }
        nd_assign(x, nd_full(ND_SHAPE(MANY), 3));
        ck_assert(memory[MANY - 1] == 3);
        nd_subtract(x, x, .out = x);
        ck_assert(memory[MANY - 1] == 0);
    }
}

TEST(the_tape_keeps_its_own_copy_and_an_optimizer_writes_through, ON_HOST) {
    float weights[] = {1, 2};
    NDDict *model = nd_dict();
    NDArray *x = nd_parameter(model, "x", nd_wrap_host(weights, sizeof weights, ND_SHAPE(2)));
    ND_RECORD;
    NDArray *y = nd_sum(nd_square(x));
    weights[0] = 10;
    nd_backward(y);
    nd_optimizer_step(nd_sgd(model, 0.5));
    ck_assert(weights[0] == 9 && weights[1] == 0);
}

TEST(release_is_called_once_after_the_last_view_and_never_on_failure, ON_HOST) {
    int32_t memory[] = {1, 2, 3, 4, 5, 6};
    int released = 0;
    NDArray *whole = nd_wrap_host(memory, sizeof memory, ND_SHAPE(3, 2), .dtype = ND_INT32,
                                  .strides = ND_INTEGERS(1, 3), .release = count_release,
                                  .user_data = &released);
    NDArray *row = nd_index(whole, ND_AT(1));
    nd_free(whole);
    CHECK_VALUES(row, 2, 5);
    ck_assert_int_eq(released, 0);
    nd_free(row);
    ck_assert_int_eq(released, 1);

    CHECK_ERROR(nd_wrap_host(memory, sizeof memory, ND_SHAPE(7), .release = count_release,
                             .user_data = &released) == NULL,
                ND_ERROR_SHAPE, "needs 28 bytes, but there are 24");
    CHECK_ERROR(nd_wrap_host((char *)memory + 1, 8, ND_SHAPE(2), .release = count_release,
                             .user_data = &released) == NULL,
                ND_ERROR_ARGUMENT, "not aligned");
    ck_assert_int_eq(released, 1);
    CHECK_ERROR(nd_wrap_host(memory, 16, ND_SHAPE(2)) == NULL, ND_ERROR_SHAPE, "give .dtype");
    CHECK_ERROR(nd_wrap_host(NULL, 8, ND_SHAPE(2)) == NULL, ND_ERROR_ARGUMENT, "NULL");
    CHECK_ERROR(nd_wrap_host(memory, 8, ND_SHAPE(2), .strides = ND_INTEGERS(INT64_MAX)) == NULL,
                ND_ERROR_SHAPE, "too large");
    CHECK_SHAPE(nd_negative(nd_wrap_host(NULL, 0, ND_SHAPE(0, 2))), 0, 2);
}

TEST(constant_or_overlapping_memory_is_frozen, ON_HOST) {
    static const float memory[] = {1, 2, 3};
    NDArray *constant = nd_wrap_host((void *)memory, sizeof memory, ND_SHAPE(3), .frozen = true);
    CHECK_ERROR(nd_assign(constant, nd_scalar(0)), ND_ERROR_FROZEN, "frozen");
    NDArray *windows =
        nd_wrap_host((void *)memory, sizeof memory, ND_SHAPE(2, 2), .strides = ND_INTEGERS(1, 1));
    CHECK_VALUES(windows, 1, 2, 2, 3);
    ck_assert(nd_is_frozen(windows));
}

TEST(an_export_describes_a_view_and_outlives_its_handles, ON_HOST) {
    int scope = nd_scope_begin();
    NDArray *matrix = nd_reshape(nd_arange(0, 6), ND_SHAPE(2, 3));
    NDArray *before = nd_keep(nd_identity(matrix));
    DLManagedTensor *managed = nd_to_dlpack(nd_index(matrix, ND_ALL, ND_SLICE(2, ND_NONE, -2)));
    DLTensor *tensor = &managed->dl_tensor;
    ck_assert(tensor->ndim == 2 && tensor->shape[1] == 2 && tensor->strides[0] == 3 &&
              tensor->strides[1] == -2 && tensor->device.device_type == kDLCPU);
    ck_assert(tensor->dtype.code == kDLFloat && tensor->dtype.bits == 32);
    float *first = tensor->data;
    first[3] = 50;
    CHECK_VALUES(matrix, 0, 1, 2, 3, 4, 50);
    CHECK_VALUES(before, 0, 1, 2, 3, 4, 5);
    nd_negative(matrix, .out = matrix);
    nd_free(before);
    nd_scope_end(scope);
    nd_wait(nd_full(ND_SHAPE(6), 9));
    ck_assert(first[0] == -2 && first[1] == -3);
    managed->deleter(managed);
}

TEST(a_round_trip_shares_memory_in_every_dtype, EACH_DEVICE) {
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        if (!device_has(dtype)) {
            continue;
        }
        NDArray *x = nd_array(ND_VALUES(0, 1, 0), ND_SHAPE(3), .dtype = dtype);
        NDArray *twin = nd_from_dlpack(nd_to_dlpack(nd_index(x, ND_RANGE(1, 3))));
        ck_assert(nd_dtype(twin) == dtype && nd_context_equal(nd_context(twin), nd_context(x)));
        nd_assign(twin, nd_array(ND_VALUES(0, 1), ND_SHAPE(2), .dtype = dtype));
        nd_wait(twin);
        CHECK_VALUES(x, 0, 0, 1);
    }
    CHECK_SHAPE(nd_from_dlpack(nd_to_dlpack(nd_zeros(ND_SHAPE(2, 0)))), 2, 0);
    CHECK_VALUES(nd_from_dlpack(nd_to_dlpack(nd_full(ND_SHAPE_0D, 7))), 7);
    CHECK_VALUES(nd_from_dlpack(nd_to_dlpack(nd_index(VECTOR(1, 2), ND_SLICE(1, ND_NONE, -1)))), 2,
                 1);
    CHECK_ERROR(nd_to_dlpack(poisoned_array()) == NULL, ND_ERROR_INDEX, "label 7");
}

TEST(only_the_versioned_tensor_carries_read_only, ON_HOST) {
    NDArray *x = VECTOR(1, 2);
    ck_assert(!nd_is_frozen(nd_from_dlpack_versioned(nd_to_dlpack_versioned(VECTOR(1)))));
    nd_freeze(x);
    NDArray *twin = nd_from_dlpack_versioned(nd_to_dlpack_versioned(x));
    CHECK_VALUES(twin, 1, 2);
    ck_assert(nd_is_frozen(twin));
    CHECK_ERROR(nd_to_dlpack(x) == NULL, ND_ERROR_FROZEN, "nd_to_dlpack_versioned");
}

static void count_deletion(DLManagedTensor *self) {
    ++*(int *)self->manager_ctx;
}

TEST(a_refused_tensor_stays_its_owners, ON_HOST) {
    int deleted = 0;
    float memory[] = {1, 2, 3};
    DLManagedTensor managed = {{memory, {kDLCUDA, 0}, 1, {kDLUInt, 32, 1}, (int64_t[]){2}, NULL, 4},
                               &deleted,
                               count_deletion};
    CHECK_ERROR(nd_from_dlpack(&managed) == NULL, ND_ERROR_CONTEXT, "device type 2");
    managed.dl_tensor.device.device_type = kDLCPU;
    CHECK_ERROR(nd_from_dlpack(&managed) == NULL, ND_ERROR_DTYPE, "uint32");
    managed.dl_tensor.dtype.code = kDLFloat;
    NDArray *array = nd_from_dlpack(&managed);
    CHECK_VALUES(array, 2, 3);
    ck_assert_int_eq(deleted, 0);
    nd_free(array);
    ck_assert_int_eq(deleted, 1);
}

TEST(two_wrappings_of_one_memory_are_known_to_overlap, EACH_DEVICE) {
    NDArray *x = nd_arange(0, 5000);
    NDArray *twin = nd_from_dlpack_versioned(nd_to_dlpack_versioned(x));
    nd_assign(twin, nd_index(x, ND_SLICE(ND_NONE, ND_NONE, -1)));
    ck_assert(nd_allclose(x, nd_arange(4999, -1, .step = -1)));
    nd_cumsum(nd_index(x, ND_RANGE(4996, 4999)), .out = nd_index(twin, ND_RANGE(4997, 5000)));
    CHECK_VALUES(nd_index(x, ND_RANGE(4997, 5000)), 3, 5, 6);
}
