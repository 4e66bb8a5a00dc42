/* Layers and losses of neural networks. Floats only. */
#ifndef NDARRAY_LAYERS_H
#define NDARRAY_LAYERS_H

#include <ndarray/types.h>

typedef struct NDFullyConnectedOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *bias; /* shape (outputs,) */
    bool flatten;  /* true: data is (batch, all the rest); false: only the last axis is input */
} NDFullyConnectedOptions;
#define ND_DETAIL_DEFAULTS_NDFullyConnectedOptions                                                 \
    .out = ND_ABSENT, .bias = ND_ABSENT, .flatten = true,

/* data times the transpose of weight, which is (outputs, inputs), plus the bias. */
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

typedef struct NDCrossEntropyOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis; /* the axis of the classes */
} NDCrossEntropyOptions;
#define ND_DETAIL_DEFAULTS_NDCrossEntropyOptions .out = ND_ABSENT, .axis = -1,

/* -log_softmax(scores)[label], for each label. The labels have the scores' shape without the class
 * axis, and any dtype. One that is out of range fails the result when it is read. */
ND_API NDArray *nd_cross_entropy(NDArray *scores, NDArray *labels,
                                 const NDCrossEntropyOptions *options);
#define nd_cross_entropy(...)                                                                      \
    ND_DETAIL_CALL(2, nd_cross_entropy, NDCrossEntropyOptions, __VA_ARGS__)

#endif
