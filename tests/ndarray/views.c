/* What shares memory, what is a value, and writes that overlap their inputs. */
#include "support.h"

static NDArray *counting(int64_t rows, int64_t columns) {
    return nd_reshape(nd_arange(0, (double)(rows * columns)), ND_SHAPE(rows, columns));
}

TEST(slices_and_reshapes_share_memory_both_ways, EVERYWHERE) {
    NDArray *matrix = counting(2, 3);
    NDArray *column = nd_index(matrix, ND_ALL, ND_AT(1));
    NDArray *flat = nd_reshape(matrix, ND_SHAPE(-1));
    nd_assign(column, nd_scalar(9));
    CHECK_VALUES(flat, 0, 9, 2, 3, 9, 5);
    nd_negative(flat, .out = flat);
    CHECK_VALUES(column, -9, -9);
}

TEST(transposes_copies_and_deferred_results_are_values, EVERYWHERE) {
    NDArray *matrix = counting(2, 2);
    NDArray *transposed = nd_transpose(matrix);
    NDArray *copy = nd_identity(matrix);
    NDArray *deferred = nd_add(matrix, nd_scalar(1));
    NDArray *repeated = nd_broadcast_to(nd_index(matrix, ND_AT(1)), ND_SHAPE(2, 2));
    nd_assign(nd_index(matrix, ND_AT(1)), nd_scalar(7));
    nd_assign(nd_index(repeated, ND_AT(0), ND_AT(0)), nd_scalar(8));
    nd_assign(nd_index(copy, ND_AT(0)), nd_scalar(6));
    CHECK_VALUES(matrix, 0, 1, 7, 7);
    nd_assign(matrix, nd_scalar(5));
    CHECK_VALUES(transposed, 0, 2, 1, 3);
    CHECK_VALUES(copy, 6, 6, 2, 3);
    CHECK_VALUES(deferred, 1, 2, 3, 4);
    CHECK_VALUES(repeated, 8, 3, 2, 3);
}

TEST(slices_follow_pythons_rules, ON_HOST) {
    NDArray *row = nd_arange(0, 5);
    CHECK_VALUES(nd_index(row, ND_RANGE(-2, 99)), 3, 4);
    CHECK_VALUES(nd_index(row, ND_SLICE(99, -99, -2)), 4, 2, 0);
    CHECK_VALUES(nd_index(row, ND_SLICE(1, ND_NONE, INT64_MAX)), 1);
    CHECK_SHAPE(nd_index(row, ND_RANGE(3, 1)), 0);
    CHECK_SHAPE(nd_index(row, ND_AT(-5)), 1);
    CHECK_SHAPE(nd_index(row, ND_NEW_AXIS, ND_ELLIPSIS, ND_NEW_AXIS), 1, 5, 1);
    CHECK_ERROR(nd_index(row, ND_AT(5)) == NULL, ND_ERROR_INDEX, "index 5 is out of range");
    CHECK_ERROR(nd_index(row, ND_AT(-6)) == NULL, ND_ERROR_INDEX, "index -6 is out of range");
    CHECK_ERROR(nd_index(row, ND_ALL, ND_ALL) == NULL, ND_ERROR_INDEX, "too many");
    CHECK_ERROR(nd_index(row, ND_SLICE(0, 1, 0)) == NULL, ND_ERROR_INDEX, "step");
}

TEST(reshape_reads_mxnets_codes, ON_HOST) {
    NDArray *block = nd_zeros(ND_SHAPE(2, 3, 5, 4));
    CHECK_SHAPE(nd_reshape(block, ND_SHAPE(-1, 0, 0)), 8, 3, 5);
    CHECK_SHAPE(nd_reshape(block, ND_SHAPE(-1, 0, 0), .reverse = true), 6, 5, 4);
    CHECK_SHAPE(nd_reshape(block, ND_SHAPE(-3, -3)), 6, 20);
    CHECK_SHAPE(nd_reshape(block, ND_SHAPE(6, 1, -2)), 6, 1, 5, 4);
    CHECK_SHAPE(nd_reshape(block, ND_SHAPE(-4, 1, -1, -1)), 1, 2, 60);
    CHECK_ERROR(nd_reshape(block, ND_SHAPE(-1, -1)) == NULL, ND_ERROR_SHAPE, "only one");
    CHECK_ERROR(nd_reshape(block, ND_SHAPE(7, -1)) == NULL, ND_ERROR_SHAPE,
                "(2, 3, 5, 4) to (7, -1)");
    CHECK_ERROR(nd_reshape(block, ND_SHAPE(121)) == NULL, ND_ERROR_SHAPE, "too few");
    CHECK_ERROR(nd_reshape(block, ND_SHAPE(-4, 3, -1, -2)) == NULL, ND_ERROR_SHAPE, "factors");
}

