/* What the kernels that check indices or gradients have found. It reaches the host without a wait:
 * see "Doubts" in engine/engine.h. */
#ifndef OPENCL_STATUS_STATUS_H
#define OPENCL_STATUS_STATUS_H

#include "opencl/runtime/driver.h"

/* Before such a kernel, or one that tests the records. */
bool status_open(Driver *driver);

/* After it: files its status in the slot's record, and starts to read that. */
bool status_file(Driver *driver, const Kernel *kernel, int slot);

/* Once the record has arrived, fails if the kernel found something bad. */
bool status_settle(Driver *driver, const Kernel *kernel, int slot, bool waits, bool *is_over);

#endif
