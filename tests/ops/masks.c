/* A comparison indexes as a mask, wherever its values go with their meaning intact. */
#include "support.h"

static NDArray *signed_values(void) {
    return VECTOR(5, -1, 7, -3);
}

static NDArray *is_negative(void) {
    return nd_lesser(signed_values(), nd_scalar(0));
}

/* The index must hold 0, 1, 0, 1. */
#define CHECK_IS_MASK(index) CHECK_VALUES(nd_index(signed_values(), ND_TAKE(index)), -1, -3)
#define CHECK_IS_POSITIONS(index)                                                                  \
    CHECK_VALUES(nd_index(signed_values(), ND_TAKE(index)), 5, -1, 5, -1)

TEST(a_comparison_in_brackets_is_a_mask, EVERYWHERE) {
    NDArray *y = signed_values();
    NDArray *mask = nd_lesser(y, nd_scalar(0));
    ck_assert_int_eq(nd_dtype(mask), ND_FLOAT32);
    nd_assign_at(y, nd_scalar(0), ND_TAKE(mask));
    CHECK_VALUES(y, 5, 0, 7, 0);
    CHECK_IS_MASK(mask);
    CHECK_IS_MASK(nd_isnan(VECTOR(0, NAN, 0, NAN)));
    CHECK_IS_MASK(nd_isclose(VECTOR(0, 2, 0, 2), nd_scalar(2)));
    CHECK_IS_MASK(nd_topk(VECTOR(0, 9, 0, 8), 2, .ret_typ = ND_TOPK_MASK));
    CHECK_IS_MASK(nd_lesser(nd_cast(signed_values(), ND_INT32), nd_scalar(0)));
    CHECK_ERROR(nd_index(VECTOR(1, 2), ND_TAKE(mask)) == NULL, ND_ERROR_INDEX, "a mask of shape");
}

TEST(a_mask_stays_one_through_copies_views_and_moves, EACH_DEVICE) {
    NDArray *mask = is_negative();
    NDArray *grid = nd_reshape(nd_tile(mask, ND_INTEGERS(2)), ND_SHAPE(2, 4));
    CHECK_IS_MASK(nd_identity(mask));
    CHECK_IS_MASK(nd_detach(mask));
    CHECK_IS_MASK(nd_cast(mask, ND_FLOAT16));
    CHECK_IS_MASK(nd_copyto(nd_copyto(mask, nd_cpu(0)), nd_default_context()));
    CHECK_IS_MASK(nd_index(nd_transpose(grid), ND_ALL, ND_AT(1)));
    CHECK_IS_MASK(nd_take(mask, VECTOR(2, 1, 0, 3)));
    CHECK_IS_MASK(nd_concat(ND_LIST(nd_zeros(ND_SHAPE(1)), nd_index(mask, ND_RANGE(1, 4))), 0));
    CHECK_IS_MASK(nd_any(grid, .axis = 0));
    CHECK_IS_MASK(nd_min(grid, .axis = 0));

    NDArray *target = nd_zeros(ND_SHAPE(4));
    nd_assign(target, mask);
    CHECK_IS_MASK(target);
    NDLoader *loader = nd_loader(ND_LIST(mask), 4);
    ck_assert(nd_loader_next(loader));
    CHECK_IS_MASK(nd_loader_batch(loader, 0));
}

TEST(bools_stay_a_mask_as_floats_and_so_does_a_dicts_copy, EACH_DEVICE) {
    CHECK_IS_MASK(nd_cast(nd_cast(is_negative(), ND_BOOL), ND_FLOAT32));
    NDDict *dict = nd_dict();
    nd_dict_set(dict, "mask", is_negative());
    CHECK_IS_MASK(nd_dict_get(nd_dict_copy(dict), "mask"));
    NDDict *other = nd_dict();
    nd_dict_set(other, "mask", VECTOR(2, 2, 2, 2));
    nd_dict_assign(other, dict);
    CHECK_IS_MASK(nd_dict_get(other, "mask"));
}

TEST(zeros_and_ones_join_a_mask_also_once_they_are_computed, EACH_DEVICE) {
    NDArray *ones = nd_ones(ND_SHAPE(4));
    NDArray *pieces = nd_zeros(ND_SHAPE(4));
    CHECK_VALUES(nd_dot(ones, pieces), 0);
    CHECK_IS_MASK(nd_subtract(ones, nd_logical_not(is_negative())));
    nd_assign(nd_index(pieces, ND_RANGE(0, 2)), nd_index(is_negative(), ND_RANGE(0, 2)));
    nd_lesser(VECTOR(7, -3), nd_scalar(0), .out = nd_index(pieces, ND_RANGE(2, 4)));
    CHECK_IS_MASK(pieces);
    CHECK_VALUES(nd_index(signed_values(), ND_TAKE(ones)), -1, -1, -1, -1);
}

TEST(logic_on_masks_gives_masks, EACH_DEVICE) {
    NDArray *mask = is_negative();
    NDArray *complement = nd_subtract(nd_scalar(1), mask);
    CHECK_IS_MASK(nd_logical_not(complement));
    CHECK_IS_MASK(nd_subtract(nd_scalar(1), complement));
    CHECK_IS_MASK(nd_multiply(mask, is_negative()));
    CHECK_IS_MASK(nd_maximum(mask, is_negative()));
    CHECK_IS_MASK(nd_logical_and(mask, signed_values()));
    nd_multiply(mask, is_negative(), .out = mask);
    nd_assign(nd_index(mask, ND_AT(0)), nd_scalar(0));
    nd_assign_at(mask, nd_scalar(1), ND_TAKE(VECTOR(3)));
    CHECK_IS_MASK(mask);
}

TEST(arithmetic_and_other_writes_give_positions, EACH_DEVICE) {
    CHECK_IS_POSITIONS(VECTOR(0, 1, 0, 1));
    CHECK_IS_POSITIONS(nd_multiply(is_negative(), nd_scalar(1)));
    CHECK_IS_POSITIONS(nd_add(is_negative(), nd_scalar(0)));
    CHECK_IS_POSITIONS(nd_cast(is_negative(), ND_INT32));
    NDArray *integers = nd_cast(signed_values(), ND_INT32);
    CHECK_IS_POSITIONS(nd_cast(nd_lesser(integers, nd_scalar(0)), ND_INT32));

    NDArray *reused = is_negative();
    nd_assign(reused, VECTOR(0, 1, 0, 1));
    CHECK_IS_POSITIONS(reused);
    NDArray *edited = is_negative();
    NDArray *earlier = nd_identity(edited);
    nd_assign(nd_index(edited, ND_AT(0)), nd_scalar(2));
    CHECK_VALUES(nd_index(signed_values(), ND_TAKE(edited)), 7, -1, 5, -1);
    CHECK_IS_MASK(earlier);
}

TEST(operators_that_take_indices_read_a_mask_as_positions, EACH_DEVICE) {
    NDArray *pairs = nd_array(ND_VALUES(0, 9, 0, 9, 9, 0, 9, 0), ND_SHAPE(4, 2));
    CHECK_VALUES(nd_take(signed_values(), is_negative()), 5, -1, 5, -1);
    CHECK_VALUES(nd_pick(pairs, is_negative()), 0, 9, 9, 0);
    CHECK_SHAPE(nd_embedding(is_negative(), pairs), 4, 2);
    CHECK_CLOSE(nd_round(nd_cross_entropy(pairs, is_negative())), 9, 0, 0, 9);
}
