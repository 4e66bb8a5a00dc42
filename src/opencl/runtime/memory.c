/* Creating and freeing a device's memory. */
#include "opencl/runtime/memory.h"

#include "base/memory.h"
#include "opencl/runtime/progress.h"

cl_mem memory_create(Driver *driver, size_t bytes) {
    cl_int status = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(driver->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    /* Some drivers compare the size with what is left. */
    status = status == CL_INVALID_BUFFER_SIZE ? CL_MEM_OBJECT_ALLOCATION_FAILURE : status;
    if (!driver_check_attempt(driver, status, "clCreateBuffer")) {
        driver->bytes_refused = bytes;
        return NULL;
    }
    driver->bytes_held += bytes;
    return memory;
}

bool memory_provide(Driver *driver, Buffer *buffer) {
    if (buffer->residence != NULL) {
        return true;
    }
    Residence *residence = allocate(sizeof *residence);
    if (residence != NULL && buffer->memory != NULL) {
        driver->bytes_held += buffer->capacity; /* the user's own */
    } else if (residence != NULL) {
        buffer->memory = memory_create(driver, buffer->capacity);
    }
    if (residence == NULL || buffer->memory == NULL) {
        free(residence);
        return false;
    }
    *residence = (Residence){.buffer = buffer};
    LIST_INSERT_HEAD(&driver->residences, residence, link);
    buffer->residence = residence;
    return true;
}

void memory_release(Driver *driver, Buffer *buffer) {
    Residence *residence = buffer->residence;
    if (residence != NULL) {
        LIST_REMOVE(residence, link);
        driver->bytes_held -= buffer->capacity;
    }
    if (buffer->memory != NULL) {
        clReleaseMemObject(buffer->memory);
    }
    free(residence);
    buffer->residence = NULL;
    buffer->memory = NULL;
}

bool memory_fill_with_nan(Driver *driver, cl_mem memory, size_t bytes) {
    const cl_uint pattern = UINT32_MAX;
    cl_int status = clEnqueueFillBuffer(driver->queue, memory, &pattern, sizeof pattern, 0,
                                        bytes - bytes % sizeof pattern, 0, NULL, NULL);
    return progress_note_command(driver, status, "filling a buffer with NaN");
}

/* The pool belongs to callers, who may hand one of these buffers out meanwhile. That is harmless:
 * its next task, which runs after this one, provides it anew. */
bool memory_reclaim(Driver *driver) {
    Residence *next = NULL;
    for (Residence *residence = LIST_FIRST(&driver->residences); residence != NULL;
         residence = next) {
        next = LIST_NEXT(residence, link);
        Buffer *buffer = residence->buffer;
        if (buffer->is_cached && !engine_is_using(&buffer->variable)) {
            memory_release(driver, buffer);
        }
    }
    return progress_finish(driver);
}
