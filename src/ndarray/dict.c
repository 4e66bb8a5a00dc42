/* A list keeps the entries in order, and a search tree finds them by name. */
#include "ndarray/dict_object.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include "ndarray/capture.h"
#include "ndarray/handle.h"
#include <inttypes.h>
#include <search.h>
#include <string.h>

static int compare_names(const void *left, const void *right) {
    return strcmp(((const DictEntry *)left)->name, ((const DictEntry *)right)->name);
}

Dict *dict_create(void) {
    Dict *dict = allocate_zeroed(1, sizeof *dict);
    if (dict != NULL) {
        dict->references = 1;
        dict->maker = caller->capture_number;
    }
    return dict;
}

void dict_truncate(Dict *dict, size_t count) {
    for (size_t item = count; item < dict->count; item++) {
        tdelete(dict->entries[item], &dict->by_name, compare_names);
        array_release(dict->entries[item]->array);
        free(dict->entries[item]->text);
        free(dict->entries[item]);
    }
    dict->count = count;
}

void dict_release(Dict *dict) {
    if (dict == NULL || --dict->references > 0) {
        return;
    }
    dict_truncate(dict, 0);
    dict_release(dict->metadata);
    dict_release(dict->new_names);
    dict_release(dict->layers);
    dict_release(dict->original);
    free(dict->entries);
    free(dict);
}

static DictEntry *find_entry(const Dict *dict, const char *name) {
    DictEntry **found = tfind(&(DictEntry){.name = name}, &dict->by_name, compare_names);
    return found != NULL ? *found : NULL;
}

Array *dict_find(const Dict *dict, const char *name) {
    const DictEntry *entry = find_entry(dict, name);
    return entry != NULL ? entry->array : NULL;
}

static DictEntry *find_or_add_entry(Dict *dict, const char *name, const char *what) {
    DictEntry *known = find_entry(dict, name);
    if (known != NULL) {
        return known;
    }
    size_t bytes = strlen(name) + 1;
    bool has_room =
        reserve_items(&dict->entries, &dict->capacity, dict->count + 1, sizeof(DictEntry *));
    DictEntry *entry = has_room ? allocate_zeroed(1, sizeof *entry + bytes) : NULL;
    if (entry == NULL) {
        return NULL;
    }
    entry->name = memcpy(entry->name_bytes, name, bytes);
    if (tsearch(entry, &dict->by_name, compare_names) == NULL) {
        free(entry);
        return REFUSE(ND_ERROR_MEMORY, "out of host memory for a dict's %s", what);
    }
    dict->entries[dict->count++] = entry;
    return entry;
}

bool dict_set(Dict *dict, const char *name, Array *array) {
    bool may_change = !is_from_outside(dict->maker) || call_check_not_in_jit("changing a dict");
    DictEntry *entry = may_change ? find_or_add_entry(dict, name, "entry") : NULL;
    if (entry == NULL) {
        return false;
    }
    Array *former = entry->array;
    dict->changes += former != array;
    dict->is_loaded = dict->is_loaded || (array != NULL && array->storage->is_loaded);
    entry->array = array_retain(array);
    array_release(former);
    return true;
}

bool dict_add_all(Dict *dict, const Dict *entries) {
    size_t count = dict->count;
    bool are_added = true;
    for (size_t item = 0; item < entries->count && are_added; item++) {
        const DictEntry *entry = entries->entries[item];
        are_added = find_entry(dict, entry->name) == NULL
                        ? dict_set(dict, entry->name, entry->array)
                        : FAIL(ND_ERROR_KEY, "another thread has just added '%s'", entry->name);
    }
    if (!are_added) {
        dict_truncate(dict, count);
    }
    return are_added;
}

bool dict_set_text(Dict **texts, const char *key, const char *text) {
    *texts = *texts != NULL ? *texts : dict_create();
    char *copy = *texts != NULL ? copy_string(text) : NULL;
    DictEntry *entry = copy != NULL ? find_or_add_entry(*texts, key, "text") : NULL;
    if (entry == NULL) {
        free(copy);
        return false;
    }
    free(entry->text);
    entry->text = copy;
    return true;
}

const char *dict_text(const Dict *texts, const char *key) {
    const DictEntry *entry = texts != NULL ? find_entry(texts, key) : NULL;
    return entry != NULL ? entry->text : NULL;
}

static bool copy_texts(Dict **texts, const Dict *source) {
    bool copied = true;
    for (size_t item = 0; copied && source != NULL && item < source->count; item++) {
        copied = dict_set_text(texts, source->entries[item]->name, source->entries[item]->text);
    }
    return copied;
}

