/* 3 by 3 convolutions in 16 multiplications for each 2 by 2 tile, in place of 36. */
#ifndef CPU_WINOGRAD_H
#define CPU_WINOGRAD_H

#include "device/kernel.h"

/* Whether the method applies to a convolution, and repays its transforms. */
bool winograd_suits(const Kernel *kernel);
bool winograd_run(const Kernel *kernel);

#endif
