/* Arrays whose memory the user can reach too. These need the library lock. */
#ifndef NDARRAY_INTEROP_WRAPPING_H
#define NDARRAY_INTEROP_WRAPPING_H

#include "ndarray/array.h"

/* From now on the storage keeps its buffer. Its values may still be on their way. */
bool array_share(Array *array);

/* The user's memory, and how an array lies in it. */
typedef struct Foreign {
    Device *device;
    void *memory; /* an address on the host, and otherwise a cl_mem */
    Layout layout;
    NDDType dtype;
    bool is_frozen;
    void (*release)(void *argument); /* optional */
    void *argument;
} Foreign;

/* Sets a layout's strides, after checking that no position overflows. NULL means row-major. */
bool layout_from_foreign(Layout *layout, const NDShape *shape, const int64_t *strides);

/* An array, or a handle to one. If they fail, `release` is never called. */
Array *array_over_foreign(const Foreign *foreign);
NDArray *wrap_foreign(const Foreign *foreign);

#endif
