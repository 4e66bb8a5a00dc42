/* ResNet's arithmetic. The names of the weights tell how many blocks there are, and of what kind.
 */
#include "resnet.h"

#include "folder.h"
#include <string.h>

enum {
    STAGES = 4
};

static bool is_plain_resnet(const char *name) {
    const char *depth =
        strncmp(name, "resnet", strlen("resnet")) == 0 ? name + strlen("resnet") : "";
    return *depth != '\0' && depth[strspn(depth, "0123456789")] == '\0';
}

ResNet resnet_load(const char *folder) {
    Path path = needed_file(folder, "config.json");
    json_t *config = read_json(path.text);
    ResNet model = {0};
    const char *name = "";
    const char *interpolation = "";
    int channels = 0;
    int status = json_unpack(
        config, "{s:s, s:{s:s, s:[ii], s:F, s:[FFF], s:[FFF]}}", "architecture", &name,
        "pretrained_cfg", "interpolation", &interpolation, "input_size", &channels, &model.side,
        "crop_pct", &model.crop_share, "mean", &model.mean[0], &model.mean[1], &model.mean[2],
        "std", &model.deviation[0], &model.deviation[1], &model.deviation[2]);
    if (status != 0 || !is_plain_resnet(name) || channels != 3 || model.side < 1 ||
        !(model.crop_share > 0.1 && model.crop_share <= 1)) {
        demo_fail("%s does not describe one of timm's plain ResNets, such as resnet18.", path.text);
    }
    snprintf(model.interpolation, sizeof model.interpolation, "%s", interpolation);
    json_decref(config);
    model.weights = load_weights(folder, ND_FLOAT32);
    return model;
}

NDArray *resnet_input(const ResNet *model, const char *path) {
    NDArray *picture =
        nd_load_picture(path, .crop = ND_SHAPE(model->side), .crop_share = model->crop_share,
                        .interpolation = model->interpolation);
    return nd_normalize_pictures(nd_expand_dims(picture, 0), .mean = {3, model->mean},
                                 .deviation = {3, model->deviation});
}

static bool has_layer(NDDict *model, const char *layer) {
    return nd_dict_has(model, ND_NAME("%s.weight", layer));
}

static NDShape weight_shape(NDDict *model, const char *layer) {
    return nd_shape(nd_dict_get(model, ND_NAME("%s.weight", layer)));
}

static NDArray *convolve(NDDict *model, const char *layer, const char *norm, NDArray *x,
                         int stride) {
    NDShape filters = weight_shape(model, layer);
    x = nd_convolution_layer(model, layer, x, filters.dims[0], ND_SHAPE(filters.dims[3]),
                             .stride = ND_SHAPE(stride), .pad = ND_SHAPE(filters.dims[3] / 2),
                             .no_bias = true);
    return nd_batch_norm_layer(model, norm, x);
}

/* Two convolutions, or a bottleneck of three. The last but one has the stride. */
static NDArray *run_block(NDDict *model, const char *block, NDArray *input, int stride) {
    ND_SCOPE;
    int depth = has_layer(model, ND_NAME("%s.conv3", block)) ? 3 : 2;
    NDArray *x = input;
    for (int step = 1; step <= depth; step++) {
        x = convolve(model, ND_NAME("%s.conv%d", block, step), ND_NAME("%s.bn%d", block, step), x,
                     step == depth - 1 ? stride : 1);
        x = step < depth ? nd_relu(x) : x;
    }
    const char *shortcut = ND_NAME("%s.downsample.0", block);
    if (has_layer(model, shortcut)) {
        input = convolve(model, shortcut, ND_NAME("%s.downsample.1", block), input, stride);
    }
    return nd_escape(nd_relu(nd_add(x, input)));
}

NDArray *resnet_scores(const ResNet *model, NDArray *inputs) {
    ND_SCOPE;
    NDDict *weights = model->weights;
    NDArray *x = nd_relu(convolve(weights, "conv1", "bn1", inputs, 2));
    x = nd_max_pool(x, ND_SHAPE(3), .stride = ND_SHAPE(2), .pad = ND_SHAPE(1));
    for (int stage = 1; stage <= STAGES; stage++) {
        for (int block = 0; has_layer(weights, ND_NAME("layer%d.%d.conv1", stage, block));
             block++) {
            int stride = stage > 1 && block == 0 ? 2 : 1;
            x = run_block(weights, ND_NAME("layer%d.%d", stage, block), x, stride);
        }
    }
    x = nd_mean(x, .axes = ND_AXES(2, 3));
    return nd_escape(nd_dense_layer(weights, "fc", x, weight_shape(weights, "fc").dims[0]));
}
