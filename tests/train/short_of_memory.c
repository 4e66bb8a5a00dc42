/* A call that writes several arrays writes none of them if there is no room for all. */
#include "opencl/mock.h"
#include "support.h"

enum {
    COUNT = 4096,
    BYTES = COUNT * sizeof(float)
};

static NDArray *filled(double value) {
    NDArray *array = nd_full(ND_SHAPE(COUNT), value);
    nd_wait(array);
    return array;
}

static NDDict *model_of(double value) {
    NDDict *model = nd_dict();
    nd_assign(nd_grad(nd_parameter(model, "a", filled(value))), nd_scalar(1));
    nd_assign(nd_grad(nd_parameter(model, "b", filled(value))), nd_scalar(1));
    return model;
}

static NDStatus write_both(int call, NDDict *model, NDDict *source, NDOptimizer *sgd) {
    NDArray *first = nd_dict_get(model, "a");
    switch (call) {
    case 0:
        return nd_optimizer_step(sgd);
    case 1:
        return nd_dict_assign(model, source);
    case 2:
        return nd_load_checkpoint(scratch_path("run.params"), model);
    default:
        return nd_sgd_mom_update(first, nd_grad(first), nd_dict_get(model, "b"), 1, .out = first) !=
                       NULL
                   ? ND_OK
                   : ND_ERROR_MEMORY;
    }
}

/* A deferred result holds each array's old value, so each write needs a buffer. */
REPEATED_TEST(a_memory_limit_stops_a_call_before_its_first_write, ON_HOST, 4) {
    NDDict *model = model_of(1);
    NDDict *source = model_of(2);
    NDOptimizer *sgd = nd_sgd(model, 1);
    nd_save_checkpoint(scratch_path("run.params"), source);
    NDArray *sum = nd_add(nd_dict_get(model, "a"), nd_dict_get(model, "b"));
    int64_t limit = counter(ND_COUNTER_BYTES_IN_USE);
    int refusals = 0;
    for (bool is_done = false; !is_done; limit += BYTES / 2) {
        nd_set_memory_limit(nd_cpu(0), limit);
        is_done = write_both(test_repeat(), model, source, sgd) == ND_OK;
        nd_set_memory_limit(nd_cpu(0), ND_NO_LIMIT);
        if (!is_done) {
            CHECK_ERROR(true, ND_ERROR_MEMORY, "");
            refusals++;
        }
        ND_SCOPE;
        ck_assert((nd_asscalar(nd_max(nd_dict_get(model, "a"))) != 1) == is_done);
        ck_assert((nd_asscalar(nd_max(nd_dict_get(model, "b"))) != 1) == is_done);
    }
    ck_assert_int_gt(refusals, 1);
    CHECK_VALUES(nd_max(sum), 2);
}

TEST(a_device_that_has_room_for_only_some_states_changes_no_parameter, ON_OPENCL) {
    NDDict *model = model_of(1);
    NDOptimizer *adam = nd_adam(model, 1);
    nd_wait_all();
    nd_empty_cache(nd_default_context());
    mock.memory_limit = mock.bytes + (size_t)3 * BYTES;
    bool failed = nd_optimizer_step(adam) != ND_OK;
    if (failed) {
        CHECK_ERROR(failed, ND_ERROR_MEMORY, "skipped");
    }
    CHECK_ERROR(nd_wait_all(), ND_ERROR_MEMORY, "out of memory");
    mock.memory_limit = 0;
    CHECK_VALUES(nd_min(nd_dict_get(model, "a")), 1);
    CHECK_VALUES(nd_min(nd_dict_get(model, "b")), 1);
}
