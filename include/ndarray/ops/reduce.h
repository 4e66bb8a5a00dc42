/* Reductions. Reducing every axis gives shape (1,). Floats keep their dtype. Sums and products of
 * integers and bools are int64, and their means float32, unless `dtype` or `out` says otherwise. */
#ifndef NDARRAY_OPS_REDUCE_H
#define NDARRAY_OPS_REDUCE_H

#include <ndarray/types.h>

/* Give `axis` or `axes`; with neither, every axis is reduced. */
typedef struct NDReduceOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    NDAxes axes;
    bool keepdims;                 /* keep reduced axes, with extent 1 */
    bool exclude;                  /* reduce the axes that are not listed */
    ND_DETAIL_ADDED NDDType dtype; /* the result's */
} NDReduceOptions;
#define ND_DETAIL_DEFAULTS_NDReduceOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* The sum. Long sums stay accurate. */
ND_API NDArray *nd_sum(NDArray *data, const NDReduceOptions *options);
#define nd_sum(...) ND_DETAIL_CALL(1, nd_sum, NDReduceOptions, __VA_ARGS__)

/* The mean. One whose dtype is an integer is truncated. */
ND_API NDArray *nd_mean(NDArray *data, const NDReduceOptions *options);
#define nd_mean(...) ND_DETAIL_CALL(1, nd_mean, NDReduceOptions, __VA_ARGS__)

/* The product. */
ND_API NDArray *nd_prod(NDArray *data, const NDReduceOptions *options);
#define nd_prod(...) ND_DETAIL_CALL(1, nd_prod, NDReduceOptions, __VA_ARGS__)

/* The sum, taking NaN as 0. */
ND_API NDArray *nd_nansum(NDArray *data, const NDReduceOptions *options);
#define nd_nansum(...) ND_DETAIL_CALL(1, nd_nansum, NDReduceOptions, __VA_ARGS__)

/* The product, taking NaN as 1. */
ND_API NDArray *nd_nanprod(NDArray *data, const NDReduceOptions *options);
#define nd_nanprod(...) ND_DETAIL_CALL(1, nd_nanprod, NDReduceOptions, __VA_ARGS__)

/* log(sum(exp(data))), without overflow. Floats only. */
ND_API NDArray *nd_logsumexp(NDArray *data, const NDReduceOptions *options);
#define nd_logsumexp(...) ND_DETAIL_CALL(1, nd_logsumexp, NDReduceOptions, __VA_ARGS__)

/* 1 if any element is not 0, and otherwise 0. */
ND_API NDArray *nd_any(NDArray *data, const NDReduceOptions *options);
#define nd_any(...) ND_DETAIL_CALL(1, nd_any, NDReduceOptions, __VA_ARGS__)

/* 1 if no element is 0, and otherwise 0. */
ND_API NDArray *nd_all(NDArray *data, const NDReduceOptions *options);
#define nd_all(...) ND_DETAIL_CALL(1, nd_all, NDReduceOptions, __VA_ARGS__)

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
    int ord;           /* 1 or 2 */
    NDDType out_dtype; /* the input is cast to it first */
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
    /* Left out: that of `out`, else the input's (float32 for bool and 16-bit floats). */
    NDDType dtype;
} NDArgmaxOptions;
#define ND_DETAIL_DEFAULTS_NDArgmaxOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* The position of the first greatest element, or of the first NaN. A dtype that cannot hold every
 * position is an error. */
ND_API NDArray *nd_argmax(NDArray *data, const NDArgmaxOptions *options);
#define nd_argmax(...) ND_DETAIL_CALL(1, nd_argmax, NDArgmaxOptions, __VA_ARGS__)

/* The same for the least element. */
ND_API NDArray *nd_argmin(NDArray *data, const NDArgmaxOptions *options);
#define nd_argmin(...) ND_DETAIL_CALL(1, nd_argmin, NDArgmaxOptions, __VA_ARGS__)

typedef struct NDVarOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    NDAxes axes;
    bool keepdims;
    int ddof; /* the divisor is the count less this; PyTorch's default is 1 */
} NDVarOptions;
#define ND_DETAIL_DEFAULTS_NDVarOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* The variance. Floats only. */
ND_API NDArray *nd_var(NDArray *data, const NDVarOptions *options);
#define nd_var(...) ND_DETAIL_CALL(1, nd_var, NDVarOptions, __VA_ARGS__)

/* The standard deviation. Floats only. */
ND_API NDArray *nd_std(NDArray *data, const NDVarOptions *options);
#define nd_std(...) ND_DETAIL_CALL(1, nd_std, NDVarOptions, __VA_ARGS__)

typedef struct NDMomentsOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    int axis;
    NDAxes axes;
    bool keepdims;
} NDMomentsOptions;
#define ND_DETAIL_DEFAULTS_NDMomentsOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* Both are NULL after a failure. */
typedef struct NDMoments {
    NDArray *mean;
    NDArray *variance;
} NDMoments;

/* The mean and the variance. Floats only. */
ND_API NDMoments nd_moments(NDArray *data, const NDMomentsOptions *options);
#define nd_moments(...) ND_DETAIL_CALL(1, nd_moments, NDMomentsOptions, __VA_ARGS__)

typedef struct NDCumsumOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;      /* left out: along the flattened array */
    NDDType dtype; /* the result's; left out, as for nd_sum */
} NDCumsumOptions;
#define ND_DETAIL_DEFAULTS_NDCumsumOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* Running sums, which stay accurate. */
ND_API NDArray *nd_cumsum(NDArray *data, const NDCumsumOptions *options);
#define nd_cumsum(...) ND_DETAIL_CALL(1, nd_cumsum, NDCumsumOptions, __VA_ARGS__)

/* Running products. Their gradient is right at zeros too. */
ND_API NDArray *nd_cumprod(NDArray *data, const NDCumsumOptions *options);
#define nd_cumprod(...) ND_DETAIL_CALL(1, nd_cumprod, NDCumsumOptions, __VA_ARGS__)

/* MXNet's name for nd_argmax along the second axis. */
ND_API NDArray *nd_argmax_channel(NDArray *data, const NDOptions *options);
#define nd_argmax_channel(...) ND_DETAIL_CALL(1, nd_argmax_channel, NDOptions, __VA_ARGS__)

typedef struct NDAllFiniteOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool init_output; /* if false, `.out` stays 0 once it is */
} NDAllFiniteOptions;
#define ND_DETAIL_DEFAULTS_NDAllFiniteOptions .out = ND_ABSENT, .init_output = true,

/* 1 if no element is NaN or infinite, and otherwise 0, as float32. */
ND_API NDArray *nd_all_finite(NDArray *data, const NDAllFiniteOptions *options);
#define nd_all_finite(...) ND_DETAIL_CALL(1, nd_all_finite, NDAllFiniteOptions, __VA_ARGS__)

#endif
