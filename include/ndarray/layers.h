/* Layers that make their own parameters.
 *
 * Each looks in the model for arrays such as NAME.weight, with PyTorch's names and shapes. It makes
 * those that are missing, on the data's context and in its dtype, with values that depend only on
 * the seed and the name. In a model that was loaded, a missing name is an error instead. */
#ifndef NDARRAY_LAYERS_H
#define NDARRAY_LAYERS_H

#include <ndarray/dict.h>
#include <ndarray/ops/recurrent.h>
#include <stdio.h>

/* Lets layers make the arrays whose names, or whose layers' names, match a shell pattern, though
 * the model was loaded. */
ND_API NDStatus nd_declare_new(NDDict *model, const char *pattern, const NDCallOptions *options);
#define nd_declare_new(...) ND_DETAIL_CALL(2, nd_declare_new, NDCallOptions, __VA_ARGS__)

typedef struct NDDenseLayerOptions {
    size_t size;
    const char *where;
    bool no_bias;
    bool flatten; /* all axes but the first are the input, and not just the last */
    double gain;  /* multiplies the initial values, which lie within 1 / sqrt(inputs) of 0 */
} NDDenseLayerOptions;
#define ND_DETAIL_DEFAULTS_NDDenseLayerOptions .gain = 1,

/* nd_fully_connected, with so many outputs. */
ND_API NDArray *nd_dense_layer(NDDict *model, const char *name, NDArray *data, int64_t units,
                               const NDDenseLayerOptions *options);
#define nd_dense_layer(...) ND_DETAIL_CALL(4, nd_dense_layer, NDDenseLayerOptions, __VA_ARGS__)

typedef struct NDConvolutionLayerOptions {
    size_t size;
    const char *where;
    NDShape stride;
    NDShape dilate;
    NDShape pad;
    NDShape adj; /* only for a deconvolution */
    int64_t num_group;
    bool no_bias;
    double gain;
} NDConvolutionLayerOptions;
#define ND_DETAIL_DEFAULTS_NDConvolutionLayerOptions .num_group = 1, .gain = 1,

/* nd_convolution, to so many channels. The kernel has a number for each axis, or one for all. */
ND_API NDArray *nd_convolution_layer(NDDict *model, const char *name, NDArray *data,
                                     int64_t channels, NDShape kernel,
                                     const NDConvolutionLayerOptions *options);
#define nd_convolution_layer(...)                                                                  \
    ND_DETAIL_CALL(5, nd_convolution_layer, NDConvolutionLayerOptions, __VA_ARGS__)

/* The same for nd_deconvolution. */
ND_API NDArray *nd_deconvolution_layer(NDDict *model, const char *name, NDArray *data,
                                       int64_t channels, NDShape kernel,
                                       const NDConvolutionLayerOptions *options);
#define nd_deconvolution_layer(...)                                                                \
    ND_DETAIL_CALL(5, nd_deconvolution_layer, NDConvolutionLayerOptions, __VA_ARGS__)

typedef struct NDBatchNormLayerOptions {
    size_t size;
    const char *where;
    double eps;
    double momentum;       /* the share of a running statistic that stays */
    bool use_global_stats; /* use the running statistics even in training, and leave them alone */
} NDBatchNormLayerOptions;
#define ND_DETAIL_DEFAULTS_NDBatchNormLayerOptions .eps = 1e-5, .momentum = 0.9,

/* nd_batch_norm of axis 1. It keeps NAME.running_mean and NAME.running_var as PyTorch does. */
ND_API NDArray *nd_batch_norm_layer(NDDict *model, const char *name, NDArray *data,
                                    const NDBatchNormLayerOptions *options);
#define nd_batch_norm_layer(...)                                                                   \
    ND_DETAIL_CALL(3, nd_batch_norm_layer, NDBatchNormLayerOptions, __VA_ARGS__)

typedef struct NDNormLayerOptions {
    size_t size;
    const char *where;
    double eps;
} NDNormLayerOptions;
#define ND_DETAIL_DEFAULTS_NDNormLayerOptions .eps = 1e-5,

/* nd_layer_norm of the last axis. */
ND_API NDArray *nd_layer_norm_layer(NDDict *model, const char *name, NDArray *data,
                                    const NDNormLayerOptions *options);
#define nd_layer_norm_layer(...)                                                                   \
    ND_DETAIL_CALL(3, nd_layer_norm_layer, NDNormLayerOptions, __VA_ARGS__)

/* nd_rms_norm of the last axis. */
ND_API NDArray *nd_rms_norm_layer(NDDict *model, const char *name, NDArray *data,
                                  const NDNormLayerOptions *options);
#define nd_rms_norm_layer(...) ND_DETAIL_CALL(3, nd_rms_norm_layer, NDNormLayerOptions, __VA_ARGS__)

/* nd_group_norm, with a weight and a bias for each channel. */
ND_API NDArray *nd_group_norm_layer(NDDict *model, const char *name, NDArray *data,
                                    int64_t num_groups, const NDNormLayerOptions *options);
#define nd_group_norm_layer(...)                                                                   \
    ND_DETAIL_CALL(4, nd_group_norm_layer, NDNormLayerOptions, __VA_ARGS__)

