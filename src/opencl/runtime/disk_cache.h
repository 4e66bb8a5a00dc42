/* Files in the user's cache folder, each found by a text key. A file holds its whole key and a
 * checksum, and appears by renaming, so one that is damaged or half written is never believed. */
#ifndef OPENCL_RUNTIME_DISK_CACHE_H
#define OPENCL_RUNTIME_DISK_CACHE_H

#include <stdbool.h>
#include <stddef.h>

#define KERNEL_SUBFOLDER "kernels"
#define TUNING_SUBFOLDER "gemm"
#define ROUTE_SUBFOLDER "routes"
#define VERDICT_SUBFOLDER "verdicts"

/* The contents, with a zero after them, for the caller to free. NULL, with no fault, if there are
 * none. */
char *disk_cache_load(const char *subfolder, const char *key, size_t *size);

/* These record no fault, and leave the cause in errno. */
bool disk_cache_is_writable(const char *subfolder);
bool disk_cache_store(const char *subfolder, const char *key, const void *contents, size_t size);
bool disk_cache_remove(const char *subfolder, const char *key);

/* If the subfolder holds more than this, evicts the least recently read half of it. */
void disk_cache_trim(const char *subfolder, size_t most_bytes);

#endif
