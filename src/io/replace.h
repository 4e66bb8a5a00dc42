/* Saving bytes that are ready in memory. */
#ifndef IO_REPLACE_H
#define IO_REPLACE_H

#include <stdbool.h>
#include <stddef.h>

/* Atomically. A fault names the file. */
bool replace_file(const char *path, const void *bytes, size_t size);

#endif
