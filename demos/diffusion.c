/* A small U-Net learns to draw Fashion-MNIST's clothes. Each picture is mixed with noise, as
 * cos(angle) * picture + sin(angle) * noise, and the network predicts how that changes with the
 * angle. Sampling starts from pure noise, and turns the angle back to 0. */
#include "common/demo.h"

#include <math.h>
#include <ndarray_data.h>
#include <unistd.h>

enum {
    CLASSES = 10,
    WIDTH = 32,
    SAMPLING_STEPS = 25,
    STEPS_BETWEEN_SAVES = 500
};

static const double peak_rate = 2e-3;

static NDArray *convolve(NDDict *model, const char *name, NDArray *x, int channels, int stride) {
    return nd_convolution_layer(model, name, x, channels, ND_SHAPE(3), .pad = ND_SHAPE(1),
                                .stride = ND_SHAPE(stride));
}

static NDArray *block(NDDict *model, const char *name, NDArray *x, NDArray *condition) {
    int channels = (int)nd_shape(x).dims[1];
    NDArray *shift = nd_dense_layer(model, ND_NAME("%s.shift", name), condition, channels);
    NDArray *y = nd_silu(nd_group_norm_layer(model, ND_NAME("%s.norm1", name), x, 8));
    y = convolve(model, ND_NAME("%s.conv1", name), y, channels, 1);
    y = nd_add(y, nd_reshape(shift, ND_SHAPE(0, 0, 1, 1)));
    y = nd_silu(nd_group_norm_layer(model, ND_NAME("%s.norm2", name), y, 8));
    return nd_add(x, convolve(model, ND_NAME("%s.conv2", name), y, channels, 1));
}

static NDArray *rise(NDDict *model, const char *name, NDArray *x, NDArray *skipped) {
    return nd_add(skipped, nd_deconvolution_layer(model, name, x, nd_shape(skipped).dims[1],
                                                  ND_SHAPE(2), .stride = ND_SHAPE(2)));
}

static NDArray *velocity_of(NDDict *model, NDArray *mixed, NDArray *angles, NDArray *labels) {
    NDArray *waves = nd_sin(nd_dense_layer(model, "waves", angles, 64, .flatten = true, .gain = 8));
    NDArray *condition = nd_silu(nd_add(nd_dense_layer(model, "angle", waves, 128),
                                        nd_embedding_layer(model, "label", labels, CLASSES, 128)));
    NDArray *large = block(model, "down1", convolve(model, "input", mixed, WIDTH, 1), condition);
    NDArray *medium =
        block(model, "down2", convolve(model, "sink1", large, 2 * WIDTH, 2), condition);
    NDArray *x = block(model, "bottom", convolve(model, "sink2", medium, 2 * WIDTH, 2), condition);
    NDArray *pixels = nd_swapaxes(nd_reshape(x, ND_SHAPE(0, 0, -1)), 1, 2);
    pixels = nd_attention_layer(model, "attention", nd_layer_norm_layer(model, "norm", pixels), 4);
    x = nd_add(x, nd_reshape(nd_swapaxes(pixels, 1, 2), nd_shape(x)));
    x = block(model, "up2", rise(model, "rise2", x, medium), condition);
    x = block(model, "up1", rise(model, "rise1", x, large), condition);
    return convolve(model, "output", nd_silu(nd_group_norm_layer(model, "last", x, 8)), 1, 1);
}

static NDArray *turn(NDArray *from, NDArray *towards, NDArray *angles) {
    return nd_add(nd_multiply(nd_cos(angles), from), nd_multiply(nd_sin(angles), towards));
}

static NDArray *loss_of(NDDict *model, NDArray *bytes, NDArray *labels) {
    NDArray *pictures = nd_normalize_pictures(nd_expand_dims(bytes, 1), .mean = ND_VALUES(0.5),
                                              .deviation = ND_VALUES(0.5));
    NDArray *noise = nd_random_normal_like(pictures, 0, 1);
    NDArray *angles = nd_random_uniform(0, M_PI / 2, ND_SHAPE(nd_size(labels), 1, 1, 1));
    ND_RECORD;
    NDArray *guess = velocity_of(model, turn(pictures, noise, angles), angles, labels);
    return nd_mean(nd_square(nd_subtract(guess, turn(noise, nd_negative(pictures), angles))));
}

