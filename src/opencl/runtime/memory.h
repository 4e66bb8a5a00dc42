/* A device's memory. Only its tasks call these. */
#ifndef OPENCL_RUNTIME_MEMORY_H
#define OPENCL_RUNTIME_MEMORY_H

#include "opencl/runtime/driver.h"

/* What the driver holds for a buffer. */
typedef struct Residence {
    Buffer *buffer;
    uint64_t last_use; /* it is free after so many commands of the compute queue */
    uint64_t arrival;  /* the last upload of the copy queue that wrote it */
    LIST_ENTRY(Residence) link;
} Residence;

static inline Residence *residence_of(const Buffer *buffer) {
    return buffer->residence;
}

/* Adds the bytes to those held. */
cl_mem memory_create(Driver *driver, size_t bytes);

/* Gives the buffer its memory and its residence, if it lacks them. */
bool memory_provide(Driver *driver, Buffer *buffer);
void memory_release(Driver *driver, Buffer *buffer);
bool memory_fill_with_nan(Driver *driver, cl_mem memory, size_t bytes);

/* Waits for the device, and frees the buffers that no array needs. */
bool memory_reclaim(Driver *driver);

#endif
