/* From OpenCL C to a program. The caller releases the result. A build that fails gives NULL, and
 * puts the compiler's log in the fault. */
#ifndef OPENCL_RUNTIME_COMPILER_H
#define OPENCL_RUNTIME_COMPILER_H

#include "opencl/runtime/driver.h"

cl_program build_from_source(Driver *driver, const char *source, const char *options);

/* For our own kernels: through the disk cache, whose troubles are never errors. */
cl_program build_through_cache(Driver *driver, const char *source);

/* The most work-items that a group of this kernel may have. */
bool kernel_group_limit(const Driver *driver, cl_kernel kernel, size_t *limit);
bool kernel_local_bytes(const Driver *driver, cl_kernel kernel, cl_ulong *bytes);

#endif
