/* Finds the devices of every platform, once, and numbers them with real GPUs first. */
#include "opencl/opencl.h"

#include "base/memory.h"
#include "opencl/runtime/host_state.h"
#include "opencl/runtime/progress.h"
#include <CL/cl_ext.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_PLATFORMS = 16,
    MOST_DEVICES = 64,
    LONGEST_NAME = 1024
};

static Driver *drivers[MOST_DEVICES];
static int driver_count;
static bool discovered;

/* How the latest device's queries went, and the last failure of the whole search. */
static bool has_answered;
static cl_int last_failure;

/* What the platforms were, and why each device was passed over, for when none is left. */
static char platform_names[LONGEST_PROPERTY];
static char refusals[2 * LONGEST_PROPERTY];

/* A property that a driver does not know stays zero. */
static void note_answer(cl_int status) {
    const bool means_none = status == CL_INVALID_VALUE || status == CL_INVALID_PLATFORM ||
                            status == CL_DEVICE_NOT_FOUND || status == CL_PLATFORM_NOT_FOUND_KHR;
    if (status != CL_SUCCESS && !means_none) {
        has_answered = false;
        last_failure = status;
    }
}

#define QUERY(id, property, into)                                                                  \
    note_answer(clGetDeviceInfo(id, property, sizeof(into), &(into), NULL))
#define QUERY_PLATFORM(platform, property, into)                                                   \
    note_answer(clGetPlatformInfo(platform, property, sizeof(into), &(into), NULL))

