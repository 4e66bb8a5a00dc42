/* MXNet's update operators, for scripts that keep an optimizer's state themselves. Others are
 * better served by optimizer.h. Each changes its state arrays in place and returns the new weight,
 * so pass `.out = weight` to change that too. They are never recorded.
 *
 * Below, r is rescale_grad * grad, and clip holds each element within clip_gradient. */
#ifndef NDARRAY_OPS_UPDATES_H
#define NDARRAY_OPS_UPDATES_H

#include <ndarray/types.h>

typedef struct NDUpdateOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double wd;
    double rescale_grad;
    double clip_gradient; /* negative: none */
    double momentum;
    double beta1;
    double beta2;
    double gamma1;
    double epsilon;
    double clip_weights; /* negative: none */
} NDUpdateOptions;
#define ND_DETAIL_DEFAULTS_NDUpdateOptions                                                         \
    .out = ND_ABSENT, .rescale_grad = 1, .clip_gradient = -1, .beta1 = 0.9, .beta2 = 0.999,        \
    .gamma1 = 0.95, .epsilon = 1e-8, .clip_weights = -1,

/* With g = clip(r) + wd * weight: weight - lr * g. */
ND_API NDArray *nd_sgd_update(NDArray *weight, NDArray *grad, double lr,
                              const NDUpdateOptions *options);
#define nd_sgd_update(...) ND_DETAIL_CALL(3, nd_sgd_update, NDUpdateOptions, __VA_ARGS__)

/* mom = momentum * mom - lr * g; then weight + mom. */
ND_API NDArray *nd_sgd_mom_update(NDArray *weight, NDArray *grad, NDArray *mom, double lr,
                                  const NDUpdateOptions *options);
#define nd_sgd_mom_update(...) ND_DETAIL_CALL(4, nd_sgd_mom_update, NDUpdateOptions, __VA_ARGS__)

/* The same mom; then weight + momentum * mom - lr * g. */
ND_API NDArray *nd_nag_mom_update(NDArray *weight, NDArray *grad, NDArray *mom, double lr,
                                  const NDUpdateOptions *options);
#define nd_nag_mom_update(...) ND_DETAIL_CALL(4, nd_nag_mom_update, NDUpdateOptions, __VA_ARGS__)

/* With g = clip(r + wd * weight): moves mean and var towards g and g^2, by beta1 and beta2; then
 * weight - lr * mean / (sqrt(var) + epsilon). There is no bias correction. */
ND_API NDArray *nd_adam_update(NDArray *weight, NDArray *grad, NDArray *mean, NDArray *var,
                               double lr, const NDUpdateOptions *options);
#define nd_adam_update(...) ND_DETAIL_CALL(5, nd_adam_update, NDUpdateOptions, __VA_ARGS__)

/* With that g: moves n towards g^2, by gamma1; then weight - lr * g / sqrt(n + epsilon), held
 * within clip_weights. */
ND_API NDArray *nd_rmsprop_update(NDArray *weight, NDArray *grad, NDArray *n, double lr,
                                  const NDUpdateOptions *options);
#define nd_rmsprop_update(...) ND_DETAIL_CALL(4, nd_rmsprop_update, NDUpdateOptions, __VA_ARGS__)

#endif
