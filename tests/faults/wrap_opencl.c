/* The library's calls of OpenCL and CLBlast, but for releases, whose failure leaves nothing to do.
 */
#include "faults/injection.h"

#include <CL/cl.h>

/* The library tries again after some of these, and not after others. */
static cl_int failure(void) {
    const cl_int statuses[] = {CL_OUT_OF_RESOURCES, CL_INVALID_OPERATION, CL_OUT_OF_HOST_MEMORY};
    return statuses[fault_ordinal() % 3];
}

static void *fail_into(cl_int *status) {
    if (status != NULL) {
        *status = failure();
    }
    return NULL;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the linker's names */
#define WRAP_STATUS(function, parameters, arguments)                                               \
    WRAP(FAULT_OPENCL, cl_int, function, parameters, arguments, failure())
#define WRAP_CREATION(Result, function, parameters, arguments)                                     \
    WRAP(FAULT_OPENCL, Result, function, parameters, arguments, fail_into(status))

WRAP_STATUS(clGetPlatformIDs, (cl_uint room, cl_platform_id *ids, cl_uint *count),
            (room, ids, count))
WRAP_STATUS(clGetDeviceIDs,
            (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
             cl_uint *count),
            (platform, type, room, ids, count))

#define WRAP_QUERY(function, Object)                                                               \
    WRAP_STATUS(function,                                                                          \
                (Object object, cl_uint property, size_t room, void *value, size_t *size),         \
                (object, property, room, value, size))
#define WRAP_DETAILED_QUERY(function, Object, Detail)                                              \
    WRAP_STATUS(                                                                                   \
        function,                                                                                  \
        (Object object, Detail detail, cl_uint property, size_t room, void *value, size_t *size),  \
        (object, detail, property, room, value, size))

WRAP_QUERY(clGetPlatformInfo, cl_platform_id)
WRAP_QUERY(clGetDeviceInfo, cl_device_id)
WRAP_QUERY(clGetEventInfo, cl_event)
WRAP_QUERY(clGetKernelInfo, cl_kernel)
WRAP_QUERY(clGetMemObjectInfo, cl_mem)
WRAP_QUERY(clGetProgramInfo, cl_program)
WRAP_DETAILED_QUERY(clGetKernelArgInfo, cl_kernel, cl_uint)
WRAP_DETAILED_QUERY(clGetKernelWorkGroupInfo, cl_kernel, cl_device_id)
WRAP_DETAILED_QUERY(clGetProgramBuildInfo, cl_program, cl_device_id)

typedef void (*ContextCallback)(const char *, const void *, size_t, void *);
typedef void (*BuildCallback)(cl_program, void *);

WRAP_CREATION(cl_context, clCreateContext,
              (const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
               ContextCallback callback, void *data, cl_int *status),
              (properties, count, ids, callback, data, status))
WRAP_CREATION(cl_command_queue, clCreateCommandQueue,
              (cl_context context, cl_device_id id, cl_bitfield properties, cl_int *status),
              (context, id, properties, status))
WRAP_CREATION(cl_mem, clCreateBuffer,
              (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status),
              (context, flags, size, host, status))
WRAP_CREATION(cl_program, clCreateProgramWithSource,
              (cl_context context, cl_uint count, const char **sources, const size_t *lengths,
               cl_int *status),
              (context, count, sources, lengths, status))
WRAP_CREATION(cl_program, clCreateProgramWithBinary,
              (cl_context context, cl_uint count, const cl_device_id *ids, const size_t *lengths,
               const unsigned char **binaries, cl_int *statuses, cl_int *status),
              (context, count, ids, lengths, binaries, statuses, status))
WRAP_CREATION(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *status),
              (program, name, status))
WRAP_CREATION(void *, clEnqueueMapBuffer,
              (cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags,
               size_t offset, size_t size, cl_uint count, const cl_event *awaited, cl_event *event,
               cl_int *status),
              (queue, memory, blocks, flags, offset, size, count, awaited, event, status))
WRAP_STATUS(clBuildProgram,
            (cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
             BuildCallback callback, void *data),
            (program, count, ids, options, callback, data))
WRAP_STATUS(clSetKernelArg, (cl_kernel kernel, cl_uint position, size_t size, const void *value),
            (kernel, position, size, value))
