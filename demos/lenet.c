/* LeNet, which is in common/lenet_model.c, learns Fashion-MNIST, and draws how it went. */
#include "common/demo.h"

#include <math.h>
#include <ndarray_data.h>

enum {
    BATCH = 256,
    SHOWN = 16
};

/* Each class gets a row of the test images that it scores highest. */
static void draw(const char *folder, NDArray *losses, NDDict *model, NDArray *images) {
    nd_save_plot(ND_NAME("%s/lenet_loss.svg", folder), nd_arange(0, nd_size(losses)), losses,
                 .title = "Training loss", .x_label = "step");
    images = nd_index(images, ND_RANGE(0, BATCH));
    NDArray *best = nd_topk(nd_transpose(lenet_scores(model, images)), SHOWN);
    nd_save_picture(ND_NAME("%s/lenet_classes.png", folder),
                    nd_take(images, nd_reshape(best, ND_SHAPE(-1))), .columns = SHOWN);
    printf("wrote lenet_loss.svg and lenet_classes.png in %s\n", folder);
}

int main(int argc, char **argv) {
    Usage usage = {"Trains LeNet on Fashion-MNIST.", .epochs = 10, .data = true, .plots = true,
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
    NDArray *losses = nd_full(ND_SHAPE(training.steps, 1), NAN); /* a resumed run leaves a gap */
    while (training_next(&training)) {
        ND_SCOPE;
        ND_RECORD;
        NDArray *scores = lenet_scores(model, nd_loader_batch(loader, 0));
        NDArray *loss = nd_mean(nd_cross_entropy(scores, nd_loader_batch(loader, 1)));
        nd_backward(loss);
        nd_optimizer_step(adam);
        nd_progress_update(training.progress, loss);
        nd_assign(nd_index(losses, ND_AT(training.step)), nd_detach(loss));
    }
    draw(flags.plots, losses, model, test.images);
    export_network(&flags, lenet_scores, model, test.images);
    printf("test accuracy %.4f\n", accuracy_of(lenet_scores, model, test));
    return 0;
}
