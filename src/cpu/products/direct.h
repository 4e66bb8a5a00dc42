/* The method of convolution that serves every shape and dtype. */
#ifndef CPU_PRODUCTS_DIRECT_H
#define CPU_PRODUCTS_DIRECT_H

#include "device/kernel.h"

bool direct_run(const Kernel *kernel);

#endif
