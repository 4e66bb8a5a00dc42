/* A GGUF file's strings and typed values. An array is turned into JSON an element at a time, so
 * that memory grows only with the text. */
#include "io/formats/gguf.h"

#include "base/memory.h"
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

typedef enum ValueType {
    VALUE_UINT8,
    VALUE_INT8,
    VALUE_UINT16,
    VALUE_INT16,
    VALUE_UINT32,
    VALUE_INT32,
    VALUE_FLOAT32,
    VALUE_BOOL,
    VALUE_STRING,
    VALUE_ARRAY,
    VALUE_UINT64,
    VALUE_INT64,
    VALUE_FLOAT64,
    VALUE_LIMIT
} ValueType;

enum {
    DEEPEST_ARRAY = 8
};

/* The fewest bytes that a value of each type takes. */
static const size_t value_sizes[VALUE_LIMIT] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

typedef struct Metadata {
    Gguf *file;
    Text text;   /* of the value that is being read */
    size_t room; /* for that text */
} Metadata;

bool gguf_take(Gguf *file, void *into, size_t bytes, const char *what) {
    file->position += bytes;
    return input_read(file->input, into, bytes, what);
}

static char *take_string(Gguf *file, uint64_t limit, uint64_t *length, const char *what) {
    if (!gguf_take(file, length, sizeof *length, what)) {
        return NULL;
    }
    file->position += *length;
    return input_read_text(file->input, *length, limit, what);
}

static char *take_c_string(Gguf *file, uint64_t limit, const char *what) {
    uint64_t length = 0;
    char *text = take_string(file, limit, &length, what);
    if (text != NULL && strlen(text) != length) {
        free(text);
        return REFUSE(ND_ERROR_FORMAT, "%s holds a zero byte", what);
    }
    return text;
}

char *gguf_take_name(Gguf *file, const char *what) {
    return take_c_string(file, GGUF_LONGEST_NAME, what);
}

static bool take_type(Gguf *file, ValueType *type) {
    uint32_t number = 0;
    bool is_known = gguf_take(file, &number, sizeof number, "the metadata") &&
                    (number < VALUE_LIMIT ||
                     FAIL(ND_ERROR_FORMAT, "there is no type of value %" PRIu32, number));
    *type = is_known ? (ValueType)number : VALUE_UINT8;
    return is_known;
}

/* Takes over the value. Jansson writes numbers alike in every locale. */
static bool append_json(Text *text, json_t *value, int digits) {
    char *json = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
    bool exists = value != NULL;
    json_decref(value);
    if (json == NULL) {
        return exists ? FAIL(ND_ERROR_FORMAT, "a string is not UTF-8")
                      : FAIL(ND_ERROR_MEMORY, "out of host memory for the metadata");
    }
    text_append(text, "%s", json);
    free(json);
    return true;
}

static bool append_number(Metadata *self, ValueType type) {
    union {
        uint64_t bits;
        float single;
        double wide;
    } value = {0};
    if (!gguf_take(self->file, &value, value_sizes[type], "the metadata")) {
        return false;
    }
    if (type == VALUE_FLOAT32 || type == VALUE_FLOAT64) {
        double number = type == VALUE_FLOAT32 ? value.single : value.wide;
        return append_json(&self->text, isfinite(number) ? json_real(number) : json_null(),
                           type == VALUE_FLOAT32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG);
    }
    uint64_t sign = UINT64_C(1) << (8 * value_sizes[type] - 1);
    if (type == VALUE_BOOL) {
        text_append(&self->text, "%s", value.bits != 0 ? "true" : "false");
    } else if (type % 2 == 1) { /* these are the signed types */
        text_append(&self->text, "%" PRId64, (int64_t)((value.bits ^ sign) - sign));
    } else {
        text_append(&self->text, "%" PRIu64, value.bits);
    }
    return true;
}

static bool append_string(Metadata *self) {
    uint64_t length = 0;
    char *string = take_string(self->file, self->room, &length, "a string");
    bool is_added =
        string != NULL && append_json(&self->text, json_stringn_nocheck(string, length), 0);
    free(string);
    return is_added;
}

static bool append_value(Metadata *self, ValueType type, int depth);

static bool append_array(Metadata *self, int depth) {
    ValueType type = VALUE_UINT8;
    uint64_t count = 0;
    bool is_read = (depth < DEEPEST_ARRAY ||
                    FAIL(ND_ERROR_FORMAT, "its arrays nest more than %d deep", DEEPEST_ARRAY)) &&
                   take_type(self->file, &type) &&
                   gguf_take(self->file, &count, sizeof count, "the metadata") &&
                   input_expect(self->file->input, count, value_sizes[type], "values");
    text_append(&self->text, "[");
    for (uint64_t item = 0; item < count && is_read; item++) {
        text_append(&self->text, "%s", item > 0 ? "," : "");
        is_read = append_value(self, type, depth + 1);
    }
    text_append(&self->text, "]");
    return is_read;
}

static bool append_value(Metadata *self, ValueType type, int depth) {
    if (self->text.failed || self->text.length > self->room) {
        return FAIL(ND_ERROR_FORMAT, "the metadata is longer than the limit of %d bytes of text",
                    GGUF_LONGEST_METADATA);
    }
    if (type == VALUE_ARRAY) {
        return append_array(self, depth);
    }
    return type == VALUE_STRING ? append_string(self) : append_number(self, type);
}

/* The caller frees it. */
static char *take_value(Gguf *file, size_t room) {
    ValueType type = VALUE_UINT8;
    if (!take_type(file, &type)) {
        return NULL;
    }
    if (type == VALUE_STRING) {
        return take_c_string(file, room, "a string");
    }
    Metadata metadata = {file, .room = room};
    if (!append_value(&metadata, type, 0) || metadata.text.failed) {
        free(metadata.text.characters);
        return NULL;
    }
    return metadata.text.characters;
}

bool gguf_take_metadata(Gguf *file, uint64_t count, Dict *arrays) {
    int64_t room = GGUF_LONGEST_METADATA;
    bool is_read = true;
    for (uint64_t item = 0; item < count && is_read; item++) {
        char *key = gguf_take_name(file, "a key");
        char *text = key != NULL ? take_value(file, (size_t)max_int64(room, 0)) : NULL;
        is_read =
            text != NULL && dict_set_metadata(arrays, key, text) &&
            (dict_metadata_count(arrays) > item || FAIL(ND_ERROR_FORMAT, "it is given twice"));
        room -= is_read ? (int64_t)strlen(text) : 0;
        if (key != NULL && !is_read) {
            fault_prefix("the metadata '%s': ", key);
        }
        free(key);
        free(text);
    }
    return is_read;
}
