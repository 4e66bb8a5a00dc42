/* ND_AUTOCAST, and loss scaling. */
#include "support.h"

TEST(products_narrow_and_sums_widen_and_mixed_operands_promote, EACH_DEVICE) {
    NDArray *x = nd_ones(ND_SHAPE(2, 2));
    NDArray *image = nd_ones(ND_SHAPE(1, 1, 2, 2));
    {
        ND_AUTOCAST(ND_BFLOAT16);
        NDArray *y = nd_fully_connected(x, x, .bias = VECTOR(1, 1));
        NDArray *narrow[] = {y,
                             nd_dot(x, y),
                             nd_matmul(x, x),
                             nd_convolution(image, image),
                             nd_attention(x, y, x),
                             nd_relu(y),
                             nd_multiply(y, nd_scalar(2)),
                             nd_max(y)};
        NDArray *wide[] = {nd_add(x, y),
                           nd_sum(y),
                           nd_mean(y),
                           nd_softmax(y),
                           nd_var(y),
                           nd_layer_norm(y, VECTOR(1, 1), nd_scalar(0)),
                           nd_cross_entropy(y, VECTOR(0, 1)),
                           nd_dot(x, y, .out = nd_empty(ND_SHAPE(2, 2)))};
        for (size_t item = 0; item < 8; item++) {
            REQUIRE(nd_dtype(narrow[item]) == ND_BFLOAT16, "result %zu is not narrow", item);
            REQUIRE(nd_dtype(wide[item]) == ND_FLOAT32, "result %zu is not wide", item);
        }
        CHECK_VALUES(wide[7], 6, 6, 6, 6);
        ND_AUTOCAST(ND_DTYPE_DEFAULT);
        ck_assert(nd_dtype(nd_dot(x, x)) == ND_FLOAT32);
    }
    ck_assert(nd_autocast_dtype() == ND_DTYPE_DEFAULT);
    CHECK_ERROR(nd_autocast_begin(ND_INT8) == ND_DTYPE_DEFAULT, ND_ERROR_DTYPE, "not int8");
}

TEST(squares_and_an_attention_bias_keep_float32s_range, ON_HOST) {
    ND_AUTOCAST(ND_FLOAT16);
    NDArray *y = nd_dot(VECTOR(16), VECTOR(20));
    CHECK_VALUES(nd_square(y), 102400);
    CHECK_VALUES(nd_power(y, nd_scalar(2)), 102400);
    NDArray *x = nd_ones(ND_SHAPE(2, 1));
    CHECK_VALUES(nd_attention(x, x, x, .bias = VECTOR(-1e9, -1e9)), 1, 1);
}

TEST(the_views_of_a_parameter_share_one_cast, ON_HOST) {
    NDArray *packed = with_grad(nd_reshape(nd_repeat(VECTOR(1, 2), 10000), ND_SHAPE(200, 100)));
    NDArray *x = with_grad(nd_ones(ND_SHAPE(1, 100)));
    ND_RECORD;
    ND_AUTOCAST(ND_BFLOAT16);
    for (int use = 0; use < 50; use++) {
        CHECK_VALUES(nd_min(nd_fully_connected(x, nd_index(packed, ND_RANGE(100, 200)))), 200);
    }
    ck_assert_int_lt(counter(ND_COUNTER_BYTES_IN_USE),
                     5 * nd_size(packed) * (int64_t)sizeof(float));
}

TEST(float64_and_quantised_operands_and_targets_are_left_alone, ON_HOST) {
    ND_AUTOCAST(ND_FLOAT16);
    NDArray *exact = nd_ones(ND_SHAPE(2, 2), .dtype = ND_FLOAT64);
    ck_assert(nd_dtype(nd_dot(exact, exact)) == ND_FLOAT64);
    NDArray *row = nd_ones(ND_SHAPE(1, 32));
    CHECK_VALUES(nd_fully_connected(row, nd_quantize(row, ND_Q4_0)), 32);
    NDArray *half = nd_zeros(ND_SHAPE(2), .dtype = ND_FLOAT16);
    nd_assign(half, VECTOR(1, 2));
    nd_assign_at(half, VECTOR(5), ND_TAKE(VECTOR(1)));
    CHECK_VALUES(half, 1, 5);
}

TEST(a_weight_is_cast_once_for_each_of_its_versions, ON_HOST) {
    NDArray *x = nd_ones(ND_SHAPE(1, 40), .dtype = ND_BFLOAT16);
    NDArray *weight = nd_ones(ND_SHAPE(30, 40));
    ND_AUTOCAST(ND_BFLOAT16);
    nd_wait(nd_fully_connected(x, nd_cast(weight, ND_BFLOAT16)));
    int64_t kernels[3];
    for (int use = 0; use < 3; use++) {
        int64_t before = counter(ND_COUNTER_KERNELS);
        nd_wait(nd_fully_connected(x, weight));
        kernels[use] = counter(ND_COUNTER_KERNELS) - before;
    }
    ck_assert(kernels[0] == kernels[1] + 1 && kernels[2] == kernels[1]);
    nd_assign(nd_index(weight, ND_AT(3)), nd_scalar(2));
    CHECK_VALUES(nd_max(nd_fully_connected(x, weight)), 80);
}

