/* The whole header is checked against the file before any tensor is read. */
#include "io/formats/safetensors.h"

#include "base/memory.h"
#include "io/common/formats.h"
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

typedef struct Tensor {
    char *name;
    bool is_wanted;
    StoredType type;
    NDShape shape;
    int64_t begin;
    int64_t end;
} Tensor;

static bool has_json_after_length(const Input *input) {
    for (size_t item = sizeof(uint64_t); item < input->magic_length; item++) {
        if (input->magic[item] == '\0' || strchr(" \t\r\n", input->magic[item]) == NULL) {
            return input->magic[item] == '{';
        }
    }
    return input->magic_length == MAGIC_BYTES;
}

/* No text has a zero byte where a length has its highest. */
bool safetensors_recognise(const Input *input) {
    return has_json_after_length(input) &&
           (memcmp(input->magic + 5, "\0\0\0", 3) == 0 || !looks_like_text(input));
}

static json_t *read_header(Input *input) {
    uint64_t length = 0;
    char *text = input_read(input, &length, sizeof length, "the header")
                     ? input_read_text(input, length, LONGEST_JSON_HEADER, "the header")
                     : NULL;
    bool is_text = text != NULL && (strlen(text) == length ||
                                    FAIL(ND_ERROR_FORMAT, "the header holds a zero byte"));
    char *json = is_text ? hide_zeros_in_json(text) : NULL;
    free(text);
    if (json == NULL) {
        return NULL;
    }
    json_error_t error;
    json_t *header = json_loads(json, JSON_REJECT_DUPLICATES, &error);
    free(json);
    return header != NULL ? header
                          : REFUSE(ND_ERROR_FORMAT, "the header cannot be read at its byte %d: %s",
                                   error.position, error.text);
}

static bool add_metadata(Dict *arrays, const char *hidden_key, const char *hidden_text) {
    char *key = reveal_zeros(hidden_key);
    char *text = reveal_zeros(hidden_text);
    bool added = key != NULL && text != NULL && dict_set_metadata(arrays, key, text);
    free(key);
    free(text);
    return added;
}

static bool read_metadata(json_t *metadata, Dict *arrays) {
    if (!json_is_object(metadata) && !json_is_null(metadata)) {
        return FAIL(ND_ERROR_FORMAT, "the metadata is not a JSON object");
    }
    const char *key = NULL;
    json_t *text = NULL;
    json_object_foreach(metadata, key, text) {
        if (!json_is_string(text)) {
            return FAIL(ND_ERROR_FORMAT, "the metadata '%s' is not a string", key);
        }
        if (!add_metadata(arrays, key, json_string_value(text))) {
            return false;
        }
    }
    return true;
}

static bool parse_type(const char *name, StoredType *type) {
    static const char *const widened[] = {"I16", "U16", "U32", "U64"};
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        if (strcmp(name, safetensors_dtype_name(dtype)) == 0) {
            *type = stored_as_it_is(dtype);
            return true;
        }
    }
    for (size_t item = 0; item < COUNT_OF(widened); item++) {
        if (strcmp(name, widened[item]) == 0) {
            *type = stored_integer(strtoul(name + 1, NULL, 10) / 8, name[0] == 'U');
            return true;
        }
    }
    return FAIL(ND_ERROR_FORMAT, "there is no dtype for %s; convert it, or load others by .names",
                name);
}

static bool parse_shape(const json_t *extents, NDShape *shape) {
    if (!json_is_array(extents) || json_array_size(extents) > ND_MAX_AXES) {
        return FAIL(ND_ERROR_FORMAT, "its shape is not a list of at most %d extents", ND_MAX_AXES);
    }
    *shape = (NDShape){.ndim = (int)json_array_size(extents)};
    for (int axis = 0; axis < shape->ndim; axis++) {
        const json_t *extent = json_array_get(extents, (size_t)axis);
        if (!json_is_integer(extent)) {
            return FAIL(ND_ERROR_FORMAT, "its shape has an extent that is not a whole number");
        }
        shape->dims[axis] = json_integer_value(extent);
    }
    return check_stored_shape(shape);
}

