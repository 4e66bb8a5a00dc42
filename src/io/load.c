/* nd_load: telling the format from the content, and choosing among the arrays. */
#include "base/call.h"
#include "base/memory.h"
#include "io/common/formats.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include <fnmatch.h>
#include <ndarray/context.h>
#include <string.h>

static bool keep_wanted(Load *load) {
    NDNames wanted = load->options.names;
    if (wanted.count == 0) {
        return true;
    }
    OWNED_DICT Dict *all = load->arrays;
    load->arrays = dict_create_like(all);
    bool kept = load->arrays != NULL;
    for (size_t item = 0; item < wanted.count && kept; item++) {
        const char *name = wanted.names[item];
        OWNED Array *array = load_deliver(load, dict_find(all, name));
        kept = array != NULL ? dict_set(load->arrays, name, array)
                             : FAIL(ND_ERROR_KEY, "none of its %zu arrays is named '%s'%s",
                                    all->count, name, dict_suggest(all, name).hint);
    }
    return kept;
}

/* safetensors comes first, since it starts with a length, which may look like anything. */
static bool read_any(Input *input, Load *load) {
    static const struct {
        bool (*recognise)(const Input *input);
        bool (*read)(Input *input, Load *load);
    } formats[] = {
        {safetensors_recognise, safetensors_read},
        {shards_recognise, shards_read},
        {gguf_recognise, gguf_read},
        {params_recognise, params_read},
        {npy_recognise, npy_read},
        {npz_recognise, npz_read},
        {idx_recognise, idx_read},
    };
    if (fnmatch("*.index.json", load->path, 0) == 0) { /* its first key may be any */
        return shards_read(input, load) && keep_wanted(load);
    }
    for (size_t item = 0; item < COUNT_OF(formats); item++) {
        if (formats[item].recognise(input)) {
            return formats[item].read(input, load) && keep_wanted(load);
        }
    }
    if (input->magic_length == 0) {
        return FAIL(ND_ERROR_FORMAT, "the file is empty");
    }
    bool is_table = load->options.encoding != NULL || looks_like_text(input);
    return refuse_if_foreign(input) &&
           (is_table ||
            FAIL(ND_ERROR_FORMAT,
                 "it is damaged, or none of .params, .npy, .npz, safetensors, "
                 "GGUF, IDX, CSV and TSV; for a table that is not UTF-8, give .encoding")) &&
           (!load->options.mapped || refuse_mapping("it is text")) && table_read(input, load);
}

static bool check_options(const NDLoadOptions *options) {
    if (!call_check_list("names", options->names.names, options->names.count)) {
        return false;
    }
    for (size_t item = 0; item < options->names.count; item++) {
        if (options->names.names[item] == NULL) {
            return fault_from_failed_call(ND_ERROR_ARGUMENT, "a name is NULL");
        }
    }
    if (options->header < ND_HEADER_DETECT || options->header > ND_HEADER_ABSENT) {
        return FAIL(ND_ERROR_ARGUMENT, "there is no kind of header %d", (int)options->header);
    }
    if (options->mapped && options->ctx.type != ND_DEVICE_DEFAULT &&
        options->ctx.type != ND_DEVICE_CPU) {
        return FAIL(ND_ERROR_CONTEXT,
                    "only cpu(0) can map a file; give .ctx to the loader instead");
    }
    if (options->skip_lines < 0 || options->max_rows < 0) {
        return FAIL(ND_ERROR_ARGUMENT, "skip_lines and max_rows cannot be negative");
    }
    if (options->encoding != NULL && *options->encoding == '\0') {
        /* iconv would take it for the locale's encoding. */
        return FAIL(ND_ERROR_ARGUMENT, "the encoding is empty; leave .encoding out for UTF-8");
    }
    if (strchr(".,", options->decimal) == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "the decimal mark must be '.' or ','");
    }
    if (options->delimiter != 0 && strchr("\"\r\n0123456789.+-", options->delimiter) != NULL) {
        return FAIL(ND_ERROR_ARGUMENT,
                    "the delimiter cannot be a quote, a line's end or a part of a number");
    }
    return options->dtype == ND_DTYPE_DEFAULT || dtype_check(options->dtype);
}

static void mark_as_loaded(Dict *arrays) {
    arrays->is_loaded = true;
    for (size_t item = 0; item < arrays->count; item++) {
        arrays->entries[item]->array->storage->is_loaded = true;
    }
}

static Dict *load_file(const char *path, const NDLoadOptions *options, bool wants_matrix) {
    Load load = {{ND_DEFAULTS(NDLoadOptions)}, path, .wants_matrix = wants_matrix};
    bool is_valid = call_check_not_in_jit("loading a file") &&
                    call_read_options(&load.options, sizeof load.options, options) &&
                    check_path(path) && check_options(&load.options);
    load.options.ctx = load.options.mapped ? nd_cpu(0) : load.options.ctx;
    load.device = is_valid ? device_for_context(load.options.ctx) : NULL;
    load.arrays = load.device != NULL ? dict_create() : NULL;
    if (load.arrays == NULL) {
        return NULL;
    }
    Input input;
    bool loaded = input_open(&input, path) && wanted_sort(&load.wanted, load.options.names) &&
                  read_any(&input, &load);
    input_close(&input);
    free(load.wanted.names);
    if (!loaded) {
        fault_prefix("%s: ", path);
        dict_release(load.arrays);
        return NULL;
    }
    mark_as_loaded(load.arrays);
    return load.arrays;
}

NDDict *(nd_load)(const char *path, const NDLoadOptions *options) {
    PUBLIC_CALL(options);
    return dict_into_handle(load_file(path, options, false));
}

NDArray *(nd_load_array)(const char *path, const NDLoadOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *arrays = load_file(path, options, true);
    if (arrays != NULL && arrays->count != 1) {
        return REFUSE(ND_ERROR_FORMAT,
                      "%s holds %zu arrays, not one; use nd_load, or choose one with .names", path,
                      arrays->count);
    }
    return arrays != NULL ? array_into_handle(array_retain(arrays->entries[0]->array)) : NULL;
}
