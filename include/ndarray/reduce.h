/* Reductions. Reducing every axis gives shape (1,), and the dtype stays that of the input. */
#ifndef NDARRAY_REDUCE_H
#define NDARRAY_REDUCE_H

#include <ndarray/types.h>

/* Give `axis` or `axes`; with neither, every axis is reduced. */
typedef struct NDReduceOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    NDAxes axes;
    bool keepdims; /* keep reduced axes, with extent 1 */
    bool exclude;  /* reduce the axes that are not listed */
} NDReduceOptions;
#define ND_DETAIL_DEFAULTS_NDReduceOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* The sum. Long sums stay accurate. */
ND_API NDArray *nd_sum(NDArray *data, const NDReduceOptions *options);
#define nd_sum(...) ND_DETAIL_CALL(1, nd_sum, NDReduceOptions, __VA_ARGS__)

/* The mean. Integers truncate. */
ND_API NDArray *nd_mean(NDArray *data, const NDReduceOptions *options);
#define nd_mean(...) ND_DETAIL_CALL(1, nd_mean, NDReduceOptions, __VA_ARGS__)

/* The greatest element; NaN if there is one. */
ND_API NDArray *nd_max(NDArray *data, const NDReduceOptions *options);
#define nd_max(...) ND_DETAIL_CALL(1, nd_max, NDReduceOptions, __VA_ARGS__)

/* The least element; NaN if there is one. */
ND_API NDArray *nd_min(NDArray *data, const NDReduceOptions *options);
#define nd_min(...) ND_DETAIL_CALL(1, nd_min, NDReduceOptions, __VA_ARGS__)

typedef struct NDNormOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    NDAxes axes;
    bool keepdims;
    int ord; /* 1 or 2 */
} NDNormOptions;
#define ND_DETAIL_DEFAULTS_NDNormOptions .out = ND_ABSENT, .axis = ND_NO_AXIS, .ord = 2,

/* The L2 or L1 norm. Floats only. */
ND_API NDArray *nd_norm(NDArray *data, const NDNormOptions *options);
#define nd_norm(...) ND_DETAIL_CALL(1, nd_norm, NDNormOptions, __VA_ARGS__)

typedef struct NDArgmaxOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis; /* left out: the position in the flattened array */
    bool keepdims;
    NDDType
        dtype; /* left out: that of `out`, else the input's (float32 for bool and 16-bit floats) */
} NDArgmaxOptions;
#define ND_DETAIL_DEFAULTS_NDArgmaxOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* The position of the first greatest element, or of the first NaN. A dtype that cannot hold every
 * position is an error. */
ND_API NDArray *nd_argmax(NDArray *data, const NDArgmaxOptions *options);
#define nd_argmax(...) ND_DETAIL_CALL(1, nd_argmax, NDArgmaxOptions, __VA_ARGS__)

/* The same for the least element. */
ND_API NDArray *nd_argmin(NDArray *data, const NDArgmaxOptions *options);
#define nd_argmin(...) ND_DETAIL_CALL(1, nd_argmin, NDArgmaxOptions, __VA_ARGS__)

#endif
