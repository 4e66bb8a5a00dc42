/* Matrix products. Floats only; the 16-bit ones are multiplied and summed in float32. */
#ifndef NDARRAY_LINALG_H
#define NDARRAY_LINALG_H

#include <ndarray/types.h>

typedef struct NDDotOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool transpose_a; /* contract a's first axis instead */
    bool transpose_b; /* contract b's last axis instead */
} NDDotOptions;
#define ND_DETAIL_DEFAULTS_NDDotOptions .out = ND_ABSENT,

/* Contracts the last axis of a with the first axis of b. Two vectors give shape (1,). */
ND_API NDArray *nd_dot(NDArray *a, NDArray *b, const NDDotOptions *options);
#define nd_dot(...) ND_DETAIL_CALL(2, nd_dot, NDDotOptions, __VA_ARGS__)

#endif
