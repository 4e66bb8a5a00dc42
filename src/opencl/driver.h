/* One OpenCL device and its in-order queue. After discovery, only the device's tasks call the
 * driver, one at a time, because some drivers are not thread-safe. */
#ifndef OPENCL_DRIVER_H
#define OPENCL_DRIVER_H

#include "device/device.h"
#include <CL/cl.h>

typedef struct Driver {
    Device device; /* first, so that each can be found from the other */
    cl_platform_id platform;
    cl_device_id id;
    cl_device_type type;
    size_t largest_group;
    bool rounds_division;

    /* Made by the first task. */
    cl_context context;
    cl_command_queue queue;
    cl_mem status; /* one int: the first element whose index was bad */
    cl_mem scratch;
    size_t scratch_bytes;
    void *compiled; /* a search tree of our kernels */

    cl_event marker;
    int commands_since_marker;
} Driver;

extern const Backend opencl_backend;

/* Fails, naming the action and the error, unless status is CL_SUCCESS. */
bool driver_check(const Driver *driver, cl_int status, const char *action);

bool driver_open(Driver *driver);
bool driver_create_buffer(Driver *driver, size_t bytes, cl_mem *memory);

/* Makes `scratch` at least this large. Kernels share it, since the queue runs them in order. */
bool driver_reserve_scratch(Driver *driver, size_t bytes);

/* Call after each command. It bounds the work that the driver has accepted but not finished. */
bool driver_pace(Driver *driver);

/* If the kernel checks indices, waits for it, and fails if one was bad. */
bool driver_check_indices(Driver *driver, const Kernel *kernel);

/* The lane's idle hook: hands queued commands to the device. */
void driver_flush(void *driver);

bool opencl_run_program(Driver *driver, const Kernel *kernel);
bool opencl_run_reduce(Driver *driver, const Kernel *kernel);
bool opencl_run_gemm(Driver *driver, const Kernel *kernel);
bool opencl_run_softmax(Driver *driver, const Kernel *kernel);
bool opencl_run_normalise(Driver *driver, const Kernel *kernel);
bool opencl_run_resolve(Driver *driver, const Kernel *kernel);
bool opencl_run_gather(Driver *driver, const Kernel *kernel);
bool opencl_run_scatter(Driver *driver, const Kernel *kernel);
bool opencl_run_scan(Driver *driver, const Kernel *kernel);
bool opencl_run_sort(Driver *driver, const Kernel *kernel);
bool opencl_run_convolution(Driver *driver, const Kernel *kernel);
bool opencl_run_window(Driver *driver, const Kernel *kernel);
void opencl_forget_gemm_kernels(void);

/* Sorts as KERNEL_SORT does, using a position's worth of scratch memory for each key, from its
 * start. */
bool opencl_sort_into(Driver *driver, const Operand *keys, bool descends, cl_mem target,
                      int64_t offset);

#endif
