/* A dict's texts. There are few, so a list serves. */
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/dict_object.h"
#include <string.h>

bool metadata_add(Metadata *metadata, const char *key, const char *text) {
    Note note = {copy_string(key), copy_string(text)};
    if (note.key == NULL || note.text == NULL ||
        !reserve_items(&metadata->notes, &metadata->capacity, metadata->count + 1, sizeof note)) {
        free(note.key);
        free(note.text);
        return false;
    }
    metadata->notes[metadata->count++] = note;
    return true;
}

bool metadata_copy(Metadata *empty, const Metadata *source) {
    bool copied = true;
    for (size_t item = 0; item < source->count && copied; item++) {
        copied = metadata_add(empty, source->notes[item].key, source->notes[item].text);
    }
    return copied;
}

void metadata_free(Metadata *metadata) {
    for (size_t item = 0; item < metadata->count; item++) {
        free(metadata->notes[item].key);
        free(metadata->notes[item].text);
    }
    free(metadata->notes);
}

static Note *find_note(const Metadata *metadata, const char *key) {
    for (size_t item = 0; item < metadata->count; item++) {
        if (strcmp(metadata->notes[item].key, key) == 0) {
            return &metadata->notes[item];
        }
    }
    return NULL;
}

static bool replace_text(Note *note, const char *text) {
    char *copy = copy_string(text);
    if (copy != NULL) {
        free(note->text);
        note->text = copy;
    }
    return copy != NULL;
}

static bool check_given(const char *string) {
    return string != NULL || fault_from_failed_call(ND_ERROR_ARGUMENT, "a key or a text is NULL");
}

NDStatus(nd_dict_set_metadata)(NDDict *dict, const char *key, const char *text,
                               const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    if (self == NULL || !check_given(key) || !check_given(text)) {
        return call_status();
    }
    Note *note = find_note(&self->metadata, key);
    bool is_set =
        note != NULL ? replace_text(note, text) : metadata_add(&self->metadata, key, text);
    return is_set ? ND_OK : call_status();
}

const char *(nd_dict_metadata)(NDDict *dict, const char *key, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    const Note *note = self != NULL && check_given(key) ? find_note(&self->metadata, key) : NULL;
    return note != NULL ? note->text : NULL;
}

const char *(nd_dict_metadata_key)(NDDict *dict, int64_t position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    bool exists = self != NULL && (uint64_t)position < self->metadata.count;
    return exists ? self->metadata.notes[position].key : NULL;
}

NDStatus(nd_dict_clear_metadata)(NDDict *dict, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *self = dict_from_handle(dict);
    if (self != NULL) {
        metadata_free(&self->metadata);
        self->metadata = (Metadata){0};
    }
    return call_status();
}
