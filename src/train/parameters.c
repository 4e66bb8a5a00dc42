/* Naming, copying and loading a model's arrays. */
#include "train/parameters.h"

#include "base/call.h"
#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/text.h"
#include "dispatch/masks.h"
#include "dispatch/trace.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/fusion/write.h"
#include "ndarray/interop/transfer.h"
#include <fnmatch.h>
#include <ndarray/layers.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *nd_format_name(char *buffer, size_t capacity, const char *format, ...) {
    PUBLIC_CALL(NULL);
    if (buffer == NULL || capacity == 0 || format == NULL) {
        return REFUSE(ND_ERROR_ARGUMENT, "needs a buffer and a format");
    }
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer, capacity, format, arguments);
    va_end(arguments);
    return (size_t)length < capacity
               ? buffer
               : REFUSE(ND_ERROR_ARGUMENT, "the name from '%s' is longer than %zu bytes", format,
                        capacity - 1);
}

NDArray *(nd_parameter)(NDDict *parameters, const char *name, NDArray *value,
                        const NDCallOptions *options) {
    PUBLIC_CALL(options);
    if (nd_dict_has(parameters, name)) {
        return REFUSE(ND_ERROR_KEY, "the dict already has '%s'", name);
    }
    OWNED Array *array = call_status() == ND_OK ? array_from_handle(value) : NULL;
    bool is_leaf = array != NULL && (tape_leaf_of(array) != NULL || nd_attach_grad(value) == ND_OK);
    return is_leaf && nd_dict_set(parameters, name, value) == ND_OK ? nd_dict_get(parameters, name)
                                                                    : NULL;
}

/* Its text is the pattern for the arrays of such layers. */
NDStatus(nd_declare_new)(NDDict *model, const char *pattern, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(model);
    if (self != NULL && pattern == NULL) {
        fault_from_failed_call(ND_ERROR_ARGUMENT, "the pattern is NULL");
    } else if (self != NULL) {
        const char *parts = ND_NAME("%s.*", pattern);
        (void)(parts != NULL && dict_set_text(&self->new_names, pattern, parts));
    }
    return call_status();
}

