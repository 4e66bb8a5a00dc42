/* Loading and saving arrays: MXNet's .params, NumPy's .npy and .npz, safetensors, IDX, and tables
 * of numbers in CSV or TSV. */
#ifndef NDARRAY_FILES_H
#define NDARRAY_FILES_H

#include <ndarray/dict.h>

typedef enum NDTableHeader {
    ND_HEADER_DETECT = 0,
    ND_HEADER_PRESENT = 1, /* the first line below any titles names the columns */
    ND_HEADER_ABSENT = 2,  /* the first line is already data */
} NDTableHeader;

typedef struct NDLoadOptions {
    size_t size;
    const char *where;
    NDContext ctx; /* left out: the default context */
    NDNames names; /* only these arrays, or columns of a table, in this order */
    NDDType dtype; /* converts every array; left out, each keeps its own, and a table is float32 */

    /* For tables. Other formats ignore these. */
    NDTableHeader header;
    int64_t skip_lines; /* at the top */
    int64_t max_rows;   /* of numbers; left out, all */
    char delimiter;     /* ' ' means any run of spaces and tabs */
    char decimal;       /* '.' or ','; the other one may then group thousands */
} NDLoadOptions;
#define ND_DETAIL_DEFAULTS_NDLoadOptions

/* A file's arrays, or a table's columns. The content tells the format, and whether it is gzipped.
 * Those that have no names are called "0", "1" and so on. */
ND_API NDDict *nd_load(const char *path, const NDLoadOptions *options);
#define nd_load(...) ND_DETAIL_CALL(1, nd_load, NDLoadOptions, __VA_ARGS__)

/* A file's only array, or the one that `.names` chooses, or a table as (rows, columns). */
ND_API NDArray *nd_load_array(const char *path, const NDLoadOptions *options);
#define nd_load_array(...) ND_DETAIL_CALL(1, nd_load_array, NDLoadOptions, __VA_ARGS__)

typedef struct NDSaveOptions {
    size_t size;
    const char *where;
    bool compress; /* an .npz file's arrays; for other formats, end the name with .gz */
} NDSaveOptions;
#define ND_DETAIL_DEFAULTS_NDSaveOptions

/* Waits for the arrays, and writes them in the format that the name ends with: .npy, .npz,
 * .safetensors, .idx, .csv or .tsv, and otherwise MXNet's .params. Another format's ending, or a
 * slip for one of these, is an error. So is metadata, but in .safetensors. The file is replaced
 * atomically: a failure, a full disk or a kill leaves the old one whole. */
ND_API NDStatus nd_save(const char *path, NDDict *arrays, const NDSaveOptions *options);
#define nd_save(...) ND_DETAIL_CALL(2, nd_save, NDSaveOptions, __VA_ARGS__)

/* The same for one array, with no name. */
ND_API NDStatus nd_save_array(const char *path, NDArray *array, const NDSaveOptions *options);
#define nd_save_array(...) ND_DETAIL_CALL(2, nd_save_array, NDSaveOptions, __VA_ARGS__)

#endif
