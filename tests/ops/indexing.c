/* Index arrays and masks, and indices that are out of range. */
#include "support.h"

#define INDICES(...) nd_cast(VECTOR(__VA_ARGS__), ND_INT32)

static void check_fails_when_read(NDArray *array, const char *words) {
    ck_assert_ptr_nonnull(array);
    CHECK_ERROR(nd_wait(array) != ND_OK, ND_ERROR_INDEX, words);
}

TEST(index_arrays_are_checked_on_every_device, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDArray *x = VECTOR(10, 20, 30);
    CHECK_VALUES(nd_index(x, ND_TAKE(INDICES(-1, 0))), 30, 10);
    check_fails_when_read(nd_index(x, ND_TAKE(INDICES(3))),
                          "nd_index: index 3 is out of range for an axis of extent 3");
    check_fails_when_read(nd_index(x, ND_TAKE(INDICES(0, -4))), "index -4");
    check_fails_when_read(nd_index(x, ND_TAKE(VECTOR(NAN))), "nan");
    check_fails_when_read(nd_take(x, INDICES(-1), .mode = ND_MODE_RAISE), "nd_take: index -1");
    check_fails_when_read(nd_take(nd_zeros(ND_SHAPE(0)), INDICES(0)), "extent 0");
    check_fails_when_read(nd_unravel_index(INDICES(6), ND_SHAPE(2, 3)), "index 6");
    CHECK_VALUES(nd_take(x, VECTOR(-1, -3)), 30, 10);
    CHECK_VALUES(nd_pick(nd_reshape(x, ND_SHAPE(1, 3)), VECTOR(-1)), 30);
    check_fails_when_read(nd_take(x, VECTOR(7)), "nd_take: index 7 is out of range");
    check_fails_when_read(nd_pick(nd_reshape(x, ND_SHAPE(1, 3)), VECTOR(7)), "nd_pick: index 7");
    CHECK_VALUES(nd_take(x, VECTOR(-1, 7, -1e30, 1e30), .mode = ND_MODE_CLIP), 10, 30, 10, 30);
    CHECK_VALUES(nd_take(x, INDICES(-1, 7), .mode = ND_MODE_WRAP), 30, 20);
}

TEST(an_index_with_a_fraction_fails, EACH_DEVICE) {
    const char *words = "0.9 is not a whole number";
    NDArray *x = VECTOR(10, 20, 30);
    NDArray *row = nd_reshape(x, ND_SHAPE(1, 3));
    NDArray *index = VECTOR(0.9);
    for (NDIndexMode mode = ND_MODE_CLIP; mode <= ND_MODE_CHECK; mode++) {
        check_fails_when_read(nd_take(x, index, .mode = mode), words);
    }
    check_fails_when_read(nd_index(x, ND_TAKE(index)), words);
    check_fails_when_read(nd_pick(row, index), words);
    check_fails_when_read(nd_embedding(index, row), words);
    check_fails_when_read(nd_one_hot(index, 3), words);
    check_fails_when_read(nd_softmax(row, .length = index), words);
    check_fails_when_read(nd_sequence_mask(nd_transpose(row), .sequence_length = index), words);
    check_fails_when_read(nd_cross_entropy(row, index), "label 0.9 is not a whole number");
    check_fails_when_read(nd_cross_entropy(row, index, .ignore_label = 0), words);
    check_fails_when_read(nd_take(x, nd_cast(VECTOR(-0.5), ND_FLOAT16)), "-0.5 is not");
    CHECK_VALUES(nd_one_hot(VECTOR(-1, 1), 2), 0, 0, 0, 1);
}

TEST(each_coordinate_is_checked_against_its_own_axis, EACH_DEVICE) {
    NDArray *matrix = nd_ones(ND_SHAPE(5, 2));
    NDArray *coordinates = nd_reshape(INDICES(0, 2), ND_SHAPE(2, 1));
    check_fails_when_read(nd_gather_nd(matrix, coordinates), "extent 2");
    check_fails_when_read(nd_scatter_nd(VECTOR(1), coordinates, ND_SHAPE(5, 2)), "extent 2");
    check_fails_when_read(nd_index(matrix, ND_TAKE(INDICES(0)), ND_TAKE(INDICES(2))), "extent 2");
}

TEST(a_bad_index_fails_the_gradient_too, EVERYWHERE) {
    NDArray *x = LEAF(1, 2);
    ND_RECORD;
    nd_backward(nd_index(x, ND_TAKE(INDICES(2))));
    check_fails_when_read(nd_grad(x), "index 2");
}

