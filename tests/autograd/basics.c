/* Leaves, modes, and the life of a tape. */
#include "support.h"

#include <uv.h>

static NDStatus backward_of_square(NDArray *x) {
    ND_SCOPE;
    ND_RECORD;
    return nd_backward(nd_square(x));
}

TEST(a_gradient_is_written_added_or_never_computed, EVERYWHERE) {
    const NDGradReq requests[] = {ND_GRAD_WRITE, ND_GRAD_ADD, ND_GRAD_NULL};
    const double expected[] = {6, 12, 0};
    NDArray *other = LEAF(1);
    for (int item = 0; item < 3; item++) {
        NDArray *x = VECTOR(3);
        nd_attach_grad(x, .grad_req = requests[item]);
        NDArray *gradient = nd_grad(x);
        ND_RECORD;
        nd_backward(nd_add(nd_multiply(x, x), other));
        nd_backward(nd_add(nd_multiply(x, x), other));
        CHECK_VALUES(gradient, expected[item]);
    }
}

TEST(a_leaf_that_backward_does_not_reach_keeps_its_gradient, ON_HOST) {
    NDArray *x = LEAF(3);
    backward_of_square(x);
    backward_of_square(LEAF(1));
    CHECK_VALUES(nd_grad(x), 6);
}

TEST(backward_on_the_leaf_itself_gives_ones, EVERYWHERE) {
    NDArray *x = LEAF(5, 6);
    nd_backward(x);
    CHECK_VALUES(nd_grad(x), 1, 1);
    nd_backward(nd_index(x, ND_AT(1)), .out_grad = VECTOR(4));
    CHECK_VALUES(nd_grad(x), 0, 4);
}

TEST(the_tape_follows_c_control_flow, EVERYWHERE) {
    NDArray *x = LEAF(3, 4);
    ND_RECORD;
    NDArray *y = x;
    while (nd_asscalar(nd_norm(y)) < 100) {
        y = nd_multiply(y, nd_scalar(2));
    }
    nd_backward(nd_asscalar(nd_sum(y)) > 0 ? y : nd_negative(y));
    CHECK_VALUES(nd_grad(x), 32, 32);
}

TEST(guards_nest_and_restore_both_switches, ON_HOST) {
    {
        ND_RECORD;
        ck_assert(nd_is_recording() && nd_is_training());
        {
            ND_PREDICT_MODE;
            ck_assert(nd_is_recording() && !nd_is_training());
            ND_PAUSE;
            ND_TRAIN_MODE;
            ck_assert(!nd_is_recording() && nd_is_training());
        }
        ck_assert(nd_is_recording() && nd_is_training());
    }
    ck_assert(!nd_is_recording() && !nd_is_training());
}

TEST(detach_pause_and_attach_grad_each_cut_the_history, EVERYWHERE) {
    NDArray *x = LEAF(3);
    ND_RECORD;
    NDArray *paused = NULL;
    {
        ND_PAUSE;
        paused = nd_square(x);
    }
    NDArray *fresh_leaf = with_grad(nd_square(x));
    nd_backward(nd_multiply(x, nd_add(nd_add(paused, fresh_leaf), nd_detach(nd_square(x)))));
    CHECK_VALUES(nd_grad(x), 27);
    CHECK_VALUES(nd_grad(fresh_leaf), 3);
}

TEST(a_released_tape_is_an_error_that_changes_nothing, EVERYWHERE) {
    NDArray *x = LEAF(3);
    ND_RECORD;
    NDArray *y = nd_square(x);
    nd_backward(y, .retain_graph = true);
    nd_backward(y, .out_grad = VECTOR(2));
    CHECK_ERROR(nd_backward(y) != ND_OK, ND_ERROR_AUTOGRAD, "retain_graph");
    CHECK_ERROR(nd_backward(nd_add(x, y)) != ND_OK, ND_ERROR_AUTOGRAD, "nd_detach");
    CHECK_VALUES(nd_grad(x), 12);
}

TEST(mistakes_say_what_to_do, ON_HOST) {
    NDArray *x = LEAF(1, 2);
    CHECK_ERROR(nd_backward(nd_square(x)) != ND_OK, ND_ERROR_AUTOGRAD, "ND_RECORD");
    CHECK_ERROR(nd_grad(VECTOR(1)) == NULL, ND_ERROR_AUTOGRAD, "nd_attach_grad");
    CHECK_ERROR(nd_attach_grad(nd_cast(x, ND_INT32)) != ND_OK, ND_ERROR_DTYPE, "only floats");
    ND_RECORD;
    NDArray *y = nd_square(x);
    CHECK_ERROR(nd_backward(y, .out_grad = VECTOR(1)) != ND_OK, ND_ERROR_SHAPE,
                "its gradient has (1,)");
    ck_assert_int_eq(nd_backward(y), ND_OK);
}

TEST(backward_gives_back_what_the_tape_held, EACH_DEVICE) {
    NDArray *x = with_grad(nd_ones(ND_SHAPE(1000)));
    NDArray *total = nd_keep(nd_zeros(ND_SHAPE(1)));
    int64_t settled = 0;
    for (int step = 0; step < 30; step++) {
        ND_SCOPE;
        ND_RECORD;
        NDArray *loss = nd_sum(nd_tanh(nd_exp(x)));
        nd_backward(loss);
        nd_add(total, loss, .out = total);
        settled = step == 2 ? counter(ND_COUNTER_PEAK_BYTES) : settled;
    }
    ck_assert_int_eq(counter(ND_COUNTER_PEAK_BYTES), settled);
    nd_free(total);
}

static NDArray *long_chain(NDArray *x) {
    ND_SCOPE;
    ND_RECORD;
    for (int link = 0; link < 50000; link++) {
        x = nd_negative(x);
    }
    return nd_escape(x);
}

static void replay_and_free_long_tapes(void *gradient) {
    ND_SCOPE;
    NDArray *x = LEAF(1);
    nd_free(long_chain(x));
    nd_backward(long_chain(x));
    *(double *)gradient = nd_asscalar(nd_grad(x));
}

/* Even 32 bytes of stack for each link would overflow this thread. */
TEST(neither_backward_nor_freeing_a_tape_recurses, ON_HOST) {
    double gradient = 0;
    uv_thread_t thread;
    uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, 1 << 20};
    ck_assert_int_eq(uv_thread_create_ex(&thread, &options, replay_and_free_long_tapes, &gradient),
                     0);
    uv_thread_join(&thread);
    ck_assert_double_eq(gradient, 1);
}

TEST(a_leaf_counts_its_gradients_and_a_result_knows_that_its_tape_is_released, ON_HOST) {
    NDArray *x = with_grad(VECTOR(3));
    ND_RECORD;
    NDArray *square = nd_square(x);
    NDArray *beyond = nd_exp(nd_sin(square));
    NDArray *apart = nd_sin(x);
    nd_backward(square, .retain_graph = true);
    ck_assert(nd_grad_count(x) == 1 && !nd_tape_is_released(beyond));
    nd_backward(square);
    ck_assert(nd_tape_is_released(square) && nd_tape_is_released(beyond));
    ck_assert(!nd_tape_is_released(apart) && !nd_tape_is_released(x));
    CHECK_ERROR(nd_backward(beyond), ND_ERROR_AUTOGRAD, "released");
    ck_assert(nd_grad_count(x) == 2 && nd_grad_count(square) == 0);
}
