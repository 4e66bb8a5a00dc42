/* Searches, quantiles and contractions, at NaN, at infinities and with many operands. */
#include "support.h"

TEST(nan_is_greatest_and_equals_itself, EACH_DEVICE) {
    NDArray *sorted = VECTOR(1, 2, INFINITY, NAN, NAN);
    CHECK_VALUES(nd_searchsorted(sorted, VECTOR(NAN, INFINITY, 0)), 3, 2, 0);
    CHECK_VALUES(nd_searchsorted(sorted, VECTOR(NAN, INFINITY), .side = ND_SIDE_RIGHT), 5, 3);
    NDUnique found = nd_unique(VECTOR(NAN, 0, 2, -0.0, NAN), .return_counts = true);
    CHECK_VALUES(found.values, 0, 2, NAN);
    CHECK_VALUES(found.counts, 2, 1, 2);
    ck_assert(found.indices == NULL && found.inverse == NULL);
    CHECK_VALUES(nd_nonzero(VECTOR(0, NAN, -0.0, 1)), 1, 3);
    CHECK_VALUES(nd_median(VECTOR(1, NAN, 2)), NAN);
}

TEST(quantiles_do_not_overflow_or_round_equal_values, EACH_DEVICE) {
    CHECK_VALUES(nd_median(VECTOR(-3e38, 3e38)), 0);
    CHECK_VALUES(nd_quantile(VECTOR(INFINITY, 1, INFINITY), ND_VALUES(0, 0.25, 0.75)), 1, INFINITY,
                 INFINITY);
    CHECK_VALUES(nd_quantile(VECTOR(0.1, 0.1), ND_VALUES(0.3)), 0.1F);
    CHECK_VALUES(
        nd_quantile(VECTOR(0, 1, 2, 3), ND_VALUES(0.5, 0.1), .method = ND_QUANTILE_NEAREST), 2, 0);
    CHECK_ERROR(!nd_quantile(VECTOR(1), ND_VALUES(50)), ND_ERROR_ARGUMENT, "from 0 to 1");
}

/* From left to right, the first step alone would need 16 GB. */
REPEATED_TEST(einsum_finds_an_order_that_fits_in_memory, ON_HOST, 2) {
    nd_set_memory_limit(nd_cpu(0), 32 << 20);
    NDArray *tall = nd_full(ND_SHAPE(1 << 16, 2), 0x1p-8);
    NDArray *two = nd_ones(ND_SHAPE(2));
    NDArray *result = test_repeat() == 0
                          ? nd_einsum("ia,jb,ic,jd", ND_LIST(tall, tall, tall, tall))
                          : nd_einsum("ia,jb,kc,a,id,je,kf,b->cdef",
                                      ND_LIST(tall, tall, tall, two, tall, tall, tall, two));
    CHECK_SHAPE(result, 2, 2, 2, 2);
    CHECK_VALUES(nd_mean(result), test_repeat() == 0 ? 1 : 4);
}

TEST(bad_subscripts_are_refused, ON_HOST) {
    NDArray *x = nd_ones(ND_SHAPE(2, 2));
    CHECK_ERROR(!nd_einsum("i1", ND_LIST(x)), ND_ERROR_ARGUMENT, "go on with '1'");
    CHECK_ERROR(!nd_einsum("ij,jk", ND_LIST(x)), ND_ERROR_ARGUMENT, "not those of 1 operands");
    CHECK_ERROR(!nd_einsum("ij->ii", ND_LIST(x)), ND_ERROR_ARGUMENT, "each once");
    CHECK_ERROR(!nd_einsum("i...->i", ND_LIST(x)), ND_ERROR_ARGUMENT, "an ellipsis");
    CHECK_ERROR(!nd_einsum("ab,cd,ef,gh,ij", ND_LIST(x, x, x, x, x)), ND_ERROR_SHAPE,
                "more than 8 axes");
    CHECK_VALUES(nd_einsum(",ii", ND_LIST(nd_sum(x), x)), 8);
}
