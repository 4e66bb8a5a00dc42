/* Multi-head attention. As in PyTorch, the three projections share one weight, unless the memory
 * has another number of features than the data. */
#include "layers/layer.h"

#include <inttypes.h>
#include <math.h>

enum {
    PROJECTIONS = 3 /* to queries, keys and values */
};

static NDArray *xavier_weight(Layer *layer, const char *part, int64_t outputs, int64_t inputs) {
    return layer_array(layer, part, ND_SHAPE(outputs, inputs),
                       (Initial){sqrt(6 / (double)(outputs + inputs))});
}

static NDArray *third_of(NDArray *array, int part, int64_t size) {
    return array != ND_ABSENT ? nd_index(array, ND_RANGE(part * size, (part + 1) * size)) : array;
}

/* Each is (batch, time, features). Self-attention needs just one product. */
static void project(Layer *layer, NDArray *data, const NDAttentionLayerOptions *options,
                    NDArray **results) {
    static const char *const parts[] = {"q_proj_weight", "k_proj_weight", "v_proj_weight"};
    int64_t size = layer->shape.dims[2];
    int64_t other = options->memory != ND_ABSENT ? nd_shape(options->memory).dims[2] : size;
    NDArray *joint =
        other == size ? xavier_weight(layer, "in_proj_weight", PROJECTIONS * size, size) : NULL;
    NDArray *weights[PROJECTIONS] = {0};
    for (int part = 0; part < PROJECTIONS && other != size; part++) {
        weights[part] = xavier_weight(layer, parts[part], size, part == 0 ? size : other);
    }
    NDArray *bias = layer_bias(layer, "in_proj_bias", options->no_bias, PROJECTIONS * size, 0);
    if (options->memory == ND_ABSENT) {
        nd_split(nd_fully_connected(data, joint, .bias = bias, .flatten = false), PROJECTIONS,
                 results, .axis = 2);
        return;
    }
    for (int part = 0; part < PROJECTIONS; part++) {
        results[part] =
            nd_fully_connected(part == 0 ? data : options->memory,
                               other == size ? third_of(joint, part, size) : weights[part],
                               .bias = third_of(bias, part, size), .flatten = false);
    }
}

static bool check_attention(const Layer *layer, int64_t heads,
                            const NDAttentionLayerOptions *options) {
    if (!layer_check_axes(layer, 3, 3, "(batch, time, features)") ||
        !layer_check_count("the heads", heads) ||
        !layer_check_count("the features", layer->shape.dims[2])) {
        return false;
    }
    if (layer->shape.dims[2] % heads != 0) {
        return FAIL(ND_ERROR_SHAPE, "%" PRId64 " heads do not divide %" PRId64 " features", heads,
                    layer->shape.dims[2]);
    }
    if (options->memory != ND_ABSENT && nd_shape(options->memory).ndim != 3) {
        return FAIL(ND_ERROR_SHAPE, "the memory must be (batch, keys, features)");
    }
    /* Its first axis would be taken for the heads, where it is more likely the batch. */
    return options->mask == ND_ABSENT || nd_shape(options->mask).ndim != 3 ||
           FAIL(ND_ERROR_SHAPE,
                "a mask of three axes is ambiguous; make it (batch, 1, queries, keys)");
}

NDArray *(nd_attention_layer)(NDDict *model, const char *name, NDArray *data, int64_t heads,
                              const NDAttentionLayerOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDAttentionLayerOptions chosen = {ND_DEFAULTS(NDAttentionLayerOptions)};
    OWNED_LAYER Layer layer = {"attention"};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) || !check_attention(&layer, heads, &chosen)) {
        return NULL;
    }
    int64_t size = layer.shape.dims[2];
    NDArray *parts[PROJECTIONS] = {0};
    project(&layer, data, &chosen, parts);
    for (int part = 0; part < PROJECTIONS; part++) {
        parts[part] =
            nd_swapaxes(nd_reshape(parts[part], ND_SHAPE(0, 0, heads, size / heads)), 1, 2);
    }
    NDArray *mixed = nd_attention(parts[0], parts[1], parts[2], .mask = chosen.mask,
                                  .dropout = chosen.dropout, .causal = chosen.causal);
    mixed = nd_reshape(nd_swapaxes(mixed, 1, 2), ND_SHAPE(0, 0, size));
    NDArray *weight = layer_array(&layer, "out_proj.weight", ND_SHAPE(size, size),
                                  (Initial){1 / sqrt((double)size)});
    NDArray *bias = layer_bias(&layer, "out_proj.bias", chosen.no_bias, size, 0);
    return layer_result(&layer, nd_fully_connected(mixed, weight, .bias = bias, .flatten = false));
}