/* A simulator may claim every type at once. */
static bool is_real_gpu(cl_device_type type) {
    return (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
}

static const char *type_name(cl_device_type type) {
    if (is_real_gpu(type)) {
        return "GPU";
    }
    return (type & CL_DEVICE_TYPE_CPU) != 0 ? "CPU" : "accelerator";
}

static void read_memory_limits(Driver *driver) {
    cl_ulong largest_buffer = 0;
    cl_ulong memory_size = 0;
    cl_ulong local_bytes = 0;
    QUERY(driver->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_buffer);
    QUERY(driver->id, CL_DEVICE_GLOBAL_MEM_SIZE, memory_size);
    QUERY(driver->id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes);
    driver->device.largest_buffer = largest_buffer;
    driver->device.memory_size = memory_size;
    driver->limits.local_bytes = local_bytes;
}

/* A CPU driver with no vectors of its own, such as Mesa's, spreads work-items over them as a GPU
 * does. */
static void read_compute_limits(Driver *driver, cl_device_type type) {
    cl_device_fp_config doubles = 0;
    cl_device_fp_config floats = 0;
    size_t item_limits[16] = {0};
    size_t group_limit = 0;
    cl_uint compute_units = 0;
    cl_uint vector_width = 0;
    QUERY(driver->id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    QUERY(driver->id, CL_DEVICE_SINGLE_FP_CONFIG, floats);
    QUERY(driver->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_limits);
    QUERY(driver->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_limit);
    QUERY(driver->id, CL_DEVICE_MAX_COMPUTE_UNITS, compute_units);
    QUERY(driver->id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, vector_width);
    driver->device.has_float64 = doubles != 0;
    driver->limits.rounds_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    driver->limits.group = item_limits[0] < group_limit ? item_limits[0] : group_limit;
    driver->limits.compute_units = compute_units > 0 ? (int)compute_units : 1;
    driver->limits.vector_width = (int)vector_width;
    driver->is_serial = (type & ~CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU && vector_width > 1;
}

/* It lasts until the next call. */
static const char *extensions_of(cl_device_id id) {
    static char extensions[1 << 16];
    extensions[0] = '\0';
    QUERY(id, CL_DEVICE_EXTENSIONS, extensions);
    return extensions;
}

/* A GPU with many compute units has quick ones, and a CPU has no watchdog. A float32 sum of 8192
 * terms drifts by at most 0.025%, but llvmpipe stops a work-item after 65,535 turns of its loops.
 */
static void bound_launches(Driver *driver, const char *name) {
    Limits *limits = &driver->limits;
    int shift = driver->is_serial ? 34 : limits->compute_units >= 32 ? 30 : 28;
    limits->launch_terms = INT64_C(1) << shift;
    limits->longest_run = strstr(name, "llvmpipe") != NULL ? 512 : 8192;
}

/* Tiles gain nothing from local memory that is only global memory, as on Mali, where CLBlast has
 * kernels without it. */
static void choose_routes(Driver *driver) {
    char name[LONGEST_NAME] = "";
    cl_device_local_mem_type local_memory = CL_LOCAL;
    QUERY(driver->id, CL_DEVICE_NAME, name);
    QUERY(driver->id, CL_DEVICE_LOCAL_MEM_TYPE, local_memory);
    const char *extensions = extensions_of(driver->id);
    bool is_gpu = driver->device.is_real_gpu;
    driver->limits.unit = is_gpu ? find_matrix_unit(driver->id, name, extensions) : UNIT_NONE;
    driver->routes.prefers_clblast = is_gpu && local_memory == CL_GLOBAL;
    driver->limits.has_few_registers = is_gpu && strstr(extensions, "cl_intel_subgroups") != NULL;
    driver->routes.largest_tile = INT_MAX;
    bound_launches(driver, name);
}

static void describe(Driver *driver, cl_device_type type, int number) {
    char device_name[LONGEST_NAME] = "";
    char device_version[LONGEST_NAME] = "";
    char driver_version[LONGEST_NAME] = "";
    char platform_name[LONGEST_NAME] = "";
    char platform_version[LONGEST_NAME] = "";
    QUERY(driver->id, CL_DEVICE_NAME, device_name);
    QUERY(driver->id, CL_DEVICE_VERSION, device_version);
    QUERY(driver->id, CL_DRIVER_VERSION, driver_version);
    QUERY_PLATFORM(driver->platform, CL_PLATFORM_NAME, platform_name);
    QUERY_PLATFORM(driver->platform, CL_PLATFORM_VERSION, platform_version);
    Device *device = &driver->device;
    device->context = (NDContext){ND_DEVICE_GPU, number};
    snprintf(device->name, sizeof device->name, "gpu(%d)", number);
    driver->type = type_name(type);
    snprintf(device->description, sizeof device->description, "gpu(%d): %.160s (OpenCL %s, %.100s)",
             number, device_name + strspn(device_name, " "),
             (type & CL_DEVICE_TYPE_CPU) != 0 ? "on the CPU" : driver->type, platform_name);
    snprintf(driver->identity, sizeof driver->identity, "%.250s\n%.250s\n%.250s\n%.250s\n%.250s\n",
             device_name, device_version, driver_version, platform_name, platform_version);
}

static bool add_driver(cl_platform_id platform, cl_device_id id, cl_device_type type) {
    Driver *driver = allocate_zeroed(1, sizeof *driver);
    if (driver == NULL) {
        return false;
    }
    driver->platform = platform;
    driver->id = id;
    driver->device.backend = &opencl_backend;
    driver->device.is_real_gpu = is_real_gpu(type);
    driver->device.lane.on_idle = progress_flush;
    driver->device.lane.owner = driver;
    driver->device.pool = (Pool)UNLIMITED_POOL;
    read_memory_limits(driver);
    read_compute_limits(driver, type);
    choose_routes(driver);
    describe(driver, type, driver_count);
    if (has_answered) {
        drivers[driver_count++] = driver;
    } else {
        free(driver);
    }
    return true;
}

/* The embedded profile makes 64-bit integers optional, and every kernel uses them. */
static bool lacks_int64(cl_device_id id) {
    char profile[LONGEST_PROPERTY] = "";
    QUERY(id, CL_DEVICE_PROFILE, profile);
    return strcmp(profile, "EMBEDDED_PROFILE") == 0 &&
           strstr(extensions_of(id), "cles_khr_int64") == NULL;
}

/* Why the device cannot be used, or NULL. Mesa's old Clover driver, for one, lists GPUs that it
 * cannot compile OpenCL C 1.2 for, beside a driver that can. */
static const char *find_flaw(cl_device_id id) {
    cl_bool available = CL_FALSE;
    cl_bool has_compiler = CL_FALSE;
    cl_ulong memory_size = 0;
    char language[LONGEST_NAME] = "";
    QUERY(id, CL_DEVICE_AVAILABLE, available);
    QUERY(id, CL_DEVICE_COMPILER_AVAILABLE, has_compiler);
    QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, memory_size);
    QUERY(id, CL_DEVICE_OPENCL_C_VERSION, language);
    if (!available || memory_size == 0) {
        return "is not available";
    }
    if (!has_compiler || strstr(language, "OpenCL C 1.0") != NULL ||
        strstr(language, "OpenCL C 1.1") != NULL) {
        return "cannot compile OpenCL C 1.2";
    }
    return lacks_int64(id) ? "has no 64-bit integers (cles_khr_int64)" : NULL;
}

static bool is_usable(cl_device_id id) {
    const char *flaw = find_flaw(id);
    if (flaw != NULL) {
        char name[LONGEST_NAME] = "";
        QUERY(id, CL_DEVICE_NAME, name);
        size_t used = strlen(refusals);
        snprintf(refusals + used, sizeof refusals - used, " %.80s %s.", name, flaw);
    }
    return flaw == NULL;
}

static void note_platform(cl_platform_id platform) {
    char name[LONGEST_NAME] = "a nameless one";
    QUERY_PLATFORM(platform, CL_PLATFORM_NAME, name);
    size_t used = strlen(platform_names);
    snprintf(platform_names + used, sizeof platform_names - used, "%s%.60s", used > 0 ? ", " : "",
             name);
}

/* A platform or a device that fails is passed over, so that it cannot hide one that works. */
static bool add_platform(cl_platform_id platform, bool real_gpus) {
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count);
    note_answer(status);
    for (cl_uint item = 0; status == CL_SUCCESS && item < count && item < MOST_DEVICES; item++) {
        cl_device_type type = 0;
        has_answered = true;
        QUERY(ids[item], CL_DEVICE_TYPE, type);
        bool wanted = is_real_gpu(type) == real_gpus && is_usable(ids[item]);
        if (wanted && driver_count < MOST_DEVICES && !add_driver(platform, ids[item], type)) {
            return false;
        }
    }
    return true;
}

static bool discover(void) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    last_failure = CL_SUCCESS;
    platform_names[0] = '\0';
    refusals[0] = '\0';
    cl_int status = clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    note_answer(status);
    count = status == CL_SUCCESS ? count : 0;
    count = count < MOST_PLATFORMS ? count : MOST_PLATFORMS;
    bool complete = true;
    for (cl_uint item = 0; item < count && complete; item++) {
        note_platform(platforms[item]);
        complete = add_platform(platforms[item], true);
    }
    for (cl_uint item = 0; item < count && complete; item++) {
        complete = add_platform(platforms[item], false);
    }
    while (!complete && driver_count > 0) {
        free(drivers[--driver_count]);
    }
    return complete;
}

