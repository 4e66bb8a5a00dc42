/* Optimizers, with PyTorch's formulas. Each follows its dict, so entries may be added later. */
#ifndef NDARRAY_OPTIMIZER_H
#define NDARRAY_OPTIMIZER_H

#include <ndarray/dict.h>

typedef struct NDOptimizer NDOptimizer;

typedef struct NDSgdOptions {
    size_t size;
    const char *where;
    double momentum;
    double weight_decay; /* adds weight_decay * parameter to the gradient */
} NDSgdOptions;
#define ND_DETAIL_DEFAULTS_NDSgdOptions

/* Stochastic gradient descent. */
ND_API NDOptimizer *nd_sgd(NDDict *parameters, double learning_rate, const NDSgdOptions *options);
#define nd_sgd(...) ND_DETAIL_CALL(2, nd_sgd, NDSgdOptions, __VA_ARGS__)

typedef struct NDAdamOptions {
    size_t size;
    const char *where;
    double beta1;
    double beta2;
    double epsilon;
    double weight_decay; /* adds weight_decay * parameter to the gradient */
} NDAdamOptions;
#define ND_DETAIL_DEFAULTS_NDAdamOptions .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8,

/* Adam, with bias correction. */
ND_API NDOptimizer *nd_adam(NDDict *parameters, double learning_rate, const NDAdamOptions *options);
#define nd_adam(...) ND_DETAIL_CALL(2, nd_adam, NDAdamOptions, __VA_ARGS__)

/* Updates each parameter whose gradient was written since the last step, and zeroes gradients that
 * accumulate. It fails if no gradient was written. It neither records nor waits.
 *
 * If a kernel behind any gradient failed, the step changes no parameter and no state. The first
 * step to learn of that (this one or a later one) returns the cause, as does nd_wait_all. */
ND_API NDStatus nd_optimizer_step(NDOptimizer *optimizer, const NDCallOptions *options);
#define nd_optimizer_step(...) ND_DETAIL_CALL(1, nd_optimizer_step, NDCallOptions, __VA_ARGS__)

#endif
