/* A pretrained ResNet-18 or 34 learns the classes of a folder of pictures. A fifth are held out. */
#include "common/demo.h"

#include <ndarray_data.h>
#include <unistd.h>

static const double peak_rate = 3e-4;
static const int64_t steps_between_saves = 100;

static NDArray *convolve(NDDict *model, const char *name, const char *norm, NDArray *x,
                         int channels, int size, int stride) {
    x = nd_convolution_layer(model, name, x, channels, ND_SHAPE(size), .stride = ND_SHAPE(stride),
                             .pad = ND_SHAPE(size / 2), .no_bias = true);
    return nd_batch_norm_layer(model, norm, x);
}

static NDArray *residual(NDDict *model, const char *name, NDArray *x, int channels) {
    int stride = nd_shape(x).dims[1] == channels ? 1 : 2;
    NDArray *y =
        convolve(model, ND_NAME("%s.conv1", name), ND_NAME("%s.bn1", name), x, channels, 3, stride);
    y = convolve(model, ND_NAME("%s.conv2", name), ND_NAME("%s.bn2", name), nd_relu(y), channels, 3,
                 1);
    if (stride > 1) {
        x = convolve(model, ND_NAME("%s.downsample.0", name), ND_NAME("%s.downsample.1", name), x,
                     channels, 1, stride);
    }
    return nd_relu(nd_add(y, x));
}

static NDArray *scores_of(NDDict *model, NDArray *pictures, NDNames classes) {
    NDArray *x = convolve(model, "conv1", "bn1", nd_normalize_pictures(pictures), 64, 7, 2);
    x = nd_max_pool(nd_relu(x), ND_SHAPE(3), .stride = ND_SHAPE(2), .pad = ND_SHAPE(1));
    for (int stage = 1; stage <= 4; stage++) {
        int block = 0;
        do {
            x = residual(model, ND_NAME("layer%d.%d", stage, block), x, 32 << stage);
        } while (nd_dict_has(model, ND_NAME("layer%d.%d.conv1.weight", stage, ++block)));
    }
    return nd_dense_layer(model, "head", nd_mean(x, .axes = ND_AXES(2, 3)), (int64_t)classes.count);
}

static void train(const Flags *flags, NDDict *model, NDPictures *pictures) {
    NDLoader *loader = nd_picture_loader(
        pictures, ND_SHAPE(flags->side * 8 / 7), flags->batch, .shuffle = true,
        .drop_last = nd_pictures_size(pictures) > flags->batch, .skip_damaged = true);
    NDOptimizer *adamw = nd_adamw(model, peak_rate);
    nd_optimizer_scale_learning_rate(adamw, "head.*", 10);
    NDTrainingStateOptions state = {ND_DEFAULTS(NDTrainingStateOptions)};
    state.optimizers = ND_OPTIMIZERS(adamw);
    state.loaders = ND_LOADERS(loader);
    if (flags->checkpoint != NULL && access(flags->checkpoint, F_OK) == 0) {
        (nd_load_checkpoint)(flags->checkpoint, model, &state);
    }
    int64_t steps = flags->steps > 0 ? flags->steps : flags->epochs * nd_loader_size(loader);
    int64_t step = nd_loader_epoch(loader) * nd_loader_size(loader) + nd_loader_position(loader);
    NDEventLog *log = flags->log != NULL ? nd_event_log(flags->log, .resume_at = step) : NULL;
    NDProgress *progress = nd_progress(loader, .epochs = flags->epochs, .unit = "pictures");
    while (step < steps && nd_loader_epoch(loader) < flags->epochs) {
        if (!nd_loader_next(loader)) {
            continue;
        }
        ND_SCOPE;
        NDArray *x = nd_random_crop(nd_loader_batch(loader, 0), ND_SHAPE(flags->side));
        x = nd_color_jitter(nd_random_flip(x), .brightness = 0.2, .contrast = 0.2,
                            .saturation = 0.2);
        ND_RECORD;
        NDArray *scores = scores_of(model, x, nd_pictures_classes(pictures));
        NDArray *loss = nd_mean(nd_cross_entropy(scores, nd_loader_batch(loader, 1)));
        nd_backward(loss);
        nd_optimizer_set_learning_rate(adamw, nd_schedule_cosine(peak_rate, step, steps));
        nd_optimizer_step(adamw);
        nd_progress_update(progress, loss);
        if (log != NULL) {
            nd_event_log_scalar(log, "loss", step, nd_asscalar(loss));
        }
        step = nd_loader_epoch(loader) * nd_loader_size(loader) + nd_loader_position(loader);
        if (flags->checkpoint != NULL && (step % steps_between_saves == 0 || step == steps)) {
            (nd_save_checkpoint)(flags->checkpoint, model, &state);
        }
    }
    nd_progress_finish(progress);
}

static void show_confusion(const Flags *flags, NDDict *model, NDPictures *pictures) {
    NDNames classes = nd_pictures_classes(pictures);
    int64_t count = (int64_t)classes.count;
    NDLoader *loader = nd_picture_loader(pictures, ND_SHAPE(flags->side), flags->batch,
                                         .crop_share = 7.0 / 8, .skip_damaged = true);
    NDArray *matrix = nd_zeros(ND_SHAPE(count, count));
    while (nd_loader_next(loader)) {
        ND_SCOPE;
        NDArray *guesses =
            nd_argmax(scores_of(model, nd_loader_batch(loader, 0), classes), .axis = 1);
        NDArray *truths = nd_transpose(nd_one_hot(nd_loader_batch(loader, 1), count));
        nd_add(matrix, nd_dot(truths, nd_one_hot(guesses, count)), .out = matrix);
    }
    printf("Each row is a true class, and its columns count the guesses, in the same order.\n");
    for (int64_t row = 0; row < count; row++) {
        ND_SCOPE;
        for (int64_t column = 0; column < count; column++) {
            printf("%5.0f", nd_asscalar(nd_index(matrix, ND_AT(row), ND_AT(column))));
        }
        printf("  %s\n", classes.names[row]);
    }
    printf("held-out accuracy %.4f\n", nd_asscalar(nd_divide(nd_trace(matrix), nd_sum(matrix))));
}

int main(int argc, char **argv) {
    Usage usage = {"Adapts MODEL, a folder with timm/resnet18.a1_in1k, to PICTURES, which has a\n"
                   "folder for each class. It saves finetuned.safetensors.",
                   .epochs = 3,
                   .plots = true,
                   .batch = 32,
                   .side = 224,
                   .log = true,
                   .operands = {"MODEL", "PICTURES"}};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    NDPictures *pictures = nd_pictures(flags.operands[1], .to = 0.8);
    NDPictures *held_out = nd_pictures(flags.operands[1], .from = 0.8);
    NDDict *model = nd_load(ND_NAME("%s/model.safetensors", flags.operands[0]));
    nd_declare_new(model, "head");
    scores_of(model, nd_zeros(ND_SHAPE(1, 3, flags.side, flags.side)),
              nd_pictures_classes(pictures));
    train(&flags, model, pictures);
    nd_save(ND_NAME("%s/finetuned.safetensors", flags.plots), model);
    show_confusion(&flags, model, held_out);
    return 0;
}
