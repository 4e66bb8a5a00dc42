/* Loading and saving arrays. */
#ifndef NDARRAY_FILES_H
#define NDARRAY_FILES_H

#include <ndarray/dict.h>

typedef struct NDLoadOptions {
    size_t size;
    const char *where;
    NDContext ctx; /* left out: the default context */
} NDLoadOptions;
#define ND_DETAIL_DEFAULTS_NDLoadOptions

/* Every array of an MXNet .params file or an IDX file, plain or gzipped; the content tells which.
 * Arrays that were saved without names are called "0", "1" and so on. */
ND_API NDDict *nd_load(const char *path, const NDLoadOptions *options);
#define nd_load(...) ND_DETAIL_CALL(1, nd_load, NDLoadOptions, __VA_ARGS__)

/* The array of a file that holds exactly one. */
ND_API NDArray *nd_load_array(const char *path, const NDLoadOptions *options);
#define nd_load_array(...) ND_DETAIL_CALL(1, nd_load_array, NDLoadOptions, __VA_ARGS__)

typedef struct NDSaveOptions {
    size_t size;
    const char *where;
} NDSaveOptions;
#define ND_DETAIL_DEFAULTS_NDSaveOptions

/* Waits for the arrays, and writes them in MXNet's .params format. The file is replaced atomically:
 * a failure, a full disk or a kill leaves the old one whole. */
ND_API NDStatus nd_save(const char *path, NDDict *arrays, const NDSaveOptions *options);
#define nd_save(...) ND_DETAIL_CALL(2, nd_save, NDSaveOptions, __VA_ARGS__)

#endif
