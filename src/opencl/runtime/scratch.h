/* The working memory of kernels, which counts against the device's memory limit. Only its tasks
 * call these. */
#ifndef OPENCL_RUNTIME_SCRATCH_H
#define OPENCL_RUNTIME_SCRATCH_H

#include "opencl/runtime/driver.h"

enum {
    /* Bounds the padded copies of a product, and those of all queued batches together. */
    MOST_COPIED_BYTES = 1 << 28,
    /* Other work that can be done a piece at a time takes pieces of at most this. */
    MOST_PIECE_BYTES = 1 << 26,
};

/* Makes the scratch memory at least this large. Its contents are lost. */
bool memory_reserve(Driver *driver, size_t bytes);

/* Makes room for the buffers that CLBlast is about to create for a batch. */
bool memory_admit_copies(Driver *driver, size_t bytes);

/* The size for a piece of work: `most`, or less under a limit, though never uselessly small. It
 * leaves as much again for the kernels that a piece is handed to. */
size_t memory_allowance(const Driver *driver, size_t most);

/* After each kernel: frees what is large, unless kernels keep needing it. */
void memory_end_kernel(Driver *driver);

void memory_free_scratch(Driver *driver);

#endif
