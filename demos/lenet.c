/* LeNet, which is in common/lenet_model.c, learns Fashion-MNIST, and draws how it went. */
#include "common/plots.h"

enum {
    BATCH = 256
};

int main(int argc, char **argv) {
    Usage usage = {"Trains LeNet on Fashion-MNIST.", .epochs = 10, .data = true, .plots = true,
                   .export = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Dataset train = load_fashion_mnist(flags.data, "train");
    Dataset test = load_fashion_mnist(flags.data, "t10k");
    NDLoader *loader = nd_loader(ND_LIST(train.images, train.labels), BATCH, .shuffle = true);
    NDDict *model = lenet_create();
    NDOptimizer *adam = nd_adam(model, 1e-3);

    Curve curve = {0};
    Training training = training_start(&flags, model, adam, loader, "images");
    while (training_next(&training)) {
        ND_SCOPE;
        ND_RECORD;
        NDArray *scores = lenet_scores(model, nd_loader_batch(loader, 0));
        NDArray *loss = nd_mean(nd_cross_entropy(scores, nd_loader_batch(loader, 1)));
        nd_backward(loss);
        nd_optimizer_step(adam);
        training_report(&training, loss);
        curve_add(&curve, &training, loss);
    }
    plot_curve(flags.plots, "lenet_loss.svg", &curve);
    plot_predictions(flags.plots, "lenet_predictions.svg", lenet_scores, model, test);
    export_network(&flags, lenet_scores, model, test.images);
    printf("test accuracy %.4f\n", accuracy_of(lenet_scores, model, test));
    return 0;
}
