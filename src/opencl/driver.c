/* A device's context, queue and working memory. */
#include "opencl/driver.h"

#include <stdio.h>

enum {
    COMMANDS_PER_MARKER = 64
};

static const cl_int all_indices_good = INT32_MAX;

static const char *error_name(cl_int status) {
#define NAME(constant)                                                                             \
    case constant:                                                                                 \
        return #constant
    switch (status) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_BUFFER_SIZE);
        NAME(CL_INVALID_KERNEL_ARGS);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_WORK_ITEM_SIZE);
    default:
        return "an error";
    }
#undef NAME
}

bool driver_check(const Driver *driver, cl_int status, const char *action) {
    bool lacks_memory =
        status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
    return status == CL_SUCCESS ||
           FAIL(lacks_memory ? ND_ERROR_MEMORY : ND_ERROR_DEVICE, "%s gave %s (%d) on %s", action,
                error_name(status), status, driver->device.description);
}

/* Each piece is made only if it is missing, so a failed attempt can be taken up again. */
bool driver_open(Driver *driver) {
    cl_int status = CL_SUCCESS;
    if (driver->context == NULL) {
        const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                    (cl_context_properties)driver->platform, 0};
        driver->context = clCreateContext(properties, 1, &driver->id, NULL, NULL, &status);
    }
    if (status == CL_SUCCESS && driver->queue == NULL) {
        driver->queue = clCreateCommandQueue(driver->context, driver->id, 0, &status);
    }
    if (status == CL_SUCCESS && driver->status == NULL) {
        cl_int initial = all_indices_good;
        driver->status = clCreateBuffer(driver->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                        sizeof initial, &initial, &status);
    }
    return driver_check(driver, status, "opening the device");
}

bool driver_create_buffer(Driver *driver, size_t bytes, cl_mem *memory) {
    cl_int status = CL_SUCCESS;
    *memory = clCreateBuffer(driver->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
        status == CL_INVALID_BUFFER_SIZE) {
        return device_fail_memory(&driver->device, bytes);
    }
    return driver_check(driver, status, "clCreateBuffer");
}

bool driver_reserve_scratch(Driver *driver, size_t bytes) {
    if (bytes <= driver->scratch_bytes) {
        return true;
    }
    cl_mem larger = NULL;
    if (!driver_create_buffer(driver, bytes, &larger)) {
        return false;
    }
    if (driver->scratch != NULL) {
        clReleaseMemObject(driver->scratch);
    }
    driver->scratch = larger;
    driver->scratch_bytes = bytes;
    return true;
}

/* Waiting for the marker before the newest keeps the device busy all the while. */
bool driver_pace(Driver *driver) {
    if (++driver->commands_since_marker < COMMANDS_PER_MARKER) {
        return true;
    }
    driver->commands_since_marker = 0;
    cl_event previous = driver->marker;
    driver->marker = NULL;
    cl_int status = clEnqueueMarkerWithWaitList(driver->queue, 0, NULL, &driver->marker);
    clFlush(driver->queue);
    if (previous != NULL) {
        status = status == CL_SUCCESS ? clWaitForEvents(1, &previous) : status;
        clReleaseEvent(previous);
    }
    return driver_check(driver, status, "waiting for earlier kernels");
}

static bool read_bytes(Driver *driver, cl_mem memory, size_t offset, size_t bytes, void *into) {
    cl_int status =
        clEnqueueReadBuffer(driver->queue, memory, CL_TRUE, offset, bytes, into, 0, NULL, NULL);
    return driver_check(driver, status, "reading a kernel's status");
}

bool driver_check_indices(Driver *driver, const Kernel *kernel) {
    cl_int bad_element = all_indices_good;
    const Operand *indices = kernel_index_check(kernel).indices;
    if (indices != NULL &&
        !read_bytes(driver, driver->status, 0, sizeof bad_element, &bad_element)) {
        return false;
    }
    if (indices == NULL || bad_element == all_indices_good) {
        return true;
    }
    cl_int status = clEnqueueWriteBuffer(driver->queue, driver->status, CL_TRUE, 0,
                                         sizeof all_indices_good, &all_indices_good, 0, NULL, NULL);
    size_t size = nd_dtype_size(indices->dtype);
    size_t position = (size_t)layout_position(&indices->layout, bad_element);
    Scalar stored = {0};
    return driver_check(driver, status, "clearing a kernel's status") &&
           read_bytes(driver, indices->buffer->memory, position * size, size, &stored) &&
           kernel_fail_index(
               kernel, scalar_to_double(indices->dtype, element_read(indices->dtype, &stored, 0)));
}

void driver_flush(void *driver) {
    cl_command_queue queue = ((Driver *)driver)->queue;
    if (queue != NULL) {
        clFlush(queue);
    }
}
