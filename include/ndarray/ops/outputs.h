/* MXNet's output layers. Each gives a prediction, but has the gradient of a loss, whatever gradient
 * comes in. New code is clearer with losses.h. */
#ifndef NDARRAY_OPS_OUTPUTS_H
#define NDARRAY_OPS_OUTPUTS_H

#include <ndarray/types.h>

/* What the gradient is divided by. */
typedef enum NDNormalization {
    ND_NORMALIZATION_NULL = 0,
    ND_NORMALIZATION_BATCH = 1,
    ND_NORMALIZATION_VALID = 2, /* the elements above valid_thresh, or the labels that count */
} NDNormalization;

typedef struct NDMakeLossOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double grad_scale;
    double valid_thresh;
    NDNormalization normalization;
} NDMakeLossOptions;
#define ND_DETAIL_DEFAULTS_NDMakeLossOptions .out = ND_ABSENT, .grad_scale = 1,

/* A copy, whose gradient is grad_scale. */
ND_API NDArray *nd_make_loss(NDArray *data, const NDMakeLossOptions *options);
#define nd_make_loss(...) ND_DETAIL_CALL(1, nd_make_loss, NDMakeLossOptions, __VA_ARGS__)

typedef struct NDRegressionOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double grad_scale;
} NDRegressionOptions;
#define ND_DETAIL_DEFAULTS_NDRegressionOptions .out = ND_ABSENT, .grad_scale = 1,

/* A copy, with the gradient of half of each example's mean squared error. */
ND_API NDArray *nd_linear_regression_output(NDArray *data, NDArray *label,
                                            const NDRegressionOptions *options);
#define nd_linear_regression_output(...)                                                           \
    ND_DETAIL_CALL(2, nd_linear_regression_output, NDRegressionOptions, __VA_ARGS__)

/* The sigmoid, with the gradient of each example's mean cross-entropy. */
ND_API NDArray *nd_logistic_regression_output(NDArray *data, NDArray *label,
                                              const NDRegressionOptions *options);
#define nd_logistic_regression_output(...)                                                         \
    ND_DETAIL_CALL(2, nd_logistic_regression_output, NDRegressionOptions, __VA_ARGS__)

/* A copy, with the gradient of each example's mean absolute error. */
ND_API NDArray *nd_mae_regression_output(NDArray *data, NDArray *label,
                                         const NDRegressionOptions *options);
#define nd_mae_regression_output(...)                                                              \
    ND_DETAIL_CALL(2, nd_mae_regression_output, NDRegressionOptions, __VA_ARGS__)

typedef struct NDSoftmaxOutputOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double grad_scale;
    double ignore_label;
    double smooth_alpha; /* the share of each target that goes to the other classes */
    NDNormalization normalization;
    bool use_ignore;
    bool multi_output;   /* the classes are the second axis */
    bool preserve_shape; /* they are the last; with neither, all but the first */
    bool out_grad;       /* multiply by the gradient that comes in */
} NDSoftmaxOutputOptions;
#define ND_DETAIL_DEFAULTS_NDSoftmaxOutputOptions                                                  \
    .out = ND_ABSENT, .grad_scale = 1, .ignore_label = -1,

/* The softmax, with the gradient of the cross-entropy. Labels of the data's shape are
 * probabilities. */
ND_API NDArray *nd_softmax_output(NDArray *data, NDArray *label,
                                  const NDSoftmaxOutputOptions *options);
#define nd_softmax_output(...)                                                                     \
    ND_DETAIL_CALL(2, nd_softmax_output, NDSoftmaxOutputOptions, __VA_ARGS__)

#endif
