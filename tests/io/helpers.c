/* Writing and reading small files whole. */
#include "io/helpers.h"

#include <zlib.h>

static const char *write_file(const void *bytes, size_t size, const char *mode) {
    const char *path = scratch_path("given");
    gzFile file = gzopen(path, mode);
    REQUIRE(gzwrite(file, bytes, (unsigned)size) == (int)size && gzclose(file) == Z_OK,
            "cannot write %s", path);
    return path;
}

/* zlib's mode "wT" writes the bytes as they are. */
const char *file_with(const void *bytes, size_t size) {
    return write_file(bytes, size, "wT");
}

const char *gzipped_file_with(const void *bytes, size_t size) {
    return write_file(bytes, size, "w");
}

size_t read_file(const char *path, char *bytes, size_t capacity) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file != NULL, "cannot open %s", path);
    size_t size = fread(bytes, 1, capacity, file);
    fclose(file);
    return size;
}

NDDict *dict_of(NDArray *array) {
    NDDict *arrays = nd_dict();
    nd_dict_set(arrays, "only", array);
    return arrays;
}
