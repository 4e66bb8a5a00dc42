/* Dense, convolution and embedding layers. */
#include "layers/layer.h"

#include <inttypes.h>
#include <math.h>

/* PyTorch's bound, for the weight and the bias alike. */
static double spread_for(const NDShape *weight, double gain) {
    return shape_check(weight)
               ? gain / sqrt(fmax((double)shape_product(weight, 1, weight->ndim), 1))
               : 0;
}

NDArray *(nd_dense_layer)(NDDict *model, const char *name, NDArray *data, int64_t units,
                          const NDDenseLayerOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDDenseLayerOptions chosen = {ND_DEFAULTS(NDDenseLayerOptions)};
    OWNED_LAYER Layer layer = {"dense"};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) ||
        !layer_check_axes(&layer, 1, ND_MAX_AXES, "(..., inputs)") ||
        !layer_check_count("the units", units)) {
        return NULL;
    }
    int axes = layer.shape.ndim;
    NDShape shape =
        ND_SHAPE(units, shape_product(&layer.shape, chosen.flatten ? 1 : axes - 1, axes));
    double spread = spread_for(&shape, chosen.gain);
    NDArray *weight = layer_array(&layer, "weight", shape, (Initial){spread});
    NDArray *bias = layer_bias(&layer, "bias", chosen.no_bias, units, spread);
    return layer_result(&layer,
                        nd_fully_connected(data, weight, .bias = bias, .flatten = chosen.flatten));
}

static bool find_filter_shape(const Layer *layer, int64_t outputs, const NDShape *kernel,
                              int64_t groups, bool is_transposed, NDShape *shape) {
    if (!layer_check_axes(layer, 3, 5, "(batch, channels) and from one to three more axes") ||
        !layer_check_count("the channels", outputs) || !layer_check_count("num_group", groups)) {
        return false;
    }
    int64_t inputs = layer->shape.dims[1];
    if (inputs % groups != 0 || outputs % groups != 0) {
        return FAIL(ND_ERROR_SHAPE,
                    "%" PRId64 " groups do not divide both %" PRId64 " and %" PRId64 " channels",
                    groups, inputs, outputs);
    }
    if (kernel->ndim != 1 && kernel->ndim != layer->shape.ndim - 2) {
        return FAIL(ND_ERROR_SHAPE, "the kernel needs one number, or one for each of %d axes",
                    layer->shape.ndim - 2);
    }
    *shape =
        is_transposed ? ND_SHAPE(inputs, outputs / groups) : ND_SHAPE(outputs, inputs / groups);
    for (; shape->ndim < layer->shape.ndim; shape->ndim++) {
        shape->dims[shape->ndim] = kernel->dims[kernel->ndim > 1 ? shape->ndim - 2 : 0];
    }
    return true;
}

static NDArray *convolve(NDDict *model, const char *name, NDArray *data, int64_t channels,
                         const NDShape *kernel, bool is_transposed,
                         const NDConvolutionLayerOptions *options) {
    ND_SCOPE;
    NDConvolutionLayerOptions chosen = {ND_DEFAULTS(NDConvolutionLayerOptions)};
    OWNED_LAYER Layer layer = {is_transposed ? "deconvolution" : "convolution"};
    NDShape shape;
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, data) ||
        !find_filter_shape(&layer, channels, kernel, chosen.num_group, is_transposed, &shape)) {
        return NULL;
    }
    if (!is_transposed && chosen.adj.ndim != 0) {
        return REFUSE(ND_ERROR_ARGUMENT, "adj is only for a deconvolution");
    }
    double spread = spread_for(&shape, chosen.gain);
    NDArray *weight = layer_array(&layer, "weight", shape, (Initial){spread});
    NDArray *bias = layer_bias(&layer, "bias", chosen.no_bias, channels, spread);
    if (is_transposed) {
        return layer_result(&layer,
                            nd_deconvolution(data, weight, .bias = bias, .stride = chosen.stride,
                                             .dilate = chosen.dilate, .pad = chosen.pad,
                                             .adj = chosen.adj, .num_group = chosen.num_group));
    }
    return layer_result(&layer, nd_convolution(data, weight, .bias = bias, .stride = chosen.stride,
                                               .dilate = chosen.dilate, .pad = chosen.pad,
                                               .num_group = chosen.num_group));
}

NDArray *(nd_convolution_layer)(NDDict *model, const char *name, NDArray *data, int64_t channels,
                                NDShape kernel, const NDConvolutionLayerOptions *options) {
    PUBLIC_CALL(options);
    return convolve(model, name, data, channels, &kernel, false, options);
}

NDArray *(nd_deconvolution_layer)(NDDict *model, const char *name, NDArray *data, int64_t channels,
                                  NDShape kernel, const NDConvolutionLayerOptions *options) {
    PUBLIC_CALL(options);
    return convolve(model, name, data, channels, &kernel, true, options);
}

NDArray *(nd_embedding_layer)(NDDict *model, const char *name, NDArray *indices, int64_t rows,
                              int64_t features, const NDEmbeddingLayerOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    NDEmbeddingLayerOptions chosen = {ND_DEFAULTS(NDEmbeddingLayerOptions)};
    OWNED_LAYER Layer layer = {"embedding"};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !layer_begin(&layer, model, name, indices) || !layer_check_count("the rows", rows) ||
        !layer_check_count("the features", features)) {
        return NULL;
    }
    layer.dtype = chosen.dtype != ND_DTYPE_DEFAULT ? chosen.dtype : ND_FLOAT32;
    NDArray *weight = layer_array(&layer, "weight", ND_SHAPE(rows, features),
                                  (Initial){chosen.deviation, .is_normal = true});
    return layer_result(&layer, nd_embedding(indices, weight));
}
