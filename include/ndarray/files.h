/* Loading and saving arrays: MXNet's .params, NumPy's .npy and .npz, safetensors, IDX, and tables
 * of numbers in CSV or TSV. GGUF files, and the index of sharded safetensors, can only be loaded.
 */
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
    NDContext ctx; /* where the arrays go; by default, the default context */
    NDNames names; /* loads only these arrays, or these columns of a table, in this order */
    NDDType dtype; /* converts every array; by default each keeps its own, and tables are float32 */

    /* The rest apply to tables. Other formats ignore them. */
    NDTableHeader header;
    int64_t skip_lines; /* the number of lines to skip at the top */
    int64_t max_rows;   /* the most rows of numbers to read; by default, all of them */
    char delimiter;     /* detected by default; ' ' means any run of spaces and tabs */
    char decimal;       /* the decimal mark, '.' or ','; the other may then group thousands */
    /* The encoding of the text, by a name that `iconv --list` shows. The default is UTF-8. */
    ND_DETAIL_ADDED const char *encoding;

    /* The arrays are frozen views of the file, on cpu(0), which the system reads as they are used.
     * The elements must be stored just as they are in memory, as in most .npy and safetensors
     * files. Nothing may shorten the file, or write to it, while they live. */
    ND_DETAIL_ADDED bool mapped;
} NDLoadOptions;
#define ND_DETAIL_DEFAULTS_NDLoadOptions

/* Loads a file's arrays, or a table's columns, into a dict. The format and any gzip compression are
 * recognised from the content. Arrays without names are called "0", "1" and so on. */
ND_API NDDict *nd_load(const char *path, const NDLoadOptions *options);
#define nd_load(...) ND_DETAIL_CALL(1, nd_load, NDLoadOptions, __VA_ARGS__)

/* Loads a file's only array, or the one that `.names` chooses. A table is loaded as a matrix of
 * shape (rows, columns). */
ND_API NDArray *nd_load_array(const char *path, const NDLoadOptions *options);
#define nd_load_array(...) ND_DETAIL_CALL(1, nd_load_array, NDLoadOptions, __VA_ARGS__)

typedef struct NDSaveOptions {
    size_t size;
    const char *where;
    bool compress; /* compresses an .npz file; to compress another format, end the name with .gz */
    ND_DETAIL_ADDED bool
        any_extension; /* one that is not ours is never an error, and gives .params */
} NDSaveOptions;
#define ND_DETAIL_DEFAULTS_NDSaveOptions

/* Waits for the arrays, and saves them in the format that the path's extension names: .npy, .npz,
 * .safetensors, .idx, .csv or .tsv, and otherwise MXNet's .params. The extension of an unsupported
 * format is an error, as is a misspelling of a supported one. Only .safetensors can hold a dict's
 * metadata, and saving it in another format is an error. The file is replaced atomically, so a
 * failure, a full disk or a killed process leaves the old file intact. */
ND_API NDStatus nd_save(const char *path, NDDict *arrays, const NDSaveOptions *options);
#define nd_save(...) ND_DETAIL_CALL(2, nd_save, NDSaveOptions, __VA_ARGS__)

/* Saves one array without a name, as nd_save does. */
ND_API NDStatus nd_save_array(const char *path, NDArray *array, const NDSaveOptions *options);
#define nd_save_array(...) ND_DETAIL_CALL(2, nd_save_array, NDSaveOptions, __VA_ARGS__)

#endif
