/* From OpenCL C to a program. The caller releases the result. A build that fails gives NULL, and
 * puts the compiler's log in the fault. */
#ifndef OPENCL_BUILD_H
#define OPENCL_BUILD_H

#include "opencl/driver.h"

cl_program build_from_source(Driver *driver, const char *source, const char *options);

/* For our own kernels: through the disk cache, whose troubles are never errors. */
cl_program build_through_cache(Driver *driver, const char *source);

#endif
