/* Random numbers. They are counter-based, so a seed gives the same uniforms on every device. */
#ifndef NDARRAY_RANDOM_H
#define NDARRAY_RANDOM_H

#include <ndarray/types.h>

/* Restarts the process's one random stream. Without a call, the seed is 0. */
ND_API void nd_random_seed(uint64_t seed);

/* An explicit key, with the same words as jax.random's. It is a plain value, with nothing to free.
 * A sampler that is given one always gives the same samples, and leaves the stream alone. */
typedef struct NDRandomKey {
    uint32_t words[2];
    bool is_given; /* false only in an option that was left out */
} NDRandomKey;

/* The key that jax.random.key(seed) has. */
ND_API NDRandomKey nd_random_key(uint64_t seed);

/* A new key from a key and a number, such as a step or a rank. */
ND_API NDRandomKey nd_random_fold_in(NDRandomKey key, uint64_t data);

/* Fills `keys` with independent new keys. */
ND_API NDStatus nd_random_split(NDRandomKey key, int count, NDRandomKey *keys,
                                const NDCallOptions *options);
#define nd_random_split(...) ND_DETAIL_CALL(3, nd_random_split, NDCallOptions, __VA_ARGS__)

typedef struct NDRandomOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDType dtype;   /* left out: that of `out`, else float32 (int32 for randint) */
    NDContext ctx;   /* left out: that of `out`, else the default context */
    NDRandomKey key; /* left out: the next draw of the stream */
} NDRandomOptions;
#define ND_DETAIL_DEFAULTS_NDRandomOptions .out = ND_ABSENT,

/* Samples from [low, high). */
ND_API NDArray *nd_random_uniform(double low, double high, NDShape shape,
                                  const NDRandomOptions *options);
#define nd_random_uniform(...) ND_DETAIL_CALL(3, nd_random_uniform, NDRandomOptions, __VA_ARGS__)

/* Normal samples with this mean and standard deviation. */
ND_API NDArray *nd_random_normal(double loc, double scale, NDShape shape,
                                 const NDRandomOptions *options);
#define nd_random_normal(...) ND_DETAIL_CALL(3, nd_random_normal, NDRandomOptions, __VA_ARGS__)

/* Standard normal samples. */
ND_API NDArray *nd_random_randn(NDShape shape, const NDRandomOptions *options);
#define nd_random_randn(...) ND_DETAIL_CALL(1, nd_random_randn, NDRandomOptions, __VA_ARGS__)

/* Whole numbers from [low, high). */
ND_API NDArray *nd_random_randint(int64_t low, int64_t high, NDShape shape,
                                  const NDRandomOptions *options);
#define nd_random_randint(...) ND_DETAIL_CALL(3, nd_random_randint, NDRandomOptions, __VA_ARGS__)

/* Gamma samples with shape alpha and scale beta. */
ND_API NDArray *nd_random_gamma(double alpha, double beta, NDShape shape,
                                const NDRandomOptions *options);
#define nd_random_gamma(...) ND_DETAIL_CALL(3, nd_random_gamma, NDRandomOptions, __VA_ARGS__)

/* Exponential samples with this mean. */
ND_API NDArray *nd_random_exponential(double scale, NDShape shape, const NDRandomOptions *options);
#define nd_random_exponential(...)                                                                 \
    ND_DETAIL_CALL(2, nd_random_exponential, NDRandomOptions, __VA_ARGS__)

/* Poisson samples with this mean, as floats. */
ND_API NDArray *nd_random_poisson(double lam, NDShape shape, const NDRandomOptions *options);
#define nd_random_poisson(...) ND_DETAIL_CALL(2, nd_random_poisson, NDRandomOptions, __VA_ARGS__)

/* Uniform samples with data's shape, and by default its dtype and context. */
ND_API NDArray *nd_random_uniform_like(NDArray *data, double low, double high,
                                       const NDRandomOptions *options);
#define nd_random_uniform_like(...)                                                                \
    ND_DETAIL_CALL(3, nd_random_uniform_like, NDRandomOptions, __VA_ARGS__)

/* The same for normal samples. */
ND_API NDArray *nd_random_normal_like(NDArray *data, double loc, double scale,
                                      const NDRandomOptions *options);
#define nd_random_normal_like(...)                                                                 \
    ND_DETAIL_CALL(3, nd_random_normal_like, NDRandomOptions, __VA_ARGS__)

typedef struct NDInitializerOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDType dtype;
    NDContext ctx;
    NDRandomKey key;
    double gain; /* multiplies the weights */
    bool normal; /* normal samples, not uniform ones */
} NDInitializerOptions;
#define ND_DETAIL_DEFAULTS_NDInitializerOptions .out = ND_ABSENT, .gain = 1,

/* Weights of shape (outputs, inputs, kernel...) and variance 2 / (fan_in + fan_out). The fans are
 * the inputs and the outputs, each times the kernel's size. */
ND_API NDArray *nd_random_xavier(NDShape shape, const NDInitializerOptions *options);
#define nd_random_xavier(...) ND_DETAIL_CALL(1, nd_random_xavier, NDInitializerOptions, __VA_ARGS__)

/* The same with variance 2 / fan_in, which suits rectifiers. */
ND_API NDArray *nd_random_he(NDShape shape, const NDInitializerOptions *options);
#define nd_random_he(...) ND_DETAIL_CALL(1, nd_random_he, NDInitializerOptions, __VA_ARGS__)

typedef struct NDShuffleOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDRandomKey key; /* left out: the next draw of the stream */
} NDShuffleOptions;
#define ND_DETAIL_DEFAULTS_NDShuffleOptions .out = ND_ABSENT,

/* The rows of data in a random order. */
ND_API NDArray *nd_random_shuffle(NDArray *data, const NDShuffleOptions *options);
#define nd_random_shuffle(...) ND_DETAIL_CALL(1, nd_random_shuffle, NDShuffleOptions, __VA_ARGS__)

typedef struct NDMultinomialOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    NDShape shape;      /* of the draws from each distribution; left out, one draw */
    NDDType dtype;      /* left out: that of `out`, else int32 */
    NDRandomKey key;    /* left out: the next draw of the stream */
    NDArray **log_prob; /* receives the log of each draw's weight, which has a gradient */
} NDMultinomialOptions;
#define ND_DETAIL_DEFAULTS_NDMultinomialOptions .out = ND_ABSENT,

/* Positions drawn with the weights along the last axis, whose place `.shape` takes in the result.
 * The weights need not sum to 1, but only if they do is `.log_prob` a log-probability. */
ND_API NDArray *nd_random_multinomial(NDArray *data, const NDMultinomialOptions *options);
#define nd_random_multinomial(...)                                                                 \
    ND_DETAIL_CALL(1, nd_random_multinomial, NDMultinomialOptions, __VA_ARGS__)

#endif
