/* The ordered dict of arrays. These need the library lock. Entries are never removed. */
#ifndef NDARRAY_DICT_OBJECT_H
#define NDARRAY_DICT_OBJECT_H

#include "ndarray/array.h"
#include <ndarray/dict.h>

typedef struct DictEntry {
    const char *name;
    Array *array;
    char name_bytes[];
} DictEntry;

typedef struct Note {
    const char *key;
    char *text;
    char key_bytes[];
} Note;

typedef struct Metadata {
    Note **notes;
    size_t count;
    size_t capacity;
    void *by_key; /* a search tree */
} Metadata;

typedef struct Dict {
    size_t references;
    DictEntry **entries;
    size_t count;
    size_t capacity;
    void *by_name; /* a search tree */
    Metadata metadata;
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

/* Whether the names are "0", "1" and so on, which is what loading calls the arrays of a list. */
bool dict_is_numbered(const Dict *dict);

/* metadata.c. The key must be new. */
bool metadata_add(Metadata *metadata, const char *key, const char *text);
bool metadata_copy(Metadata *empty, const Metadata *source);
bool metadata_set(Metadata *metadata, const char *key, const char *text);
const char *metadata_find(const Metadata *metadata, const char *key); /* NULL if there is none */
void metadata_free(Metadata *metadata);

/* A new reference. */
Dict *dict_from_handle(NDDict *handle);

/* Takes over the reference. NULL gives NULL. */
NDDict *dict_into_handle(Dict *dict);

static inline void dict_release_at(Dict *const *dict) {
    dict_release(*dict);
}
#define OWNED_DICT __attribute__((cleanup(dict_release_at)))

#endif
