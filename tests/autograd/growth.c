/* Backward takes memory in proportion to the problem. */
#include "support.h"

static int64_t peak_in_floats(void) {
    nd_wait_all();
    return counter(ND_COUNTER_PEAK_BYTES) / (int64_t)sizeof(float);
}

TEST(a_broadcast_matrix_gets_one_gradient_and_not_one_for_each_product, EACH_DEVICE) {
    const int64_t side = 128;
    NDArray *matrix = with_grad(nd_full(ND_SHAPE(2, 1, side, side), 2));
    NDArray *vectors = with_grad(nd_full(ND_SHAPE(2, 64, side, 1), 3));
    ND_RECORD;
    nd_backward(nd_matmul(matrix, vectors));
    ck_assert(nd_allclose(nd_grad(matrix), nd_scalar(3 * 64)));
    ck_assert(nd_allclose(nd_grad(vectors), nd_scalar(2 * side)));
    ck_assert_int_lt(peak_in_floats(), 20 * side * side);
}

static NDArray *whole_leaf(NDShape shape) {
    return with_grad(nd_random_randint(-3, 4, shape, .dtype = ND_FLOAT32));
}

/* Explicit broadcasting gives equal batches, which are never stacked. */
TEST(stacked_products_equal_those_of_equal_batches, EACH_DEVICE) {
    ND_RECORD;
    for (int flips = 0; flips < 4; flips++) {
        bool flips_a = (flips & 1) != 0;
        bool flips_b = (flips & 2) != 0;
        NDArray *a = whole_leaf(flips_a ? ND_SHAPE(5, 2, 1, 9, 2) : ND_SHAPE(5, 2, 1, 2, 9));
        NDArray *b = whole_leaf(flips_b ? ND_SHAPE(2, 6, 3, 9) : ND_SHAPE(2, 6, 9, 3));
        NDArray *stacked = nd_matmul(a, b, .transpose_a = flips_a, .transpose_b = flips_b);
        NDArray *plain = nd_batch_dot(nd_broadcast_to(a, ND_SHAPE(5, 2, 6, 0, 0)),
                                      nd_broadcast_to(b, ND_SHAPE(5, 2, 6, 0, 0)),
                                      .transpose_a = flips_a, .transpose_b = flips_b);
        CHECK_SHAPE(stacked, 5, 2, 6, 2, 3);
        ck_assert(nd_allclose(stacked, plain));
        NDArray *gradients[2][2];
        nd_autograd_grad(ND_LIST(nd_square(stacked)), ND_LIST(a, b), gradients[0]);
        nd_autograd_grad(ND_LIST(nd_square(plain)), ND_LIST(a, b), gradients[1]);
        ck_assert(nd_allclose(gradients[0][0], gradients[1][0]));
        ck_assert(nd_allclose(gradients[0][1], gradients[1][1]));
    }
}

static void look_up_often(NDDType dtype, int64_t most_tables) {
    const int64_t rows = 8192;
    NDArray *table = with_grad(nd_ones(ND_SHAPE(rows, 64), .dtype = dtype));
    ND_RECORD;
    NDArray *loss = nd_zeros(ND_SHAPE(1), .dtype = dtype);
    for (int lookup = 0; lookup < 35; lookup++) {
        loss = nd_add(loss, nd_sum(nd_embedding(VECTOR(0, lookup), table)));
    }
    nd_backward(loss);
    CHECK_VALUES(nd_index(nd_grad(table), ND_SLICE(0, 36, 17), ND_AT(5)), 36, 1, 1);
    ck_assert_int_lt(peak_in_floats(), most_tables * rows * 64);
}

TEST(many_lookups_in_one_table_share_one_gradient, EACH_DEVICE) {
    look_up_often(ND_FLOAT32, 3);
}

TEST(the_shares_of_a_large_gradient_are_summed_as_they_come, EACH_DEVICE) {
    look_up_often(ND_FLOAT16, 6);
}

/* Column j of the factor is (A[j:, j] - L[j:, :j] @ L[j, :j]) / sqrt of its first element. */
static NDArray *cholesky(NDArray *matrix, int64_t side) {
    NDArray *factor = nd_zeros(ND_SHAPE(side, side));
    for (int64_t j = 0; j < side; j++) {
        ND_SCOPE;
        NDArray *known = nd_dot(nd_index(factor, ND_RANGE(j, side), ND_RANGE(0, j)),
                                nd_index(factor, ND_AT(j), ND_RANGE(0, j)));
        NDArray *column = nd_subtract(nd_index(matrix, ND_RANGE(j, side), ND_AT(j)), known);
        nd_assign(nd_index(factor, ND_RANGE(j, side), ND_AT(j)),
                  nd_divide(column, nd_sqrt(nd_index(column, ND_AT(0)))));
    }
    return factor;
}

/* The squares of the factor sum to the trace, whose gradient is the identity. */
TEST(writing_a_column_copies_none_of_the_columns_on_the_tape, EACH_DEVICE) {
    const int64_t side = 256;
    NDArray *matrix = with_grad(nd_add(nd_eye(side), nd_scalar(0.01)));
    ND_RECORD;
    NDArray *factor = cholesky(matrix, side);
    ck_assert_int_lt(peak_in_floats(), 8 * side * side);
    nd_backward(nd_sum(nd_square(factor)));
    ck_assert(nd_allclose(nd_grad(matrix), nd_eye(side), .atol = 1e-4));
}

static Layout random_block(Random *random) {
    Layout block = layout_dense(&ND_SHAPE(3, 5, 6));
    for (int axis = 0; axis < 3; axis++) {
        int start = random_below(random, (int)block.shape.dims[axis]);
        block = layout_slice(&block, axis, start,
                             1 + random_below(random, (int)block.shape.dims[axis] - start));
        if (random_below(random, 3) == 0) {
            block.offset += (block.shape.dims[axis] - 1) * block.strides[axis];
            block.shape.dims[axis] = divide_up(block.shape.dims[axis], 2);
            block.strides[axis] *= -2;
        }
    }
    return block;
}

TEST(layouts_that_are_said_to_be_apart_share_no_element, ON_HOST) {
    Random random = {7};
    int interleaved = 0;
    for (int trial = 0; trial < 5000; trial++) {
        Layout left = random_block(&random);
        Layout right = random_block(&random);
        if (layouts_may_meet(&left, &right)) {
            continue;
        }
        interleaved += ranges_overlap(layout_range(&left), layout_range(&right));
        bool is_taken[3 * 5 * 6] = {false};
        for (int64_t element = 0; element < shape_size(&left.shape); element++) {
            is_taken[layout_position(&left, element)] = true;
        }
        for (int64_t element = 0; element < shape_size(&right.shape); element++) {
            REQUIRE(!is_taken[layout_position(&right, element)], "they meet in trial %d", trial);
        }
    }
    ck_assert_int_gt(interleaved, 500);
}
