/* The OpenCL functions that the library calls in the test program. */
#include "opencl/mock.h"

#include "base/text.h"
#include "support.h"
#include <clblast_c.h>
#include <dlfcn.h>
#include <stdio.h>

Mock mock;

Driver *default_driver(void) {
    return (Driver *)default_device();
}

bool can_build_attention(void) {
    const Driver *driver = default_driver();
    return driver->is_serial || strstr(driver->identity, "PoCL") == NULL;
}

bool has_large_groups(void) {
    const Driver *driver = default_driver();
    return driver->limits.group >= 64 && strstr(driver->identity, "llvmpipe") == NULL;
}

/* An emulated kernel must not meet the real one in the cache. */
void emulate_unit(MatrixUnit unit) {
    Driver *driver = default_driver();
    size_t length = strlen(driver->identity);
    snprintf(driver->identity + length, sizeof driver->identity - length, "emulated\n");
    driver->is_serial = false;
    driver->limits.unit = unit;
    mock.emulated_unit = unit;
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

static char *with_replacement(const char *source, const char *old, const char *replacement) {
    const char *place = strstr(source, old);
    Text text = {0};
    if (place != NULL) {
        text_append(&text, "%.*s%s%s", (int)(place - source), source, replacement,
                    place + strlen(old));
    }
    return text.characters;
}

/* The vendor's file says which instruction it is, and its own definition is then left out. */
static char *with_emulation(const char *source) {
    static char emulations[1 << 14];
    FILE *file = fopen("tests/opencl/emulations.cl", "r");
    REQUIRE(file != NULL, "the emulations are not in this folder");
    emulations[fread(emulations, 1, sizeof emulations - 1, file)] = '\0';
    fclose(file);
    Text text = {0};
    text_append(&text, "#define UNIT %d\n%s#if 0", mock.emulated_unit, emulations);
    char *emulated = with_replacement(source, "#ifndef MATRIX_INSTRUCTION", text.characters);
    free(text.characters);
    return emulated;
}

/* NULL if it stays as it is. */
static char *changed_source(const char *source) {
    if (mock.skews_division) {
        return with_skewed_division(source);
    }
    char *emulated = mock.emulated_unit != UNIT_NONE ? with_emulation(source) : NULL;
    char *mistaken = mock.mistake[0] != NULL
                         ? with_replacement(emulated != NULL ? emulated : source, mock.mistake[0],
                                            mock.mistake[1])
                         : NULL;
    if (mistaken == NULL) {
        return emulated;
    }
    free(emulated);
    return mistaken;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                     const size_t *lengths, cl_int *status) {
    count_compiled_program();
    const char *changed = count == 1 && lengths == NULL ? changed_source(sources[0]) : NULL;
    if (changed != NULL) {
        cl_program program = REAL(clCreateProgramWithSource)(context, 1, &changed, NULL, status);
        free((void *)changed);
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
    size_t groups = local != NULL ? global[0] / local[0] : 0;
    mock.most_groups = groups > mock.most_groups ? groups : mock.most_groups;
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
    mock.blocking_reads += blocks;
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

CLBlastStatusCode CLBlastSgemmWithTempBuffer(
    CLBlastLayout layout, CLBlastTranspose a_form, CLBlastTranspose b_form, size_t rows,
    size_t columns, size_t depth, float alpha, cl_mem a, size_t a_offset, size_t a_leading,
    cl_mem b, size_t b_offset, size_t b_leading, float beta, cl_mem c, size_t c_offset,
    size_t c_leading, cl_command_queue *queue, cl_event *event, cl_mem scratch) {
    return mock.skips_clblast
               ? (CLBlastStatusCode)mock.clblast_status
               : REAL(CLBlastSgemmWithTempBuffer)(
                     layout, a_form, b_form, rows, columns, depth, alpha, a, a_offset, a_leading, b,
                     b_offset, b_leading, beta, c, c_offset, c_leading, queue, event, scratch);
}

cl_int clReleaseEvent(cl_event event) {
    mock.events--;
    return REAL(clReleaseEvent)(event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
