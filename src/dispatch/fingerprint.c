/* Parameters are hashed keyword by keyword, since their structs have padding and pointers. */
#include "dispatch/fingerprint.h"

#include "base/indexing.h"
#include <string.h>

static uint64_t of_list(const void *items, int count, size_t item_size) {
    return fingerprint_of_bytes(items,
                                (size_t)min_int64(max_int64(count, 0), ND_MAX_AXES) * item_size);
}

static uint64_t of_integers(const NDIntegers *list) {
    bool is_walkable = list->count <= INT32_MAX; /* the operator will refuse a longer one */
    return is_walkable ? fingerprint_of_bytes(list->values, list->count * sizeof(int64_t)) : 0;
}

static uint64_t of_indices(const NDIndex *key) {
    uint64_t fingerprint = 0;
    for (int item = 0; item < key_length(key); item++) {
        const int64_t parts[] = {key[item].kind, key[item].start, key[item].stop, key[item].step};
        fingerprint = fingerprint_add(fingerprint, fingerprint_of_bytes(parts, sizeof parts));
    }
    return fingerprint;
}

/* As two doubles, since a long double has padding of its own. */
static uint64_t of_number(Number number) {
    const double parts[] = {(double)number, (double)(number - (double)number)};
    return fingerprint_of_bytes(parts, sizeof parts);
}

static uint64_t of_text(const char *text) {
    return text != NULL ? fingerprint_of_bytes(text, strlen(text)) : 0;
}

static uint64_t of_field(Field type, const void *field) {
    const Sections *sections = field;
    const NDRandomKey *key = field;
    switch (type) {
    case FIELD_BOOL:
        return *(const bool *)field;
    case FIELD_INT:
    case FIELD_DTYPE:
    case FIELD_CHOICE:
        return fingerprint_of_bytes(field, sizeof(int));
    case FIELD_INT64:
    case FIELD_DOUBLE:
    case FIELD_CONTEXT:
        return fingerprint_of_bytes(field, sizeof(int64_t));
    case FIELD_NUMBER:
        return of_number(*(const Number *)field);
    case FIELD_SHAPE:
        return of_list(((const NDShape *)field)->dims, ((const NDShape *)field)->ndim,
                       sizeof(int64_t));
    case FIELD_AXES:
        return of_list(((const NDAxes *)field)->axes, ((const NDAxes *)field)->count, sizeof(int));
    case FIELD_INDICES:
        return of_indices(field);
    case FIELD_INTEGERS:
        return of_integers(field);
    case FIELD_SECTIONS:
        return sections->is_count ? (uint64_t)sections->count : of_integers(&sections->indices);
    case FIELD_KEY:
        return fingerprint_of_bytes(key->words, sizeof key->words);
    case FIELD_TEXT:
        return of_text(*(const char *const *)field);
    default:
        return 0; /* an array is among the inputs, and values are noted as they are copied */
    }
}

static uint64_t of_input(const Array *input) {
    const Layout *layout = &input->layout;
    uint64_t fingerprint = of_list(layout->shape.dims, layout->shape.ndim, sizeof(int64_t));
    fingerprint =
        fingerprint_add(fingerprint, of_list(layout->strides, layout->shape.ndim, sizeof(int64_t)));
    fingerprint = fingerprint_add(fingerprint, (uint64_t)layout->offset);
    if (input->storage->is_number) {
        fingerprint = fingerprint_add(fingerprint, of_number(input->storage->number));
    }
    return fingerprint;
}

uint64_t fingerprint_of_call(const Call *call) {
    uint64_t fingerprint = (uintptr_t)call->op;
    EACH_KEYWORD (keyword, operator_schema(call->op)) {
        const char *field = (const char *)call->parameters + keyword->offset;
        fingerprint = fingerprint_add(fingerprint, of_field(keyword->field, field));
    }
    for (int item = 0; item < call->input_count; item++) {
        fingerprint = fingerprint_add(fingerprint, of_input(call->inputs[item]));
    }
    return call->out != NULL ? fingerprint_add(fingerprint, of_input(call->out)) : fingerprint;
}
