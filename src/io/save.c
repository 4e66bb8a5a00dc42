/* nd_save: telling the format from the name. */
#include "base/call.h"
#include "base/memory.h"
#include "io/common/formats.h"
#include "ndarray/array_handle.h"
#include <string.h>

typedef struct Format {
    const char *extension;
    bool (*write)(Output *output, const Save *save);
} Format;

static bool ends_with(const char *path, size_t length, const char *extension) {
    size_t size = strlen(extension);
    return length >= size && cell_spells((Cell){path + length - size, size}, extension);
}

static const Format *find_format(const char *path, size_t length, const NDSaveOptions *options) {
    static const Format formats[] = {
        {".params", params_write}, {".npy", npy_write},
        {".npz", npz_write},       {".safetensors", safetensors_write},
        {".idx", idx_write},       {".csv", csv_write},
        {".tsv", tsv_write},
    };
    for (size_t item = 0; item < COUNT_OF(formats); item++) {
        if (ends_with(path, length, formats[item].extension)) {
            return &formats[item];
        }
    }
    return options->any_extension || check_unknown_extension(path, length) ? &formats[0] : NULL;
}

static bool check_metadata(const Dict *arrays, const Format *format) {
    return dict_metadata_count(arrays) == 0 || format->write == safetensors_write ||
           FAIL(ND_ERROR_FORMAT,
                "%s files cannot hold metadata, such as '%s'; name it .safetensors, or call "
                "nd_dict_clear_metadata first",
                format->extension, arrays->metadata->entries[0]->name);
}

static bool check_compression(const Save *save, const Format *format, bool is_gzipped) {
    if (format->write == npz_write) {
        return !is_gzipped || FAIL(ND_ERROR_FORMAT, "name it .npz, and give .compress = true");
    }
    return is_gzipped || !save->options.compress ||
           FAIL(ND_ERROR_ARGUMENT, "to compress any format but .npz, end the name with .gz");
}

static bool write_file(const char *path, const Save *save) {
    bool is_gzipped = ends_with(path, strlen(path), ".gz");
    size_t length = strlen(path) - (is_gzipped ? strlen(".gz") : 0);
    const Format *format = find_format(path, length, &save->options);
    if (format == NULL || !check_compression(save, format, is_gzipped) ||
        !check_metadata(save->arrays, format) || !dict_check_unquantised(save->arrays)) {
        return false;
    }
    Output output;
    bool complete = output_open(&output, path) && (!is_gzipped || output_start_gzip(&output)) &&
                    format->write(&output, save);
    return output_close(&output, complete);
}

static NDStatus save_dict(const char *path, const Dict *arrays, const NDSaveOptions *options) {
    Save save = {{ND_DEFAULTS(NDSaveOptions)}, arrays};
    if (call_check_not_in_jit("saving a file") &&
        call_read_options(&save.options, sizeof save.options, options) && check_path(path) &&
        !write_file(path, &save)) {
        fault_prefix("%s was not saved: ", path);
    }
    return call_status();
}

/* Writing releases the library lock, so it works from a dict that no other thread can change. */
NDStatus(nd_save)(const char *path, NDDict *arrays, const NDSaveOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *given = dict_from_handle(arrays);
    OWNED_DICT Dict *own = given != NULL ? dict_create_like(given) : NULL;
    bool is_listed = own != NULL;
    for (size_t item = 0; is_listed && item < given->count; item++) {
        is_listed = dict_set(own, given->entries[item]->name, given->entries[item]->array);
    }
    return is_listed ? save_dict(path, own, options) : call_status();
}

NDStatus(nd_save_array)(const char *path, NDArray *array, const NDSaveOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_handle(array);
    OWNED_DICT Dict *own = self != NULL ? dict_create() : NULL;
    return own != NULL && dict_set(own, "0", self) ? save_dict(path, own, options) : call_status();
}