WRAP_STATUS(clRetainMemObject, (cl_mem memory), (memory))
WRAP_STATUS(clFlush, (cl_command_queue queue), (queue))
WRAP_STATUS(clFinish, (cl_command_queue queue), (queue))
WRAP_STATUS(clWaitForEvents, (cl_uint count, const cl_event *events), (count, events))
WRAP_STATUS(clEnqueueBarrierWithWaitList,
            (cl_command_queue queue, cl_uint count, const cl_event *awaited, cl_event *event),
            (queue, count, awaited, event))
WRAP_STATUS(clEnqueueMarkerWithWaitList,
            (cl_command_queue queue, cl_uint count, const cl_event *awaited, cl_event *event),
            (queue, count, awaited, event))
WRAP_STATUS(clEnqueueFillBuffer,
            (cl_command_queue queue, cl_mem memory, const void *pattern, size_t pattern_size,
             size_t offset, size_t size, cl_uint count, const cl_event *awaited, cl_event *event),
            (queue, memory, pattern, pattern_size, offset, size, count, awaited, event))
WRAP_STATUS(clEnqueueNDRangeKernel,
            (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
             const size_t *global, const size_t *local, cl_uint count, const cl_event *awaited,
             cl_event *event),
            (queue, kernel, dimensions, offset, global, local, count, awaited, event))
WRAP_STATUS(clEnqueueReadBuffer,
            (cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t size,
             void *host, cl_uint count, const cl_event *awaited, cl_event *event),
            (queue, memory, blocks, offset, size, host, count, awaited, event))
WRAP_STATUS(clEnqueueWriteBuffer,
            (cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t size,
             const void *host, cl_uint count, const cl_event *awaited, cl_event *event),
            (queue, memory, blocks, offset, size, host, count, awaited, event))

WRAP_STATUS(CLBlastOverrideParameters,
            (cl_device_id id, const char *kernel, int precision, size_t count, const char **names,
             const size_t *values),
            (id, kernel, precision, count, names, values))

#define WRAP_SIZE(function)                                                                        \
    WRAP_STATUS(                                                                                   \
        function,                                                                                  \
        (int layout, int turn_a, int turn_b, size_t m, size_t n, size_t k, size_t a_at,            \
         size_t a_step, size_t b_at, size_t b_step, size_t c_at, size_t c_step,                    \
         cl_command_queue *queue, size_t *bytes),                                                  \
        (layout, turn_a, turn_b, m, n, k, a_at, a_step, b_at, b_step, c_at, c_step, queue, bytes))
#define WRAP_PRODUCT(function, Number)                                                             \
    WRAP_STATUS(function,                                                                          \
                (int layout, int turn_a, int turn_b, size_t m, size_t n, size_t k, Number alpha,   \
                 cl_mem a, size_t a_at, size_t a_step, cl_mem b, size_t b_at, size_t b_step,       \
                 Number beta, cl_mem c, size_t c_at, size_t c_step, cl_command_queue *queue,       \
                 cl_event *event, cl_mem scratch),                                                 \
                (layout, turn_a, turn_b, m, n, k, alpha, a, a_at, a_step, b, b_at, b_step, beta,   \
                 c, c_at, c_step, queue, event, scratch))
#define WRAP_BATCH(function, Number)                                                               \
    WRAP_STATUS(function,                                                                          \
                (int layout, int turn_a, int turn_b, size_t m, size_t n, size_t k, Number alpha,   \
                 cl_mem a, size_t a_at, size_t a_step, size_t a_stride, cl_mem b, size_t b_at,     \
                 size_t b_step, size_t b_stride, Number beta, cl_mem c, size_t c_at,               \
                 size_t c_step, size_t c_stride, size_t batch, cl_command_queue *queue,            \
                 cl_event *event),                                                                 \
                (layout, turn_a, turn_b, m, n, k, alpha, a, a_at, a_step, a_stride, b, b_at,       \
                 b_step, b_stride, beta, c, c_at, c_step, c_stride, batch, queue, event))

WRAP_SIZE(CLBlastSGemmTempBufferSize)
WRAP_SIZE(CLBlastDGemmTempBufferSize)
WRAP_PRODUCT(CLBlastSgemmWithTempBuffer, float)
WRAP_PRODUCT(CLBlastDgemmWithTempBuffer, double)
WRAP_BATCH(CLBlastSgemmStridedBatched, float)
WRAP_BATCH(CLBlastDgemmStridedBatched, double)
/* NOLINTEND(bugprone-reserved-identifier) */
