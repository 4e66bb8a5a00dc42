/* Growing a collection. */
#include "collection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A list doubles whenever its count reaches a power of two. NULL leaves it as it was. */
static void *with_room(void *items, size_t count, size_t item_size) {
    return (count & (count - 1)) == 0 ? reallocarray(items, count > 0 ? 2 * count : 1, item_size)
                                      : items;
}

/* Multiples of the golden ratio spread evenly between 0 and 1, so each class gives a part its
 * share. */
static bool keeps_next(Collection *self) {
    double place = fmod((double)++self->seen * 0.6180339887498949, 1);
    return place >= self->from && place < self->to;
}

bool collection_add(Collection *self, const char *path, int64_t number, Refusal *refusal) {
    if (!keeps_next(self)) {
        return true;
    }
    Entry *entries = with_room(self->entries, self->count, sizeof *entries);
    self->entries = entries != NULL ? entries : self->entries;
    char *copy = entries != NULL && path != NULL ? strdup(path) : NULL;
    if (entries == NULL || (path != NULL && copy == NULL)) {
        return REFUSED(refusal, ND_ERROR_MEMORY, "out of host memory");
    }
    entries[self->count++] = (Entry){copy, number};
    return true;
}

bool collection_add_class(Collection *self, const char *name, Refusal *refusal) {
    char **classes = with_room(self->classes, self->class_count, sizeof(char *));
    self->classes = classes != NULL ? classes : self->classes;
    char *copy = classes != NULL ? strdup(name) : NULL;
    if (copy == NULL) {
        return REFUSED(refusal, ND_ERROR_MEMORY, "out of host memory");
    }
    classes[self->class_count++] = copy;
    return true;
}
