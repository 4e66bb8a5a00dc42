/* Batches, epochs and shuffling. */
#include "support.h"

TEST(batches_come_in_order_with_a_short_last_one_and_then_again, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDArray *rows = nd_reshape(nd_arange(0, 6), ND_SHAPE(3, 2));
    NDLoader *loader = nd_loader(ND_LIST(rows, nd_arange(0, 3, .dtype = ND_UINT8)), 2);
    nd_assign(rows, nd_scalar(-1));
    ck_assert_int_eq(nd_loader_size(loader), 2);
    for (int epoch = 0; epoch < 2; epoch++) {
        ck_assert(nd_loader_next(loader));
        NDArray *first = nd_loader_batch(loader, 0);
        ck_assert(nd_loader_next(loader));
        CHECK_VALUES(first, 0, 1, 2, 3);
        CHECK_SHAPE(nd_loader_batch(loader, 0), 1, 2);
        CHECK_VALUES(nd_loader_batch(loader, 1), 2);
        ck_assert(!nd_loader_next(loader) && nd_loader_status(loader) == ND_OK);
    }
    ck_assert_int_eq(nd_loader_size(nd_loader(ND_LIST(rows), 2, .drop_last = true)), 1);
}

static NDArray *whole_epoch(NDLoader *loader) {
    nd_loader_reset(loader);
    nd_loader_next(loader);
    NDArray *order = nd_as_in_context(nd_loader_batch(loader, 0), nd_cpu(0));
    CHECK_VALUES(nd_mean(nd_equal(order, nd_negative(nd_loader_batch(loader, 1)))), 1);
    return order;
}

static NDLoader *shuffler(uint64_t seed) {
    nd_random_seed(seed);
    return nd_loader(ND_LIST(nd_arange(0, 100), nd_arange(0, -100, .step = -1, .ctx = nd_cpu(0))),
                     100, .shuffle = true);
}

TEST(a_shuffle_is_a_new_permutation_each_epoch_and_the_seed_fixes_it, EACH_DEVICE) {
    NDLoader *loader = shuffler(1);
    NDArray *first = whole_epoch(loader);
    NDArray *matches =
        nd_equal(nd_reshape(first, ND_SHAPE(100, 1)), nd_arange(0, 100, .ctx = nd_cpu(0)));
    CHECK_VALUES(nd_min(nd_sum(matches, .axis = 0)), 1);
    ck_assert_double_lt(nd_asscalar(nd_sum(nd_equal(first, whole_epoch(loader)))), 10);
    ck_assert_double_lt(nd_asscalar(nd_sum(nd_equal(first, whole_epoch(shuffler(2))))), 10);
    CHECK_VALUES(nd_sum(nd_equal(first, whole_epoch(shuffler(1)))), 100);
}

TEST(a_loader_sends_each_batch_to_its_context_a_step_ahead, ON_OPENCL) {
    NDArray *rows = nd_arange(0, 5, .ctx = nd_cpu(0));
    NDLoader *loader = nd_loader(ND_LIST(rows), 2, .ctx = nd_default_context());
    const int64_t rows_sent[] = {4, 5, 5};
    for (int batch = 0; nd_loader_next(loader); batch++) {
        ck_assert_int_eq(counter(ND_COUNTER_BYTES_FROM_HOST), rows_sent[batch % 3] * 4);
        ck_assert_int_eq(nd_loader_position(loader), batch + 1);
        ck_assert_int_eq(nd_context(nd_loader_batch(loader, 0)).type, ND_DEVICE_GPU);
        CHECK_VALUES(nd_index(nd_loader_batch(loader, 0), ND_AT(0)), 2 * batch);
    }
    ck_assert_int_eq(nd_loader_epoch(loader), 1);
}

TEST(mistakes_with_a_loader_are_explained, ON_HOST) {
    NDArray *pair = VECTOR(1, 2);
    CHECK_ERROR(nd_loader(ND_LIST(pair, VECTOR(1)), 1) == NULL, ND_ERROR_SHAPE, "2 rows");
    CHECK_ERROR(nd_loader(ND_LIST(pair), 0) == NULL, ND_ERROR_ARGUMENT, "batch size");
    CHECK_ERROR(!nd_loader(ND_LIST(pair), 3, .drop_last = true), ND_ERROR_ARGUMENT, "no batch");
    NDLoader *loader = nd_loader(ND_LIST(pair), 1);
    CHECK_ERROR(nd_loader_batch(loader, 0) == NULL, ND_ERROR_ARGUMENT, "nd_loader_next");
    CHECK_ERROR(nd_loader_batch(loader, 1) == NULL, ND_ERROR_INDEX, "position 1");
}

TEST(the_status_tells_a_failure_from_the_end_of_an_epoch, ON_HOST) {
    NDLoader *loader = nd_loader(ND_LIST(nd_zeros(ND_SHAPE(1000))), 1000);
    size_t limit = default_device()->largest_buffer;
    default_device()->largest_buffer = 100;
    CHECK_ERROR(!nd_loader_next(loader), ND_ERROR_MEMORY, "at most 100");
    ck_assert_int_eq(nd_loader_status(loader), ND_ERROR_MEMORY);
    default_device()->largest_buffer = limit;
    ck_assert(nd_loader_next(loader) && nd_loader_status(loader) == ND_OK);
}
