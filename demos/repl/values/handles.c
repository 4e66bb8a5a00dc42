/* Wraps the library's handles in values, and turns its errors into exceptions. */
#include "values/arrays.h"

/* The library keeps these pointers, so each distinct "file:line" is made once and never freed. */
const char *current_line(void) {
    static Value *known;
    static Value *last; /* a pair of the text and the source's name */
    static int last_line;
    const Location *location = current_call->location;
    if (location == NULL) {
        return NULL;
    }
    if (known == NULL) {
        known = retain(new_value(KIND_DICT));
    }
    const char *name = location->source->name;
    if (last == NULL || location->line != last_line || !text_is(last->items[1], name)) {
        Value *text = new_formatted("%s:%d", name, location->line);
        if (dict_get(known, text) == NULL) {
            dict_set(known, text, new_pair(text, new_text(name)));
        }
        last = dict_get(known, text);
        last_line = location->line;
    }
    return last->items[0]->bytes;
}

/* The library's messages give advice in C, which this translates. */
static Value *in_python_terms(const char *message) {
    static const char *const terms[][2] = {
        {"ND_RECORD", "autograd.record()"},
        {"ND_PAUSE", "autograd.pause()"},
        {".retain_graph = true", "retain_graph=True"},
        {".header = ND_HEADER_PRESENT", "header=True"},
        {"ND_HEADER_ABSENT", "False"},
        {"call nd_dict_clear_metadata first", "leave out metadata="},
        {".compress = true", "compress=True"},
        {".decimal = ", "decimal="},
        {".delimiter = ", "delimiter="},
        {".dtype", "dtype="},
        {".encoding = ", "encoding="},
        {".encoding", "encoding="},
        {".header", "header="},
        {".max_rows", "max_rows="},
        {".names", "names="},
        {".skip_lines", "skip_lines="},
        {"ND_NO_AXIS in .in_axes", "None in in_axes"},
        {"ND_ABSENT", "None"},
        {"(or name its bytes with .user_data_size)", ""},
        {"comes from C and", "comes from outside the function and"},
        {"an nd_vmap", "a vmap"},
        {"nd_autograd_", "autograd."},
        {"nd_random_", "random."},
        {"nd_dict_assign", "train.assign"},
        {"nd_load_checkpoint", "train.load_checkpoint"},
        {"nd_cast", "astype"},
        {"nd_", ""},
    };
    Value *text = new_text("");
    for (const char *cursor = message; *cursor != '\0';) {
        bool starts_word = cursor == message || cursor[-1] == ' ';
        size_t term = starts_word ? 0 : COUNT_OF(terms);
        while (term < COUNT_OF(terms) &&
               strncmp(cursor, terms[term][0], strlen(terms[term][0])) != 0) {
            term++;
        }
        if (term < COUNT_OF(terms)) {
            add_repeated(text, terms[term][1], 1);
            cursor += strlen(terms[term][0]);
        } else {
            add_bytes(text, cursor++, 1);
        }
    }
    return text;
}

void check_library(void) {
    const NDError *error = nd_last_error();
    if (error != NULL) {
        ErrorKind kind = error->status == ND_ERROR_INDEX ? ERROR_ARRAY_INDEX : ERROR_MXNET;
        Value *message = in_python_terms(error->message);
        const char *line = current_line();
        if (*error->where != '\0' && line != NULL && strcmp(error->where, line) != 0) {
            add_formatted(message, " (from %s)", error->where);
        }
        nd_clear_error();
        raise_value(new_error(kind, message));
    }
}

bool is_inside_library;

Value *new_handle(void *handle, Kind kind) {
    check_library();
    Value *value = new_value(kind);
    value->handle = is_inside_library ? nd_keep(handle) : handle;
    return value;
}

/* Arrays count by their size, so that a few large ones in a cycle trigger a collection. */
Value *new_array(NDArray *array, Kind kind) {
    enum {
        ELEMENTS_PER_VALUE = 128
    };
    Value *value = new_handle(array, kind);
    gc_count_growth((size_t)nd_size(array) / ELEMENTS_PER_VALUE);
    return value;
}

NDArray *temporary(NDArray *array) {
    return new_array(array, KIND_ARRAY)->array;
}

Value *take_dict(NDDict *dict, Kind kind) {
    check_library();
    Value *arrays = new_value(KIND_DICT);
    for (int64_t item = 0; item < nd_dict_size(dict); item++) {
        const char *name = nd_dict_name(dict, item);
        dict_set(arrays, new_text(name), new_array(nd_dict_get(dict, name), kind));
    }
    nd_free(dict);
    return arrays;
}

Value *new_context(NDContext ctx) {
    check_library();
    Value *value = new_value(KIND_CONTEXT);
    value->ctx = ctx;
    return value;
}
