/* Writing CSV and TSV: a matrix, or vectors as columns. Numbers get the fewest digits that read
 * back exactly. */
#include "base/memory.h"
#include "base/text.h"
#include "io/common/formats.h"
#include "io/printing/number_format.h"
#include "io/tables/numerals.h"
#include "ndarray/interop/transfer.h"
#include <string.h>

enum {
    WRITE_AT_ONCE = 1 << 16
};

typedef struct Writer {
    Output *output;
    const Dict *arrays;
    char delimiter;
    void **elements; /* of each array */
    Text pending;
} Writer;

static int64_t width_of(const Array *array) {
    return array_shape(array)->ndim == 2 ? array_shape(array)->dims[1] : 1;
}

static int64_t height_of(const Array *array) {
    return array_shape(array)->ndim > 0 ? array_shape(array)->dims[0] : 1;
}

static bool check_entry(const Dict *arrays, const DictEntry *entry) {
    const NDShape *shape = array_shape(entry->array);
    const Array *first = arrays->entries[0]->array;
    if (shape->ndim > (arrays->count == 1 ? 2 : 1) || height_of(entry->array) != height_of(first) ||
        array_size(entry->array) == 0) {
        return FAIL(ND_ERROR_SHAPE,
                    "a table is one matrix, or vectors of one length, and is not empty; '%s' has "
                    "shape %s",
                    entry->name, SHAPE_TEXT(shape));
    }
    return true;
}

static bool has_control_character(const char *name) {
    while ((uint8_t)*name >= ' ' || (*name != '\0' && strchr("\t\r\n", *name) != NULL)) {
        name++;
    }
    return *name != '\0';
}

/* It must load as it is. An apostrophe in front keeps a tab there, and makes a number a word. */
static bool check_name(Cell name) {
    Cell loaded = cell_between(name.text, name.text + name.length);
    bool is_guarded = needs_apostrophe(name);
    if (!is_guarded && is_numeral_with_digits(name)) {
        return FAIL(ND_ERROR_ARGUMENT, "the name '%s' would load as a number", name.text);
    }
    if ((loaded.text != name.text && !is_guarded) ||
        loaded.text + loaded.length != name.text + name.length ||
        (loaded.length == 0 && name.length > 0)) {
        return FAIL(ND_ERROR_ARGUMENT, "the name '%s' would load without its spaces", name.text);
    }
    return !has_control_character(name.text) ||
           FAIL(ND_ERROR_ARGUMENT, "the name '%s' holds a control character", name.text);
}

/* Loading must be able to tell the header from the data. */
static bool check_names(const Dict *arrays) {
    bool has_word = false;
    for (size_t item = 0; item < arrays->count; item++) {
        Cell name = {arrays->entries[item]->name, strlen(arrays->entries[item]->name)};
        if (!check_name(name)) {
            return false;
        }
        has_word = has_word || needs_apostrophe(name) || (could_be_name(name) && !is_numeral(name));
    }
    return has_word ||
           FAIL(ND_ERROR_ARGUMENT, "no name is a word, so the header would load as data");
}

/* Quotes also keep a first name from looking like the start of JSON, HTML or Excel's "sep=". They
 * do not stop a spreadsheet from running a formula; the apostrophe does. */
static void add_name(Writer *writer, const char *name, char after) {
    bool needs_quotes =
        name[strcspn(name, "\",;|\t\r\n#=")] != '\0' || strchr("{[<%", *name) != NULL;
    text_append(&writer->pending, "%s%s", needs_quotes ? "\"" : "",
                needs_apostrophe((Cell){name, strlen(name)}) ? "'" : "");
    for (; *name != '\0'; name++) {
        text_append(&writer->pending, *name == '"' ? "\"%c" : "%c", *name);
    }
    text_append(&writer->pending, "%s%c", needs_quotes ? "\"" : "", after);
}

static bool add_header(Writer *writer) {
    const Dict *arrays = writer->arrays;
    if (dict_is_numbered(arrays) || width_of(arrays->entries[0]->array) > 1) {
        return true;
    }
    for (size_t item = 0; item < arrays->count; item++) {
        add_name(writer, arrays->entries[item]->name,
                 (char)(item + 1 < arrays->count ? writer->delimiter : '\n'));
    }
    return check_names(arrays);
}

static void add_row(Writer *writer, int64_t row) {
    for (size_t item = 0; item < writer->arrays->count; item++) {
        const Array *array = writer->arrays->entries[item]->array;
        NDDType dtype = array_dtype(array);
        for (int64_t column = 0; column < width_of(array); column++) {
            Scalar element =
                element_read(dtype, writer->elements[item], row * width_of(array) + column);
            bool is_last = item + 1 == writer->arrays->count && column + 1 == width_of(array);
            /* A bool is 0 or 1, which every reader of numbers takes. */
            text_append(&writer->pending, "%s%c",
                        number_format_alone(dtype == ND_BOOL ? ND_UINT8 : dtype, element).text,
                        is_last ? '\n' : writer->delimiter);
        }
    }
}

static bool write_rows(Writer *writer) {
    int64_t height = height_of(writer->arrays->entries[0]->array);
    Text *pending = &writer->pending;
    bool written = true;
    for (int64_t row = 0; row < height && written; row++) {
        add_row(writer, row);
        written = !pending->failed;
        if (written && (pending->length >= WRITE_AT_ONCE || row == height - 1)) {
            written = output_write(writer->output, pending->characters, pending->length);
            pending->length = 0;
        }
    }
    return written;
}

static bool write_table(Output *output, const Dict *arrays, char delimiter) {
    if (arrays->count == 0) {
        return FAIL(ND_ERROR_SHAPE, "a table needs an array");
    }
    Writer writer = {output, arrays, delimiter, allocate_zeroed(arrays->count, sizeof(void *))};
    bool written = writer.elements != NULL;
    for (size_t item = 0; item < arrays->count && written; item++) {
        const DictEntry *entry = arrays->entries[item];
        writer.elements[item] = check_entry(arrays, entry) ? array_read_new(entry->array) : NULL;
        written = writer.elements[item] != NULL;
    }
    written = written && add_header(&writer) && write_rows(&writer);
    for (size_t item = 0; item < arrays->count && writer.elements != NULL; item++) {
        free(writer.elements[item]);
    }
    free(writer.elements);
    free(writer.pending.characters);
    return written;
}

bool csv_write(Output *output, const Save *save) {
    return write_table(output, save->arrays, ',');
}

bool tsv_write(Output *output, const Save *save) {
    return write_table(output, save->arrays, '\t');
}
