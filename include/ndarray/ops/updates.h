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
    ND_DETAIL_ADDED double gamma2;
    double lamda1;
    double beta;
    double wd_lh;
} NDUpdateOptions;
#define ND_DETAIL_DEFAULTS_NDUpdateOptions                                                         \
    .out = ND_ABSENT, .rescale_grad = 1, .clip_gradient = -1, .beta1 = 0.9, .beta2 = 0.999,        \
    .gamma1 = 0.95, .epsilon = 1e-8, .clip_weights = -1, .gamma2 = 0.9, .lamda1 = 0.01, .beta = 1,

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

/* Graves's RMSProp. With that g as x: moves n towards x^2 and g towards x, by gamma1; then
 * delta = gamma2 * delta - lr * x / sqrt(n - g^2 + epsilon); then weight + delta. */
ND_API NDArray *nd_rmspropalex_update(NDArray *weight, NDArray *grad, NDArray *n, NDArray *g,
                                      NDArray *delta, double lr, const NDUpdateOptions *options);
#define nd_rmspropalex_update(...)                                                                 \
    ND_DETAIL_CALL(6, nd_rmspropalex_update, NDUpdateOptions, __VA_ARGS__)

/* Follow the regularised leader, with the L1 penalty lamda1, and beta. It changes z and n. */
ND_API NDArray *nd_ftrl_update(NDArray *weight, NDArray *grad, NDArray *z, NDArray *n, double lr,
                               const NDUpdateOptions *options);
#define nd_ftrl_update(...) ND_DETAIL_CALL(5, nd_ftrl_update, NDUpdateOptions, __VA_ARGS__)

/* (1 - lr * wd) * weight - lr * sign(r). */
ND_API NDArray *nd_signsgd_update(NDArray *weight, NDArray *grad, double lr,
                                  const NDUpdateOptions *options);
#define nd_signsgd_update(...) ND_DETAIL_CALL(3, nd_signsgd_update, NDUpdateOptions, __VA_ARGS__)

/* Moves mom towards -(clip(r) + wd * weight), by momentum; then
 * (1 - lr * wd_lh) * weight + lr * sign(mom). */
ND_API NDArray *nd_signum_update(NDArray *weight, NDArray *grad, NDArray *mom, double lr,
                                 const NDUpdateOptions *options);
#define nd_signum_update(...) ND_DETAIL_CALL(4, nd_signum_update, NDUpdateOptions, __VA_ARGS__)

typedef struct NDFtmlOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double beta1;
    double beta2;
    double epsilon;
    double wd;
    double rescale_grad;
    double clip_grad; /* negative: none */
} NDFtmlOptions;
#define ND_DETAIL_DEFAULTS_NDFtmlOptions                                                           \
    .out = ND_ABSENT, .beta1 = 0.6, .beta2 = 0.999, .epsilon = 1e-8, .rescale_grad = 1,            \
    .clip_grad = -1,

/* Follow the moving leader, at step t, which counts from 1. It changes d, v and z. */
ND_API NDArray *nd_ftml_update(NDArray *weight, NDArray *grad, NDArray *d, NDArray *v, NDArray *z,
                               double lr, int64_t t, const NDFtmlOptions *options);
#define nd_ftml_update(...) ND_DETAIL_CALL(7, nd_ftml_update, NDFtmlOptions, __VA_ARGS__)

typedef struct NDLambOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double beta1;
    double beta2;
    double epsilon;
    double wd;
    double rescale_grad;
    double clip_gradient; /* negative: none */
    bool bias_correction;
} NDLambOptions;
#define ND_DETAIL_DEFAULTS_NDLambOptions                                                           \
    .out = ND_ABSENT, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-6, .rescale_grad = 1,            \
    .clip_gradient = -1, .bias_correction = true,

/* LAMB's direction at step t, which is Adam's plus wd * weight. It changes mean and var, and its
 * result is not a weight. */
ND_API NDArray *nd_lamb_update_phase1(NDArray *weight, NDArray *grad, NDArray *mean, NDArray *var,
                                      int64_t t, const NDLambOptions *options);
#define nd_lamb_update_phase1(...)                                                                 \
    ND_DETAIL_CALL(5, nd_lamb_update_phase1, NDLambOptions, __VA_ARGS__)

typedef struct NDTrustOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double lower_bound; /* of r1; negative: none */
    double upper_bound;
} NDTrustOptions;
#define ND_DETAIL_DEFAULTS_NDTrustOptions .out = ND_ABSENT, .lower_bound = -1, .upper_bound = -1,

/* weight - lr * g * r1 / r2, for that direction and the norms of the weight and of g. The ratio is
 * 1 if either is 0. */
ND_API NDArray *nd_lamb_update_phase2(NDArray *weight, NDArray *g, NDArray *r1, NDArray *r2,
                                      double lr, const NDTrustOptions *options);
#define nd_lamb_update_phase2(...)                                                                 \
    ND_DETAIL_CALL(5, nd_lamb_update_phase2, NDTrustOptions, __VA_ARGS__)

#endif
