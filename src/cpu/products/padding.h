/* Padding adds no term to a convolution's sums. The quick methods multiply it as zeros, which is
 * the same unless the other factor is infinite or NaN. */
#ifndef CPU_PRODUCTS_PADDING_H
#define CPU_PRODUCTS_PADDING_H

#include "device/kernel.h"

/* Sums again, without the padding, those results that it may have turned into NaN. */
void padding_repair(const Kernel *kernel);

#endif
