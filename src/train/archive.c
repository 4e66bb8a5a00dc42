/* Naming a checkpoint's entries, and checking them when they are read. */
#include "train/archive.h"

#include "base/text.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

Archive archive_part(Dict *entries, const char *format, ...) {
    Archive archive = {entries};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(archive.prefix, sizeof archive.prefix, format, arguments);
    va_end(arguments);
    return archive;
}

bool archive_put(const Archive *archive, const char *name, Array *array) {
    OWNED Array *snapshot = array != NULL ? array_snapshot(array) : NULL;
    Text full = {0};
    text_append(&full, "%s%s", archive->prefix, name);
    bool is_put =
        snapshot != NULL && !full.failed && dict_set(archive->entries, full.characters, snapshot);
    free(full.characters);
    return is_put;
}

bool archive_put_values(const Archive *archive, const char *name, NDDType dtype, const void *values,
                        size_t count) {
    OWNED Array *array = array_from_values(values, count, dtype);
    return archive_put(archive, name, array);
}

Array *archive_find(const Archive *archive, const char *name) {
    Text full = {0};
    text_append(&full, "%s%s", archive->prefix, name);
    Array *array = !full.failed ? dict_find(archive->entries, full.characters) : NULL;
    free(full.characters);
    return array;
}

Array *archive_get(const Archive *archive, const char *name, const NDShape *shape) {
    Array *array = archive_find(archive, name);
    if (array == NULL) {
        return REFUSE(ND_ERROR_KEY, "it has no '%s%s'", archive->prefix, name);
    }
    return shape_equal(array_shape(array), shape)
               ? array
               : REFUSE(ND_ERROR_SHAPE, "its '%s%s' has shape %s, not %s", archive->prefix, name,
                        SHAPE_TEXT(array_shape(array)), SHAPE_TEXT(shape));
}

bool archive_get_values(const Archive *archive, const char *name, NDDType dtype, void *values,
                        size_t count) {
    Array *array = archive_get(archive, name, &ND_SHAPE((int64_t)count));
    if (array != NULL && array_dtype(array) != dtype) {
        return FAIL(ND_ERROR_DTYPE, "its '%s%s' is %s, not %s", archive->prefix, name,
                    nd_dtype_name(array_dtype(array)), nd_dtype_name(dtype));
    }
    return array != NULL && array_read(array, values);
}

Dict *archive_extract(const Archive *archive) {
    size_t length = strlen(archive->prefix);
    Dict *part = dict_create();
    for (size_t item = 0; item < archive->entries->count && part != NULL; item++) {
        const DictEntry *entry = archive->entries->entries[item];
        if (strncmp(entry->name, archive->prefix, length) == 0 &&
            !dict_set(part, entry->name + length, entry->array)) {
            dict_release(part);
            part = NULL;
        }
    }
    return part;
}

static uLong add_text(uLong crc, const char *text) {
    return crc32_z(crc, (const Bytef *)text, strlen(text) + 1);
}

/* Saved files depend on every byte that goes into this, so it never changes. */
bool entry_checksum(const DictEntry *entry, uint64_t *checksum) {
    Bytef *elements = array_read_new(entry->array);
    if (elements == NULL) {
        return false;
    }
    const NDShape *shape = array_shape(entry->array);
    NDDType dtype = array_dtype(entry->array);
    uLong crc = add_text(add_text(0, entry->name), nd_dtype_name(dtype));
    crc = crc32_z(crc, (const Bytef *)shape->dims, (size_t)shape->ndim * sizeof *shape->dims);
    *checksum = crc32_z(crc, elements, array_bytes(entry->array));
    free(elements);
    return true;
}
