/* The C functions of operators with several results. */
#include "support.h"

TEST(each_function_hands_back_all_of_its_results, EACH_DEVICE) {
    NDArray *x = VECTOR(3, 1, 4, 0);
    NDArray *parts[3];
    nd_split_v2(x, ND_INTEGERS(1, -1), parts);
    CHECK_VALUES(parts[1], 1, 4);
    CHECK_VALUES(parts[2], 0);

    NDMoments moments = nd_moments(x);
    CHECK_VALUES(moments.mean, 2);
    CHECK_VALUES(moments.variance, 2.5);

    NDHistogram histogram = nd_histogram(x, .bins = 2);
    CHECK_VALUES(histogram.counts, 2, 2);
    CHECK_VALUES(histogram.edges, 0, 2, 4);
    CHECK_VALUES(nd_histogram(x, .edges = VECTOR(1, 1.5, 3)).counts, 1, 1);

    NDArray *second = NULL;
    CHECK_VALUES(nd_topk(x, 2, .ret_typ = ND_TOPK_BOTH, .indices = &second), 4, 3);
    CHECK_VALUES(second, 2, 0);
    CHECK_VALUES(nd_random_multinomial(VECTOR(0, 0.5), .log_prob = &second), 1);
    CHECK_CLOSE(second, log(0.5));
}

TEST(outs_may_be_the_input_itself_and_come_back_as_they_are, EVERYWHERE) {
    NDArray *x = VECTOR(1, 2);
    NDList swapped = ND_LIST(nd_index(x, ND_AT(1)), nd_index(x, ND_AT(0)));
    NDArray *parts[2];
    nd_split(x, 2, parts, .axis = 0, .outs = swapped);
    ck_assert(parts[0] == swapped.arrays[0] && parts[1] == swapped.arrays[1]);
    CHECK_VALUES(x, 2, 1);
    ck_assert(nd_topk(x, 1, .out = parts[0]) == parts[0]);
}

TEST(a_failure_leaves_every_result_null, ON_HOST) {
    NDArray *x = VECTOR(1, 2);
    NDArray *parts[] = {x, x, x};
    CHECK_ERROR(nd_split(x, 3, parts, .axis = 0) != ND_OK, ND_ERROR_SHAPE, "3 equal parts");
    ck_assert(parts[0] == NULL && parts[2] == NULL);
    CHECK_ERROR(nd_moments(x, .out = VECTOR(0)).mean == NULL, ND_ERROR_ARGUMENT, "give outs");
    CHECK_ERROR(nd_moments(x, .outs = ND_LIST(x)).variance == NULL, ND_ERROR_ARGUMENT, "2 results");
    CHECK_ERROR(nd_topk(x, 1, .ret_typ = ND_TOPK_BOTH) == NULL, ND_ERROR_ARGUMENT, ".indices");
    CHECK_ERROR(nd_topk(x, 1, .ret_typ = 9) == NULL, ND_ERROR_ARGUMENT, "indices value mask both");
    CHECK_ERROR(nd_invoke("moments", ND_LIST(x), (NDKeywords){0}) == NULL, ND_ERROR_ARGUMENT,
                "nd_invoke_all");
}
