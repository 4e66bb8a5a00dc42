/* nd.load and nd.save. */
#include "modules/modules.h"

static const char *as_path(Value *value) {
    return as_text(value, "a file's name");
}

static char as_character(Value *value, const char *what) {
    if (!is_given(value)) {
        return 0;
    }
    if (strlen(as_text(value, what)) != 1) {
        raise_error(ERROR_VALUE, "%s must be one ASCII character", what);
    }
    return value->bytes[0];
}

NDNames as_names(Value *value) {
    if (!is_given(value)) {
        return (NDNames){0, NULL};
    }
    const Value *list = as_list_of_one_or_more(value);
    if (list->count == 0) {
        raise_error(ERROR_VALUE, "the list of names is empty; leave it out to get the default");
    }
    const char **names = allocate(list->count, sizeof(char *));
    for (size_t item = 0; item < list->count; item++) {
        Value *name = list->items[item];
        names[item] = as_text(is_integer(name) ? repr_of(name) : name, "a name");
    }
    return (NDNames){list->count, names};
}

#define LOAD_SIGNATURE                                                                             \
    "fname, names=None, ctx=None, dtype=None, header=None, skip_lines=0, delimiter=None, "         \
    "decimal=None, max_rows=0, encoding=None"

static NDLoadOptions load_options(Value **arguments) {
    NDLoadOptions options = {ND_DEFAULTS(NDLoadOptions)};
    options.where = current_line();
    options.names = as_names(arguments[1]);
    options.ctx = is_given(arguments[2]) ? as_context(arguments[2]) : (NDContext){0};
    options.dtype = is_given(arguments[3]) ? as_dtype(arguments[3]) : ND_DTYPE_DEFAULT;
    if (is_given(arguments[4])) {
        /* In pandas, header=0 means that there is one. */
        if (arguments[4]->kind != KIND_BOOL) {
            raise_error(ERROR_TYPE, "header must be True, False or None");
        }
        options.header = is_true(arguments[4]) ? ND_HEADER_PRESENT : ND_HEADER_ABSENT;
    }
    options.skip_lines = is_given(arguments[5]) ? as_integer(arguments[5], "skip_lines") : 0;
    options.delimiter = as_character(arguments[6], "delimiter");
    options.decimal = as_character(arguments[7], "decimal");
    options.max_rows = is_given(arguments[8]) ? as_integer(arguments[8], "max_rows") : 0;
    options.encoding = is_given(arguments[9]) ? as_text(arguments[9], "encoding") : NULL;
    return options;
}

static Value *load_function(Value **arguments) {
    NDLoadOptions options = load_options(arguments);
    Value *dict = take_dict((nd_load)(as_path(arguments[0]), &options), KIND_ARRAY);
    Value *list = dict_values(dict);
    return values_equal(dict_keys(dict), dict_keys(keyed_by_position(list))) ? list : dict;
}

static Value *load_array_function(Value **arguments) {
    NDLoadOptions options = load_options(arguments);
    return new_array((nd_load_array)(as_path(arguments[0]), &options), KIND_ARRAY);
}

/* How the library's strings spell the character U+0000. */
static const char overlong_null[] = "\xc0\x80";

static Value *decode_metadata(const char *note) {
    Value *text = new_text("");
    for (const char *zero = strstr(note, overlong_null); zero != NULL;
         zero = strstr(note, overlong_null)) {
        add_bytes(add_bytes(text, note, (size_t)(zero - note)), "", 1);
        note = zero + strlen(overlong_null);
    }
    return add_bytes(text, note, strlen(note));
}

static const char *encode_metadata(Value *text, const char *what) {
    if (text->kind != KIND_STRING) {
        return as_text(text, what);
    }
    Value *note = new_text("");
    for (size_t item = 0; item < text->length; item++) {
        bool is_zero = text->bytes[item] == '\0';
        add_bytes(note, is_zero ? overlong_null : &text->bytes[item],
                  is_zero ? strlen(overlong_null) : 1);
    }
    return note->bytes;
}

static Value *load_metadata_function(Value **arguments) {
    NDDict *file =
        new_handle(nd_load(as_path(arguments[0]), .ctx = nd_cpu(0), HERE), KIND_HANDLE)->handle;
    Value *metadata = new_value(KIND_DICT);
    for (int64_t item = 0; nd_dict_metadata_key(file, item) != NULL; item++) {
        const char *key = nd_dict_metadata_key(file, item);
        dict_set(metadata, decode_metadata(key), decode_metadata(nd_dict_metadata(file, key)));
    }
    return metadata;
}

static void add_metadata(NDDict *arrays, Value *metadata) {
    if (metadata->kind != KIND_DICT) {
        raise_error(ERROR_TYPE, "metadata must be a dict, not %s", type_name(metadata));
    }
    const Value *pairs = dict_pairs(metadata);
    for (size_t item = 0; item < pairs->count; item++) {
        Value **pair = pairs->items[item]->items;
        nd_dict_set_metadata(arrays, encode_metadata(pair[0], "a key of the metadata"),
                             encode_metadata(pair[1], "a text of the metadata"), HERE);
        check_library();
    }
}

static Value *save_function(Value **arguments) {
    NDDict *arrays = as_library_dict(arguments[1]);
    if (is_given(arguments[2])) {
        add_metadata(arrays, arguments[2]);
    }
    nd_save(as_path(arguments[0]), arrays, .compress = flag_or(arguments[3], false), HERE);
    check_library();
    return NONE;
}

const Builtin file_functions[] = {
    {"save", "fname, data, metadata=None, compress=False", save_function,
     "Saves an array, or a list or a dict of them, as .params, .npy, .npz, .safetensors, .idx, "
     ".csv or .tsv."},
    {"load", LOAD_SIGNATURE, load_function,
     "A list of a file's arrays or a table's columns, or a dict if they have names."},
    {"load_array", LOAD_SIGNATURE, load_array_function,
     "A file's only array, or the one that is named, or a table as a matrix."},
    {"load_metadata", "fname", load_metadata_function, "A dict of a safetensors file's texts."},
    {0},
};
