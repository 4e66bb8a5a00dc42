/* Reading 16-bit and quantised weights in kernels. */
#ifndef OPENCL_WEIGHTS_WEIGHTS_H
#define OPENCL_WEIGHTS_WEIGHTS_H

#include "opencl/runtime/invocation.h"

/* source_begin, and then the names of the block formats. */
void source_begin_with_blocks(Text *source, bool uses_double);

#endif
