/* Losses. Floats only. Each gives one for each label or element, unless it is asked to reduce. */
#ifndef NDARRAY_OPS_LOSSES_H
#define NDARRAY_OPS_LOSSES_H

#include <ndarray/views.h>

typedef enum NDReduction {
    ND_REDUCTION_NONE = 0,
    ND_REDUCTION_MEAN = 1, /* shape (1,), as is the sum */
    ND_REDUCTION_SUM = 2,
} NDReduction;

typedef struct NDCrossEntropyOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis; /* of the classes */
    NDReduction reduction;
    double label_smoothing; /* the share of each target that is spread over all classes */
    int64_t ignore_label; /* has loss 0, and does not count in the mean, which is 0 if none does */
} NDCrossEntropyOptions;
#define ND_DETAIL_DEFAULTS_NDCrossEntropyOptions                                                   \
    .out = ND_ABSENT, .axis = -1, .ignore_label = ND_NONE,

/* -log_softmax(scores)[label], for each label. The labels have the scores' shape without the class
 * axis, and any dtype; fractions are cut off. One that is out of range fails the result when it is
 * read. */
ND_API NDArray *nd_cross_entropy(NDArray *scores, NDArray *labels,
                                 const NDCrossEntropyOptions *options);
#define nd_cross_entropy(...)                                                                      \
    ND_DETAIL_CALL(2, nd_cross_entropy, NDCrossEntropyOptions, __VA_ARGS__)

typedef struct NDLinearCrossEntropyOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *bias; /* shape (classes,) */
    NDReduction reduction;
    double label_smoothing;
    int64_t ignore_label;
} NDLinearCrossEntropyOptions;
#define ND_DETAIL_DEFAULTS_NDLinearCrossEntropyOptions                                             \
    .out = ND_ABSENT, .bias = ND_ABSENT, .ignore_label = ND_NONE,

/* nd_cross_entropy of the scores that a dense layer gives for data of shape (..., inputs), and a
 * weight of shape (classes, inputs), which may be 16-bit or quantised. It never holds all the
 * scores, which for a language model are the largest array of a step. */
ND_API NDArray *nd_linear_cross_entropy(NDArray *data, NDArray *weight, NDArray *labels,
                                        const NDLinearCrossEntropyOptions *options);
#define nd_linear_cross_entropy(...)                                                               \
    ND_DETAIL_CALL(3, nd_linear_cross_entropy, NDLinearCrossEntropyOptions, __VA_ARGS__)

/* MXNet's: the sum of nd_cross_entropy over rows. */
ND_API NDArray *nd_softmax_cross_entropy(NDArray *data, NDArray *label, const NDOptions *options);
#define nd_softmax_cross_entropy(...)                                                              \
    ND_DETAIL_CALL(2, nd_softmax_cross_entropy, NDOptions, __VA_ARGS__)

/* In what follows, the targets have exactly the predictions' shape, or no axes. They do not
 * broadcast, since (n, 1) against (n,) is nearly always a mistake. */

typedef struct NDBinaryCrossEntropyOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *pos_weight; /* multiplies the loss of the positive class, and broadcasts */
    NDReduction reduction;
} NDBinaryCrossEntropyOptions;
#define ND_DETAIL_DEFAULTS_NDBinaryCrossEntropyOptions .out = ND_ABSENT, .pos_weight = ND_ABSENT,

/* The cross-entropy of sigmoid(logits) with targets from 0 to 1, without overflow. */
ND_API NDArray *nd_binary_cross_entropy(NDArray *logits, NDArray *targets,
                                        const NDBinaryCrossEntropyOptions *options);
#define nd_binary_cross_entropy(...)                                                               \
    ND_DETAIL_CALL(2, nd_binary_cross_entropy, NDBinaryCrossEntropyOptions, __VA_ARGS__)

typedef struct NDLossOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDReduction reduction;
} NDLossOptions;
#define ND_DETAIL_DEFAULTS_NDLossOptions .out = ND_ABSENT,

/* The absolute error. */
ND_API NDArray *nd_l1_loss(NDArray *predictions, NDArray *targets, const NDLossOptions *options);
#define nd_l1_loss(...) ND_DETAIL_CALL(2, nd_l1_loss, NDLossOptions, __VA_ARGS__)

/* The squared error, not halved. */
ND_API NDArray *nd_l2_loss(NDArray *predictions, NDArray *targets, const NDLossOptions *options);
#define nd_l2_loss(...) ND_DETAIL_CALL(2, nd_l2_loss, NDLossOptions, __VA_ARGS__)

typedef struct NDHuberOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double delta;
    NDReduction reduction;
} NDHuberOptions;
#define ND_DETAIL_DEFAULTS_NDHuberOptions .out = ND_ABSENT, .delta = 1,

/* Half the squared error up to delta, and delta * (|error| - delta / 2) beyond. */
ND_API NDArray *nd_huber_loss(NDArray *predictions, NDArray *targets,
                              const NDHuberOptions *options);
#define nd_huber_loss(...) ND_DETAIL_CALL(2, nd_huber_loss, NDHuberOptions, __VA_ARGS__)

/* MXNet's: (scalar * x)^2 / 2 up to |x| = 1 / scalar^2, and with slope 1 beyond. */
ND_API NDArray *nd_smooth_l1(NDArray *data, double scalar, const NDOptions *options);
#define nd_smooth_l1(...) ND_DETAIL_CALL(2, nd_smooth_l1, NDOptions, __VA_ARGS__)

typedef enum NDBlankLabel {
    ND_BLANK_FIRST = 0,
    ND_BLANK_LAST = 1,
} NDBlankLabel;

typedef struct NDCtcOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *data_lengths;  /* how many steps of each example count */
    NDArray *label_lengths; /* left out: up to the first label that is the blank, or is negative */
    NDBlankLabel blank_label; /* which class that is */
} NDCtcOptions;
#define ND_DETAIL_DEFAULTS_NDCtcOptions                                                            \
    .out = ND_ABSENT, .data_lengths = ND_ABSENT, .label_lengths = ND_ABSENT,

/* Connectionist temporal classification, for scores of (steps, batch, classes) and labels of
 * (batch, most labels). It applies the softmax itself. An example whose labels cannot fit its steps
 * has an infinite loss, and a gradient of 0. */
ND_API NDArray *nd_ctc_loss(NDArray *data, NDArray *label, const NDCtcOptions *options);
#define nd_ctc_loss(...) ND_DETAIL_CALL(2, nd_ctc_loss, NDCtcOptions, __VA_ARGS__)

#endif