Dict *dict_create_like(const Dict *source) {
    OWNED_DICT Dict *dict = dict_create();
    if (dict == NULL || !copy_texts(&dict->metadata, source->metadata) ||
        !copy_texts(&dict->new_names, source->new_names)) {
        return NULL;
    }
    dict->is_loaded = source->is_loaded;
    return dict_retain(dict);
}

Suggestion dict_suggest(const Dict *dict, const char *name) {
    Suggestion suggestion = {.wanted = name};
    for (size_t item = 0; item < dict->count; item++) {
        suggestion_consider(&suggestion, dict->entries[item]->name);
    }
    return suggestion;
}

bool dict_is_numbered(const Dict *dict) {
    for (size_t item = 0; item < dict->count; item++) {
        if (strcmp(dict->entries[item]->name, NUMBER_TEXT(item)) != 0) {
            return false;
        }
    }
    return true;
}

bool dict_check_unquantised(const Dict *dict) {
    for (size_t item = 0; item < dict->count; item++) {
        if (!dtype_check_unquantised(array_dtype(dict->entries[item]->array))) {
            fault_prefix("'%s': ", dict->entries[item]->name);
            return false;
        }
    }
    return true;
}

void dict_release_subject(void *dict) {
    dict_release(dict);
}

static const HandleType dict_type = {"a dict", dict_release_subject};

static uint64_t count_changes(const void *dict) {
    return ((const Dict *)dict)->changes;
}

void dict_note_use(Dict *dict) {
    if (is_from_outside(dict->maker) && capture_watch(count_changes, dict, dict_release_subject)) {
        dict_retain(dict);
        for (size_t item = 0; item < dict->count; item++) {
            capture_reach(dict->entries[item]->array->storage);
        }
    }
}

Dict *dict_from_handle(NDDict *handle) {
    Dict *dict = handle_object(handle, &dict_type);
    if (dict == NULL) {
        return NULL;
    }
    dict_note_use(dict);
    return dict_retain(dict);
}

NDDict *dict_into_handle(Dict *dict) {
    return handle_create(&dict_type, dict);
}

static bool check_name(const char *name) {
    return name != NULL || fault_from_failed_call(ND_ERROR_ARGUMENT, "the name is NULL");
}

NDDict *(nd_dict)(const NDCallOptions *options) {
    PUBLIC_CALL(options);
    return dict_into_handle(dict_create());
}

NDStatus(nd_dict_set)(NDDict *dict, const char *name, NDArray *array,
                      const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    OWNED Array *value = self != NULL ? any_array_from_handle(array) : NULL;
    return value != NULL && check_name(name) && dict_set(self, name, value) ? ND_OK : call_status();
}

NDArray *(nd_dict_get)(NDDict *dict, const char *name, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    if (self == NULL || !check_name(name)) {
        return NULL;
    }
    Array *array = dict_find(self, name);
    if (array == NULL) {
        fault_record(ND_ERROR_KEY, "the dict has no '%s'%s", name, dict_suggest(self, name).hint);
    }
    return array_into_handle(array_retain(array));
}

bool(nd_dict_has)(NDDict *dict, const char *name, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    return self != NULL && check_name(name) && dict_find(self, name) != NULL;
}

int64_t(nd_dict_size)(NDDict *dict, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    return self != NULL ? (int64_t)self->count : -1;
}

const char *(nd_dict_name)(NDDict *dict, int64_t position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    if (self != NULL && (uint64_t)position >= self->count) {
        fault_record(ND_ERROR_INDEX, "position %" PRId64 " is out of range for %zu entries",
                     position, self->count);
        return NULL;
    }
    return self != NULL ? self->entries[position]->name : NULL;
}

static bool check_given(const char *string) {
    return string != NULL || fault_from_failed_call(ND_ERROR_ARGUMENT, "a key or a text is NULL");
}

NDStatus(nd_dict_set_metadata)(NDDict *dict, const char *key, const char *text,
                               const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    if (self != NULL && check_given(key) && check_given(text)) {
        dict_set_metadata(self, key, text);
    }
    return call_status();
}

const char *(nd_dict_metadata)(NDDict *dict, const char *key, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    return self != NULL && check_given(key) ? dict_text(self->metadata, key) : NULL;
}

const char *(nd_dict_metadata_key)(NDDict *dict, int64_t position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    bool exists = self != NULL && (uint64_t)position < dict_metadata_count(self);
    return exists ? self->metadata->entries[position]->name : NULL;
}

NDStatus(nd_dict_clear_metadata)(NDDict *dict, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    if (self != NULL) {
        dict_release(self->metadata);
        self->metadata = NULL;
    }
    return call_status();
}
