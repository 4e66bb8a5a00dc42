/* Exits and forks. */
#include "support.h"

#include <unistd.h>

enum {
    OWN_STATUS = 42
};

static void exit_with_work_queued(void *wants_opencl) {
    ND_CONTEXT(wants_opencl != NULL && nd_num_gpus() > 0 ? nd_gpu(0) : nd_cpu(0));
    ND_SCOPE;
    NDArray *matrix = nd_ones(ND_SHAPE(128, 128));
    for (int round = 0; round < 50; round++) {
        matrix = nd_divide(nd_dot(matrix, matrix), nd_scalar(128));
    }
    exit(matrix != NULL ? OWN_STATUS : 1);
}

BARE_TEST(an_exit_with_work_queued_gives_the_programs_own_status) {
    for (int round = 0; round < 10; round++) {
        ck_assert_int_eq(run_in_child(exit_with_work_queued, round % 2 == 0 ? NULL : &round),
                         OWN_STATUS);
    }
}

static void use_the_library(void *inherited) {
    bool is_refused =
        isnan(nd_asscalar(nd_sum(inherited))) && nd_last_error()->status == ND_ERROR_STATE;
    _exit(is_refused && nd_wait_all() == ND_ERROR_STATE ? OWN_STATUS : 1);
}

TEST(a_forked_child_gets_an_error_and_the_parent_works_on, EACH_DEVICE) {
    NDArray *ones = nd_ones(ND_SHAPE(128, 128));
    NDArray *product = nd_dot(ones, ones);
    ck_assert_int_eq(run_in_child(use_the_library, product), OWN_STATUS);
    CHECK_VALUES(nd_mean(product), 128);
}
