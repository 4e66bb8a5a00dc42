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
    int channels = 0;
    int status =
        json_unpack(config, "{s:s, s:{s:[ii], s:F, s:[FFF], s:[FFF]}}", "architecture", &name,
                    "pretrained_cfg", "input_size", &channels, &model.side, "crop_pct",
                    &model.crop_share, "mean", &model.mean[0], &model.mean[1], &model.mean[2],
                    "std", &model.deviation[0], &model.deviation[1], &model.deviation[2]);
    if (status != 0 || !is_plain_resnet(name) || channels != 3 || model.side < 1 ||
        !(model.crop_share > 0.1 && model.crop_share <= 1)) {
        demo_fail("%s does not describe one of timm's plain ResNets, such as resnet18.", path.text);
    }
    json_decref(config);
    model.weights = load_weights(folder, ND_FLOAT32);
    return model;
}

static NDArray *part_of(const ResNet *model, const char *layer, const char *part) {
    return nd_dict_get(model->weights, ND_NAME("%s.%s", layer, part));
}

static bool has_layer(const ResNet *model, const char *layer) {
    return nd_dict_has(model->weights, ND_NAME("%s.weight", layer));
}

static NDArray *convolve(const ResNet *model, const char *layer, NDArray *x, int stride) {
    NDArray *filters = part_of(model, layer, "weight");
    return nd_convolution(x, filters, .stride = ND_SHAPE(stride),
                          .pad = ND_SHAPE(nd_shape(filters).dims[3] / 2));
}

static NDArray *normalise(const ResNet *model, const char *layer, NDArray *x) {
    return nd_batch_norm(x, part_of(model, layer, "weight"), part_of(model, layer, "bias"),
                         part_of(model, layer, "running_mean"),
                         part_of(model, layer, "running_var"));
}

/* Two convolutions, or a bottleneck of three. The last but one has the stride. */
static NDArray *run_block(const ResNet *model, const char *block, NDArray *input, int stride) {
    ND_SCOPE;
    int depth = has_layer(model, ND_NAME("%s.conv3", block)) ? 3 : 2;
    NDArray *x = input;
    for (int step = 1; step <= depth; step++) {
        x = convolve(model, ND_NAME("%s.conv%d", block, step), x, step == depth - 1 ? stride : 1);
        x = normalise(model, ND_NAME("%s.bn%d", block, step), x);
        x = step < depth ? nd_relu(x) : x;
    }
    if (has_layer(model, ND_NAME("%s.downsample.0", block))) {
        input = convolve(model, ND_NAME("%s.downsample.0", block), input, stride);
        input = normalise(model, ND_NAME("%s.downsample.1", block), input);
    }
    return nd_escape(nd_relu(nd_add(x, input)));
}

NDArray *resnet_scores(const ResNet *model, NDArray *inputs) {
    ND_SCOPE;
    NDArray *x = nd_relu(normalise(model, "bn1", convolve(model, "conv1", inputs, 2)));
    x = nd_max_pool(x, ND_SHAPE(3), .stride = ND_SHAPE(2), .pad = ND_SHAPE(1));
    for (int stage = 1; stage <= STAGES; stage++) {
        for (int block = 0; has_layer(model, ND_NAME("layer%d.%d.conv1", stage, block)); block++) {
            int stride = stage > 1 && block == 0 ? 2 : 1;
            x = run_block(model, ND_NAME("layer%d.%d", stage, block), x, stride);
        }
    }
    x = nd_mean(x, .axes = ND_AXES(2, 3));
    return nd_escape(nd_fully_connected(x, part_of(model, "fc", "weight"),
                                        .bias = part_of(model, "fc", "bias")));
}