bool dict_expects_new(const Dict *model, const char *name) {
    for (size_t item = 0; model->new_names != NULL && item < model->new_names->count; item++) {
        const DictEntry *pattern = model->new_names->entries[item];
        if (fnmatch(pattern->name, name, 0) == 0 || fnmatch(pattern->text, name, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool is_same_array(const Array *left, const Array *right) {
    return left->storage == right->storage && layout_equal(&left->layout, &right->layout) &&
           tape_leaf_of(left) == tape_leaf_of(right);
}

/* Entries that are tied have the same key, but for its last word, which is their position. */
enum {
    KEY_WORDS = 4
};
typedef uint64_t TieKey[KEY_WORDS];

static int compare_keys(const void *left, const void *right) {
    const uint64_t *first = left;
    const uint64_t *second = right;
    int word = 0;
    while (word < KEY_WORDS - 1 && first[word] == second[word]) {
        word++;
    }
    return (first[word] > second[word]) - (first[word] < second[word]);
}

static void fill_key(TieKey key, const Array *array, size_t position) {
    const Layout *layout = &array->layout;
    key[0] = array->storage->serial;
    key[1] = (uintptr_t)tape_leaf_of(array);
    key[2] = fingerprint_add(1, (uint64_t)layout->offset);
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        key[2] = fingerprint_add(key[2], (uint64_t)layout->shape.dims[axis]);
    }
    key[3] = position;
}

size_t *dict_find_ties(const Dict *dict) {
    TieKey *keys = allocate_zeroed(dict->count + 1, sizeof *keys);
    size_t *ties = keys != NULL ? allocate_zeroed(dict->count + 1, sizeof *ties) : NULL;
    if (ties == NULL) {
        free(keys);
        return NULL;
    }
    for (size_t item = 0; item < dict->count; item++) {
        fill_key(keys[item], dict->entries[item]->array, item);
    }
    qsort(keys, dict->count, sizeof *keys, compare_keys);
    size_t run = 0;
    for (size_t item = 0; item < dict->count; item++) {
        run = memcmp(keys[run], keys[item], sizeof(uint64_t[KEY_WORDS - 1])) == 0 ? run : item;
        size_t position = keys[item][KEY_WORDS - 1];
        size_t first = run;
        while (!is_same_array(dict->entries[keys[first][KEY_WORDS - 1]]->array,
                              dict->entries[position]->array)) {
            first++;
        }
        ties[position] = keys[first][KEY_WORDS - 1];
    }
    free(keys);
    return ties;
}

static bool assign_with_mask(Array *target, Array *value) {
    bool is_assigned = array_assign(target, value);
    if (is_assigned) {
        inherit_mask(target, value);
    }
    return is_assigned;
}

/* With no device, the array's own serves. */
static Array *copy_entry(Array *array, Device *device) {
    device = device != NULL ? device : array_device(array);
    if (array_is_quantised(array)) {
        return array_on_device(array, device); /* it never changes, so copies can share it */
    }
    OWNED Array *copy = array_create(array_shape(array), array_dtype(array), device);
    const TapeNode *leaf = tape_leaf_of(array);
    trace_note_read(array);
    bool is_copied = copy != NULL && assign_with_mask(copy, array) &&
                     (leaf == NULL || tape_attach(copy, leaf->request));
    return is_copied ? array_retain(copy) : NULL;
}

NDDict *(nd_dict_copy)(NDDict *dict, const NDDictCopyOptions *options) {
    PUBLIC_CALL(options);
    NDDictCopyOptions chosen = {ND_DEFAULTS(NDDictCopyOptions)};
    OWNED_DICT Dict *self = dict_from_handle(dict);
    bool moves =
        call_read_options(&chosen, sizeof chosen, options) && chosen.ctx.type != ND_DEVICE_DEFAULT;
    Device *device = moves ? device_for_context(chosen.ctx) : NULL;
    OWNED_DICT Dict *copies =
        self != NULL && call_status() == ND_OK ? dict_create_like(self) : NULL;
    size_t *ties = copies != NULL ? dict_find_ties(self) : NULL;
    bool copied = ties != NULL;
    for (size_t item = 0; copied && item < self->count; item++) {
        OWNED Array *copy = ties[item] < item ? array_retain(copies->entries[ties[item]]->array)
                                              : copy_entry(self->entries[item]->array, device);
        copied = copy != NULL && dict_set(copies, self->entries[item]->name, copy);
    }
    free(ties);
    return copied ? dict_into_handle(dict_retain(copies)) : NULL;
}

/* Fails on the first of `names` that `dict` lacks, and says how many there are. */
static bool check_has_all(const Dict *dict, const char *what, const Dict *names) {
    Suggestion suggestion = {0};
    size_t missing = 0;
    for (size_t item = 0; item < names->count; item++) {
        if (dict_find(dict, names->entries[item]->name) == NULL && missing++ == 0) {
            suggestion.wanted = names->entries[item]->name;
        }
    }
    for (size_t item = 0; item < dict->count && missing > 0; item++) {
        if (dict_find(names, dict->entries[item]->name) == NULL) {
            suggestion_consider(&suggestion, dict->entries[item]->name);
        }
    }
    return missing == 0 || FAIL(ND_ERROR_KEY, "%s has no '%s' (it lacks %zu of %zu names)%s", what,
                                suggestion.wanted, missing, names->count, suggestion.hint);
}

static bool check_entry(const DictEntry *target, const Array *value) {
    if (!shape_equal(array_shape(target->array), array_shape(value))) {
        return FAIL(ND_ERROR_SHAPE, "'%s' has shape %s in the model, but %s in the source",
                    target->name, SHAPE_TEXT(array_shape(target->array)),
                    SHAPE_TEXT(array_shape(value)));
    }
    if (!dtype_check_unquantised(array_dtype(target->array)) ||
        !dtype_check_unquantised(array_dtype(value)) || !array_check_writable(target->array)) {
        fault_prefix("'%s': ", target->name);
        return false;
    }
    return true;
}

/* Whatever may be missing, a load that would change nothing is a mistake. */
static bool check_shares_a_name(const Dict *target, const Dict *source) {
    bool shares = target->count == 0 || source->count == 0;
    for (size_t item = 0; item < target->count && !shares; item++) {
        shares = dict_find(source, target->entries[item]->name) != NULL;
    }
    if (!shares && dict_find(source, "checkpoint.version") != NULL) {
        return FAIL(ND_ERROR_KEY, "the source is a checkpoint; use nd_load_checkpoint");
    }
    return shares || FAIL(ND_ERROR_KEY,
                          "no name matches: the model starts with '%s', and the source with '%s'",
                          target->entries[0]->name, source->entries[0]->name);
}

bool dict_check_assignment(const Dict *target, const Dict *source,
                           const NDDictAssignOptions *options) {
    if (target->count == 0 && source->count > 0 && !options->ignore_extra) {
        return FAIL(ND_ERROR_KEY,
                    "the model has no '%s', nor any other array; its layers make those at "
                    "their first call",
                    source->entries[0]->name);
    }
    bool fits = check_shares_a_name(target, source) &&
                (options->allow_missing || check_has_all(source, "the source", target)) &&
                (options->ignore_extra || check_has_all(target, "the model", source));
    for (size_t item = 0; item < target->count && fits; item++) {
        const Array *value = dict_find(source, target->entries[item]->name);
        fits = value == NULL || check_entry(target->entries[item], value);
    }
    return fits;
}

/* The value as it is now, in a form from which one kernel can write the target. */
static Array *stage_value(const Array *target, Array *value) {
    trace_note_read(value);
    OWNED Array *snapshot = array_snapshot(value);
    Device *device = array_device(target);
    if (snapshot == NULL || array_device(value) == device) {
        return array_retain(snapshot);
    }
    const Array *source = array_source(snapshot);
    if ((device->is_host || array_device(value)->is_host) &&
        array_dtype(value) == array_dtype(target) && layout_is_dense(&source->layout) &&
        layout_is_dense(&target->layout)) {
        return storage_compute(source->storage) ? array_retain(snapshot) : NULL;
    }
    OWNED Array *moved = array_create(array_shape(target), array_dtype(target), device);
    return moved != NULL && assign_with_mask(moved, snapshot) ? array_retain(moved) : NULL;
}

/* All values are taken first, since the two dicts may share arrays under other names. */
bool dict_assign(const Dict *target, const Dict *source) {
    Array **values = allocate_zeroed(target->count + 1, sizeof(Array *));
    bool assigned = values != NULL;
    for (size_t item = 0; item < target->count && assigned; item++) {
        Array *value = dict_find(source, target->entries[item]->name);
        values[item] = value != NULL ? stage_value(target->entries[item]->array, value) : NULL;
        assigned = value == NULL || values[item] != NULL;
    }
    for (size_t item = 0; item < target->count && assigned; item++) {
        assigned = values[item] == NULL || write_prepare(target->entries[item]->array);
    }
    for (size_t item = 0; item < target->count && values != NULL; item++) {
        Array *array = target->entries[item]->array;
        OWNED Array *value = values[item];
        assigned = assigned && (value == NULL ||
                                (assign_with_mask(array, value) && tape_note_write(array, NULL)));
    }
    free(values);
    return assigned;
}

NDStatus(nd_dict_assign)(NDDict *target, NDDict *source, const NDDictAssignOptions *options) {
    PUBLIC_CALL(options);
    NDDictAssignOptions chosen = {ND_DEFAULTS(NDDictAssignOptions)};
    OWNED_DICT Dict *model = dict_from_handle(target);
    OWNED_DICT Dict *values = model != NULL ? dict_from_handle(source) : NULL;
    if (values != NULL && call_read_options(&chosen, sizeof chosen, options) &&
        dict_check_assignment(model, values, &chosen) && dict_assign(model, values)) {
        model->is_loaded = model->is_loaded || values->count > 0;
    }
    return call_status();
}
