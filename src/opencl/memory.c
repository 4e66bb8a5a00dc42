/* Creating and freeing a device's memory. */
#include "opencl/memory.h"

#include "base/memory.h"
#include "base/settings.h"
#include "opencl/progress.h"

static cl_mem create(Driver *driver, size_t bytes) {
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
        buffer->memory = create(driver, buffer->capacity);
    }
    if (residence == NULL || buffer->memory == NULL) {
        free(residence);
        return false;
    }
    *residence = (Residence){.buffer = buffer, .next = driver->residences};
    if (residence->next != NULL) {
        residence->next->previous = residence;
    }
    driver->residences = residence;
    buffer->residence = residence;
    return true;
}

void memory_release(Driver *driver, Buffer *buffer) {
    Residence *residence = buffer->residence;
    if (residence != NULL) {
        *(residence->previous != NULL ? &residence->previous->next : &driver->residences) =
            residence->next;
        if (residence->next != NULL) {
            residence->next->previous = residence->previous;
        }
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

static void scratch_release(Driver *driver, Scratch *scratch) {
    if (scratch->memory != NULL) {
        clReleaseMemObject(scratch->memory);
    }
    driver->bytes_held -= scratch->bytes;
    *scratch = (Scratch){NULL, 0};
}

/* Even a kernel that leaves it alone must be given one. */
bool memory_reserve(Driver *driver, Scratch *scratch, size_t bytes) {
    bytes = bytes > sizeof(cl_long2) ? bytes : sizeof(cl_long2);
    if (bytes > driver->device.largest_buffer) {
        return FAIL(
            ND_ERROR_MEMORY,
            "this needs %zu bytes of working memory, but %s allows at most %zu in one piece", bytes,
            driver->device.name, driver->device.largest_buffer);
    }
    if (bytes > scratch->bytes) {
        scratch_release(driver, scratch);
        scratch->memory = create(driver, bytes);
        if (scratch->memory == NULL) {
            return false;
        }
        scratch->bytes = bytes;
        driver->device.own_allocations++;
    }
    return !settings()->fills_with_nan || memory_fill_with_nan(driver, scratch->memory, bytes);
}

void memory_free_scratch(Driver *driver) {
    scratch_release(driver, &driver->scratch);
    scratch_release(driver, &driver->unfolded);
}

/* The pool belongs to callers, who may hand one of these buffers out meanwhile. That is harmless:
 * its next task, which runs after this one, provides it anew. */
bool memory_reclaim(Driver *driver) {
    Residence *next = NULL;
    for (Residence *residence = driver->residences; residence != NULL; residence = next) {
        next = residence->next;
        Buffer *buffer = residence->buffer;
        if (buffer->is_cached && !engine_is_using(&buffer->variable)) {
            memory_release(driver, buffer);
        }
    }
    memory_free_scratch(driver);
    return progress_finish(driver);
}
