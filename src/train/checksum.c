/* Saved files depend on every byte that goes into this, so it never changes. */
#include "train/checksum.h"

#include "ndarray/interop/transfer.h"
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static uLong add_text(uLong crc, const char *text) {
    return crc32_z(crc, (const Bytef *)text, strlen(text) + 1);
}

bool entry_checksum(const DictEntry *entry, uint64_t *checksum) {
    Bytef *elements = array_read_new(entry->array);
    if (elements == NULL) {
        return false;
    }
    const NDShape *shape = array_shape(entry->array);
    NDDType dtype = array_dtype(entry->array);
    uLong crc = add_text(add_text(0, entry->name), nd_dtype_name(dtype));
    crc = crc32_z(crc, (const Bytef *)shape->dims, (size_t)shape->ndim * sizeof *shape->dims);
    *checksum = crc32_z(crc, elements, (size_t)shape_size(shape) * nd_dtype_size(dtype));
    free(elements);
    return true;
}
