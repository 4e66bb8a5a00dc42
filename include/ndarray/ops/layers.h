/* Dense layers, softmax, dropout, embedding and attention. Floats only, but for embedding. */
#ifndef NDARRAY_OPS_LAYERS_H
#define NDARRAY_OPS_LAYERS_H

#include <ndarray/random.h>

typedef struct NDFullyConnectedOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *bias; /* shape (outputs,) */
    bool flatten;  /* true: data is (batch, all the rest); false: only the last axis is input */
} NDFullyConnectedOptions;
#define ND_DETAIL_DEFAULTS_NDFullyConnectedOptions                                                 \
    .out = ND_ABSENT, .bias = ND_ABSENT, .flatten = true,

/* data times the transpose of weight, which is (outputs, inputs), plus the bias. The weight may be
 * quantised, and beside float32 data it may be a 16-bit float. The result has the data's dtype. */
ND_API NDArray *nd_fully_connected(NDArray *data, NDArray *weight,
                                   const NDFullyConnectedOptions *options);
#define nd_fully_connected(...)                                                                    \
    ND_DETAIL_CALL(2, nd_fully_connected, NDFullyConnectedOptions, __VA_ARGS__)

typedef struct NDSoftmaxOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    double temperature; /* divides the input */
    NDArray *length;    /* data's shape without the axis; each row is 0 from its length on */
    NDDType dtype;      /* the result's; left out, the input's */
} NDSoftmaxOptions;
#define ND_DETAIL_DEFAULTS_NDSoftmaxOptions                                                        \
    .out = ND_ABSENT, .axis = -1, .temperature = 1, .length = ND_ABSENT,

/* exp(x) / sum(exp(x)) along an axis, without overflow. A row that is all -inf gives NaN. */
ND_API NDArray *nd_softmax(NDArray *data, const NDSoftmaxOptions *options);
#define nd_softmax(...) ND_DETAIL_CALL(1, nd_softmax, NDSoftmaxOptions, __VA_ARGS__)

/* The logarithm of the softmax, without underflow. */
ND_API NDArray *nd_log_softmax(NDArray *data, const NDSoftmaxOptions *options);
#define nd_log_softmax(...) ND_DETAIL_CALL(1, nd_log_softmax, NDSoftmaxOptions, __VA_ARGS__)

/* The softmax of -data. */
ND_API NDArray *nd_softmin(NDArray *data, const NDSoftmaxOptions *options);
#define nd_softmin(...) ND_DETAIL_CALL(1, nd_softmin, NDSoftmaxOptions, __VA_ARGS__)

typedef enum NDDropoutMode {
    ND_DROPOUT_TRAINING = 0, /* only in training mode */
    ND_DROPOUT_ALWAYS = 1,
} NDDropoutMode;

typedef struct NDDropoutOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDropoutMode mode;
    NDAxes axes;     /* along these, all elements share one draw */
    NDRandomKey key; /* left out: the next draw of the stream */
} NDDropoutOptions;
#define ND_DETAIL_DEFAULTS_NDDropoutOptions .out = ND_ABSENT,

/* In training mode, zeroes each element with probability p, and divides the others by 1 - p. */
ND_API NDArray *nd_dropout(NDArray *data, double p, const NDDropoutOptions *options);
#define nd_dropout(...) ND_DETAIL_CALL(2, nd_dropout, NDDropoutOptions, __VA_ARGS__)

/* The weight's row for each index, of any dtype. One that is out of range fails the result. The
 * rows of a quantised weight are float32. */
ND_API NDArray *nd_embedding(NDArray *indices, NDArray *weight, const NDOptions *options);
#define nd_embedding(...) ND_DETAIL_CALL(2, nd_embedding, NDOptions, __VA_ARGS__)

typedef struct NDAttentionOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *mask;  /* of any dtype: 0 hides a key from a query; a negative value fails */
    NDArray *bias;  /* is added to the scores; both broadcast to (..., queries, keys) */
    double scale;   /* left out: 1 / sqrt(features) */
    double dropout; /* of the weights, in training mode */
    bool causal;    /* hide later keys; the last query lines up with the last key */
    /* Also hide the keys that are this many positions from a query's own, or more. 0 hides none. */
    ND_DETAIL_ADDED int64_t window;
} NDAttentionOptions;
#define ND_DETAIL_DEFAULTS_NDAttentionOptions                                                      \
    .out = ND_ABSENT, .mask = ND_ABSENT, .bias = ND_ABSENT, .scale = __builtin_nan(""),

/* softmax(scale * query @ key.T) @ value, for (..., queries, features), (..., keys, features) and
 * (..., keys, outputs), whose first axes broadcast. A query that may see no key gives 0. With at
 * least four axes, the third from last holds the heads, and equal groups of neighbouring query
 * heads may each share one head of keys and values. Beside a float32 query, the others may be
 * 16-bit. */
ND_API NDArray *nd_attention(NDArray *query, NDArray *key, NDArray *value,
                             const NDAttentionOptions *options);
#define nd_attention(...) ND_DETAIL_CALL(3, nd_attention, NDAttentionOptions, __VA_ARGS__)

typedef struct NDRotaryOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool interleaved; /* pair neighbouring features, and not those of the two halves */
} NDRotaryOptions;
#define ND_DETAIL_DEFAULTS_NDRotaryOptions .out = ND_ABSENT,

/* Turns each pair (a, b) of features along the last axis to (a cos - b sin, b cos + a sin). The
 * cosines and sines have one shape, such as (time, pairs), whose other axes broadcast to the
 * data's. Only the first 2 * pairs features turn. For 16-bit data, the two may be float32. */
ND_API NDArray *nd_rotary_embedding(NDArray *data, NDArray *cosines, NDArray *sines,
                                    const NDRotaryOptions *options);
#define nd_rotary_embedding(...)                                                                   \
    ND_DETAIL_CALL(3, nd_rotary_embedding, NDRotaryOptions, __VA_ARGS__)

#endif
