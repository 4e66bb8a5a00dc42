/* A checkpoint's checksum. This needs the library lock, and waits for the array. */
#ifndef TRAIN_CHECKSUM_H
#define TRAIN_CHECKSUM_H

#include "ndarray/dict_object.h"

/* The CRC-32 of an entry's name, dtype, shape and elements, as docs/files.md lays them out. A
 * checkpoint keeps the sum of these, since some formats reorder their entries. */
bool entry_checksum(const DictEntry *entry, uint64_t *checksum);

#endif
