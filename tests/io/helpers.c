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

void check_same_array(NDArray *actual, NDArray *expected) {
    ck_assert_int_eq(nd_dtype(actual), nd_dtype(expected));
    ck_assert(nd_context_equal(nd_context(actual), nd_context(expected)));
    check_shape(__FILE__, __LINE__, actual, nd_shape(expected));
    double *values = read_doubles(expected);
    check_values(__FILE__, __LINE__, actual, (NDValues){(size_t)nd_size(expected), values}, 0);
    free(values);
}

void check_same_arrays(NDDict *actual, NDDict *expected) {
    ck_assert_int_eq(nd_dict_size(actual), nd_dict_size(expected));
    for (int64_t item = 0; item < nd_dict_size(expected); item++) {
        const char *name = nd_dict_name(expected, item);
        ck_assert_str_eq(nd_dict_name(actual, item), name);
        check_same_array(nd_dict_get(actual, name), nd_dict_get(expected, name));
    }
}
