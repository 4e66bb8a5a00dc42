/* LeNet, with ReLU and max pooling, learns Fashion-MNIST, and draws how it went. */
#include "common/plots.h"

enum {
    BATCH = 256
};

static void add_rectified_layer(NDDict *model, const char *name, NDShape shape) {
    nd_parameter(model, ND_NAME("%s.weight", name), nd_random_he(shape));
    nd_parameter(model, ND_NAME("%s.bias", name), nd_zeros(ND_SHAPE(shape.dims[0])));
}

static NDDict *create_model(void) {
    NDDict *model = nd_dict();
    add_rectified_layer(model, "convolution1", ND_SHAPE(6, 1, 5, 5));
    add_rectified_layer(model, "convolution2", ND_SHAPE(16, 6, 5, 5));
    add_rectified_layer(model, "dense1", ND_SHAPE(120, 400));
    add_rectified_layer(model, "dense2", ND_SHAPE(84, 120));
    add_rectified_layer(model, "output", ND_SHAPE(10, 84));
    return model;
}

static NDArray *convolve_and_pool(NDDict *model, const char *name, NDArray *x, int pad) {
    x = nd_convolution(x, weight_of(model, name), .bias = bias_of(model, name),
                       .pad = ND_SHAPE(pad));
    return nd_max_pool(nd_relu(x), ND_SHAPE(2, 2));
}

static NDArray *scores_of(NDDict *model, NDArray *images) {
    NDArray *x = convolve_and_pool(model, "convolution1", images, 2);
    x = convolve_and_pool(model, "convolution2", x, 0);
    x = nd_relu(dense(model, "dense1", nd_reshape(x, ND_SHAPE(0, -1))));
    x = nd_relu(dense(model, "dense2", x));
    return dense(model, "output", x);
}

int main(int argc, char **argv) {
    Usage usage = {"Trains LeNet on Fashion-MNIST.", .epochs = 10, .data = true, .plots = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Dataset train = load_fashion_mnist(flags.data, "train");
    Dataset test = load_fashion_mnist(flags.data, "t10k");
    NDLoader *loader = nd_loader(ND_LIST(train.images, train.labels), BATCH, .shuffle = true);
    NDDict *model = create_model();
    NDOptimizer *adam = nd_adam(model, 1e-3);

    Curve curve = {0};
    Training training = training_start(&flags, model, adam, loader, "images");
    while (training_next(&training)) {
        ND_SCOPE;
        ND_RECORD;
        NDArray *scores = scores_of(model, nd_loader_batch(loader, 0));
        NDArray *loss = nd_mean(nd_cross_entropy(scores, nd_loader_batch(loader, 1)));
        nd_backward(loss);
        nd_optimizer_step(adam);
        training_report(&training, loss);
        curve_add(&curve, &training, loss);
    }
    plot_curve(flags.plots, "lenet_loss.svg", &curve);
    plot_predictions(flags.plots, "lenet_predictions.svg", scores_of, model, test);
    printf("test accuracy %.4f\n", accuracy_of(scores_of, model, test));
    return 0;
}
