/* Reading attributes, and checking them against a rule's list. */
#include "models/onnx/reader.h"

#include "ndarray/interop/transfer.h"

static NDValues read_numbers(Model *model, const float *floats, size_t count) {
    double *numbers = model_allocate(model, count, sizeof *numbers);
    for (size_t item = 0; item < count && numbers != NULL; item++) {
        numbers[item] = floats[item];
    }
    return (NDValues){numbers != NULL ? count : 0, numbers};
}

static NDIntegers read_integers(Model *model, const int64_t *integers, size_t count) {
    const int64_t *copy = model_copy(model, integers, count, sizeof *copy);
    return (NDIntegers){copy != NULL ? count : 0, copy};
}

static NDNames read_texts(Model *model, const ProtobufCBinaryData *strings, size_t count) {
    const char **texts = model_allocate(model, count, sizeof *texts);
    for (size_t item = 0; item < count && texts != NULL; item++) {
        const char *bytes = or_empty((const char *)strings[item].data);
        texts[item] = model_format(model, "%.*s", (int)strings[item].len, bytes);
    }
    return (NDNames){call_status() == ND_OK ? count : 0, texts};
}

/* A writer may leave out a 0 or an empty text, since the type says which field is meant. */
bool read_attribute_value(Reader *reader, const Onnx__Attribute *given, Attribute *attribute) {
    Model *model = reader->model;
    if (given->has_f || given->type == ATTRIBUTE_FLOAT) {
        attribute->numbers = read_numbers(model, &given->f, 1);
    } else if (given->has_i || given->type == ATTRIBUTE_INT) {
        attribute->integers = read_integers(model, &given->i, 1);
    } else if (given->has_s || given->type == ATTRIBUTE_STRING) {
        attribute->texts = read_texts(model, &given->s, 1);
    } else if (given->t != NULL) {
        attribute->tensor = model_keep(model, read_tensor(reader, given->t));
    } else {
        attribute->numbers = read_numbers(model, given->floats, given->n_floats);
        attribute->integers = read_integers(model, given->ints, given->n_ints);
        attribute->texts = read_texts(model, given->strings, given->n_strings);
        attribute->is_list = true;
    }
    return call_status() == ND_OK;
}

/* What follows the word in a list of them, or NULL if it is not there. */
static const char *after_word(const char *list, const char *word, char separator) {
    size_t length = strlen(word);
    const char *end = separator == ' ' ? strchr(list, '\0') : strchrnul(list, ' ');
    for (const char *item = list; item < end; item = strchrnul(item, separator) + 1) {
        if (strcspn(item, " =:|") == length && strncmp(item, word, length) == 0) {
            return item + length;
        }
    }
    return NULL;
}

/* ONNX's reference and ONNX Runtime divide by different counts where such a window overhangs. */
static bool is_disputed(const Node *node) {
    NDIntegers dilations = attribute_integers(node, "dilations");
    bool is_dilated = false;
    for (size_t item = 0; item < dilations.count; item++) {
        is_dilated = is_dilated || dilations.values[item] != 1;
    }
    return is_dilated && attribute_integer(node, "ceil_mode", 0) != 0 &&
           attribute_integer(node, "count_include_pad", 0) != 0;
}

bool check_attributes(Reader *reader, const Node *node) {
    if (is_disputed(node)) {
        NOTE_UNSUPPORTED(reader, "%s with all of dilations and ceil_mode and count_include_pad",
                         node->type);
    }
    for (const Attribute *given = node->attributes; given != NULL; given = given->next) {
        const char *rest = after_word(node->rule->attributes, given->name, ' ');
        if (rest == NULL) {
            NOTE_UNSUPPORTED(reader, "%s with %s", node->type, given->name);
            continue;
        }
        for (size_t item = 0; item < given->texts.count && *rest == '='; item++) {
            const char *text = given->texts.names[item];
            if (after_word(rest + 1, text, '|') == NULL) {
                NOTE_UNSUPPORTED(reader, "%s with %s=%s", node->type, given->name, text);
            }
        }
        if (*rest == ':' && given->integers.count > 0 && given->integers.values[0] != 0) {
            read_dtype(reader, given->integers.values[0]);
        }
    }
    return call_status() == ND_OK;
}

static Array *array_of_list(const Attribute *attribute, NDDType dtype) {
    size_t count = dtype == ND_INT64 ? attribute->integers.count : attribute->numbers.count;
    NDShape shape = attribute->is_list || count != 1 ? ND_SHAPE((int64_t)count) : ND_SHAPE_0D;
    void *elements = NULL;
    Array *array = array_for_filling(&shape, dtype, &elements);
    for (size_t item = 0; item < count && array != NULL; item++) {
        Number number = dtype == ND_INT64 ? (Number)attribute->integers.values[item]
                                          : (Number)attribute->numbers.values[item];
        element_write(dtype, elements, (int64_t)item, scalar_from_number(dtype, number));
    }
    return array;
}

Array *constant_of_node(Reader *reader, const Node *node) {
    const Attribute *attribute = node->attributes;
    if (attribute == NULL) {
        return REFUSE(ND_ERROR_FORMAT, "a Constant has no value");
    }
    if (attribute->tensor != NULL) {
        return array_retain(attribute->tensor);
    }
    bool is_integer = strncmp(attribute->name, "value_int", strlen("value_int")) == 0;
    if (!is_integer && strncmp(attribute->name, "value_float", strlen("value_float")) != 0) {
        NOTE_UNSUPPORTED(reader, "Constant with %s", attribute->name);
    }
    return array_of_list(attribute, is_integer ? ND_INT64 : ND_FLOAT32);
}
