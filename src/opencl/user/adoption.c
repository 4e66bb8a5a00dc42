/* Checking and retaining a cl_mem that the user gives. */
#include "opencl/runtime/kernels.h"

typedef struct Adoption {
    cl_mem memory;
    size_t bytes; /* up to the array's end */
    cl_mem_flags flags;
} Adoption;

static bool ask(const Driver *driver, cl_mem memory, cl_mem_info property, size_t size,
                void *into) {
    cl_int status = clGetMemObjectInfo(memory, property, size, into, NULL);
    return status != CL_INVALID_MEM_OBJECT
               ? driver_check(driver, status, "asking about the buffer")
               : FAIL(ND_ERROR_ARGUMENT, "this is not an OpenCL buffer");
}

static bool check_and_retain(Device *device, void *argument) {
    const Driver *driver = (Driver *)device;
    Adoption *adoption = argument;
    cl_context context = NULL;
    cl_mem_object_type type = 0;
    size_t size = 0;
    cl_mem memory = adoption->memory;
    if (!ask(driver, memory, CL_MEM_CONTEXT, sizeof(cl_context), &context) ||
        !ask(driver, memory, CL_MEM_TYPE, sizeof type, &type) ||
        !ask(driver, memory, CL_MEM_SIZE, sizeof size, &size) ||
        !ask(driver, memory, CL_MEM_FLAGS, sizeof(cl_mem_flags), &adoption->flags)) {
        return false;
    }
    if (type != CL_MEM_OBJECT_BUFFER || (adoption->flags & CL_MEM_WRITE_ONLY) != 0) {
        return FAIL(ND_ERROR_ARGUMENT, "this is not a buffer that kernels may read");
    }
    if (context != driver->context) {
        return FAIL(ND_ERROR_CONTEXT, "the buffer was not made in the nd_opencl_context of %s",
                    device->name);
    }
    if (size < adoption->bytes) {
        return FAIL(ND_ERROR_SHAPE, "the array needs %zu bytes, but the buffer has %zu",
                    adoption->bytes, size);
    }
    return driver_check(driver, clRetainMemObject(adoption->memory), "clRetainMemObject");
}

bool opencl_adopt_memory(Buffer *buffer, void *memory, bool *is_read_only) {
    Adoption adoption = {memory, buffer->capacity};
    if (!device_call(buffer->device, check_and_retain, &adoption)) {
        return false;
    }
    buffer->memory = memory;
    *is_read_only = (adoption.flags & CL_MEM_READ_ONLY) != 0;
    return true;
}
