/* Normalisation layers. */
#include "layers/layer.h"

typedef struct Affine {
    NDArray *weight;
    NDArray *bias;
} Affine;

static NDArray *scale_of(Layer *layer, int axis) {
    return layer_array(layer, "weight", ND_SHAPE(layer->shape.dims[axis]), (Initial){.mean = 1});
}

static Affine affine_of(Layer *layer, int axis) {
    NDArray *weight = scale_of(layer, axis);
    return (Affine){weight, layer_bias(layer, "bias", false, layer->shape.dims[axis], 0)};
}

static bool check_has_channels(const Layer *layer) {
    return layer_check_axes(layer, 2, ND_MAX_AXES, "(batch, channels, ...)");
}

static bool check_has_features(const Layer *layer) {
    return layer_check_axes(layer, 1, ND_MAX_AXES, "(..., features)");
}

/* Its arrays are never 16-bit, since a running statistic moves by too little for that. */
NDArray *(nd_batch_norm_layer)(NDDict *model, const char *name, NDArray *data,
                               const NDBatchNormLayerOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDBatchNormLayerOptions chosen = {ND_DEFAULTS(NDBatchNormLayerOptions)};
    OWNED_LAYER Layer layer = {"batch norm"};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) || !check_has_channels(&layer)) {
        return NULL;
    }
    layer.dtype = dtype_widened(layer.dtype);
    NDShape shape = ND_SHAPE(layer.shape.dims[1]);
    Affine affine = affine_of(&layer, 1);
    NDArray *mean = layer_array(&layer, "running_mean", shape, (Initial){.is_statistic = true});
    NDArray *variance =
        layer_array(&layer, "running_var", shape, (Initial){.mean = 1, .is_statistic = true});
    return layer_result(&layer,
                        nd_batch_norm(data, affine.weight, affine.bias, mean, variance,
                                      .eps = chosen.eps, .momentum = chosen.momentum, .ddof = 1,
                                      .use_global_stats = chosen.use_global_stats));
}

NDArray *(nd_layer_norm_layer)(NDDict *model, const char *name, NDArray *data,
                               const NDNormLayerOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDNormLayerOptions chosen = {ND_DEFAULTS(NDNormLayerOptions)};
    OWNED_LAYER Layer layer = {"layer norm"};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) || !check_has_features(&layer)) {
        return NULL;
    }
    Affine affine = affine_of(&layer, layer.shape.ndim - 1);
    return layer_result(&layer, nd_layer_norm(data, affine.weight, affine.bias, .eps = chosen.eps));
}

NDArray *(nd_rms_norm_layer)(NDDict *model, const char *name, NDArray *data,
                             const NDNormLayerOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDNormLayerOptions chosen = {ND_DEFAULTS(NDNormLayerOptions)};
    OWNED_LAYER Layer layer = {"RMS norm"};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) || !check_has_features(&layer) ||
        !layer_check_lacks(&layer, "bias", "the kind of norm")) {
        return NULL;
    }
    return layer_result(
        &layer, nd_rms_norm(data, scale_of(&layer, layer.shape.ndim - 1), .eps = chosen.eps));
}

NDArray *(nd_group_norm_layer)(NDDict *model, const char *name, NDArray *data, int64_t num_groups,
                               const NDNormLayerOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDNormLayerOptions chosen = {ND_DEFAULTS(NDNormLayerOptions)};
    OWNED_LAYER Layer layer = {"group norm"};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) || !check_has_channels(&layer) ||
        !layer_check_lacks(&layer, "running_mean", "the kind of norm")) {
        return NULL;
    }
    Affine affine = affine_of(&layer, 1);
    return layer_result(
        &layer, nd_group_norm(data, num_groups, affine.weight, affine.bias, .eps = chosen.eps));
}
