/* Asking whether an array is ready, and being told when it is. */
#ifndef NDARRAY_INTEROP_READINESS_H
#define NDARRAY_INTEROP_READINESS_H

/* Waits, with the library lock released, for the callbacks whose arrays are ready by now. Inside a
 * callback it returns at once. */
void readiness_await_callbacks(void);

#endif
