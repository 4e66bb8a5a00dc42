/* A device's context and queues, and the errors that it reports. */
#include "opencl/runtime/driver.h"

const char *driver_error_name(cl_int status) {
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
        NAME(CL_INVALID_OPERATION);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_MEM_OBJECT);
        NAME(CL_INVALID_BUFFER_SIZE);
        NAME(CL_INVALID_BUILD_OPTIONS);
        NAME(CL_INVALID_KERNEL_NAME);
        NAME(CL_INVALID_KERNEL_ARGS);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_WORK_ITEM_SIZE);
    default:
        return "an error";
    }
#undef NAME
}

Driver *driver_of(Device *device) {
    if (device->is_host) {
        fault_record(ND_ERROR_CONTEXT, "this needs an OpenCL device, but got %s", device->name);
        return NULL;
    }
    return (Driver *)device;
}

bool driver_check(const Driver *driver, cl_int status, const char *action) {
    bool lacks_memory =
        status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
    return status == CL_SUCCESS ||
           FAIL(lacks_memory ? ND_ERROR_MEMORY : ND_ERROR_DEVICE, "%s gave %s (%d) on %s", action,
                driver_error_name(status), status, driver->device.description);
}

/* Many drivers allocate a buffer only when a command first uses it, and fail then. */
bool driver_check_attempt(Driver *driver, cl_int status, const char *action) {
    driver->lacked_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                            status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
    return driver_check(driver, status, action);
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
    if (status == CL_SUCCESS && driver->copy_queue == NULL) {
        driver->copy_queue = clCreateCommandQueue(driver->context, driver->id, 0, &status);
    }
    if (status == CL_SUCCESS && driver->status.word == NULL) {
        cl_int initial = all_indices_good;
        driver->status.word =
            clCreateBuffer(driver->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                           sizeof initial, &initial, &status);
    }
    return driver_check(driver, status, "opening the device");
}
