/* Moving values between arrays, devices and the host. These need the library lock; those that wait
 * release it meanwhile. */
#ifndef NDARRAY_INTEROP_TRANSFER_H
#define NDARRAY_INTEROP_TRANSFER_H

#include "ndarray/array.h"

/* target[...] = value, whatever the value's dtype and device. It broadcasts to the target's shape.
 */
bool array_assign(Array *target, Array *value);

/* The same for a value that the caller is about to release: if nothing else refers to it, the
 * target takes its buffer instead of a copy. */
bool array_assign_last_use(Array *target, Array *value);

/* The array itself if it is on that device, and otherwise a dense copy there. */
Array *array_on_device(Array *array, Device *device);

/* The array's source if that is dense, and otherwise a dense copy. */
Array *array_dense(Array *array);

Array *array_create_on_host(const NDShape *shape, NDDType dtype);

/* Waits for a host buffer, and gives its memory for the caller to fill before any other use. */
Array *array_for_filling(const NDShape *shape, NDDType dtype, void **memory);

/* The same, filled with a copy of a list of values. */
Array *array_from_values(const void *values, size_t count, NDDType dtype);

/* Waits, and copies the elements to the host in row-major order. */
bool array_read(Array *array, void *destination);

/* The same, into memory that the caller must free. */
void *array_read_new(Array *array);

bool array_wait(Array *array);

/* Whether the array is the whole of a dense buffer that nothing else refers to. */
bool array_is_spare(const Array *array);

#endif