typedef struct NDEmbeddingLayerOptions {
    size_t size;
    const char *where;
    NDDType dtype;    /* left out: float32 */
    double deviation; /* of the initial values, which are normal */
} NDEmbeddingLayerOptions;
#define ND_DETAIL_DEFAULTS_NDEmbeddingLayerOptions .deviation = 1,

/* nd_embedding, from a table of so many rows. */
ND_API NDArray *nd_embedding_layer(NDDict *model, const char *name, NDArray *indices, int64_t rows,
                                   int64_t features, const NDEmbeddingLayerOptions *options);
#define nd_embedding_layer(...)                                                                    \
    ND_DETAIL_CALL(5, nd_embedding_layer, NDEmbeddingLayerOptions, __VA_ARGS__)

typedef struct NDRecurrentLayerOptions {
    size_t size;
    const char *where;
    int64_t num_layers;
    NDArray *state; /* these five are as for nd_lstm */
    NDArray *state_cell;
    NDArray *sequence_length;
    double dropout;
    bool bidirectional;
    bool no_bias;
} NDRecurrentLayerOptions;
#define ND_DETAIL_DEFAULTS_NDRecurrentLayerOptions                                                 \
    .num_layers = 1, .state = ND_ABSENT, .state_cell = ND_ABSENT, .sequence_length = ND_ABSENT,

/* nd_lstm, for data of (time, batch, features). */
ND_API NDRecurrent nd_lstm_layer(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                                 const NDRecurrentLayerOptions *options);
#define nd_lstm_layer(...) ND_DETAIL_CALL(4, nd_lstm_layer, NDRecurrentLayerOptions, __VA_ARGS__)

/* The same for nd_gru. */
ND_API NDRecurrent nd_gru_layer(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                                const NDRecurrentLayerOptions *options);
#define nd_gru_layer(...) ND_DETAIL_CALL(4, nd_gru_layer, NDRecurrentLayerOptions, __VA_ARGS__)

/* The same for nd_rnn_tanh. */
ND_API NDRecurrent nd_rnn_tanh_layer(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                                     const NDRecurrentLayerOptions *options);
#define nd_rnn_tanh_layer(...)                                                                     \
    ND_DETAIL_CALL(4, nd_rnn_tanh_layer, NDRecurrentLayerOptions, __VA_ARGS__)

/* The same for nd_rnn_relu. */
ND_API NDRecurrent nd_rnn_relu_layer(NDDict *model, const char *name, NDArray *data, int64_t hidden,
                                     const NDRecurrentLayerOptions *options);
#define nd_rnn_relu_layer(...)                                                                     \
    ND_DETAIL_CALL(4, nd_rnn_relu_layer, NDRecurrentLayerOptions, __VA_ARGS__)

typedef struct NDAttentionLayerOptions {
    size_t size;
    const char *where;
    NDArray
        *memory; /* (batch, keys, any features), which gives keys and values; left out, the data */
    NDArray *mask; /* 0 hides a key; (queries, keys), or four axes: (batch, heads, queries, keys) */
    double dropout;
    bool causal;
    bool no_bias;
} NDAttentionLayerOptions;
#define ND_DETAIL_DEFAULTS_NDAttentionLayerOptions .memory = ND_ABSENT, .mask = ND_ABSENT,

/* PyTorch's MultiheadAttention, for data of (batch, time, features). */
ND_API NDArray *nd_attention_layer(NDDict *model, const char *name, NDArray *data, int64_t heads,
                                   const NDAttentionLayerOptions *options);
#define nd_attention_layer(...)                                                                    \
    ND_DETAIL_CALL(4, nd_attention_layer, NDAttentionLayerOptions, __VA_ARGS__)

typedef struct NDLayerParameterOptions {
    size_t size;
    const char *where;
    NDDType dtype; /* left out: float32 */
    NDContext ctx;
    double mean; /* the initial values are normal, with this mean and deviation */
    double deviation;
} NDLayerParameterOptions;
#define ND_DETAIL_DEFAULTS_NDLayerParameterOptions

/* For a layer of your own: the parameter of just this name, found or made by the same rules. */
ND_API NDArray *nd_layer_parameter(NDDict *model, const char *name, NDShape shape,
                                   const NDLayerParameterOptions *options);
#define nd_layer_parameter(...)                                                                    \
    ND_DETAIL_CALL(3, nd_layer_parameter, NDLayerParameterOptions, __VA_ARGS__)

typedef struct NDPrintSummaryOptions {
    size_t size;
    const char *where;
    FILE *stream; /* left out: standard output */
} NDPrintSummaryOptions;
#define ND_DETAIL_DEFAULTS_NDPrintSummaryOptions

/* Prints a row for each layer that has run, then one for each other array, and then the totals. */
ND_API NDStatus nd_print_summary(NDDict *model, const NDPrintSummaryOptions *options);
#define nd_print_summary(...)                                                                      \
    ND_DETAIL_CALL(1, nd_print_summary, NDPrintSummaryOptions, __VA_ARGS__)

#endif
