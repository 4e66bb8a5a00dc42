/* 3 by 3 convolutions in 16 multiplications for each 2 by 2 tile, in place of 36. */
#ifndef CPU_PRODUCTS_WINOGRAD_H
#define CPU_PRODUCTS_WINOGRAD_H

#include "device/kernel.h"

/* Whether the method applies to a convolution, and repays its transforms. */
bool winograd_suits(const Kernel *kernel);

/* Its transforms subtract neighbours, and can overflow where the true sums do not. Either way, and
 * with any input that is not finite, some result is not finite. It then sets `is_finite` to false,
 * and the output is of no use. */
bool winograd_run(const Kernel *kernel, bool *is_finite);

#endif
