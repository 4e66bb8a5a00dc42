/* The OpenCL back end, as the layers above see it. These need the library lock. */
#ifndef OPENCL_OPENCL_H
#define OPENCL_OPENCL_H

#include "device/device.h"

int opencl_device_count(void);

/* gpu(id). Where there is no such device, the fault says what to install or which there are. */
Device *opencl_device(int id);

#endif
