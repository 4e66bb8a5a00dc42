/* Operators that rearrange elements. Their results are values of their own, never views. */
#ifndef NDARRAY_SHAPING_H
#define NDARRAY_SHAPING_H

#include <ndarray/types.h>

typedef struct NDTransposeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDAxes axes; /* the new order; left out, the axes are reversed */
} NDTransposeOptions;
#define ND_DETAIL_DEFAULTS_NDTransposeOptions .out = ND_ABSENT,

/* Permutes the axes. Nothing is copied until one of the two arrays is written to. */
ND_API NDArray *nd_transpose(NDArray *data, const NDTransposeOptions *options);
#define nd_transpose(...) ND_DETAIL_CALL(1, nd_transpose, NDTransposeOptions, __VA_ARGS__)

/* Repeats data along new leading axes and along axes of extent 1. */
ND_API NDArray *nd_broadcast_to(NDArray *data, NDShape shape, const NDOptions *options);
#define nd_broadcast_to(...) ND_DETAIL_CALL(2, nd_broadcast_to, NDOptions, __VA_ARGS__)

/* Joins arrays along an existing axis. */
ND_API NDArray *nd_concat(NDList arrays, int axis, const NDOptions *options);
#define nd_concat(...) ND_DETAIL_CALL(2, nd_concat, NDOptions, __VA_ARGS__)

#endif
