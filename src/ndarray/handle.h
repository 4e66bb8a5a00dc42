/* Handles: what users hold in place of pointers. These need the library lock. */
#ifndef NDARRAY_HANDLE_H
#define NDARRAY_HANDLE_H

#include <ndarray/extension.h>

typedef NDHandleType HandleType;

/* Takes over one reference to `object`, even when it fails, and gives the handle to the innermost
 * scope. A NULL object gives NULL. */
void *handle_create(const HandleType *type, void *object);

/* The object, borrowed. Fails on a handle that is NULL, freed or of another type. */
void *handle_object(const void *handle, const HandleType *type);

/* The same, with no fault. */
void *handle_object_if(const void *handle, const HandleType *type);

/* For a live handle: see is_from_outside. */
bool handle_is_from_outside(const void *handle);

/* Under a capture: fails if a handle that was made under it is still alive. */
bool handle_check_none_kept(void);

typedef struct LineCount {
    const char *where;
    size_t count;
} LineCount;

/* Returns how many handles of the type are alive, and finds the user's line that made the most. */
size_t handle_census(const HandleType *type, LineCount *busiest);

/* For tests of leaks. */
size_t handle_live_count(void);

#endif
