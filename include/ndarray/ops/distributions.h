/* Further samplers, samplers whose parameters are arrays, and densities. */
#ifndef NDARRAY_OPS_DISTRIBUTIONS_H
#define NDARRAY_OPS_DISTRIBUTIONS_H

#include <ndarray/random.h>

/* How many failures come before k successes, each of probability p, as floats. */
ND_API NDArray *nd_random_negative_binomial(double k, double p, NDShape shape,
                                            const NDRandomOptions *options);
#define nd_random_negative_binomial(...)                                                           \
    ND_DETAIL_CALL(3, nd_random_negative_binomial, NDRandomOptions, __VA_ARGS__)

/* The same, with the mean mu and the variance mu + alpha * mu^2. */
ND_API NDArray *nd_random_generalized_negative_binomial(double mu, double alpha, NDShape shape,
                                                        const NDRandomOptions *options);
#define nd_random_generalized_negative_binomial(...)                                               \
    ND_DETAIL_CALL(3, nd_random_generalized_negative_binomial, NDRandomOptions, __VA_ARGS__)

/* Gamma samples with data's shape, and by default its dtype and context. */
ND_API NDArray *nd_random_gamma_like(NDArray *data, double alpha, double beta,
                                     const NDRandomOptions *options);
#define nd_random_gamma_like(...)                                                                  \
    ND_DETAIL_CALL(3, nd_random_gamma_like, NDRandomOptions, __VA_ARGS__)

/* The same for exponential samples. As in MXNet, this one takes the rate and not the mean. */
ND_API NDArray *nd_random_exponential_like(NDArray *data, double lam,
                                           const NDRandomOptions *options);
#define nd_random_exponential_like(...)                                                            \
    ND_DETAIL_CALL(2, nd_random_exponential_like, NDRandomOptions, __VA_ARGS__)

/* The same for Poisson samples. */
ND_API NDArray *nd_random_poisson_like(NDArray *data, double lam, const NDRandomOptions *options);
#define nd_random_poisson_like(...)                                                                \
    ND_DETAIL_CALL(2, nd_random_poisson_like, NDRandomOptions, __VA_ARGS__)

/* The same for negative binomial samples. */
ND_API NDArray *nd_random_negative_binomial_like(NDArray *data, double k, double p,
                                                 const NDRandomOptions *options);
#define nd_random_negative_binomial_like(...)                                                      \
    ND_DETAIL_CALL(3, nd_random_negative_binomial_like, NDRandomOptions, __VA_ARGS__)

/* The same, for a mean and a dispersion. */
ND_API NDArray *nd_random_generalized_negative_binomial_like(NDArray *data, double mu, double alpha,
                                                             const NDRandomOptions *options);
#define nd_random_generalized_negative_binomial_like(...)                                          \
    ND_DETAIL_CALL(3, nd_random_generalized_negative_binomial_like, NDRandomOptions, __VA_ARGS__)

/* The parameters broadcast, and the result has their shape followed by `.shape`. One that is out of
 * range fails the result when that is read. */
typedef struct NDSampleOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDShape shape;   /* of the draws from each distribution; left out, one draw */
    NDDType dtype;   /* left out: that of `out`, else of the parameters */
    NDRandomKey key; /* left out: the next draw of the stream */
} NDSampleOptions;
#define ND_DETAIL_DEFAULTS_NDSampleOptions .out = ND_ABSENT,

/* Uniform samples. These three have gradients by their parameters. */
ND_API NDArray *nd_sample_uniform(NDArray *low, NDArray *high, const NDSampleOptions *options);
#define nd_sample_uniform(...) ND_DETAIL_CALL(2, nd_sample_uniform, NDSampleOptions, __VA_ARGS__)

/* Normal samples. */
ND_API NDArray *nd_sample_normal(NDArray *mu, NDArray *sigma, const NDSampleOptions *options);
#define nd_sample_normal(...) ND_DETAIL_CALL(2, nd_sample_normal, NDSampleOptions, __VA_ARGS__)

/* Exponential samples, where lam is the rate. */
ND_API NDArray *nd_sample_exponential(NDArray *lam, const NDSampleOptions *options);
#define nd_sample_exponential(...)                                                                 \
    ND_DETAIL_CALL(1, nd_sample_exponential, NDSampleOptions, __VA_ARGS__)

/* Gamma samples, where beta is the scale. These and the rest have no history. */
ND_API NDArray *nd_sample_gamma(NDArray *alpha, NDArray *beta, const NDSampleOptions *options);
#define nd_sample_gamma(...) ND_DETAIL_CALL(2, nd_sample_gamma, NDSampleOptions, __VA_ARGS__)

