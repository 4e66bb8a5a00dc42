/* Reading 16-bit and quantised weights in kernels. */
#ifndef OPENCL_PRODUCTS_WEIGHTS_H
#define OPENCL_PRODUCTS_WEIGHTS_H

#include "opencl/runtime/invocation.h"

/* source_begin, and then the names of the block formats. */
void source_begin_with_blocks(Text *source);

/* Copies (matrices, rows, columns) to a dense float32 target. Any positions choose the rows. */
bool opencl_widen(Driver *driver, const Operand *source, const Operand *positions,
                  const Operand *target);

#endif
