/* Each call of nd_vmap is a *level*, at which an array may have a value for each example. These
 * need the library lock. */
#ifndef NDARRAY_LEVELS_H
#define NDARRAY_LEVELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Level {
    uint64_t serial; /* between those of the storages that were made before it and after it */
    int64_t size;
} Level;

/* A set of levels, as a list with the newest first. It never changes, and NULL is the empty one. */
typedef struct Levels {
    size_t references;
    Level newest;
    struct Levels *rest;
} Levels;

static inline Levels *levels_retain(Levels *levels) {
    if (levels != NULL) {
        levels->references++;
    }
    return levels;
}

void levels_release(Levels *levels);

bool levels_have(const Levels *levels, Level level);

/* Each replaces a reference to a set by one to the changed set, unless it fails. */
bool levels_add(Levels **levels, Level level);
bool levels_add_all(Levels **levels, const Levels *others);
bool levels_remove(Levels **levels, Level level);

/* Until the closing brace, the thread is at these levels, which it may then change in those ways.
 */
Levels *levels_enter(Levels *levels);
void levels_leave(Levels *const *former);
#define AT_LEVELS(levels)                                                                          \
    Levels *const former_levels __attribute__((cleanup(levels_leave), unused)) =                   \
        levels_enter(levels)

#endif
