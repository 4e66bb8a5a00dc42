/* Working with OpenCL directly: your own kernels, and buffers that you and the library share.
 * The pointers here are <CL/cl.h>'s cl_context, cl_device_id, cl_command_queue and cl_mem. Those
 * that are returned are borrowed. */
#ifndef NDARRAY_OPENCL_H
#define NDARRAY_OPENCL_H

#include <ndarray/types.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are OpenCL's names */
struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;
struct _cl_mem;
/* NOLINTEND(bugprone-reserved-identifier) */

typedef struct NDOpenCLRunOptions {
    size_t size;
    const char *where;
    NDValues scalars;          /* at most 12, each converted to its parameter's type */
    NDShape global_size;       /* left out: a work-item for each element of the first output */
    NDShape local_size;        /* left out: the driver chooses */
    const char *build_options; /* for the compiler, such as "-DWIDTH=4" */
} NDOpenCLRunOptions;
#define ND_DETAIL_DEFAULTS_NDOpenCLRunOptions

/* Queues the kernel of this name from OpenCL C source, in order with all other work on its arrays.
 * Its pointer parameters take the inputs and then the outputs, each dense and row-major, and its
 * other parameters take the scalars. It may read its outputs, but must not write its inputs. The
 * first call with a source waits for the compiler, whose log is in the error if it fails. The
 * kernel has no gradient, unless nd_autograd_function gives it one. */
ND_API NDStatus nd_opencl_run(const char *source, const char *name, NDList inputs, NDList outputs,
                              const NDOpenCLRunOptions *options);
#define nd_opencl_run(...) ND_DETAIL_CALL(4, nd_opencl_run, NDOpenCLRunOptions, __VA_ARGS__)

/* The library's context for a gpu(i). It lasts as long as the process. */
ND_API struct _cl_context *nd_opencl_context(NDContext ctx, const NDCallOptions *options);
#define nd_opencl_context(...) ND_DETAIL_CALL(1, nd_opencl_context, NDCallOptions, __VA_ARGS__)

/* The one device of that context. */
ND_API struct _cl_device_id *nd_opencl_device(NDContext ctx, const NDCallOptions *options);
#define nd_opencl_device(...) ND_DETAIL_CALL(1, nd_opencl_device, NDCallOptions, __VA_ARGS__)

/* The device's in-order queue, once all earlier calls have put their work on it. Commands that you
 * enqueue now come after those, and before the work of later calls. So ask again each time. */
ND_API struct _cl_command_queue *nd_opencl_queue(NDContext ctx, const NDCallOptions *options);
#define nd_opencl_queue(...) ND_DETAIL_CALL(1, nd_opencl_queue, NDCallOptions, __VA_ARGS__)

typedef struct NDOpenCLBufferOptions {
    size_t size;
    const char *where;
    int64_t *offset; /* receives where the array starts, in elements; needed unless that is 0 */
} NDOpenCLBufferOptions;
#define ND_DETAIL_DEFAULTS_NDOpenCLBufferOptions

/* The buffer of a dense array, which may be longer than the array. It holds the array for as long
 * as that or a view of it lives. Like nd_opencl_queue, this lets earlier calls queue their work. */
ND_API struct _cl_mem *nd_opencl_buffer(NDArray *array, const NDOpenCLBufferOptions *options);
#define nd_opencl_buffer(...)                                                                      \
    ND_DETAIL_CALL(1, nd_opencl_buffer, NDOpenCLBufferOptions, __VA_ARGS__)

typedef struct NDOpenCLWrapOptions {
    size_t size;
    const char *where;
    NDDType dtype; /* left out: float32 */
    NDContext ctx;
    int64_t offset; /* where the array starts, in elements */
} NDOpenCLWrapOptions;
#define ND_DETAIL_DEFAULTS_NDOpenCLWrapOptions

/* A dense array over a buffer of yours, made in nd_opencl_context(ctx), with no copy. The library
 * retains the buffer while it needs it. A CL_MEM_READ_ONLY one gives a frozen array. Wrap a buffer
 * once, and take views of that: work on two wrappings is not ordered. */
ND_API NDArray *nd_opencl_wrap(struct _cl_mem *buffer, NDShape shape,
                               const NDOpenCLWrapOptions *options);
#define nd_opencl_wrap(...) ND_DETAIL_CALL(2, nd_opencl_wrap, NDOpenCLWrapOptions, __VA_ARGS__)

#endif
