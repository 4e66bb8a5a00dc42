/* The ordered dict of arrays. These need the library lock. An entry that a user has seen is never
 * removed. */
#ifndef NDARRAY_DICT_OBJECT_H
#define NDARRAY_DICT_OBJECT_H

#include "base/text.h"
#include "ndarray/array.h"
#include <ndarray/dict.h>

typedef struct DictEntry {
    const char *name;
    Array *array;
    char *text; /* in a dict of metadata, in place of the array */
    char name_bytes[];
} DictEntry;

typedef struct Dict {
    size_t references;
    uint32_t maker;   /* see is_from_outside */
    uint64_t changes; /* counts the entries that were added or replaced */
    DictEntry **entries;
    size_t count;
    size_t capacity;
    void *by_name;         /* a search tree */
    struct Dict *metadata; /* NULL until some is set */

    /* These are for layers. The dicts of texts are NULL until they have one. */
    bool is_loaded;         /* so a layer must not make up what it lacks */
    struct Dict *new_names; /* patterns, to which that does not apply */
    struct Dict *layers;    /* the summary's row for each */
    struct Dict *original;  /* of a replica */
} Dict;

Dict *dict_create(void);

static inline Dict *dict_retain(Dict *dict) {
    dict->references++;
    return dict;
}

/* NULL is ignored. */
void dict_release(Dict *dict);

/* Borrowed; NULL, with no fault, if the name is not there. */
Array *dict_find(const Dict *dict, const char *name);
bool dict_set(Dict *dict, const char *name, Array *array);

/* Adds all of the entries or none. Their names must be new. */
bool dict_add_all(Dict *dict, const Dict *entries);

/* Takes back the latest entries, for a call that fails after adding them. */
void dict_truncate(Dict *dict, size_t count);

/* These are for a dict of texts, which may be NULL, and is then made. */
bool dict_set_text(Dict **texts, const char *key, const char *text);
const char *dict_text(const Dict *texts, const char *key);

/* Whether the names are "0", "1" and so on, which is what loading calls the arrays of a list. */
bool dict_is_numbered(const Dict *dict);

/* Fails on the first entry that is a quantised matrix. */
bool dict_check_unquantised(const Dict *dict);

static inline size_t dict_metadata_count(const Dict *dict) {
    return dict->metadata != NULL ? dict->metadata->count : 0;
}

static inline bool dict_set_metadata(Dict *dict, const char *key, const char *text) {
    return dict_set_text(&dict->metadata, key, text);
}

/* Creates a dict with no arrays, which has the source's metadata, and is as strict with layers. */
Dict *dict_create_like(const Dict *source);

/* Finds the name that is nearest to a mistyped one. */
Suggestion dict_suggest(const Dict *dict, const char *name);

/* For a capture: the function depends on which arrays the dict has. */
void dict_note_use(Dict *dict);

/* For a watch or an action. */
void dict_release_subject(void *dict);

/* A new reference. */
Dict *dict_from_handle(NDDict *handle);

/* Takes over the reference. NULL gives NULL. */
NDDict *dict_into_handle(Dict *dict);

static inline void dict_release_at(Dict *const *dict) {
    dict_release(*dict);
}
#define OWNED_DICT __attribute__((cleanup(dict_release_at)))

#endif
