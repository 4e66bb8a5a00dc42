/* An .npy header, such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }. */
#include "io/formats/npy.h"

#include "base/memory.h"
#include <string.h>

enum {
    PREFIX_BYTES = 10,
    ALIGNMENT = 64,
    LONGEST_WORD = 32,
};

typedef struct Word {
    char text[LONGEST_WORD];
} Word;

static void skip_spaces(const char **cursor) {
    *cursor += strspn(*cursor, " \t\r\n");
}

static bool take(const char **cursor, const char *token) {
    skip_spaces(cursor);
    bool is_there = strncmp(*cursor, token, strlen(token)) == 0;
    *cursor += is_there ? strlen(token) : 0;
    return is_there;
}

static bool parse_string(const char **cursor, Word *word) {
    if (!take(cursor, "'") && !take(cursor, "\"")) {
        return false;
    }
    const char *end = strchr(*cursor, (*cursor)[-1]);
    if (end == NULL || end - *cursor >= LONGEST_WORD) {
        return false;
    }
    *word = (Word){{0}};
    memcpy(word->text, *cursor, (size_t)(end - *cursor));
    *cursor = end + 1;
    return true;
}

static bool refuse_type(const char *text, char kind) {
    if (kind == 'O') {
        return FAIL(ND_ERROR_FORMAT,
                    "it holds pickled Python objects (dtype '%s'), which are never loaded; "
                    "save plain numeric arrays",
                    text);
    }
    static const char *const kinds[][2] = {{"c", "complex numbers"},
                                           {"USa", "strings"},
                                           {"Mm", "dates or times"},
                                           {"V", "raw bytes, as NumPy saves bfloat16"},
                                           {"f", "long doubles"}};
    for (size_t item = 0; item < COUNT_OF(kinds) && kind != '\0'; item++) {
        if (strchr(kinds[item][0], kind) != NULL) {
            return FAIL(ND_ERROR_FORMAT, "it holds %s (dtype '%s'), for which there is no dtype",
                        kinds[item][1], text);
        }
    }
    return FAIL(ND_ERROR_FORMAT, "its dtype '%s' is unknown", text);
}

static const char *const codes[DTYPE_LIMIT] = {
    [ND_FLOAT32] = "f4", [ND_FLOAT64] = "f8", [ND_FLOAT16] = "f2", [ND_INT8] = "i1",
    [ND_UINT8] = "u1",   [ND_INT32] = "i4",   [ND_INT64] = "i8",   [ND_BOOL] = "b1"};

static bool find_type(const char *code, StoredType *type) {
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        if (codes[dtype] != NULL && strcmp(codes[dtype], code) == 0) {
            *type = stored_as_it_is(dtype);
            return true;
        }
    }
    bool widens = strlen(code) == 2 && strchr("iu", code[0]) != NULL && strchr("248", code[1]);
    if (widens) {
        *type = stored_integer((size_t)(code[1] - '0'), code[0] == 'u');
    }
    return widens;
}

static bool parse_type(const char **cursor, NpyHeader *header) {
    if (take(cursor, "[")) {
        return FAIL(ND_ERROR_FORMAT,
                    "it is a structured array, with named fields; save each field as an array");
    }
    Word word;
    if (!parse_string(cursor, &word)) {
        return false;
    }
    const char *code = word.text + strspn(word.text, "<>|=");
    if (!find_type(code, &header->type)) {
        return refuse_type(word.text, code[0]);
    }
    header->type.is_big_endian = word.text[0] == '>';
    return true;
}

static bool parse_order(const char **cursor, NpyHeader *header) {
    header->is_column_major = take(cursor, "True");
    return header->is_column_major || take(cursor, "False");
}

/* Python 2 wrote an L after a long integer. */
static bool parse_shape(const char **cursor, NpyHeader *header) {
    NDShape *shape = &header->shape;
    *shape = ND_SHAPE_0D;
    bool may_go_on = take(cursor, "(");
    if (!may_go_on) {
        return false;
    }
    while (!take(cursor, ")")) {
        size_t digits = strspn(*cursor, "0123456789");
        if (!may_go_on || digits == 0 || digits > 18) {
            return false;
        }
        if (shape->ndim == ND_MAX_AXES) {
            return FAIL(ND_ERROR_FORMAT, "the array has more than %d axes", ND_MAX_AXES);
        }
        shape->dims[shape->ndim++] = strtoll(*cursor, NULL, 10);
        *cursor += digits;
        take(cursor, "L");
        may_go_on = take(cursor, ",");
    }
    return true;
}

static const struct {
    const char *key;
    bool (*parse)(const char **cursor, NpyHeader *header);
} fields[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static bool parse_field(const char **cursor, NpyHeader *header, unsigned *seen) {
    Word key;
    if (!parse_string(cursor, &key) || !take(cursor, ":")) {
        return false;
    }
    for (unsigned item = 0; item < COUNT_OF(fields); item++) {
        if (strcmp(fields[item].key, key.text) == 0) {
            *seen |= 1U << item;
            return fields[item].parse(cursor, header);
        }
    }
    return false;
}

bool npy_parse_header(const char *text, NpyHeader *header) {
    const char *cursor = text;
    unsigned seen = 0;
    bool is_sound = take(&cursor, "{");
    for (bool may_go_on = true; is_sound && !take(&cursor, "}");) {
        is_sound = may_go_on && parse_field(&cursor, header, &seen);
        may_go_on = take(&cursor, ",");
    }
    skip_spaces(&cursor);
    return (is_sound && *cursor == '\0' && seen == (1U << COUNT_OF(fields)) - 1) ||
           FAIL(ND_ERROR_FORMAT, "the .npy header is damaged, near its byte %td", cursor - text);
}

bool npy_spell_header(const Array *array, Text *header) {
    NDDType dtype = array_dtype(array);
    if (codes[dtype] == NULL) {
        return FAIL(ND_ERROR_DTYPE, "NumPy has no %s; name it .safetensors, or use nd_cast",
                    nd_dtype_name(dtype));
    }
    text_append(header, "\x93NUMPY%4s{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }", "",
                nd_dtype_size(dtype) > 1 ? '<' : '|', codes[dtype], SHAPE_TEXT(array_shape(array)));
    text_append(header, "%*s\n", (int)(ALIGNMENT - 1 - header->length % ALIGNMENT), "");
    if (header->failed) {
        return false;
    }
    const uint16_t version_and_length[] = {1, (uint16_t)(header->length - PREFIX_BYTES)};
    memcpy(header->characters + strlen("\x93NUMPY"), version_and_length, sizeof version_and_length);
    return true;
}