/* Once a device has its number, it must keep it. Until then, a search that failed is repeated. */
int opencl_device_count(void) {
    static HostState host; /* too large for a small stack */
    if (!discovered) {
        host_state_save(&host);
        discovered = discover() && (driver_count > 0 || last_failure == CL_SUCCESS);
        host_state_restore(&host);
    }
    return driver_count;
}

Device *opencl_device(int id) {
    int count = opencl_device_count();
    if (id >= 0 && id < count) {
        return &drivers[id]->device;
    }
    if (count == 0 && last_failure != CL_SUCCESS) {
        fault_record(ND_ERROR_CONTEXT, "there is no gpu(%d): the OpenCL driver gave %s (%d)", id,
                     driver_error_name(last_failure), last_failure);
    } else if (count == 0 && platform_names[0] != '\0') {
        fault_record(ND_ERROR_CONTEXT,
                     "there is no gpu(%d): these OpenCL platforms gave no usable device: %s.%s %s",
                     id, platform_names, refusals,
                     strstr(platform_names, "rusticl") != NULL
                         ? "Rusticl lists only the drivers that RUSTICL_ENABLE names: set it to "
                           "radeonsi (AMD), iris (Intel), panfrost (Mali) or llvmpipe (the CPU)"
                         : "Check that the driver is the one for your GPU, and that you are in the "
                           "group render");
    } else if (count == 0) {
        fault_record(
            ND_ERROR_CONTEXT,
            "gpu(%d) needs an OpenCL driver, and none was found. Install your GPU's: "
            "on Debian or Ubuntu, mesa-opencl-icd (AMD, Arm, Intel), "
            "intel-opencl-icd or nvidia-opencl-icd; or pocl-opencl-icd, which runs on the CPU",
            id);
    } else {
        fault_record(ND_ERROR_CONTEXT, "there is no gpu(%d): the last OpenCL device is %s", id,
                     drivers[count - 1]->device.description);
    }
    return NULL;
}
