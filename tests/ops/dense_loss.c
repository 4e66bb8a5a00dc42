/* The dense layer joined to cross-entropy, with more scores than it holds at once. */
#include "support.h"

enum {
    ROWS = 600,
    CLASSES = 33000,
    WIDTH = 32
};

typedef struct Layer {
    NDArray *inputs[3]; /* the data, the weight and the bias */
    NDArray *labels;
    NDArray *seed;
} Layer;

static Layer make_layer(void) {
    return (Layer){{with_grad(nd_random_normal(0, 1, ND_SHAPE(2, ROWS / 2, WIDTH))),
                    nd_random_normal(0, 0.3, ND_SHAPE(CLASSES, WIDTH)),
                    nd_random_normal(0, 1, ND_SHAPE(CLASSES))},
                   nd_random_randint(0, 50, ND_SHAPE(2, ROWS / 2)),
                   nd_random_normal(0, 1, ND_SHAPE(2, ROWS / 2))};
}

static NDArray *differentiate(const Layer *layer, bool is_joined, size_t count,
                              NDArray **gradients) {
    NDArray *const *inputs = layer->inputs;
    ND_RECORD;
    NDArray *losses =
        is_joined ? nd_linear_cross_entropy(inputs[0], inputs[1], layer->labels, .bias = inputs[2],
                                            .label_smoothing = 0.1, .ignore_label = 7)
                  : nd_cross_entropy(nd_fully_connected(inputs[0], inputs[1], .bias = inputs[2],
                                                        .flatten = false),
                                     layer->labels, .label_smoothing = 0.1, .ignore_label = 7);
    nd_autograd_grad(ND_LIST(losses), ((NDList){count, inputs}), gradients,
                     .head_grads = ND_LIST(layer->seed));
    return losses;
}

static void compare_with_separate_layers(const Layer *layer, size_t count) {
    NDArray *joined[3];
    NDArray *apart[3];
    ck_assert(nd_allclose(differentiate(layer, true, count, joined),
                          differentiate(layer, false, count, apart), .atol = 1e-4));
    for (size_t input = 0; input < count; input++) {
        ck_assert(nd_allclose(joined[input], apart[input], .rtol = 1e-4, .atol = 1e-4));
    }
}

TEST(the_joined_loss_gives_every_gradient_of_the_separate_layers, EACH_DEVICE) {
    Layer layer = make_layer();
    nd_attach_grad(layer.inputs[1]);
    nd_attach_grad(layer.inputs[2]);
    compare_with_separate_layers(&layer, 3);
}

TEST(the_joined_loss_trains_the_data_under_a_quantised_weight, EACH_DEVICE) {
    Layer layer = make_layer();
    layer.inputs[1] = nd_quantize(layer.inputs[1], ND_Q4_0);
    compare_with_separate_layers(&layer, 1);
}

TEST(the_joined_loss_never_holds_all_the_scores, ON_HOST) {
    const int64_t rows = 2000;
    NDArray *data = with_grad(nd_ones(ND_SHAPE(rows, 2)));
    NDArray *weight = with_grad(nd_ones(ND_SHAPE(CLASSES, 2)));
    ND_RECORD;
    NDArray *loss = nd_linear_cross_entropy(data, weight, nd_zeros(ND_SHAPE(rows)),
                                            .reduction = ND_REDUCTION_MEAN);
    nd_backward(loss);
    CHECK_CLOSE(loss, log(CLASSES));
    nd_wait(nd_grad(weight));
    ck_assert_int_lt(counter(ND_COUNTER_PEAK_BYTES), rows * CLASSES * (int64_t)sizeof(float) / 2);
}

TEST(the_joined_loss_has_a_second_derivative_and_fails_on_a_bad_label, ON_HOST) {
    NDArray *data = with_grad(nd_zeros(ND_SHAPE(300, 1)));
    NDArray *weight = nd_reshape(nd_modulo(nd_arange(0, CLASSES), nd_scalar(2)), ND_SHAPE(-1, 1));
    NDArray *labels = nd_zeros(ND_SHAPE(300));
    ND_RECORD;
    NDArray *slope = NULL;
    nd_autograd_grad(ND_LIST(nd_linear_cross_entropy(data, weight, labels)), ND_LIST(data), &slope,
                     .create_graph = true);
    nd_backward(slope);
    ck_assert_double_eq_tol(nd_asscalar(nd_mean(nd_grad(data))), 0.25, 1e-4); /* the variance */

    nd_assign(nd_index(labels, ND_AT(299)), nd_scalar(CLASSES));
    NDArray *losses = nd_linear_cross_entropy(data, weight, labels);
    CHECK_ERROR(nd_wait(losses), ND_ERROR_INDEX, "label 33000 is out of range");
}
