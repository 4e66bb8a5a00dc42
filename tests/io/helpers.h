/* Files for the tests of formats. */
#ifndef TESTS_IO_HELPERS_H
#define TESTS_IO_HELPERS_H

#include "support.h"

/* The path of a file, called "given", that holds these bytes. */
const char *file_with(const void *bytes, size_t size);
const char *gzipped_file_with(const void *bytes, size_t size);
#define FILE_WITH(literal) file_with(literal, sizeof(literal) - 1)

size_t read_file(const char *path, char *bytes, size_t capacity);

/* The array as "only". */
NDDict *dict_of(NDArray *array);

/* The same dtypes, shapes, values and contexts, and for dicts the same names in the same order. */
void check_same_array(NDArray *actual, NDArray *expected);
void check_same_arrays(NDDict *actual, NDDict *expected);

#endif
