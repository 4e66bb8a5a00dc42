/* The extensions that nd_save refuses. MXNet's format has no extension of its own, so it is the
 * default, and without this check it would be written under a name that promises another format. */
#include "base/memory.h"
#include "base/text.h"
#include "io/common/formats.h"
#include <string.h>

enum {
    LONGEST_EXTENSION = 15,
    LONG_EXTENSION = 8, /* one so long is still known after two typing errors */
};

/* Returns NULL unless the extension belongs to a format that cannot be written. */
static const char *advice_for(const char *extension) {
    static const char *const kinds[][2] = {
        {"pt pth ptl pte torchscript ts", "PyTorch reads .safetensors"},
        {"onnx", "nd_export writes a model in that format"},
        {"ort gguf ggml pb pbtxt tflite keras mlmodel mlpackage caffemodel pdparams engine "
         "trt "
         "msgpack flax sft st tfrecord tfrecords",
         "most frameworks read .safetensors"},
        {"h5 hdf hdf5 he5 nc nc4 cdf mat pkl pickle joblib dill numpy zarr fits nii dcm rds rda "
         "rdata "
         "jld jld2 mtx",
         "most programs for arrays read .npy or .npz"},
        {"txt text tab psv ssv json jsonl ndjson xml yaml yml toml html htm md tex pdf doc docx "
         "rtf xls "
         "xlsx xlsm xlsb ods numbers parquet pq arrow feather orc avro db sqlite sqlite3 sql arff "
         "dta sav libsvm",
         "a table can be saved as .csv or .tsv"},
        {"png jpg jpeg jxl gif bmp tif tiff webp avif heic ico svg eps exr hdr pbm pgm ppm pnm pfm "
         "wav "
         "mp3 flac ogg m4a mp4 avi mov mkv webm ply stl",
         "save the array as .npy, and convert that"},
        {"zip tar tgz gz gzip z bz2 xz lzma lz4 zst zstd br 7z rar",
         "to compress a file, end its name with .gz, as in .npy.gz"},
        {"idx1-ubyte idx3-ubyte ubyte", "for IDX, end the name with .idx"},
    };
    for (size_t item = 0; item < COUNT_OF(kinds); item++) {
        if (cell_is_one_of((Cell){extension, strlen(extension)}, kinds[item][0])) {
            return kinds[item][1];
        }
    }
    return NULL;
}

static bool has_same_letters(const char *left, const char *right) {
    return strlen(left) == strlen(right) && left[strspn(left, right)] == '\0' &&
           right[strspn(right, left)] == '\0';
}

/* Returns the supported extension that this one is a misspelling of, or NULL. */
static const char *meant_by(const char *extension) {
    static const char *const ours[] = {"safetensors", "params", "npy", "npz", "csv", "tsv", "idx"};
    for (size_t item = 0; item < COUNT_OF(ours); item++) {
        size_t length = strlen(ours[item]);
        if (edit_distance(extension, ours[item], length) <= (length >= LONG_EXTENSION ? 2U : 1U) ||
            has_same_letters(extension, ours[item])) {
            return ours[item];
        }
    }
    /* The name's .gz, mistyped or without its dot. */
    size_t length = strlen(extension);
    bool ends_as_gzip = length >= 2 && has_same_letters(extension + length - 2, "gz");
    return ends_as_gzip ? "gz" : NULL;
}

bool check_unknown_extension(const char *path, size_t length) {
    while (length > 0 && strchr(". \t\r\n", path[length - 1]) != NULL) {
        length--;
    }
    const char *dot = memrchr(path, '.', length);
    size_t size = dot != NULL ? (size_t)(path + length - dot) - 1 : 0;
    if (size == 0 || size > LONGEST_EXTENSION || memchr(dot, '/', size + 1) != NULL) {
        return true;
    }
    char extension[LONGEST_EXTENSION + 1] = "";
    for (size_t item = 0; item < size; item++) {
        extension[item] = (char)in_lower_case(dot[item + 1]);
    }
    const char *advice = advice_for(extension);
    if (advice != NULL) {
        return FAIL(ND_ERROR_FORMAT, "cannot write .%s files; %s", extension, advice);
    }
    const char *meant = meant_by(extension);
    return meant == NULL ||
           FAIL(ND_ERROR_FORMAT, "no format ends in '%s'; did you mean .%s?", dot, meant);
}
