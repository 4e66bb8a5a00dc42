/* Collectives, and what becomes of them when the ranks differ or fail. */
#include "world/ranks.h"

TEST(a_world_of_one_gives_copies, EACH_DEVICE) {
    ck_assert(nd_world_rank(ND_ALONE) == 0 && nd_world_size(ND_ALONE) == 1);
    NDArray *x = VECTOR(1, 2);
    NDArray *sum = nd_all_reduce(ND_ALONE, x);
    nd_negative(x, .out = x);
    CHECK_VALUES(sum, 1, 2);
    ck_assert(nd_context_equal(nd_context(sum), nd_default_context()));
    CHECK_SHAPE(nd_all_gather(ND_ALONE, x), 1, 2);
    CHECK_VALUES(nd_broadcast_from(ND_ALONE, x, 0, .out = sum), -1, -2);
    ck_assert(nd_barrier(ND_ALONE) == ND_OK);
    CHECK_ERROR(nd_broadcast_from(ND_ALONE, x, 1) == NULL, ND_ERROR_ARGUMENT, "no rank 1 among 1");
    CHECK_ERROR(nd_world(&(NDTransport){0}) == NULL, ND_ERROR_ARGUMENT, "all four");
}

WORLD_TEST(every_dtype_is_combined_gathered_and_broadcast, 3) {
    for (NDDType dtype = ND_FLOAT32; dtype < ND_BOOL; dtype++) {
        NDArray *x = nd_index(nd_cast(VECTOR(rank, 0, 5), dtype), ND_SLICE(0, 3, 2));
        CHECK_VALUES(nd_all_reduce(world, x), 3, 15);
        CHECK_VALUES(nd_all_reduce(world, x, .combine = ND_COMBINE_MAX), 2, 5);
        CHECK_VALUES(nd_all_gather(world, x), 0, 5, 1, 5, 2, 5);
        CHECK_VALUES(nd_broadcast_from(world, x, 1), 1, 5);
        ck_assert(nd_all_reduce(world, x, .combine = ND_COMBINE_MIN, .out = x) == x);
        CHECK_VALUES(x, 0, 5);
    }
    CHECK_VALUES(nd_all_reduce(world, nd_cast(VECTOR(rank, 0), ND_BOOL)), 1, 0);
    CHECK_SHAPE(nd_all_gather(world, nd_zeros(ND_SHAPE(0))), 3, 0);
    CHECK_VALUES(nd_all_gather(world, nd_scalar(rank)), 0, 1, 2);
}

/* Rank 0's first input is not ready until after its second is. */
WORLD_TEST(collectives_run_in_the_order_of_their_calls, 2) {
    NDArray *late = nd_sum(nd_ones(ND_SHAPE(rank == 0 ? 1 << 22 : 1)));
    NDArray *first = nd_all_reduce(world, late);
    NDArray *second = nd_all_reduce(world, VECTOR(2));
    CHECK_VALUES(second, 4);
    CHECK_VALUES(first, (1 << 22) + 1);
}

static void check_fails(NDArray *result, NDStatus status, const char *words) {
    CHECK_ERROR(nd_wait(result), status, words);
    CHECK_ERROR(nd_wait_all(), status, words);
}

WORLD_TEST(ranks_that_disagree_all_get_the_error_and_can_go_on, 3) {
    check_fails(nd_all_reduce(world, nd_ones(ND_SHAPE(2, rank == 2 ? 4 : 3))), ND_ERROR_WORLD,
                "rank 0 sums float32 (2, 3), but rank 2 sums float32 (2, 4)");
    check_fails(nd_all_gather(world, nd_cast(VECTOR(1), rank == 1 ? ND_FLOAT16 : ND_FLOAT32)),
                ND_ERROR_WORLD, "rank 1 gathers float16");
    check_fails(nd_broadcast_from(world, VECTOR(1), rank), ND_ERROR_WORLD, "from rank 1");
    CHECK_VALUES(nd_all_reduce(world, VECTOR(1)), 3);
}

WORLD_TEST(a_failure_on_one_rank_reaches_the_others, 2) {
    check_fails(nd_all_reduce(world, rank == 1 ? poisoned_array() : VECTOR(1)),
                rank == 1 ? ND_ERROR_INDEX : ND_ERROR_WORLD, "label 7");
    NDArray *result = nd_all_reduce(world, VECTOR(1), .out = rank == 0 ? VECTOR(1, 2) : ND_ABSENT);
    if (rank == 0) {
        CHECK_ERROR(result == NULL, ND_ERROR_SHAPE, "out has shape (2,)");
    } else {
        check_fails(result, ND_ERROR_WORLD, "rank 0 failed: out has shape (2,)");
    }
    ck_assert(nd_barrier(world) == ND_OK);
}

WORLD_TEST(a_rank_that_leaves_early_is_an_error_on_both_sides, 2) {
    CHECK_ERROR(rank == 1 ? nd_world_leave(world) : nd_barrier(world), ND_ERROR_WORLD,
                "rank 0 is at a barrier, but rank 1 has left");
    CHECK_ERROR(nd_wait_all(), ND_ERROR_WORLD, "has left");
    check_fails(nd_all_reduce(world, VECTOR(1)), ND_ERROR_WORLD, "the world has ended");
}

WORLD_TEST(ranks_that_are_out_of_step_end_the_world, 2) {
    check_fails(rank == 0 ? nd_all_reduce(world, VECTOR(1)) : nd_all_gather(world, VECTOR(1)),
                ND_ERROR_WORLD, "rank 1 gathers");
    check_fails(nd_all_reduce(world, VECTOR(1)), ND_ERROR_WORLD, "the world has ended");
}

WORLD_TEST(a_transports_failure_ends_the_world, 2) {
    break_transport();
    check_fails(nd_all_reduce(world, VECTOR(rank)), ND_ERROR_WORLD, "the cable is cut");
    check_fails(nd_all_reduce(world, VECTOR(rank)), ND_ERROR_WORLD, "the world has ended");
}
