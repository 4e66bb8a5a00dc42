/* A kernel that fails poisons what depends on it, and nothing else. */
#include "support.h"

static const char *const cause = "nd_cross_entropy: label 7 is out of range for 3 classes";

TEST(every_read_of_a_dependant_fails_with_the_first_cause, EVERYWHERE) {
    NDArray *dependant = nd_copyto(nd_sum(nd_exp(poisoned_array())), nd_cpu(0));
    NDArray *unrelated = nd_add(VECTOR(1), nd_scalar(1));
    CHECK_ERROR(isnan(nd_asscalar(dependant)), ND_ERROR_INDEX, cause);
    ck_assert_int_eq(nd_wait(dependant), ND_ERROR_INDEX);
    ck_assert_ptr_nonnull(strstr(nd_last_error()->where, "support.c"));
    CHECK_ERROR(true, ND_ERROR_INDEX, cause);
    CHECK_VALUES(unrelated, 2);
}

TEST(wait_all_reports_a_failure_once, EVERYWHERE) {
    poisoned_array();
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_INDEX, cause);
    ck_assert_int_eq(nd_wait_all(), ND_OK);
}

TEST(only_a_whole_overwrite_cures_an_array, EVERYWHERE) {
    NDArray *pair = nd_zeros(ND_SHAPE(2));
    nd_assign(nd_index(pair, ND_AT(0)), poisoned_array());
    nd_assign(nd_index(pair, ND_AT(1)), nd_scalar(5));
    CHECK_ERROR(nd_wait(pair) != ND_OK, ND_ERROR_INDEX, cause);
    nd_multiply(pair, nd_scalar(0), .out = pair);
    CHECK_ERROR(nd_wait(pair) != ND_OK, ND_ERROR_INDEX, cause);
    nd_assign(pair, nd_scalar(3));
    CHECK_VALUES(pair, 3, 3);
}

TEST(a_recycled_buffer_brings_no_poison, EVERYWHERE) {
    for (int round = 0; round < 4; round++) {
        ND_SCOPE;
        nd_free(poisoned_array());
        CHECK_VALUES(nd_concat(ND_LIST(nd_sum(VECTOR(1, 2)), VECTOR(4)), 0), 3, 4);
    }
}

TEST(a_healthy_value_is_not_poisoned_by_being_fused_with_a_failed_one, EVERYWHERE) {
    NDArray *healthy = nd_exp(VECTOR(0));
    for (int use = 0; use < 2; use++) {
        CHECK_ERROR(nd_wait(nd_add(healthy, poisoned_array())) != ND_OK, ND_ERROR_INDEX, cause);
    }
    CHECK_VALUES(healthy, 1);
}

TEST(each_kind_of_bad_label_is_named, EACH_DEVICE) {
    NDArray *scores = nd_ones(ND_SHAPE(2, 3));
    CHECK_ERROR(nd_wait(nd_cross_entropy(scores, VECTOR(0, -1))) != ND_OK, ND_ERROR_INDEX,
                "label -1 ");
    CHECK_ERROR(nd_wait(nd_cross_entropy(scores, VECTOR(3, 9))) != ND_OK, ND_ERROR_INDEX,
                "label 3 ");
    CHECK_ERROR(nd_wait(nd_cross_entropy(scores, VECTOR(NAN, 0))) != ND_OK, ND_ERROR_INDEX, "nan ");
    CHECK_CLOSE(nd_cross_entropy(scores, VECTOR(0, 2)), log(3), log(3));
}
