/* Activation functions beside relu, sigmoid and tanh. Floats only. */
#ifndef NDARRAY_OPS_ACTIVATIONS_H
#define NDARRAY_OPS_ACTIVATIONS_H

#include <ndarray/types.h>

/* x / (1 + |x|). */
ND_API NDArray *nd_softsign(NDArray *x, const NDOptions *options);
#define nd_softsign(...) ND_DETAIL_CALL(1, nd_softsign, NDOptions, __VA_ARGS__)

/* log(1 + exp(x)), also called softplus, without overflow. */
ND_API NDArray *nd_softrelu(NDArray *x, const NDOptions *options);
#define nd_softrelu(...) ND_DETAIL_CALL(1, nd_softrelu, NDOptions, __VA_ARGS__)

/* x times the normal distribution function at x: the exact form, with erf. */
ND_API NDArray *nd_gelu(NDArray *x, const NDOptions *options);
#define nd_gelu(...) ND_DETAIL_CALL(1, nd_gelu, NDOptions, __VA_ARGS__)

/* x * sigmoid(x). */
ND_API NDArray *nd_silu(NDArray *x, const NDOptions *options);
#define nd_silu(...) ND_DETAIL_CALL(1, nd_silu, NDOptions, __VA_ARGS__)

typedef struct NDHardSigmoidOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double alpha;
    double beta;
} NDHardSigmoidOptions;
#define ND_DETAIL_DEFAULTS_NDHardSigmoidOptions .out = ND_ABSENT, .alpha = 0.2, .beta = 0.5,

/* alpha * x + beta, held within [0, 1]. */
ND_API NDArray *nd_hard_sigmoid(NDArray *x, const NDHardSigmoidOptions *options);
#define nd_hard_sigmoid(...) ND_DETAIL_CALL(1, nd_hard_sigmoid, NDHardSigmoidOptions, __VA_ARGS__)

typedef enum NDActivationType {
    ND_ACTIVATION_RELU = 0,
    ND_ACTIVATION_SIGMOID = 1,
    ND_ACTIVATION_TANH = 2,
    ND_ACTIVATION_SOFTRELU = 3,
    ND_ACTIVATION_SOFTSIGN = 4,
} NDActivationType;

/* One of those functions, chosen at run time. */
ND_API NDArray *nd_activation(NDArray *x, NDActivationType act_type, const NDOptions *options);
#define nd_activation(...) ND_DETAIL_CALL(2, nd_activation, NDOptions, __VA_ARGS__)

typedef enum NDLeakyType {
    ND_LEAKY_LEAKY = 0, /* slope * x below 0 */
    ND_LEAKY_PRELU = 1, /* gamma * x below 0 */
    ND_LEAKY_RRELU = 2, /* a random slope while training, and the mean of its bounds otherwise */
    ND_LEAKY_ELU = 3,   /* slope * (exp(x) - 1) below 0 */
    ND_LEAKY_SELU = 4,
    ND_LEAKY_GELU = 5,
} NDLeakyType;

typedef struct NDLeakyReluOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDLeakyType act_type;
    NDArray *gamma; /* a vector lines up with axis 1; any other shape broadcasts */
    double slope;
    double lower_bound;
    double upper_bound;
} NDLeakyReluOptions;
#define ND_DETAIL_DEFAULTS_NDLeakyReluOptions                                                      \
    .out = ND_ABSENT, .gamma = ND_ABSENT, .slope = 0.25, .lower_bound = 0.125, .upper_bound = 0.334,

/* A rectifier that lets something through below 0. */
ND_API NDArray *nd_leaky_relu(NDArray *x, const NDLeakyReluOptions *options);
#define nd_leaky_relu(...) ND_DETAIL_CALL(1, nd_leaky_relu, NDLeakyReluOptions, __VA_ARGS__)

#endif
