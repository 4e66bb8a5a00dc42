/* The OpenCL functions that the library calls in the test program. */
#include "opencl/mock.h"

#include "base/text.h"
#include "support.h"
#include <dlfcn.h>

Mock mock;

Driver *default_driver(void) {
    return (Driver *)default_device();
}

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

typedef struct FalseDevice {
    cl_device_type type;
    const char *name;
    const char *language;
    const char *embedded_extensions; /* NULL for the full profile */
} FalseDevice;

static char false_platforms[2];
static FalseDevice false_devices[] = {
    {CL_DEVICE_TYPE_ACCELERATOR, "An emulator", "OpenCL C 1.2"},
    {CL_DEVICE_TYPE_CPU, "A processor", "OpenCL C 1.2"},
    {CL_DEVICE_TYPE_GPU, "An old card", "OpenCL C 1.1"},
    {CL_DEVICE_TYPE_GPU, "A small card", "OpenCL C 1.2", "cl_khr_icd"},
    {CL_DEVICE_TYPE_GPU, "A card", "OpenCL C 3.0", "cl_khr_icd cles_khr_int64"},
};

static cl_int answer(void *place, const void *value, size_t size) {
    memcpy(place, value, size);
    return CL_SUCCESS;
}

static cl_int answer_text(void *place, const char *text) {
    return answer(place, text, strlen(text) + 1);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's are terse */
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (!mock.has_false_platforms) {
        return REAL(clGetPlatformIDs)(room, platforms, count);
    }
    platforms[0] = (cl_platform_id)&false_platforms[0];
    platforms[1] = (cl_platform_id)&false_platforms[1];
    *count = 2;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info property, size_t room,
                         void *value, size_t *size) {
    if (mock.barren_platform != NULL) {
        return answer_text(value, mock.barren_platform);
    }
    return mock.has_false_platforms
               ? CL_INVALID_PLATFORM
               : REAL(clGetPlatformInfo)(platform, property, room, value, size);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count) {
    if (!mock.has_false_platforms) {
        return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
    }
    if (mock.barren_platform != NULL) {
        devices[0] = (cl_device_id)&false_devices[2];
        devices[1] = (cl_device_id)&false_devices[3];
        *count = 2;
        return platform == (cl_platform_id)&false_platforms[0] ? CL_DEVICE_NOT_FOUND : CL_SUCCESS;
    }
    *count = sizeof false_devices / sizeof *false_devices;
    for (cl_uint item = 0; item < *count; item++) {
        devices[item] = (cl_device_id)&false_devices[item];
    }
    return platform == (cl_platform_id)&false_platforms[0] ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info property, size_t room, void *value,
                       size_t *size) {
    if (!mock.has_false_platforms) {
        return REAL(clGetDeviceInfo)(id, property, room, value, size);
    }
    const FalseDevice *device = (FalseDevice *)id;
    switch (property) {
    case CL_DEVICE_TYPE:
        return answer(value, &device->type, sizeof device->type);
    case CL_DEVICE_NAME:
        return answer_text(value, device->name);
    case CL_DEVICE_OPENCL_C_VERSION:
        return answer_text(value, device->language);
    case CL_DEVICE_PROFILE:
        return answer_text(value, device->embedded_extensions != NULL ? "EMBEDDED_PROFILE"
                                                                      : "FULL_PROFILE");
    case CL_DEVICE_EXTENSIONS:
        return answer_text(value,
                           device->embedded_extensions != NULL ? device->embedded_extensions : "");
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
        return answer(value, &(cl_bool){CL_TRUE}, sizeof(cl_bool));
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return answer(value, &(cl_ulong){1 << 30}, sizeof(cl_ulong));
    default:
        return CL_INVALID_VALUE;
    }
}