/* Ten of each class, from 0 to 1. The noise is always the same, so that the log shows progress. */
static NDArray *sample(NDDict *model) {
    NDArray *labels = nd_repeat(nd_arange(0, CLASSES), 10);
    NDArray *x = nd_random_randn(ND_SHAPE(nd_size(labels), 1, 28, 28), .key = nd_random_key(0));
    double stride = M_PI / 2 / SAMPLING_STEPS;
    for (int left = SAMPLING_STEPS; left > 0; left--) {
        ND_SCOPE;
        NDArray *angles = nd_full(ND_SHAPE(nd_size(labels), 1), left * stride);
        nd_assign(x, turn(x, velocity_of(model, x, angles, labels), nd_scalar(-stride)));
    }
    return nd_divide(nd_add(x, nd_scalar(1)), nd_scalar(2));
}

static void train(const Flags *flags, NDLoader *loader, NDDict *average) {
    NDDict *model = nd_dict();
    NDOptimizer *adam = nd_adam(model, peak_rate);
    int64_t step = 0;
    NDTrainingStateOptions state = {ND_DEFAULTS(NDTrainingStateOptions)};
    state.optimizers = ND_OPTIMIZERS(adam);
    state.loaders = ND_LOADERS(loader);
    state.numbers = ND_NUMBERS(ND_NUMBER("step", &step));
    state.average = average;
    if (flags->checkpoint != NULL && access(flags->checkpoint, F_OK) == 0) {
        (nd_load_checkpoint)(flags->checkpoint, model, &state);
    }
    int64_t steps = flags->steps > 0 ? flags->steps : flags->epochs * nd_loader_size(loader);
    NDEventLog *log = flags->log != NULL ? nd_event_log(flags->log, .resume_at = step) : NULL;
    NDProgress *progress = nd_progress(loader, .epochs = flags->epochs, .unit = "pictures");
    while (step < steps && (nd_loader_next(loader) || nd_loader_next(loader))) {
        ND_SCOPE;
        NDArray *loss = loss_of(model, nd_loader_batch(loader, 0), nd_loader_batch(loader, 1));
        nd_backward(loss);
        nd_optimizer_set_learning_rate(
            adam, nd_schedule_cosine(peak_rate, step, steps, .warmup = steps / 20));
        nd_optimizer_step(adam);
        nd_moving_average(average, model, fmin(0.995, (double)step / (double)(step + 10)));
        nd_progress_update(progress, loss);
        bool is_milestone = ++step % STEPS_BETWEEN_SAVES == 0 || step == steps;
        if (log != NULL) {
            nd_event_log_scalar(log, "loss", step - 1, nd_asscalar(loss));
        }
        if (log != NULL && is_milestone) {
            nd_event_log_picture(log, "samples", step - 1, sample(average));
        }
        if (flags->checkpoint != NULL && is_milestone) {
            (nd_save_checkpoint)(flags->checkpoint, model, &state);
        }
    }
    nd_progress_finish(progress);
}

int main(int argc, char **argv) {
    Usage usage = {"Trains a diffusion model on Fashion-MNIST, and saves samples.png.",
                   .epochs = 1,
                   .data = true,
                   .plots = true,
                   .batch = 32,
                   .log = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    NDArray *pictures = nd_load_array(ND_NAME("%s/train-images-idx3-ubyte.gz", flags.data));
    NDArray *labels = nd_load_array(ND_NAME("%s/train-labels-idx1-ubyte.gz", flags.data));
    NDDict *average = nd_dict();
    train(&flags, nd_loader(ND_LIST(pictures, labels), flags.batch, .shuffle = true), average);
    nd_save_picture(ND_NAME("%s/samples.png", flags.plots), sample(average));
    printf("wrote %s/samples.png\n", flags.plots);
    return 0;
}
