/* The fused passes of the norms and the rotary embedding, against their formulas in float64. */
#include "cpu/helpers.h"

#include "base/memory.h"

typedef enum Kind {
    LAYER,
    RMS,
    GROUP,
    BATCH,
    KINDS
} Kind;

static NDArray *norm_of(Kind kind, NDArray *x, NDArray *gamma, NDArray *beta) {
    NDShape channels = nd_shape(gamma);
    switch (kind) {
    case LAYER:
        return nd_layer_norm(x, gamma, beta);
    case RMS:
        return nd_add(nd_rms_norm(x, gamma), beta);
    case GROUP:
        return nd_group_norm(x, 2, gamma, beta);
    default:
        return nd_batch_norm(x, gamma, beta, nd_zeros(channels), nd_ones(channels));
    }
}

/* The result, and then the gradients of the three inputs. The seed reaches the norm as a deferred
 * product. */
static void differentiate(Kind kind, NDDType dtype, NDArray *const *inputs, NDArray *seed,
                          NDArray **found) {
    NDArray *leaves[3];
    for (int item = 0; item < 3; item++) {
        leaves[item] = with_grad(nd_cast(inputs[item], dtype));
    }
    ND_RECORD;
    found[0] = norm_of(kind, leaves[0], leaves[1], leaves[2]);
    nd_autograd_grad(ND_LIST(nd_multiply(found[0], nd_cast(seed, dtype))), ((NDList){3, leaves}),
                     found + 1);
}

static void check_near(NDArray *actual, NDArray *expected, double tolerance, int which) {
    double error = nd_asscalar(nd_max(nd_abs(nd_subtract(nd_cast(actual, ND_FLOAT64), expected))));
    double size = nd_asscalar(nd_max(nd_abs(expected)));
    REQUIRE(error <= tolerance * size, "output %d is off by %g of %g", which, error, size);
}

static void check_norm(Kind kind, NDArray *x) {
    ND_SCOPE;
    NDShape shape = nd_shape(x);
    NDShape channels = ND_SHAPE(shape.dims[kind >= GROUP ? 1 : shape.ndim - 1]);
    NDArray *inputs[] = {x, nd_random_normal(0, 1, channels), nd_random_normal(0, 1, channels)};
    NDArray *seed = nd_random_normal(0, 1, shape);
    NDArray *actual[4];
    NDArray *expected[4];
    differentiate(kind, ND_FLOAT32, inputs, seed, actual);
    differentiate(kind, ND_FLOAT64, inputs, seed, expected);
    for (int item = 0; item < 4; item++) {
        check_near(actual[item], expected[item], item == 0 ? 1e-4 : 2e-6, 10 * (int)kind + item);
    }
}

REPEATED_TEST(each_norm_has_the_gradients_of_its_formula, ON_HOST, WIDTHS) {
    choose_width();
    const NDShape shapes[] = {ND_SHAPE(3, 4, 37), ND_SHAPE(70, 6, 64), ND_SHAPE(1, 2, 2100),
                              ND_SHAPE(41, 10)};
    for (size_t item = 0; item < COUNT_OF(shapes); item++) {
        for (Kind kind = 0; kind < (shapes[item].ndim > 2 ? KINDS : BATCH); kind++) {
            check_norm(kind, nd_random_normal(0, 1, shapes[item]));
            check_norm(kind, nd_random_normal(500, 1, shapes[item]));
            check_norm(kind, nd_random_normal(0, 1e30, shapes[item]));
            check_norm(kind,
                       nd_permute(nd_transpose(nd_random_normal(0, 1, shapes[item])), (NDAxes){0}));
        }
    }
}

TEST(a_set_that_gets_no_gradient_passes_none_on_whatever_it_holds, ON_HOST) {
    for (Kind kind = 0; kind < KINDS; kind++) {
        NDArray *x = nd_random_normal(0, 1, ND_SHAPE(2, 2, 40));
        NDArray *seed = nd_random_normal(0, 1, ND_SHAPE(2, 2, 40));
        nd_assign(nd_index(x, ND_AT(0), ND_AT(1), ND_AT(7)), nd_scalar(NAN));
        nd_assign(nd_index(seed, ND_ALL, ND_AT(1)), nd_scalar(0));
        NDArray *gamma = nd_ones(ND_SHAPE(kind >= GROUP ? 2 : 40));
        NDArray *found[4];
        differentiate(kind, ND_FLOAT32, (NDArray *[]){x, gamma, gamma}, seed, found);
        CHECK_VALUES(nd_any(nd_index(found[1], ND_ALL, ND_AT(1))), 0);
        CHECK_VALUES(nd_all(nd_isfinite(found[2])), 1);
    }
}

TEST(a_norm_and_its_activation_take_one_kernel_backward, ON_HOST) {
    for (Kind kind = 0; kind < KINDS; kind += kind == LAYER ? 2 : 1) {
        NDArray *x = with_grad(nd_random_normal(0, 1, ND_SHAPE(8, 40, 40)));
        NDArray *gamma = with_grad(nd_random_normal(0, 1, ND_SHAPE(40)));
        NDArray *seed = nd_random_normal(0, 1, nd_shape(x));
        NDArray *y = NULL;
        {
            ND_RECORD;
            y = nd_relu(norm_of(kind, x, gamma, nd_scalar(0)));
        }
        nd_wait(y);
        nd_wait(seed);
        int64_t before = counter(ND_COUNTER_KERNELS);
        nd_backward(y, .out_grad = seed);
        ck_assert_int_eq(counter(ND_COUNTER_KERNELS) - before, 1);
    }
}

TEST(rms_norm_survives_values_whose_squares_leave_the_range, EACH_DEVICE) {
    CHECK_CLOSE(nd_rms_norm(VECTOR(3e37, -3e37, 3e37, 3e37), nd_scalar(2)), 2, -2, 2, 2);
    CHECK_CLOSE(nd_rms_norm(VECTOR(1e-30, -1e-30), nd_scalar(1), .eps = 0), 1, -1);
    CHECK_VALUES(nd_rms_norm(VECTOR(0, 0), nd_scalar(1)), 0, 0);
}

/* Its value, its gradient and a second derivative. */
static void turn(NDDType dtype, NDArray *data, NDArray *angles, bool interleaved, NDArray **found) {
    NDArray *x = with_grad(nd_cast(data, dtype));
    angles = nd_cast(angles, dtype);
    ND_RECORD;
    found[0] = nd_rotary_embedding(nd_permute(x, ND_AXES(1, 0, 2)), nd_cos(angles), nd_sin(angles),
                                   .interleaved = interleaved);
    found[1] = nd_gradient(nd_sin(found[0]), x, .create_graph = true);
    found[2] = nd_gradient(nd_square(found[1]), x);
}

REPEATED_TEST(the_rotary_kernel_equals_its_formula_to_the_second_order, ON_HOST, WIDTHS) {
    choose_width();
    NDArray *data = nd_random_normal(0, 1, ND_SHAPE(90, 3, 77));
    NDArray *angles = nd_transpose(nd_random_normal(0, 1, ND_SHAPE(35, 90)));
    for (int interleaved = 0; interleaved < 2; interleaved++) {
        NDArray *actual[3];
        NDArray *expected[3];
        turn(ND_FLOAT32, data, angles, interleaved, actual);
        turn(ND_FLOAT64, data, angles, interleaved, expected);
        for (int item = 0; item < 3; item++) {
            check_near(actual[item], expected[item], 1e-5, item);
        }
    }
}
