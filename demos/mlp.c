/* A 784-256-10 network learns Fashion-MNIST with Adam. */
#include "common/demo.h"

#include <math.h>

enum {
    PIXELS = 28 * 28,
    HIDDEN = 256,
    CLASSES = 10,
    BATCH = 256
};

typedef struct Model {
    NDDict *parameters;
    NDArray *w1, *b1, *w2, *b2;
} Model;

static NDArray *parameter(NDDict *parameters, const char *name, NDShape shape, int inputs) {
    double bound = 1 / sqrt(inputs);
    NDArray *value = nd_random_uniform(-bound, bound, shape);
    nd_attach_grad(value);
    nd_dict_set(parameters, name, value);
    return value;
}

static Model create_model(void) {
    Model model = {.parameters = nd_dict()};
    model.w1 = parameter(model.parameters, "hidden.weight", ND_SHAPE(HIDDEN, PIXELS), PIXELS);
    model.b1 = parameter(model.parameters, "hidden.bias", ND_SHAPE(HIDDEN), PIXELS);
    model.w2 = parameter(model.parameters, "output.weight", ND_SHAPE(CLASSES, HIDDEN), HIDDEN);
    model.b2 = parameter(model.parameters, "output.bias", ND_SHAPE(CLASSES), HIDDEN);
    return model;
}

static NDArray *scores_of(const Model *model, NDArray *images) {
    NDArray *hidden = nd_relu(nd_fully_connected(images, model->w1, .bias = model->b1));
    return nd_fully_connected(hidden, model->w2, .bias = model->b2);
}

static double accuracy_of(const Model *model, Dataset data) {
    ND_SCOPE;
    NDArray *guesses = nd_argmax(scores_of(model, data.images), .axis = 1);
    return nd_asscalar(nd_mean(nd_equal(guesses, nd_cast(data.labels, ND_FLOAT32))));
}

int main(int argc, char **argv) {
    Flags flags = demo_start(argc, argv, "Trains a 784-256-10 network on Fashion-MNIST.", 10);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Dataset train = load_fashion_mnist(flags.data, "train");
    Dataset test = load_fashion_mnist(flags.data, "t10k");
    NDLoader *loader = nd_loader(ND_LIST(train.images, train.labels), BATCH, .shuffle = true);

    Model model = create_model();
    NDOptimizer *adam = nd_adam(model.parameters, 1e-3);

    for (int epoch = 1; epoch <= flags.epochs; epoch++) {
        ND_SCOPE;
        Progress progress = progress_start(epoch, flags.epochs, loader);
        while (nd_loader_next(loader)) {
            ND_SCOPE;
            ND_RECORD;
            NDArray *images = nd_loader_batch(loader, 0);
            NDArray *labels = nd_loader_batch(loader, 1);
            NDArray *loss = nd_mean(nd_cross_entropy(scores_of(&model, images), labels));
            nd_backward(loss);
            nd_optimizer_step(adam);
            progress_update(&progress, loss, images);
        }
        progress_finish(&progress);
    }
    printf("test accuracy %.4f\n", accuracy_of(&model, test));
    return 0;
}
