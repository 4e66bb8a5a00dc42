/* Checking indices before a kernel uses them, so that its threads cannot fail. */
#ifndef CPU_KERNELS_INDICES_H
#define CPU_KERNELS_INDICES_H

#include "device/kernel.h"

/* Fails on the first index that kernel_index_check refuses. */
bool indices_check(const Kernel *kernel);

#endif
