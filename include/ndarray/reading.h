/* Asking about an array, waiting for it, and reading its values. */
#ifndef NDARRAY_READING_H
#define NDARRAY_READING_H

#include <ndarray/error.h>
#include <stdio.h>

/* The extents; ndim is -1 on failure. Like the next three, it never waits. */
ND_API NDShape nd_shape(NDArray *array, const NDCallOptions *options);
#define nd_shape(...) ND_DETAIL_CALL(1, nd_shape, NDCallOptions, __VA_ARGS__)

/* The number of elements, or -1 on failure. */
ND_API int64_t nd_size(NDArray *array, const NDCallOptions *options);
#define nd_size(...) ND_DETAIL_CALL(1, nd_size, NDCallOptions, __VA_ARGS__)

/* The element type, or ND_DTYPE_INVALID on failure. */
ND_API NDDType nd_dtype(NDArray *array, const NDCallOptions *options);
#define nd_dtype(...) ND_DETAIL_CALL(1, nd_dtype, NDCallOptions, __VA_ARGS__)

/* Where the array lives; the type is ND_DEVICE_INVALID on failure. */
ND_API NDContext nd_context(NDArray *array, const NDCallOptions *options);
#define nd_context(...) ND_DETAIL_CALL(1, nd_context, NDCallOptions, __VA_ARGS__)

/* Waits until the array's values exist. Like every read, it fails if a kernel behind them did. */
ND_API NDStatus nd_wait(NDArray *array, const NDCallOptions *options);
#define nd_wait(...) ND_DETAIL_CALL(1, nd_wait, NDCallOptions, __VA_ARGS__)

/* Waits for all queued work, and reports the first kernel failure since the last nd_wait_all.
 * Element-wise results that nobody has read are not queued work: use nd_wait to time those. */
ND_API NDStatus nd_wait_all(const NDCallOptions *options);
#define nd_wait_all(...) ND_DETAIL_KEYWORDS_CALL(nd_wait_all, NDCallOptions, __VA_ARGS__)

/* Whether the values exist, or their kernel has failed. It starts them being computed, and never
 * waits. An OpenCL device must be asked, so the first answer there may be a needless false. */
ND_API bool nd_is_ready(NDArray *array, const NDCallOptions *options);
#define nd_is_ready(...) ND_DETAIL_CALL(1, nd_is_ready, NDCallOptions, __VA_ARGS__)

/* `error` is NULL if the values exist. It lasts until the callback returns. */
typedef void (*NDReadyCallback)(const NDError *error, void *user_data);

/* Calls back once, when the values that the array has now are ready. Callbacks run one at a time on
 * a thread of their own, and may use the library. nd_wait_all waits for them too. */
ND_API NDStatus nd_on_ready(NDArray *array, NDReadyCallback callback, void *user_data,
                            const NDCallOptions *options);
#define nd_on_ready(...) ND_DETAIL_CALL(3, nd_on_ready, NDCallOptions, __VA_ARGS__)

/* Waits, then copies the elements in row-major order and in the array's own dtype. `capacity` is
 * the size of `destination` in bytes. */
ND_API NDStatus nd_to_host(NDArray *array, void *destination, size_t capacity,
                           const NDCallOptions *options);
#define nd_to_host(...) ND_DETAIL_CALL(3, nd_to_host, NDCallOptions, __VA_ARGS__)

/* Waits, then gives the value of an array of one element, or NaN on failure. A double rounds an
 * int64 beyond 2^53, which nd_to_host gives exactly. */
ND_API double nd_asscalar(NDArray *array, const NDCallOptions *options);
#define nd_asscalar(...) ND_DETAIL_CALL(1, nd_asscalar, NDCallOptions, __VA_ARGS__)

typedef enum NDPrintStyle {
    ND_PRINT_MXNET = 0, /* the values, then a line with the shape and context */
    ND_PRINT_STR = 1,   /* NumPy's str(): only the values */
    ND_PRINT_REPR = 2,  /* NumPy's repr(), which can be pasted into Python */
} NDPrintStyle;

typedef struct NDPrintOptions {
    size_t size;
    const char *where;
    FILE *stream; /* NULL: standard output */
    NDPrintStyle style;
} NDPrintOptions;
#define ND_DETAIL_DEFAULTS_NDPrintOptions

/* Prints the values as NumPy's str() does, then a line such as "<NDArray 2x5 @cpu(0)>". */
ND_API NDStatus nd_print(NDArray *array, const NDPrintOptions *options);
#define nd_print(...) ND_DETAIL_CALL(1, nd_print, NDPrintOptions, __VA_ARGS__)

#endif
