/* Copies between a device and the host. Large ones have a queue of their own, where they wait only
 * for the kernels that used their buffer, and so overlap the others. */
#ifndef OPENCL_RUNTIME_TRANSFER_H
#define OPENCL_RUNTIME_TRANSFER_H

#include "opencl/runtime/driver.h"

/* An upload is done once it is enqueued. A download waits. */
bool opencl_run_transfer(Driver *driver, const Kernel *kernel);

/* Enqueues a download. `event` is the address of a cl_event, which the caller releases. */
bool transfer_start_download(Driver *driver, const Kernel *kernel, void *event);

/* Call before a command of the compute queue uses the buffer. */
bool transfer_order_after_uploads(Driver *driver, const Buffer *buffer);

#endif