static bool parse_offsets(json_t *offsets, Tensor *tensor) {
    json_int_t begin = 0;
    json_int_t end = 0;
    if (offsets == NULL || json_unpack(offsets, "[II!]", &begin, &end) != 0) {
        return FAIL(ND_ERROR_FORMAT, "its data_offsets are not two whole numbers");
    }
    tensor->begin = begin;
    tensor->end = end;
    return (begin >= 0 && end >= begin) ||
           FAIL(ND_ERROR_FORMAT, "its data_offsets, %lld and %lld, are not a range",
                (long long)begin, (long long)end);
}

/* One that is not wanted need only say where it lies. */
static bool parse_tensor(json_t *entry, Tensor *tensor) {
    const char *dtype = json_string_value(json_object_get(entry, "dtype"));
    if (!parse_offsets(json_object_get(entry, "data_offsets"), tensor)) {
        return false;
    }
    if (!tensor->is_wanted) {
        return true;
    }
    if (!(dtype != NULL || FAIL(ND_ERROR_FORMAT, "it has no dtype")) ||
        !parse_type(dtype, &tensor->type) ||
        !parse_shape(json_object_get(entry, "shape"), &tensor->shape)) {
        return false;
    }
    int64_t needed = shape_size(&tensor->shape) * (int64_t)tensor->type.size;
    return needed == tensor->end - tensor->begin ||
           FAIL(ND_ERROR_FORMAT,
                "%s of shape %s needs %" PRId64 " bytes, but its data_offsets span %" PRId64, dtype,
                SHAPE_TEXT(&tensor->shape), needed, tensor->end - tensor->begin);
}

/* It enters each name now, so that the dict has the header's order. */
static bool parse_tensors(json_t *header, Load *load, Tensor *tensors) {
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach(header, key, entry) {
        char *name = reveal_zeros(key);
        if (name == NULL) {
            return false;
        }
        *tensors = (Tensor){name, wanted_has(&load->wanted, name)};
        if (!parse_tensor(entry, tensors++) || !dict_set(load->arrays, name, NULL)) {
            fault_prefix("tensor '%s': ", name);
            return false;
        }
    }
    return true;
}

static int compare_offsets(const void *left_tensor, const void *right_tensor) {
    const Tensor *left = left_tensor;
    const Tensor *right = right_tensor;
    if (left->begin != right->begin) {
        return left->begin < right->begin ? -1 : 1;
    }
    return (left->end > right->end) - (left->end < right->end);
}

static bool check_offsets(const Input *input, const Tensor *tensors, size_t count) {
    int64_t position = 0;
    for (size_t item = 0; item < count; item++) {
        if (tensors[item].begin != position) {
            return FAIL(ND_ERROR_FORMAT, "the header is damaged: tensor '%s' %s",
                        tensors[item].name,
                        tensors[item].begin < position ? "overlaps another" : "follows a gap");
        }
        position = tensors[item].end;
    }
    return input_expect(input, (uint64_t)position, 1, "bytes of tensors");
}

static bool read_tensor(Input *input, Load *load, const Tensor *tensor) {
    if (!tensor->is_wanted) {
        return input_skip(input, (uint64_t)(tensor->end - tensor->begin), "a tensor");
    }
    OWNED Array *array = elements_read(input, load, &tensor->shape, tensor->type);
    if (array == NULL) {
        fault_prefix("tensor '%s': ", tensor->name);
    }
    return array != NULL && dict_set(load->arrays, tensor->name, array);
}

static bool read_tensors(Input *input, Load *load, json_t *header) {
    size_t count = json_object_size(header);
    Tensor *tensors = allocate_zeroed(count + 1, sizeof *tensors);
    bool whole = tensors != NULL && parse_tensors(header, load, tensors);
    if (whole) {
        qsort(tensors, count, sizeof *tensors, compare_offsets);
        whole = check_offsets(input, tensors, count);
    }
    for (size_t item = 0; item < count && whole; item++) {
        whole = read_tensor(input, load, &tensors[item]);
    }
    for (size_t item = 0; item < count && tensors != NULL; item++) {
        free(tensors[item].name);
    }
    free(tensors);
    return whole && input_finish(input);
}

bool safetensors_read(Input *input, Load *load) {
    json_t *header = read_header(input);
    json_t *metadata = json_object_get(header, METADATA_KEY);
    bool whole = header != NULL && (metadata == NULL || read_metadata(metadata, load->arrays));
    if (whole) {
        json_object_del(header, METADATA_KEY);
        whole = read_tensors(input, load, header);
    }
    json_decref(header);
    return whole;
}