TEST(masks_read_and_write, EVERYWHERE) {
    NDArray *x = nd_array(ND_VALUES(1, -2, -3, 4), ND_SHAPE(2, 2));
    NDArray *is_negative = nd_lesser(x, nd_scalar(0));
    CHECK_VALUES(nd_index(x, ND_MASK(is_negative)), -2, -3);
    CHECK_VALUES(nd_index(x, ND_ALL, ND_TAKE(nd_cast(VECTOR(0, 5), ND_BOOL))), -2, 4);
    CHECK_SHAPE(nd_index(x, ND_MASK(VECTOR(0, 0))), 0, 2);
    nd_assign_at(x, VECTOR(7, 8), ND_MASK(is_negative));
    CHECK_VALUES(x, 1, 7, 8, 4);
    CHECK_ERROR(nd_index(x, ND_MASK(VECTOR(1))) == NULL, ND_ERROR_INDEX, "a mask of shape (1,)");
    CHECK_ERROR(nd_assign_at(x, VECTOR(1, 2, 3), ND_MASK(is_negative)) != ND_OK, ND_ERROR_SHAPE,
                "selection of shape (2,)");
}

TEST(filling_under_a_mask_never_waits, ON_OPENCL) {
    NDArray *x = VECTOR(1, NAN);
    nd_assign_at(x, nd_scalar(0), ND_MASK(nd_isnan(x)));
    ck_assert_int_eq(counter(ND_COUNTER_BYTES_TO_HOST), 0);
    CHECK_VALUES(x, 1, 0);
}

TEST(assignment_converts_moves_overlaps_and_reaches_through_views, EVERYWHERE) {
    NDArray *x = nd_arange(0, 4);
    NDArray *copy = nd_identity(x);
    nd_assign_at(x, x, ND_TAKE(INDICES(3, 2, 1, 0)));
    CHECK_VALUES(x, 3, 2, 1, 0);
    NDArray *on_host =
        nd_array(ND_VALUES(5, 6, 7), ND_SHAPE(3), .dtype = ND_INT8, .ctx = nd_cpu(0));
    nd_assign_at(nd_index(x, ND_SLICE(3, 0, -2)), on_host, ND_TAKE(INDICES(1, 0, 1)),
                 .accumulate = true);
    CHECK_VALUES(x, 3, 14, 1, 6);
    nd_assign_at(x, x, ND_TAKE(nd_modulo(x, nd_scalar(2))));
    CHECK_VALUES(x, 6, 1, 1, 6);
    CHECK_VALUES(copy, 0, 1, 2, 3);
}

TEST(a_write_to_a_gathered_copy_is_refused_and_not_lost, ON_HOST) {
    NDArray *part = nd_index(VECTOR(1, 2), ND_TAKE(INDICES(1)));
    CHECK_ERROR(nd_assign(part, nd_scalar(0)) != ND_OK, ND_ERROR_ARGUMENT, "nd_assign_at");
    CHECK_VALUES(nd_add(part, part, .out = part), 4);
}

TEST(an_unrecorded_write_cuts_the_history_of_the_chosen_elements_alone, EVERYWHERE) {
    NDArray *x = LEAF(1, 2, 3);
    NDArray *y = NULL;
    {
        ND_RECORD;
        y = nd_square(x);
    }
    nd_assign_at(y, nd_index(x, ND_AT(0)), ND_TAKE(INDICES(1)));
    nd_backward(y);
    CHECK_VALUES(nd_grad(x), 2, 0, 6);
}

TEST(a_write_to_a_few_rows_copies_no_others, EACH_DEVICE) {
    NDArray *table = nd_zeros(ND_SHAPE(1000, 256));
    nd_assign_at(table, nd_ones(ND_SHAPE(2, 256)), ND_TAKE(INDICES(5, 999)));
    CHECK_VALUES(nd_sum(table), 512);
    ck_assert_int_lt(counter(ND_COUNTER_PEAK_BYTES), 1500000);
}

TEST(operators_give_values_and_never_views, ON_HOST) {
    NDArray *x = nd_ones(ND_SHAPE(1, 2));
    NDArray *results[7] = {nd_flatten(x),
                           nd_squeeze(x),
                           nd_slice_axis(x, 1, 0, 2),
                           nd_tile(x, ND_INTEGERS(1)),
                           nd_clip(x, -INFINITY, INFINITY),
                           nd_add_n(ND_LIST(x))};
    nd_split(x, 1, &results[6]);
    nd_assign(x, nd_scalar(5));
    for (int item = 0; item < 7; item++) {
        CHECK_VALUES(results[item], 1, 1);
    }
}
