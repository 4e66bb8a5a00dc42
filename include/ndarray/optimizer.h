/* Optimizers, with PyTorch's formulas. Each keeps its dict alive and follows it, so entries may be
 * added later. */
#ifndef NDARRAY_OPTIMIZER_H
#define NDARRAY_OPTIMIZER_H

#include <ndarray/dict.h>
#include <ndarray/transforms.h>

typedef struct NDOptimizer NDOptimizer;

typedef struct NDSgdOptions {
    size_t size;
    const char *where;
    double momentum;
    double weight_decay; /* adds weight_decay * parameter to the gradient */
    bool nesterov;       /* needs momentum */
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

typedef struct NDAdamWOptions {
    size_t size;
    const char *where;
    double beta1;
    double beta2;
    double epsilon;
    double weight_decay; /* multiplies the parameter by 1 - learning_rate * weight_decay */
} NDAdamWOptions;
#define ND_DETAIL_DEFAULTS_NDAdamWOptions ND_DETAIL_DEFAULTS_NDAdamOptions.weight_decay = 0.01,

/* Adam, with a weight decay that is apart from the gradient. */
ND_API NDOptimizer *nd_adamw(NDDict *parameters, double learning_rate,
                             const NDAdamWOptions *options);
#define nd_adamw(...) ND_DETAIL_CALL(2, nd_adamw, NDAdamWOptions, __VA_ARGS__)

typedef struct NDRmsPropOptions {
    size_t size;
    const char *where;
    double alpha; /* the share of the mean square that stays */
    double epsilon;
    double momentum;
    double weight_decay; /* adds weight_decay * parameter to the gradient */
    bool centered;       /* divide by the gradient's deviation, not by its root mean square */
} NDRmsPropOptions;
#define ND_DETAIL_DEFAULTS_NDRmsPropOptions .alpha = 0.99, .epsilon = 1e-8,

/* RMSProp. */
ND_API NDOptimizer *nd_rmsprop(NDDict *parameters, double learning_rate,
                               const NDRmsPropOptions *options);
#define nd_rmsprop(...) ND_DETAIL_CALL(2, nd_rmsprop, NDRmsPropOptions, __VA_ARGS__)

/* Updates each parameter whose gradient was written since the last step, and zeroes gradients that
 * accumulate. It fails if no gradient was written. It neither records nor waits.
 *
 * If a kernel behind any gradient failed, or a gradient is NaN, infinite or so large that the
 * update would overflow, the step changes no parameter and no state. The first step to learn of
 * that (this one or a later one) returns the cause, as does nd_wait_all. */
ND_API NDStatus nd_optimizer_step(NDOptimizer *optimizer, const NDCallOptions *options);
#define nd_optimizer_step(...) ND_DETAIL_CALL(1, nd_optimizer_step, NDCallOptions, __VA_ARGS__)

/* nd_backward for a loss that was computed in float16. It multiplies the loss by the optimizer's
 * loss scale, so that small gradients do not underflow, and divides the leaves' gradients by it
 * again. If any has overflowed, the next step is skipped with no error, and halves the scale. At a
 * scale of 1, that is an error as usual. After 2000 good steps the scale doubles. */
ND_API NDStatus nd_scaled_backward(NDOptimizer *optimizer, NDArray *loss,
                                   const NDCallOptions *options);
#define nd_scaled_backward(...) ND_DETAIL_CALL(2, nd_scaled_backward, NDCallOptions, __VA_ARGS__)

/* Waits for the steps so far, and gives that scale, which starts at 65536; NaN on failure. */
ND_API double nd_optimizer_loss_scale(NDOptimizer *optimizer, const NDCallOptions *options);
#define nd_optimizer_loss_scale(...)                                                               \
    ND_DETAIL_CALL(1, nd_optimizer_loss_scale, NDCallOptions, __VA_ARGS__)

/* Spares the parameters whose names match a shell pattern, such as "*.bias", from weight decay. One
 * name of a tied weight is enough. A pattern that matches no name is an error. */
ND_API NDStatus nd_optimizer_exempt_from_decay(NDOptimizer *optimizer, const char *pattern,
                                               const NDCallOptions *options);
#define nd_optimizer_exempt_from_decay(...)                                                        \
    ND_DETAIL_CALL(2, nd_optimizer_exempt_from_decay, NDCallOptions, __VA_ARGS__)

/* The parameters whose names match a shell pattern get the learning rate times this factor,
 * whatever a schedule makes that rate. Where several patterns match, the latest counts. One that
 * matches no name is an error. */
ND_API NDStatus nd_optimizer_scale_learning_rate(NDOptimizer *optimizer, const char *pattern,
                                                 double factor, const NDCallOptions *options);
#define nd_optimizer_scale_learning_rate(...)                                                      \
    ND_DETAIL_CALL(3, nd_optimizer_scale_learning_rate, NDCallOptions, __VA_ARGS__)

/* The rate of later steps. */
ND_API NDStatus nd_optimizer_set_learning_rate(NDOptimizer *optimizer, double learning_rate,
                                               const NDCallOptions *options);
#define nd_optimizer_set_learning_rate(...)                                                        \
    ND_DETAIL_CALL(2, nd_optimizer_set_learning_rate, NDCallOptions, __VA_ARGS__)

/* The rate of the next step, or NaN on failure. */
ND_API double nd_optimizer_learning_rate(NDOptimizer *optimizer, const NDCallOptions *options);
#define nd_optimizer_learning_rate(...)                                                            \
    ND_DETAIL_CALL(1, nd_optimizer_learning_rate, NDCallOptions, __VA_ARGS__)

typedef struct NDLbfgsOptions {
    size_t size;
    const char *where;
    void *user_data;
    int64_t iterations; /* the most that it takes */
    int64_t history;    /* how many of the latest steps it remembers */
    double tolerance;   /* it stops once no element of the gradient is larger */
} NDLbfgsOptions;
#define ND_DETAIL_DEFAULTS_NDLbfgsOptions .iterations = 100, .history = 20, .tolerance = 1e-7,

/* Minimises a loss over the model's parameters by L-BFGS, and returns that loss; NaN on failure.
 * The function gets the inputs, is called under ND_RECORD, and must give the same loss for the same
 * parameters. It waits for each call. It also stops where rounding leaves no step that gains. */
ND_API double nd_lbfgs(NDDict *model, NDFunction loss, NDList inputs,
                       const NDLbfgsOptions *options);
#define nd_lbfgs(...) ND_DETAIL_CALL(3, nd_lbfgs, NDLbfgsOptions, __VA_ARGS__)

/* A schedule is a plain function from a step, which counts from 0, to a rate; NaN on failure. */
typedef struct NDScheduleOptions {
    size_t size;
    const char *where;
    int64_t warmup;    /* this many first steps rise evenly to the full rate */
    double final_rate; /* where the decay ends */
} NDScheduleOptions;
#define ND_DETAIL_DEFAULTS_NDScheduleOptions

/* After the warm-up, half a cosine that reaches the final rate at `last_step`, and stays there. */
ND_API double nd_schedule_cosine(double rate, int64_t step, int64_t last_step,
                                 const NDScheduleOptions *options);
#define nd_schedule_cosine(...)                                                                    \
    ND_DETAIL_CALL(3, nd_schedule_cosine, NDScheduleOptions, __VA_ARGS__)

/* The same along a straight line. */
ND_API double nd_schedule_linear(double rate, int64_t step, int64_t last_step,
                                 const NDScheduleOptions *options);
#define nd_schedule_linear(...)                                                                    \
    ND_DETAIL_CALL(3, nd_schedule_linear, NDScheduleOptions, __VA_ARGS__)

/* rate * factor^(step / period), in whole periods, but no less than the final rate. */
ND_API double nd_schedule_stepwise(double rate, int64_t step, int64_t period, double factor,
                                   const NDScheduleOptions *options);
#define nd_schedule_stepwise(...)                                                                  \
    ND_DETAIL_CALL(4, nd_schedule_stepwise, NDScheduleOptions, __VA_ARGS__)

#endif
