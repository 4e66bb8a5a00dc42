/* A list of pictures on disk. It never changes once it is made, so threads can share it. */
#ifndef DATA_PICTURES_COLLECTION_H
#define DATA_PICTURES_COLLECTION_H

#include "picture.h"
#include <stdatomic.h>

typedef struct Entry {
    char *path;     /* in a folder */
    int64_t number; /* the class, or else where the record starts */
} Entry;

typedef struct Collection {
    atomic_size_t references;
    char *path;
    int descriptor;      /* of a RecordIO file, or -1 */
    int64_t label_count; /* of each of its records; 0 for a single number */
    double from;         /* the part that it keeps */
    double to;
    int64_t seen;
    Entry *entries;
    size_t count;
    char **classes;
    size_t class_count;
} Collection;

/* entries.c. Each copies its text, which for an entry may be NULL. */
bool collection_add(Collection *self, const char *path, int64_t number, Refusal *refusal);
bool collection_add_class(Collection *self, const char *name, Refusal *refusal);

/* folder.c: if there are classes already, each folder must be one of them. */
bool folder_list(Collection *self, Refusal *refusal);

/* records.c. The second fills in the labels, and gives memory to free, within which is the file. */
bool records_list(Collection *self, Refusal *refusal);
void *record_read(const Collection *self, int64_t start, float *labels, Encoded *file,
                  Refusal *refusal);

#endif
