/* Finds the devices of every platform, once, and numbers them with real GPUs first. */
#include "opencl/opencl.h"

#include "base/memory.h"
#include "opencl/driver.h"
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

/* A property that a driver will not tell stays zero. */
#define QUERY(id, property, into) clGetDeviceInfo(id, property, sizeof(into), &(into), NULL)

/* A simulator may claim every type at once. */
static bool is_real_gpu(cl_device_type type) {
    return (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
}

static const char *type_name(cl_device_type type) {
    if (is_real_gpu(type)) {
        return "GPU";
    }
    return (type & CL_DEVICE_TYPE_CPU) != 0 ? "on the CPU" : "accelerator";
}

static void read_limits(Driver *driver) {
    cl_ulong largest_buffer = 0;
    cl_ulong memory_size = 0;
    cl_device_fp_config doubles = 0;
    cl_device_fp_config floats = 0;
    size_t item_limits[16] = {0};
    QUERY(driver->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_buffer);
    QUERY(driver->id, CL_DEVICE_GLOBAL_MEM_SIZE, memory_size);
    QUERY(driver->id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    QUERY(driver->id, CL_DEVICE_SINGLE_FP_CONFIG, floats);
    QUERY(driver->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_limits);
    driver->device.largest_buffer = largest_buffer;
    driver->device.memory_size = memory_size;
    driver->device.has_float64 = doubles != 0;
    driver->rounds_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    driver->largest_group = item_limits[0];
}

static void describe(Driver *driver, int number) {
    char device_name[LONGEST_NAME] = "";
    char platform_name[LONGEST_NAME] = "";
    QUERY(driver->id, CL_DEVICE_NAME, device_name);
    clGetPlatformInfo(driver->platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name,
                      NULL);
    Device *device = &driver->device;
    device->context = (NDContext){ND_DEVICE_GPU, number};
    snprintf(device->name, sizeof device->name, "gpu(%d)", number);
    snprintf(device->description, sizeof device->description, "gpu(%d): %.160s (OpenCL %s, %.100s)",
             number, device_name + strspn(device_name, " "), type_name(driver->type),
             platform_name);
}

static bool add_driver(cl_platform_id platform, cl_device_id id, cl_device_type type) {
    Driver *driver = allocate_zeroed(1, sizeof *driver);
    if (driver == NULL) {
        return false;
    }
    driver->platform = platform;
    driver->id = id;
    driver->type = type;
    driver->device.backend = &opencl_backend;
    driver->device.is_real_gpu = is_real_gpu(type);
    driver->device.lane.on_idle = driver_flush;
    driver->device.lane.owner = driver;
    read_limits(driver);
    describe(driver, driver_count);
    drivers[driver_count++] = driver;
    return true;
}

/* A platform that fails is passed over, so that it cannot hide one that works. */
static bool add_platform(cl_platform_id platform, bool real_gpus) {
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count) != CL_SUCCESS) {
        return true;
    }
    for (cl_uint item = 0; item < count && item < MOST_DEVICES; item++) {
        cl_device_type type = 0;
        cl_bool available = CL_FALSE;
        cl_bool has_compiler = CL_FALSE;
        QUERY(ids[item], CL_DEVICE_TYPE, type);
        QUERY(ids[item], CL_DEVICE_AVAILABLE, available);
        QUERY(ids[item], CL_DEVICE_COMPILER_AVAILABLE, has_compiler);
        bool wanted = available && has_compiler && is_real_gpu(type) == real_gpus;
        if (wanted && driver_count < MOST_DEVICES && !add_driver(platform, ids[item], type)) {
            return false;
        }
    }
    return true;
}

static bool discover(void) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS) {
        count = 0;
    }
    count = count < MOST_PLATFORMS ? count : MOST_PLATFORMS;
    bool complete = true;
    for (cl_uint item = 0; item < count && complete; item++) {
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

int opencl_device_count(void) {
    discovered = discovered || discover();
    return driver_count;
}

Device *opencl_device(int id) {
    int count = opencl_device_count();
    if (id >= 0 && id < count) {
        return &drivers[id]->device;
    }
    if (count == 0) {
        fault_record(ND_ERROR_CONTEXT,
                     "gpu(%d) needs an OpenCL driver, and none was found. Install your GPU's: "
                     "on Debian or Ubuntu, mesa-opencl-icd (AMD, Arm), intel-opencl-icd or "
                     "nvidia-opencl-icd; or pocl-opencl-icd, which runs on the CPU",
                     id);
    } else {
        fault_record(ND_ERROR_CONTEXT, "there is no gpu(%d): the last OpenCL device is %s", id,
                     drivers[count - 1]->device.description);
    }
    return NULL;
}
