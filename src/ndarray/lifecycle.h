/* Letting queued work end before the process does. */
#ifndef NDARRAY_LIFECYCLE_H
#define NDARRAY_LIFECYCLE_H

#include <stdbool.h>

/* Waits until every device is really idle, with the library lock released meanwhile. */
bool finish_all_work(void);

/* Call on any thread that is about to queue work. Needs the library lock. */
void lifecycle_watch_thread(void);

#endif
