/* Taking a user's cl_mem. It needs the library lock. */
#ifndef NDARRAY_INTEROP_OPENCL_OBJECTS_H
#define NDARRAY_INTEROP_OPENCL_OBJECTS_H

#include "device/pool.h"

/* For Foreign.adopt. */
bool adopt_opencl_memory(Buffer *buffer, void *memory, bool *is_read_only);

#endif
