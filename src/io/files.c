/* nd_load and nd_save: choosing the format, and naming the file in errors. */
#include "base/call.h"
#include "base/memory.h"
#include "io/formats.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/transfer.h"
#include <ndarray/files.h>
#include <string.h>
#include <strings.h>

static bool check_path(const char *path) {
    return (path != NULL && *path != '\0') || FAIL(ND_ERROR_ARGUMENT, "the path is NULL or empty");
}

static bool read_any(Input *input, Dict *arrays) {
    if (params_recognise(input)) {
        return params_read(input, arrays);
    }
    if (idx_recognise(input)) {
        return idx_read(input, arrays);
    }
    if (input->magic_length == 0) {
        return FAIL(ND_ERROR_FORMAT, "the file is empty");
    }
    bool is_zip = input->magic_length >= 2 && memcmp(input->magic, "PK", 2) == 0;
    return FAIL(ND_ERROR_FORMAT, "this is neither an MXNet .params file nor an IDX file%s",
                is_zip ? ", but a zip archive, such as PyTorch and MXNet 2 write" : "");
}

static bool move_all(Dict *arrays, Device *device) {
    for (size_t item = 0; item < arrays->count; item++) {
        const DictEntry *entry = arrays->entries[item];
        OWNED Array *moved = array_on_device(entry->array, device);
        if (moved == NULL || !dict_set(arrays, entry->name, moved)) {
            return false;
        }
    }
    return true;
}

static Dict *load(const char *path, const NDLoadOptions *options) {
    NDLoadOptions chosen = {ND_DEFAULTS(NDLoadOptions)};
    bool valid = call_read_options(&chosen, sizeof chosen, options) && check_path(path);
    Device *device = valid ? device_for_context(chosen.ctx) : NULL;
    Dict *arrays = device != NULL ? dict_create() : NULL;
    if (arrays == NULL) {
        return NULL;
    }
    Input input;
    bool loaded = input_open(&input, path) && read_any(&input, arrays) && input_finish(&input) &&
                  move_all(arrays, device);
    input_close(&input);
    if (!loaded) {
        fault_prefix("%s: ", path);
        dict_release(arrays);
    }
    return loaded ? arrays : NULL;
}

NDDict *(nd_load)(const char *path, const NDLoadOptions *options) {
    PUBLIC_CALL(options);
    return dict_into_handle(load(path, options));
}

NDArray *(nd_load_array)(const char *path, const NDLoadOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *arrays = load(path, options);
    if (arrays != NULL && arrays->count != 1) {
        fault_record(ND_ERROR_FORMAT, "%s holds %zu arrays, not one; use nd_load", path,
                     arrays->count);
        return NULL;
    }
    return arrays != NULL ? array_into_handle(array_retain(arrays->entries[0]->array)) : NULL;
}

/* A name that promises another format is refused, so that no other program is misled by it. */
static bool check_extension(const char *path) {
    static const char *const foreign[] = {".npy", ".npz", ".safetensors", ".csv", ".tsv",
                                          ".idx", ".gz",  ".pt",          ".pth"};
    const char *extension = strrchr(path, '.');
    for (size_t item = 0; item < COUNT_OF(foreign) && extension != NULL; item++) {
        if (strcasecmp(extension, foreign[item]) == 0) {
            return FAIL(ND_ERROR_FORMAT, "%s: cannot write %s files; name it .params", path,
                        extension);
        }
    }
    return true;
}

NDStatus(nd_save)(const char *path, NDDict *arrays, const NDSaveOptions *options) {
    PUBLIC_CALL(options);
    NDSaveOptions chosen = {ND_DEFAULTS(NDSaveOptions)};
    OWNED_DICT Dict *dict = dict_from_handle(arrays);
    if (dict == NULL || !call_read_options(&chosen, sizeof chosen, options) || !check_path(path) ||
        !check_extension(path)) {
        return call_status();
    }
    Output output;
    bool complete = output_open(&output, path) && params_write(&output, dict);
    if (!output_close(&output, complete)) {
        fault_prefix("%s was not saved: ", path);
    }
    return call_status();
}