/* Poisson samples. */
ND_API NDArray *nd_sample_poisson(NDArray *lam, const NDSampleOptions *options);
#define nd_sample_poisson(...) ND_DETAIL_CALL(1, nd_sample_poisson, NDSampleOptions, __VA_ARGS__)

/* As nd_random_negative_binomial. */
ND_API NDArray *nd_sample_negative_binomial(NDArray *k, NDArray *p, const NDSampleOptions *options);
#define nd_sample_negative_binomial(...)                                                           \
    ND_DETAIL_CALL(2, nd_sample_negative_binomial, NDSampleOptions, __VA_ARGS__)

/* As nd_random_generalized_negative_binomial. */
ND_API NDArray *nd_sample_generalized_negative_binomial(NDArray *mu, NDArray *alpha,
                                                        const NDSampleOptions *options);
#define nd_sample_generalized_negative_binomial(...)                                               \
    ND_DETAIL_CALL(2, nd_sample_generalized_negative_binomial, NDSampleOptions, __VA_ARGS__)

typedef struct NDDensityOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool is_log;
} NDDensityOptions;
#define ND_DETAIL_DEFAULTS_NDDensityOptions .out = ND_ABSENT,

/* The uniform density. Each parameter has the samples' shape without their last axis. */
ND_API NDArray *nd_random_pdf_uniform(NDArray *sample, NDArray *low, NDArray *high,
                                      const NDDensityOptions *options);
#define nd_random_pdf_uniform(...)                                                                 \
    ND_DETAIL_CALL(3, nd_random_pdf_uniform, NDDensityOptions, __VA_ARGS__)

/* The normal density. */
ND_API NDArray *nd_random_pdf_normal(NDArray *sample, NDArray *mu, NDArray *sigma,
                                     const NDDensityOptions *options);
#define nd_random_pdf_normal(...)                                                                  \
    ND_DETAIL_CALL(3, nd_random_pdf_normal, NDDensityOptions, __VA_ARGS__)

/* The gamma density. As in MXNet, beta is the rate here, though the samplers take the scale. */
ND_API NDArray *nd_random_pdf_gamma(NDArray *sample, NDArray *alpha, NDArray *beta,
                                    const NDDensityOptions *options);
#define nd_random_pdf_gamma(...)                                                                   \
    ND_DETAIL_CALL(3, nd_random_pdf_gamma, NDDensityOptions, __VA_ARGS__)

/* The exponential density, where lam is the rate. */
ND_API NDArray *nd_random_pdf_exponential(NDArray *sample, NDArray *lam,
                                          const NDDensityOptions *options);
#define nd_random_pdf_exponential(...)                                                             \
    ND_DETAIL_CALL(2, nd_random_pdf_exponential, NDDensityOptions, __VA_ARGS__)

/* The Poisson probability. */
ND_API NDArray *nd_random_pdf_poisson(NDArray *sample, NDArray *lam,
                                      const NDDensityOptions *options);
#define nd_random_pdf_poisson(...)                                                                 \
    ND_DETAIL_CALL(2, nd_random_pdf_poisson, NDDensityOptions, __VA_ARGS__)

/* The probability of so many failures before k successes. */
ND_API NDArray *nd_random_pdf_negative_binomial(NDArray *sample, NDArray *k, NDArray *p,
                                                const NDDensityOptions *options);
#define nd_random_pdf_negative_binomial(...)                                                       \
    ND_DETAIL_CALL(3, nd_random_pdf_negative_binomial, NDDensityOptions, __VA_ARGS__)

/* The same, for a mean and a dispersion. */
ND_API NDArray *nd_random_pdf_generalized_negative_binomial(NDArray *sample, NDArray *mu,
                                                            NDArray *alpha,
                                                            const NDDensityOptions *options);
#define nd_random_pdf_generalized_negative_binomial(...)                                           \
    ND_DETAIL_CALL(3, nd_random_pdf_generalized_negative_binomial, NDDensityOptions, __VA_ARGS__)

/* The Dirichlet density of (..., draws, classes), for an alpha of (..., classes). */
ND_API NDArray *nd_random_pdf_dirichlet(NDArray *sample, NDArray *alpha,
                                        const NDDensityOptions *options);
#define nd_random_pdf_dirichlet(...)                                                               \
    ND_DETAIL_CALL(2, nd_random_pdf_dirichlet, NDDensityOptions, __VA_ARGS__)

#endif
