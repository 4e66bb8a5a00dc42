/* Between users' NDArray handles and arrays. These need the library lock. */
#ifndef NDARRAY_ARRAY_HANDLE_H
#define NDARRAY_ARRAY_HANDLE_H

#include "ndarray/array.h"

/* Takes over the reference. NULL gives NULL. */
NDArray *array_into_handle(Array *array);

/* A number from nd_scalar becomes a 0-d float32 array on the default context. */
Array *array_from_handle(NDArray *handle);

/* The same, for the few callers that take a quantised matrix too. */
Array *any_array_from_handle(NDArray *handle);

/* For an operator, which binds a number itself (see array_unbound), and may take such a matrix. */
Array *operand_from_handle(NDArray *handle);

/* NULL, with no fault, for a number, a quantised matrix or a bad handle. */
Array *array_if_handle_is_one(NDArray *handle);

/* For an array that is to be changed, which a number cannot be. */
Array *array_from_target_handle(NDArray *handle);

/* Whether the handle came from nd_scalar, and if so its number. Records no fault. */
bool handle_is_number(NDArray *handle, Number *number);

/* A 0-d constant. Fails if the dtype cannot hold the number. */
Array *array_from_number(Number number, NDDType dtype, Device *device);

/* Lets such a constant of a 16-bit float take part in arithmetic as a float32. */
void number_keep_digits(Array *number);

#endif