TEST(memory_that_the_user_can_change_is_cast_every_time, ON_HOST) {
    static float memory[] = {1, 2};
    NDArray *weight = nd_wrap_host(memory, sizeof memory, ND_SHAPE(1, 2));
    ND_AUTOCAST(ND_BFLOAT16);
    CHECK_VALUES(nd_fully_connected(nd_ones(ND_SHAPE(1, 2)), weight), 3);
    memory[0] = 5;
    CHECK_VALUES(nd_fully_connected(nd_ones(ND_SHAPE(1, 2)), weight), 7);
}

static NDArray *square_by_product(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_dot(inputs[0], inputs[0]);
}

TEST(recomputation_restores_the_mode, ON_HOST) {
    NDArray *x = LEAF(1.001, 3);
    NDArray *y = NULL;
    {
        ND_RECORD;
        ND_AUTOCAST(ND_BFLOAT16);
        y = nd_autograd_checkpoint(square_by_product, ND_LIST(x));
    }
    nd_backward(y);
    ck_assert(nd_dtype(nd_grad(x)) == ND_FLOAT32);
    CHECK_VALUES(nd_grad(x), 2, 6);
}

typedef struct Scaled {
    NDDict *model;
    NDArray *weight;
    NDOptimizer *sgd;
} Scaled;

static Scaled scaled_model(void) {
    Scaled self = {nd_dict()};
    self.weight = nd_parameter(self.model, "w", VECTOR(1));
    self.sgd = nd_sgd(self.model, 0.125);
    return self;
}

/* Its gradient is the slope, which passes through float16. */
static NDArray *loss_with(const Scaled *self, double slope) {
    ND_RECORD;
    ND_AUTOCAST(ND_FLOAT16);
    return nd_multiply(nd_sum(nd_dot(VECTOR(1), self->weight)), nd_scalar(slope));
}

static NDStatus step_with(const Scaled *self, double slope) {
    ND_SCOPE;
    nd_scaled_backward(self->sgd, loss_with(self, slope));
    NDStatus status = nd_optimizer_step(self->sgd);
    return status != ND_OK ? status : nd_wait_all();
}

TEST(a_scaled_gradient_does_not_underflow_and_an_unscaled_one_is_refused, EACH_DEVICE) {
    Scaled self = scaled_model();
    nd_scaled_backward(self.sgd, loss_with(&self, 0x1p-30));
    CHECK_VALUES(nd_grad(self.weight), 0x1p-30);
    CHECK_ERROR(nd_backward(loss_with(&self, 1)), ND_ERROR_AUTOGRAD, "call nd_scaled_backward");
}

TEST(an_overflow_skips_the_step_and_halves_the_scale_with_no_error, EVERYWHERE) {
    Scaled self = scaled_model();
    for (int step = 1; step <= 3; step++) {
        ck_assert(step_with(&self, 4) == ND_OK);
        CHECK_VALUES(self.weight, 1);
        ck_assert_double_eq(nd_optimizer_loss_scale(self.sgd), 65536 >> step);
    }
    ck_assert(step_with(&self, 4) == ND_OK);
    CHECK_VALUES(self.weight, 0.5);
    ck_assert_double_eq(nd_optimizer_loss_scale(self.sgd), 8192);
}

TEST(optimizers_that_share_a_loss_share_its_scale, ON_HOST) {
    Scaled first = scaled_model();
    Scaled second = scaled_model();
    NDArray *loss = NULL;
    {
        ND_RECORD;
        loss = nd_add(loss_with(&first, 0.25), loss_with(&second, 1));
    }
    nd_scaled_backward(first.sgd, loss);
    ck_assert(nd_optimizer_step(first.sgd) == ND_OK && nd_optimizer_step(second.sgd) == ND_OK);
    CHECK_VALUES(second.weight, 1);
    ck_assert_double_eq(nd_optimizer_loss_scale(first.sgd), 32768);
    ck_assert(nd_wait_all() == ND_OK);
}

TEST(a_gradient_that_no_scale_can_save_is_an_error_in_the_end, ON_HOST) {
    Scaled self = scaled_model();
    for (int step = 0; step < 16; step++) {
        ck_assert(step_with(&self, NAN) == ND_OK);
    }
    CHECK_ERROR(step_with(&self, NAN), ND_ERROR_NUMERIC, "the gradient of 'w'");
    nd_set_error_handler(NULL, NULL);
    nd_wait_all(); /* it may report the same failure */
    nd_clear_error();
    CHECK_VALUES(self.weight, 1);
}

TEST(the_scale_doubles_after_good_steps_and_a_checkpoint_keeps_their_count, ON_HOST) {
    Scaled self = scaled_model();
    step_with(&self, 4);
    for (int step = 0; step < 1999; step++) {
        step_with(&self, 0x1p-20);
    }
    nd_save_checkpoint(scratch_path("run"), self.model, .optimizers = ND_OPTIMIZERS(self.sgd));
    Scaled resumed = scaled_model();
    nd_load_checkpoint(scratch_path("run"), resumed.model,
                       .optimizers = ND_OPTIMIZERS(resumed.sgd));
    ck_assert_double_eq(nd_optimizer_loss_scale(resumed.sgd), 32768);
    step_with(&resumed, 0x1p-20);
    ck_assert_double_eq(nd_optimizer_loss_scale(resumed.sgd), 65536);
}
