/* The methods of convolution. */
#ifndef CPU_PRODUCTS_CONVOLUTION_H
#define CPU_PRODUCTS_CONVOLUTION_H

#include "device/kernel.h"

/* The direct method serves every shape and dtype. */
bool direct_run(const Kernel *kernel);

/* This is for channels that each have their own filter, which would make too small a product. */
bool depthwise_suits(const Kernel *kernel);
bool depthwise_run(const Kernel *kernel);

/* Winograd's method for 3 by 3 filters takes 16 multiplications for each 2 by 2 tile, not 36. */
bool winograd_suits(const Kernel *kernel);

/* Its transforms subtract neighbours, and can overflow where the true sums do not. Either way, and
 * with any input that is not finite, some result is not finite. It then sets `is_finite` to false,
 * and the output is of no use. */
bool winograd_run(const Kernel *kernel, bool *is_finite);

/* The methods multiply padding as zeros, which adds nothing unless the other factor is infinite or
 * NaN. This sums again, without the padding, the results that it may have turned into NaN. */
void padding_repair(const Kernel *kernel);

#endif
