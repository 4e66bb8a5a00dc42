/* Random numbers. They are counter-based, so a seed gives the same uniforms on every device. */
#ifndef NDARRAY_RANDOM_H
#define NDARRAY_RANDOM_H

#include <ndarray/types.h>

/* Restarts the process's one random stream. Without a call, the seed is 0. */
ND_API void nd_random_seed(uint64_t seed);

typedef struct NDRandomOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDType dtype; /* left out: that of `out`, else float32 */
    NDContext ctx; /* left out: that of `out`, else the default context */
} NDRandomOptions;
#define ND_DETAIL_DEFAULTS_NDRandomOptions .out = ND_ABSENT,

/* Samples from [low, high). */
ND_API NDArray *nd_random_uniform(double low, double high, NDShape shape,
                                  const NDRandomOptions *options);
#define nd_random_uniform(...) ND_DETAIL_CALL(3, nd_random_uniform, NDRandomOptions, __VA_ARGS__)

#endif
