/* The header keeps the dict's order. The data has the widest dtypes first, so that every tensor is
 * aligned for readers that map the file. */
#include "io/formats/safetensors.h"

#include <jansson.h>
#include <string.h>

enum {
    WIDEST_ELEMENT = 8
};

static size_t element_size(const DictEntry *entry) {
    return nd_dtype_size(array_dtype(entry->array));
}

/* It takes over the value, which may be NULL. */
static bool put(json_t *object, const char *key, json_t *value) {
    char *hidden_key = hide_zeros(key);
    bool is_put = json_object_set_new(object, hidden_key, value) == 0 ||
                  FAIL(ND_ERROR_ARGUMENT, "'%s' or its text is not UTF-8, or memory ran out", key);
    free(hidden_key);
    return is_put;
}

static bool describe_metadata(json_t *header, const Dict *metadata) {
    bool described = put(header, METADATA_KEY, json_object());
    for (size_t item = 0; item < metadata->count && described; item++) {
        char *text = hide_zeros(metadata->entries[item]->text);
        described = put(json_object_get(header, METADATA_KEY), metadata->entries[item]->name,
                        json_string(text));
        free(text);
    }
    return described;
}

static json_t *describe_shape(const NDShape *shape) {
    json_t *extents = json_array();
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (json_array_append_new(extents, json_integer(shape->dims[axis])) != 0) {
            json_decref(extents);
            return NULL;
        }
    }
    return extents;
}

static bool describe_tensor(json_t *header, const DictEntry *entry, json_int_t begin) {
    if (strcmp(entry->name, METADATA_KEY) == 0) {
        return FAIL(ND_ERROR_ARGUMENT, "safetensors keeps the name " METADATA_KEY " for itself");
    }
    return put(header, entry->name,
               json_pack("{s:s, s:o, s:[II]}", "dtype",
                         safetensors_dtype_name(array_dtype(entry->array)), "shape",
                         describe_shape(array_shape(entry->array)), "data_offsets", begin,
                         begin + (json_int_t)array_bytes(entry->array)));
}

static bool describe_tensors(json_t *header, const Dict *arrays) {
    json_int_t positions[WIDEST_ELEMENT + 1] = {0}; /* by the size of an element */
    for (size_t item = 0; item < arrays->count; item++) {
        for (size_t size = 1; size < element_size(arrays->entries[item]); size++) {
            positions[size] += (json_int_t)array_bytes(arrays->entries[item]->array);
        }
    }
    bool described = true;
    for (size_t item = 0; item < arrays->count && described; item++) {
        const DictEntry *entry = arrays->entries[item];
        described = describe_tensor(header, entry, positions[element_size(entry)]);
        positions[element_size(entry)] += (json_int_t)array_bytes(entry->array);
    }
    return described;
}

static bool write_json(Output *output, const json_t *header) {
    char *json = json_dumps(header, JSON_COMPACT);
    char *text = json != NULL ? reveal_zeros_in_json(json) : NULL;
    free(json);
    if (text == NULL) {
        return FAIL(ND_ERROR_MEMORY, "out of host memory for the header");
    }
    size_t length = strlen(text);
    uint64_t padded = (length + WIDEST_ELEMENT - 1) / WIDEST_ELEMENT * WIDEST_ELEMENT;
    bool written = (padded <= LONGEST_JSON_HEADER ||
                    FAIL(ND_ERROR_FORMAT, "the header would pass %d bytes", LONGEST_JSON_HEADER)) &&
                   output_write(output, &padded, sizeof padded) &&
                   output_write(output, text, length) &&
                   output_write(output, "       ", padded - length);
    free(text);
    return written;
}

bool safetensors_write(Output *output, const Save *save) {
    const Dict *arrays = save->arrays;
    json_t *header = json_object();
    bool written =
        (dict_metadata_count(arrays) == 0 || describe_metadata(header, arrays->metadata)) &&
        describe_tensors(header, arrays) && write_json(output, header);
    json_decref(header);
    for (size_t size = WIDEST_ELEMENT; size > 0; size /= 2) {
        for (size_t item = 0; item < arrays->count && written; item++) {
            const DictEntry *entry = arrays->entries[item];
            written = element_size(entry) != size || elements_write(output, entry->array, false);
        }
    }
    return written;
}
