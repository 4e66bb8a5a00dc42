/* Finding devices, and finishing their work before exit. These need the library lock. */
#ifndef NDARRAY_DEVICES_H
#define NDARRAY_DEVICES_H

#include "device/device.h"

/* ND_DEVICE_DEFAULT gives the thread's default context. */
Device *device_for_context(NDContext context);
Device *host_device(void);

/* The first of a list of the devices that have been asked for so far. It only ever grows. */
extern Device *devices_in_use;

/* Waits until every device is really idle, with the library lock released meanwhile. */
bool finish_all_work(void);

/* Call on any thread that is about to queue work. */
void lifecycle_watch_thread(void);

#endif