TEST(a_smaller_reshape_is_refused_unless_it_is_asked_for, EACH_DEVICE) {
    NDArray *matrix = counting(2, 3);
    CHECK_ERROR(nd_reshape(nd_arange(0, 12), ND_SHAPE(2, 5)) == NULL, ND_ERROR_SHAPE,
                "allow_fewer");
    nd_assign(nd_reshape(matrix, ND_SHAPE(2, 2), .allow_fewer = true), nd_scalar(1));
    CHECK_VALUES(matrix, 1, 1, 1, 1, 4, 5);
    ND_RECORD;
    CHECK_ERROR(nd_reshape(matrix, ND_SHAPE(4), .allow_fewer = true) == NULL, ND_ERROR_SHAPE,
                "while recording");
}

TEST(an_output_that_overlaps_an_input_acts_as_if_that_was_copied, EVERYWHERE) {
    NDArray *row = VECTOR(1, 2, 3, 4);
    NDArray *tail = nd_index(row, ND_RANGE(1, ND_NONE));
    nd_add(tail, nd_index(row, ND_RANGE(0, -1)), .out = tail);
    CHECK_VALUES(row, 1, 3, 5, 7);
    nd_assign(row, nd_index(row, ND_SLICE(ND_NONE, ND_NONE, -1)));
    CHECK_VALUES(row, 7, 5, 3, 1);
    nd_subtract(row, nd_index(row, ND_AT(0)), .out = row);
    CHECK_VALUES(nd_add(row, row, .out = row), 0, -4, -8, -12);

    NDArray *matrix = nd_array(ND_VALUES(1, 2, 5, 9), ND_SHAPE(2, 2));
    CHECK_VALUES(nd_add(matrix, nd_transpose(matrix), .out = matrix), 2, 7, 7, 18);
    CHECK_VALUES(nd_dot(matrix, matrix, .out = matrix), 53, 140, 140, 373);
}

TEST(a_large_product_may_overwrite_its_input, EACH_DEVICE) {
    NDArray *ones = nd_ones(ND_SHAPE(1024, 1024));
    nd_dot(ones, ones, .out = ones);
    CHECK_VALUES(nd_concat(ND_LIST(nd_min(ones), nd_max(ones)), 0), 1024, 1024);
}

TEST(views_work_at_any_alignment, EACH_DEVICE) {
    NDArray *matrix = counting(5, 3);
    CHECK_VALUES(nd_add(nd_index(matrix, ND_AT(1)), nd_scalar(1)), 4, 5, 6);
    CHECK_VALUES(nd_dot(nd_index(matrix, ND_RANGE(1, 3)), nd_ones(ND_SHAPE(3, 1))), 12, 21);
}

TEST(empty_arrays_pass_through_operators, EVERYWHERE) {
    NDArray *empty = nd_zeros(ND_SHAPE(0, 2));
    CHECK_VALUES(nd_sum(empty, .axis = 0), 0, 0);
    CHECK_SHAPE(nd_copyto(empty, nd_cpu(0)), 0, 2);
    CHECK_SHAPE(nd_softmax(nd_transpose(empty)), 2, 0);
    CHECK_VALUES(nd_concat(ND_LIST(empty, nd_ones(ND_SHAPE(1, 2))), 0), 1, 1);
    CHECK_VALUES(nd_dot(nd_transpose(empty), empty), 0, 0, 0, 0);
    CHECK_ERROR(nd_max(empty) == NULL, ND_ERROR_SHAPE, "no elements");
}

TEST(a_permutation_is_a_view_with_its_history, EACH_DEVICE) {
    NDArray *matrix = counting(2, 3);
    nd_assign(nd_index(nd_permute(matrix, ND_AXES(-1, 0)), ND_AT(2)), nd_scalar(9));
    CHECK_VALUES(matrix, 0, 1, 9, 3, 4, 9);
    CHECK_ERROR(nd_permute(matrix, ND_AXES(0)) == NULL, ND_ERROR_SHAPE, "1 of the array's 2 axes");
    nd_attach_grad(matrix);
    ND_RECORD;
    nd_backward(nd_multiply(nd_permute(matrix, (NDAxes){0}), VECTOR(1, 2)));
    CHECK_VALUES(nd_grad(matrix), 1, 1, 1, 2, 2, 2);
}
