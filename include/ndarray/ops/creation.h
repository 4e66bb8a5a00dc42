/* Making arrays. */
#ifndef NDARRAY_OPS_CREATION_H
#define NDARRAY_OPS_CREATION_H

#include <ndarray/types.h>

/* Left out, dtype and ctx are those of `out`, else of the input, else float32 on the default
 * context. */
typedef struct NDCreateOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDType dtype;
    NDContext ctx;
} NDCreateOptions;
#define ND_DETAIL_DEFAULTS_NDCreateOptions .out = ND_ABSENT,

/* A number for use as an operand: it has no axes, and takes its dtype and context from the other
 * operands. */
ND_API NDArray *nd_scalar(double value, const NDCallOptions *options);

/* What the macro calls, so that an int64 is not rounded to a double on its way. */
ND_API NDArray *nd_scalar_exact(long double value, const NDCallOptions *options);
#define nd_scalar(...) ND_DETAIL_CALL(1, nd_scalar_exact, NDCallOptions, __VA_ARGS__)

/* The given numbers in row-major order: nd_array(ND_VALUES(1, 2, 3, 4), ND_SHAPE(2, 2)). */
ND_API NDArray *nd_array(NDValues values, NDShape shape, const NDCreateOptions *options);
#define nd_array(...) ND_DETAIL_CALL(2, nd_array, NDCreateOptions, __VA_ARGS__)

/* A copy of row-major host memory that holds elements of `.dtype`: nothing is converted. `bytes`
 * must match the shape exactly. The memory may be reused as soon as the call returns. */
ND_API NDArray *nd_from_host(const void *source, size_t bytes, NDShape shape,
                             const NDCreateOptions *options);
#define nd_from_host(...) ND_DETAIL_CALL(3, nd_from_host, NDCreateOptions, __VA_ARGS__)

/* An array whose values are unspecified. */
ND_API NDArray *nd_empty(NDShape shape, const NDCreateOptions *options);
#define nd_empty(...) ND_DETAIL_CALL(1, nd_empty, NDCreateOptions, __VA_ARGS__)

/* All zeros. */
ND_API NDArray *nd_zeros(NDShape shape, const NDCreateOptions *options);
#define nd_zeros(...) ND_DETAIL_CALL(1, nd_zeros, NDCreateOptions, __VA_ARGS__)

/* All ones. */
ND_API NDArray *nd_ones(NDShape shape, const NDCreateOptions *options);
#define nd_ones(...) ND_DETAIL_CALL(1, nd_ones, NDCreateOptions, __VA_ARGS__)

/* One value throughout. */
ND_API NDArray *nd_full(NDShape shape, double value, const NDCreateOptions *options);

/* What the macro calls, so that an int64 is not rounded to a double on its way. */
ND_API NDArray *nd_full_exact(NDShape shape, long double value, const NDCreateOptions *options);
#define nd_full(...) ND_DETAIL_CALL(2, nd_full_exact, NDCreateOptions, __VA_ARGS__)

/* Zeros of data's shape. */
ND_API NDArray *nd_zeros_like(NDArray *data, const NDCreateOptions *options);
#define nd_zeros_like(...) ND_DETAIL_CALL(1, nd_zeros_like, NDCreateOptions, __VA_ARGS__)

/* Ones of data's shape. */
ND_API NDArray *nd_ones_like(NDArray *data, const NDCreateOptions *options);
#define nd_ones_like(...) ND_DETAIL_CALL(1, nd_ones_like, NDCreateOptions, __VA_ARGS__)

typedef struct NDArangeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDType dtype;
    NDContext ctx;
    double step;
    int64_t repeat; /* how many times each value appears */
} NDArangeOptions;
#define ND_DETAIL_DEFAULTS_NDArangeOptions .out = ND_ABSENT, .step = 1, .repeat = 1,

/* start, start + step, ... up to but not including stop. */
ND_API NDArray *nd_arange(double start, double stop, const NDArangeOptions *options);

/* What the macro calls, so that an int64 is not rounded to a double on its way. */
ND_API NDArray *nd_arange_exact(long double start, long double stop,
                                const NDArangeOptions *options);
#define nd_arange(...) ND_DETAIL_CALL(2, nd_arange_exact, NDArangeOptions, __VA_ARGS__)

typedef struct NDLinspaceOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDType dtype;
    NDContext ctx;
    bool endpoint; /* whether stop is the last value */
} NDLinspaceOptions;
#define ND_DETAIL_DEFAULTS_NDLinspaceOptions .out = ND_ABSENT, .endpoint = true,

/* num evenly spaced values. Integers truncate. */
ND_API NDArray *nd_linspace(double start, double stop, int64_t num,
                            const NDLinspaceOptions *options);

/* What the macro calls, so that an int64 is not rounded to a double on its way. */
ND_API NDArray *nd_linspace_exact(long double start, long double stop, int64_t num,
                                  const NDLinspaceOptions *options);
#define nd_linspace(...) ND_DETAIL_CALL(3, nd_linspace_exact, NDLinspaceOptions, __VA_ARGS__)

typedef struct NDEyeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDDType dtype;
    NDContext ctx;
    int64_t columns; /* 0: as many as there are rows */
    int64_t k;       /* which diagonal: above the main one if positive */
} NDEyeOptions;
#define ND_DETAIL_DEFAULTS_NDEyeOptions .out = ND_ABSENT,

/* Ones on a diagonal, and zeros elsewhere. */
ND_API NDArray *nd_eye(int64_t rows, const NDEyeOptions *options);
#define nd_eye(...) ND_DETAIL_CALL(1, nd_eye, NDEyeOptions, __VA_ARGS__)

/* Each element is its own index along the axis. */
ND_API NDArray *nd_iota(NDShape shape, int axis, const NDCreateOptions *options);
#define nd_iota(...) ND_DETAIL_CALL(2, nd_iota, NDCreateOptions, __VA_ARGS__)

/* data's extents, as int64 on its context. */
ND_API NDArray *nd_shape_array(NDArray *data, const NDOptions *options);
#define nd_shape_array(...) ND_DETAIL_CALL(1, nd_shape_array, NDOptions, __VA_ARGS__)

/* data's number of elements, as int64 of shape (1,). */
ND_API NDArray *nd_size_array(NDArray *data, const NDOptions *options);
#define nd_size_array(...) ND_DETAIL_CALL(1, nd_size_array, NDOptions, __VA_ARGS__)

#endif
