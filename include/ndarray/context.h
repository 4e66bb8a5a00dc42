/* Devices, the default context, and what each device has done. */
#ifndef NDARRAY_CONTEXT_H
#define NDARRAY_CONTEXT_H

#include <ndarray/types.h>

/* The host. The only one is cpu(0). */
ND_API NDContext nd_cpu(int id);

/* The id-th OpenCL device: real GPUs first, then the others. Checked when it is first used. */
ND_API NDContext nd_gpu(int id);

/* gpu(id) if that is a real GPU, and otherwise cpu(0). */
ND_API NDContext nd_try_gpu(int id);

/* How many OpenCL devices there are, of any type. 0 when no driver is installed. */
ND_API int nd_num_gpus(void);

/* Whether both name the same device. A failed call's context equals nothing. */
ND_API bool nd_context_equal(NDContext left, NDContext right);

/* Reads "cpu", "gpu", "gpu:1" or "gpu(1)". */
ND_API NDContext nd_parse_context(const char *text, const NDCallOptions *options);
#define nd_parse_context(...) ND_DETAIL_CALL(1, nd_parse_context, NDCallOptions, __VA_ARGS__)

/* One line that says what a device really is, such as "gpu(0): NAME (OpenCL GPU, PLATFORM)". The
 * text lasts as long as the process. */
ND_API const char *nd_describe_context(NDContext ctx, const NDCallOptions *options);
#define nd_describe_context(...) ND_DETAIL_CALL(1, nd_describe_context, NDCallOptions, __VA_ARGS__)

/* Where this thread creates arrays: the innermost ND_CONTEXT, else NDARRAY_CONTEXT, else cpu(0). */
ND_API NDContext nd_default_context(void);

/* Sets this thread's default context, and returns the one to give to nd_context_end. */
ND_API NDContext nd_context_begin(NDContext ctx);

/* Restores this thread's default context. */
ND_API void nd_context_end(NDContext previous);

static inline void nd_detail_context_end(const NDContext *previous) {
    nd_context_end(*previous);
}

/* `ND_CONTEXT(ctx);` makes ctx this thread's default context until the closing brace. */
#define ND_CONTEXT(ctx) ND_DETAIL_GUARD(NDContext, nd_context_begin(ctx), nd_detail_context_end)

typedef enum NDCounter {
    ND_COUNTER_BYTES_IN_USE = 0,       /* held by arrays now */
    ND_COUNTER_BYTES_CACHED = 1,       /* waiting in the pool now */
    ND_COUNTER_PEAK_BYTES = 2,         /* the most that was ever in use */
    ND_COUNTER_POOL_REQUESTS = 3,      /* buffers taken from the pool */
    ND_COUNTER_SYSTEM_ALLOCATIONS = 4, /* buffers taken from the system or the driver */
    ND_COUNTER_KERNELS = 5,            /* kernels queued */
    ND_COUNTER_KERNEL_BUILDS = 6,      /* OpenCL programs of ours built so far */
    ND_COUNTER_BYTES_FROM_HOST = 7,    /* copied to this OpenCL device */
    ND_COUNTER_BYTES_TO_HOST = 8,      /* copied from this OpenCL device */
    ND_COUNTER_SOURCE_BUILDS = 9, /* of the builds, those that the disk cache could not spare */
    ND_COUNTER_LAUNCHES = 10,     /* kernels given to the driver; a call of CLBlast counts as one */
    ND_COUNTER_CALLER_WAITS = 11, /* reads, waits, and calls that found the queue full */
    ND_COUNTER_WORKER_WAITS = 12, /* times that the library's thread waited for the driver */
} NDCounter;

/* A device's counter, or -1 on failure. */
ND_API int64_t nd_counter(NDContext ctx, NDCounter counter, const NDCallOptions *options);
#define nd_counter(...) ND_DETAIL_CALL(2, nd_counter, NDCallOptions, __VA_ARGS__)

#define ND_NO_LIMIT INT64_MAX

/* Caps a device's arrays, cached buffers and kernels' working memory, together. Memory that you
 * wrapped does not count. The cache gives way first, and then a call that needs more fails with
 * ND_ERROR_MEMORY. Arrays that exist already stay. */
ND_API NDStatus nd_set_memory_limit(NDContext ctx, int64_t bytes, const NDCallOptions *options);
#define nd_set_memory_limit(...) ND_DETAIL_CALL(2, nd_set_memory_limit, NDCallOptions, __VA_ARGS__)

/* Caps the cached bytes alone: what is freed beyond that goes back to the system. */
ND_API NDStatus nd_set_cache_limit(NDContext ctx, int64_t bytes, const NDCallOptions *options);
#define nd_set_cache_limit(...) ND_DETAIL_CALL(2, nd_set_cache_limit, NDCallOptions, __VA_ARGS__)

/* Gives a device's cached buffers back to the system, after the work that still uses them. */
ND_API NDStatus nd_empty_cache(NDContext ctx, const NDCallOptions *options);
#define nd_empty_cache(...) ND_DETAIL_CALL(1, nd_empty_cache, NDCallOptions, __VA_ARGS__)

#endif
