/* Gradients under writes in place and through views. */
#include "support.h"

TEST(a_write_into_a_slice_is_recorded, EVERYWHERE) {
    NDArray *x = LEAF(2, 3);
    NDArray *buffer = nd_zeros(ND_SHAPE(3, 2));
    {
        ND_RECORD;
        nd_assign(nd_index(buffer, ND_AT(2)), nd_multiply(x, x));
    }
    nd_backward(buffer);
    CHECK_VALUES(nd_grad(x), 4, 6);
    ND_RECORD;
    ND_PAUSE;
    ck_assert_int_eq(nd_assign(nd_index(buffer, ND_AT(0)), nd_scalar(7)), ND_OK);
}

TEST(a_saved_output_survives_a_later_write, EVERYWHERE) {
    NDArray *x = LEAF(0, 0);
    NDArray *y = NULL;
    NDArray *total = NULL;
    {
        ND_RECORD;
        y = nd_sigmoid(x);
        total = nd_sum(y);
    }
    nd_assign(nd_reshape(y, ND_SHAPE(2, 1)), nd_scalar(9));
    nd_backward(total);
    CHECK_VALUES(nd_grad(x), 0.25, 0.25);
}

TEST(a_saved_leaf_survives_an_update_and_stays_a_leaf, EVERYWHERE) {
    NDArray *x = LEAF(2, 3);
    ND_RECORD;
    NDArray *before = nd_square(x);
    {
        ND_PAUSE;
        nd_assign(nd_index(x, ND_AT(0)), nd_scalar(10));
    }
    nd_backward(nd_add(before, nd_square(x)));
    CHECK_VALUES(nd_grad(x), 24, 12);
}

TEST(updates_in_place_chain_and_every_view_sees_them, EVERYWHERE) {
    NDArray *x = LEAF(2, 3);
    ND_RECORD;
    NDArray *y = nd_identity(x);
    NDArray *last = nd_index(y, ND_AT(1));
    nd_multiply(y, y, .out = y);
    nd_multiply(last, nd_index(y, ND_AT(0)), .out = last);
    nd_backward(y);
    CHECK_VALUES(y, 4, 36);
    CHECK_VALUES(nd_grad(x), 4 + 36, 24);
}

TEST(an_overwritten_region_owes_nothing_to_its_past, EVERYWHERE) {
    NDArray *x = LEAF(1, 2, 3);
    ND_RECORD;
    NDArray *y = nd_square(x);
    nd_assign(nd_index(y, ND_AT(0)), nd_scalar(5));
    {
        ND_PAUSE;
        nd_assign(nd_index(nd_detach(y), ND_AT(2)), nd_index(x, ND_AT(0)));
    }
    nd_backward(y);
    CHECK_VALUES(y, 5, 4, 1);
    CHECK_VALUES(nd_grad(x), 0, 4, 0);
}

TEST(a_leaf_cannot_be_written_while_recording_even_through_a_view, ON_HOST) {
    NDArray *x = LEAF(1, 2);
    ND_RECORD;
    CHECK_ERROR(nd_add(x, x, .out = x) == NULL, ND_ERROR_AUTOGRAD, "ND_PAUSE");
    CHECK_ERROR(nd_assign(nd_index(x, ND_AT(0)), nd_scalar(0)) != ND_OK, ND_ERROR_AUTOGRAD,
                "ND_PAUSE");
    CHECK_VALUES(x, 1, 2);
}

TEST(overlapping_views_of_a_leaf_add_their_gradients, EVERYWHERE) {
    NDArray *x = LEAF(1, 2, 3);
    ND_RECORD;
    nd_backward(nd_multiply(nd_index(x, ND_RANGE(1, 3)), nd_index(x, ND_SLICE(1, ND_NONE, -1))));
    CHECK_VALUES(nd_grad(x), 3, 4, 1);
}

TEST(gradients_cross_casts_and_contexts, EVERYWHERE) {
    NDArray *x =
        with_grad(nd_array(ND_VALUES(1, 2), ND_SHAPE(2), .dtype = ND_FLOAT64, .ctx = nd_cpu(0)));
    ND_RECORD;
    nd_backward(nd_square(nd_copyto(nd_cast(x, ND_FLOAT16), nd_default_context())));
    ck_assert(nd_dtype(nd_grad(x)) == ND_FLOAT64 && nd_context(nd_grad(x)).type == ND_DEVICE_CPU);
    CHECK_VALUES(nd_grad(x), 2, 4);
}

/* A copy of the whole array for each row would show as memory, forward or backward. */
TEST(filling_an_array_row_by_row_copies_only_rows, EACH_DEVICE) {
    enum {
        ROWS = 200,
        WIDTH = 256
    };
    NDArray *x = with_grad(nd_ones(ND_SHAPE(WIDTH)));
    NDArray *states = nd_ones(ND_SHAPE(ROWS, WIDTH));
    ND_RECORD;
    for (int row = 1; row < ROWS; row++) {
        nd_multiply(nd_index(states, ND_AT(row - 1)), x, .out = nd_index(states, ND_AT(row)));
    }
    nd_backward(nd_index(states, ND_AT(-1)));
    CHECK_VALUES(nd_mean(nd_grad(x)), ROWS - 1);
    ck_assert_int_le(counter(ND_COUNTER_PEAK_BYTES), (size_t)5 * ROWS * WIDTH * sizeof(float));
}
