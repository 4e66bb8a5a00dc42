/* Learns Fashion-MNIST as differentially private SGD does: each example's gradient is clipped by
 * itself, and noise is added to their sum. It shows the method, but keeps no account of privacy,
 * and its random stream is not made for secrets. */
#include "common/demo.h"

enum {
    PIXELS = 28 * 28,
    HIDDEN = 32,
    CLASSES = 10,
    BATCH = 256,
    PARAMETERS = 4
};

static const double longest_gradient = 1;
static const double noise_multiplier = 1;

static NDArray *scores_of(NDDict *model, NDArray *images) {
    NDArray *hidden =
        nd_relu(nd_dense_layer(model, "hidden", nd_reshape(images, ND_SHAPE(-1, PIXELS)), HIDDEN));
    return nd_dense_layer(model, "output", hidden, CLASSES);
}

static NDArray *parameter(NDDict *model, int position) {
    return nd_dict_get(model, nd_dict_name(model, position));
}

/* For one image and its label: the clipped gradients, and then the loss. */
static NDArray *clipped_gradients(NDArray *const *example, void *model) {
    ND_RECORD;
    NDArray *loss = nd_cross_entropy(scores_of(model, example[0]), nd_expand_dims(example[1], 0));
    NDArray *parameters[PARAMETERS];
    NDArray *results[PARAMETERS + 1];
    for (int item = 0; item < PARAMETERS; item++) {
        parameters[item] = parameter(model, item);
    }
    nd_autograd_grad(ND_LIST(loss), ((NDList){PARAMETERS, parameters}), results);
    NDArray *length = nd_scalar(0);
    for (int item = 0; item < PARAMETERS; item++) {
        length = nd_hypot(length, nd_norm(results[item]));
    }
    NDArray *factor = nd_minimum(nd_divide(nd_scalar(longest_gradient), length), nd_scalar(1));
    for (int item = 0; item < PARAMETERS; item++) {
        results[item] = nd_multiply(results[item], factor);
    }
    results[PARAMETERS] = loss;
    return nd_tuple(((NDList){PARAMETERS + 1, results}));
}

static NDArray *step(NDArray *const *batch, void *user_data) {
    const Training *training = user_data;
    NDArray *each =
        nd_vmap(clipped_gradients, ND_LIST(batch[0], batch[1]), .user_data = training->model);
    for (int item = 0; item < PARAMETERS; item++) {
        NDArray *sum = nd_sum(nd_tuple_get(each, item), .axis = 0);
        NDArray *noise = nd_random_normal_like(sum, 0, noise_multiplier * longest_gradient);
        nd_divide(nd_add(sum, noise), nd_scalar(BATCH),
                  .out = nd_grad(parameter(training->model, item)));
    }
    nd_optimizer_step(training->optimizer);
    return nd_mean(nd_tuple_get(each, PARAMETERS));
}

int main(int argc, char **argv) {
    Usage usage = {"Trains a network with each example's gradient clipped.", .epochs = 3,
                   .data = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Dataset train = load_fashion_mnist(flags.data, "train");
    Dataset test = load_fashion_mnist(flags.data, "t10k");
    NDLoader *loader =
        nd_loader(ND_LIST(train.images, train.labels), BATCH, .shuffle = true, .drop_last = true);

    NDDict *model = nd_dict();
    NDOptimizer *adam = nd_adam(model, 3e-3);

    Training training = training_start(&flags, model, adam, loader, "images");
    NDGraph *fast_step = nd_jit(step, .user_data = &training);
    while (training_next(&training)) {
        ND_SCOPE;
        NDList batch = ND_LIST(nd_loader_batch(loader, 0), nd_loader_batch(loader, 1));
        nd_progress_update(training.progress, nd_call(fast_step, batch));
    }
    printf("test accuracy %.4f\n", accuracy_of(scores_of, model, test));
    return 0;
}
