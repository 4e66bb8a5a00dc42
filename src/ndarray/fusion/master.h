/* Master copies: 16-bit arrays in float32, which keep the updates that are too small to show in the
 * arrays themselves. These need the library lock. */
#ifndef NDARRAY_FUSION_MASTER_H
#define NDARRAY_FUSION_MASTER_H

#include "ndarray/fusion/fusion.h"

static inline bool needs_master(const Array *array) {
    return dtype_widened(array_dtype(array)) != array_dtype(array);
}

/* For updates that have no optimizer to keep it: the array's part of a master that lives as long as
 * its storage. A write to the storage resets it, unless master_note_write follows. */
Array *master_of(const Array *array);
void master_note_write(const Array *array);

/* The array's value in at least float32. The master, which may be NULL, stands for each element
 * that is still its rounding. */
Register master_load(Fusion *fusion, Array *array, Array *master);

/* Stores to both. With a master, an element that was finite stays within the array's range, which
 * takes one of the program's constants. */
void master_store(Fusion *fusion, Array *array, Array *master, Register former, Register value);

#endif
