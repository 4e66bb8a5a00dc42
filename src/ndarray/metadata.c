/* A dict's texts, in the order of their keys' first use. */
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/dict_object.h"
#include <search.h>
#include <string.h>

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const Note *)left)->key, ((const Note *)right)->key);
}

static void free_note(Note *note) {
    free(note->text);
    free(note);
}

static bool keep_note(Metadata *metadata, Note *note) {
    if (!reserve_items(&metadata->notes, &metadata->capacity, metadata->count + 1,
                       sizeof(Note *))) {
        return false;
    }
    if (tsearch(note, &metadata->by_key, compare_keys) == NULL) {
        return FAIL(ND_ERROR_MEMORY, "out of host memory for a dict's metadata");
    }
    metadata->notes[metadata->count++] = note;
    return true;
}

bool metadata_add(Metadata *metadata, const char *key, const char *text) {
    size_t bytes = strlen(key) + 1;
    Note *note = allocate(sizeof *note + bytes);
    if (note == NULL) {
        return false;
    }
    note->key = memcpy(note->key_bytes, key, bytes);
    note->text = copy_string(text);
    if (note->text == NULL || !keep_note(metadata, note)) {
        free_note(note);
        return false;
    }
    return true;
}

bool metadata_copy(Metadata *empty, const Metadata *source) {
    bool copied = true;
    for (size_t item = 0; item < source->count && copied; item++) {
        copied = metadata_add(empty, source->notes[item]->key, source->notes[item]->text);
    }
    return copied;
}

void metadata_free(Metadata *metadata) {
    for (size_t item = 0; item < metadata->count; item++) {
        tdelete(metadata->notes[item], &metadata->by_key, compare_keys);
        free_note(metadata->notes[item]);
    }
    free(metadata->notes);
}

static Note *find_note(const Metadata *metadata, const char *key) {
    Note **found = tfind(&(Note){.key = key}, &metadata->by_key, compare_keys);
    return found != NULL ? *found : NULL;
}

static bool replace_text(Note *note, const char *text) {
    char *copy = copy_string(text);
    if (copy != NULL) {
        free(note->text);
        note->text = copy;
    }
    return copy != NULL;
}

bool metadata_set(Metadata *metadata, const char *key, const char *text) {
    Note *note = find_note(metadata, key);
    return note != NULL ? replace_text(note, text) : metadata_add(metadata, key, text);
}

const char *metadata_find(const Metadata *metadata, const char *key) {
    const Note *note = find_note(metadata, key);
    return note != NULL ? note->text : NULL;
}
