/* An array's elements, as the binary formats store them: dense and row-major. */
#ifndef IO_FORMATS_ELEMENTS_H
#define IO_FORMATS_ELEMENTS_H

#include "io/common/formats.h"

typedef struct StoredType {
    NDDType dtype; /* that it is loaded as */
    unsigned size; /* less than the dtype's for an integer that widens */
    bool is_unsigned;
    bool is_big_endian;
} StoredType;

StoredType stored_as_it_is(NDDType dtype);

/* The size is 1, 2, 4 or 8 bytes. */
StoredType stored_integer(size_t size, bool is_unsigned);

/* As shape_check, but it blames the file. */
bool check_stored_shape(const NDShape *shape);

/* The next elements, in the dtype and on the device that were asked for. */
Array *elements_read(Input *input, const Load *load, const NDShape *shape, StoredType type);

/* mapping.c: the same, for a file that is known to hold them, and is to be mapped. */
Array *elements_map(Input *input, const Load *load, const NDShape *shape, StoredType type);

bool elements_write(Output *output, Array *array, bool is_big_endian);

#endif
