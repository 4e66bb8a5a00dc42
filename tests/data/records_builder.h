/* Files for the tests of pictures, and for their fuzz targets. */
#ifndef TESTS_DATA_RECORDS_BUILDER_H
#define TESTS_DATA_RECORDS_BUILDER_H

#include <ndarray_data.h>
#include <string.h>

typedef struct FileBytes {
    unsigned char bytes[1 << 14];
    size_t size;
} FileBytes;

static const uint32_t record_magic = 0xCED7230AU;

static inline void add_bytes(FileBytes *file, const void *bytes, size_t size) {
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

static inline FileBytes bytes_of_picture(const char *path, NDArray *picture) {
    FileBytes file = {0};
    FILE *stream = nd_save_picture(path, picture) == ND_OK ? fopen(path, "rb") : NULL;
    if (stream != NULL) {
        file.size = fread(file.bytes, 1, sizeof file.bytes, stream);
        fclose(stream);
    }
    return file;
}

static inline void add_part(FileBytes *file, uint32_t kind, const void *bytes, size_t size) {
    add_bytes(file, (uint32_t[]){record_magic, kind << 29 | (uint32_t)size}, 8);
    add_bytes(file, bytes, size);
    add_bytes(file, "\0\0\0", -size % 4);
}

/* A record that is cut has the magic word twice in its heading. */
static inline void add_record(FileBytes *file, const float *labels, uint32_t count,
                              const FileBytes *picture, bool is_cut) {
    FileBytes record = {0};
    add_bytes(&record, &(uint32_t){count > 1 ? count : 0}, 4);
    add_bytes(&record, labels, 4);
    add_bytes(&record, (uint64_t[]){0, 0}, 16);
    add_bytes(&record, labels, count > 1 ? 4 * count : 0);
    add_bytes(&record, picture->bytes, picture->size);
    if (is_cut) {
        add_part(file, 1, record.bytes, 8);
        add_part(file, 2, record.bytes + 12, 4);
    }
    size_t start = is_cut ? 20 : 0;
    add_part(file, is_cut ? 3 : 0, record.bytes + start, record.size - start);
}

#endif
