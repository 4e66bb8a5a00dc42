/* A dict that a checkpoint restores. Layers make their arrays only at their first call, so the dict
 * may take some from the file. These need the library lock. */
#ifndef TRAIN_RESTORING_H
#define TRAIN_RESTORING_H

#include "train/archive.h"

/* Start with the target, which is borrowed, and zeros. */
typedef struct Restoring {
    Dict *target;
    Dict *saved;
    Dict *taken; /* the arrays that the target gains */
    Dict *whole; /* its own entries, and then those */
    size_t former_count;
} Restoring;

/* Writes a dict's arrays as SECTION.NAME, and their roles, without which they could not be taken.
 */
bool restoring_save(const Dict *dict, Dict *entries, const char *section);

/* Checks that the saved arrays fit, and changes nothing. */
bool restoring_read(Restoring *self, Dict *entries, const char *section);

/* The second undoes the first. */
bool restoring_add_arrays(Restoring *self);
void restoring_remove_arrays(const Restoring *self);

bool restoring_assign(const Restoring *self);
void restoring_release(const Restoring *self);

#endif
