/* Convolutions in which each channel has a filter of its own, and so makes too small a product. */
#ifndef CPU_PRODUCTS_DEPTHWISE_H
#define CPU_PRODUCTS_DEPTHWISE_H

#include "device/kernel.h"

bool depthwise_suits(const Kernel *kernel);
bool depthwise_run(const Kernel *kernel);

#endif
