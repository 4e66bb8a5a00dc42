/* The CPU back end, as the layers above see it. */
#ifndef CPU_CPU_H
#define CPU_CPU_H

#include "device/device.h"

/* Needs the library lock. Never fails. */
Device *cpu_device(void);

#endif