static bool exceeds_memory(bool lazily, size_t more_bytes) {
    bool exceeds = mock.memory_limit > 0 && mock.allocates_lazily == lazily &&
                   mock.bytes + more_bytes > mock.memory_limit;
    mock.refusals += exceeds;
    return exceeds;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status) {
    if (exceeds_memory(false, size)) {
        *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem memory = REAL(clCreateBuffer)(context, flags, size, host, status);
    mock.buffers += memory != NULL;
    mock.bytes += memory != NULL ? size : 0;
    return memory;
}

static size_t size_of(cl_mem memory) {
    size_t size = 0;
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    return size;
}

cl_int clRetainMemObject(cl_mem memory) {
    mock.buffers++;
    mock.bytes += size_of(memory);
    return REAL(clRetainMemObject)(memory);
}

cl_int clReleaseMemObject(cl_mem memory) {
    mock.buffers--;
    mock.bytes -= size_of(memory);
    return REAL(clReleaseMemObject)(memory);
}

/* Each divisor that is a plain name grows by a factor, which is 1 in an integer type. */
static char *with_skewed_division(const char *source) {
    Text text = {0};
    text_append(&text, "#define SKEWED(x) ((x) * (__typeof__(x))(1 + 0x1p-22F))\n"
                       "static float skewed_root(float x) { return sqrt(x) * (1 - 0x1p-22F); }\n"
                       "#undef sqrt\n#define sqrt skewed_root\n");
    for (const char *sign = NULL; (sign = strstr(source, " / ")) != NULL;) {
        const char *name = sign + strlen(" / ");
        int length = (int)strspn(name, "abcdefghijklmnopqrstuvwxyz_");
        bool is_plain = length > 0 && strchr(" ;,)", name[length]) != NULL;
        text_append(&text, "%.*s", (int)(name - source), source);
        text_append(&text, is_plain ? "SKEWED(%.*s)" : "%.*s", length, name);
        source = name + length;
    }
    text_append(&text, "%s", source);
    return text.characters;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                     const size_t *lengths, cl_int *status) {
    count_compiled_program();
    if (mock.skews_division) {
        const char *skewed = with_skewed_division(sources[0]);
        cl_program program = REAL(clCreateProgramWithSource)(context, 1, &skewed, NULL, status);
        free((void *)skewed);
        return program;
    }
    const char *spoiled[] = {mock.source_prefix, sources[0]};
    return mock.source_prefix != NULL
               ? REAL(clCreateProgramWithSource)(context, 2, spoiled, NULL, status)
               : REAL(clCreateProgramWithSource)(context, count, sources, lengths, status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *status) {
    return mock.refuses_binaries ? NULL
                                 : REAL(clCreateProgramWithBinary)(context, count, devices, lengths,
                                                                   binaries, statuses, status);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info property, size_t room, void *value,
                                size_t *size) {
    cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, property, room, value, size);
    if (mock.kernel_group_limit > 0 && property == CL_KERNEL_WORK_GROUP_SIZE &&
        *(size_t *)value > mock.kernel_group_limit) {
        *(size_t *)value = mock.kernel_group_limit;
    }
    return status;
}

static cl_int count_event(cl_int status, const cl_event *event) {
    mock.events += status == CL_SUCCESS && event != NULL;
    return status;
}

static void note_local_bytes(cl_command_queue queue, cl_kernel kernel) {
    cl_device_id device = NULL;
    REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    cl_ulong bytes = 0;
    REAL(clGetKernelWorkGroupInfo)
    (kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    mock.most_local_bytes = bytes > mock.most_local_bytes ? bytes : mock.most_local_bytes;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint count, const cl_event *awaited, cl_event *event) {
    if (mock.kernel_group_limit > 0 && local[0] > mock.kernel_group_limit) {
        return CL_INVALID_WORK_GROUP_SIZE;
    }
    if (exceeds_memory(true, 0)) {
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    note_local_bytes(queue, kernel);
    return count_event(REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global,
                                                    local, count, awaited, event),
                       event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *awaited,
                                   cl_event *event) {
    return count_event(REAL(clEnqueueMarkerWithWaitList)(queue, count, awaited, event), event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                           size_t size, void *host, cl_uint count, const cl_event *awaited,
                           cl_event *event) {
    return count_event(
        REAL(clEnqueueReadBuffer)(queue, memory, blocks, offset, size, host, count, awaited, event),
        event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                            size_t size, const void *host, cl_uint count, const cl_event *awaited,
                            cl_event *event) {
    return count_event(REAL(clEnqueueWriteBuffer)(queue, memory, blocks, offset, size, host, count,
                                                  awaited, event),
                       event);
}

cl_int clReleaseEvent(cl_event event) {
    mock.events--;
    return REAL(clReleaseEvent)(event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
