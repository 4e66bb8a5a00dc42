/* One part of a checkpoint: the entries of a dict whose names share a prefix. These need the
 * library lock. */
#ifndef TRAIN_ARCHIVE_H
#define TRAIN_ARCHIVE_H

#include "ndarray/dict_object.h"

typedef struct Archive {
    Dict *entries;
    char prefix[48];
} Archive;

Archive archive_part(Dict *entries, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Keeps the value that the array has now. NULL, from a failure, gives false. */
bool archive_put(const Archive *archive, const char *name, Array *array);
bool archive_put_values(const Archive *archive, const char *name, NDDType dtype, const void *values,
                        size_t count);

/* Borrowed; NULL, with no fault, if it is not there. */
Array *archive_find(const Archive *archive, const char *name);

/* Borrowed. Fails unless it is there, with this shape. */
Array *archive_get(const Archive *archive, const char *name, const NDShape *shape);

/* Also fails on another dtype. */
bool archive_get_values(const Archive *archive, const char *name, NDDType dtype, void *values,
                        size_t count);

/* The part's entries, without the prefix. */
Dict *archive_extract(const Archive *archive);

/* The CRC-32 of an entry's name, dtype, shape and elements, as docs/files.md lays them out. A
 * checkpoint keeps the sum of these, since some formats reorder their entries. */
bool entry_checksum(const DictEntry *entry, uint64_t *checksum);

#endif
