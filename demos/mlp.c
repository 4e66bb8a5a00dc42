/* A 784-256-10 network learns Fashion-MNIST with Adam. */
#include "common/demo.h"

enum {
    HIDDEN = 256,
    CLASSES = 10,
    BATCH = 256
};

static NDArray *scores_of(NDDict *model, NDArray *images) {
    NDArray *hidden = nd_relu(nd_dense_layer(model, "hidden", images, HIDDEN, .flatten = true));
    return nd_dense_layer(model, "output", hidden, CLASSES);
}

static NDArray *step(NDArray *const *batch, void *user_data) {
    const Training *training = user_data;
    ND_RECORD;
    NDArray *loss = nd_mean(nd_cross_entropy(scores_of(training->model, batch[0]), batch[1]));
    nd_backward(loss);
    nd_optimizer_step(training->optimizer);
    return loss;
}

int main(int argc, char **argv) {
    Usage usage = {"Trains a 784-256-10 network on Fashion-MNIST.", .epochs = 10, .data = true,
                   .export = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Dataset train = load_fashion_mnist(flags.data, "train");
    Dataset test = load_fashion_mnist(flags.data, "t10k");
    NDLoader *loader = nd_loader(ND_LIST(train.images, train.labels), BATCH, .shuffle = true);

    NDDict *model = nd_dict();
    NDOptimizer *adam = nd_adam(model, 1e-3);

    Training training = training_start(&flags, model, adam, loader, "images");
    NDGraph *fast_step = nd_jit(step, .user_data = &training);
    while (training_next(&training)) {
        ND_SCOPE;
        NDList batch = ND_LIST(nd_loader_batch(loader, 0), nd_loader_batch(loader, 1));
        nd_progress_update(training.progress, nd_call(fast_step, batch));
    }
    export_network(&flags, scores_of, model, test.images);
    printf("test accuracy %.4f\n", accuracy_of(scores_of, model, test));
    return 0;
}
