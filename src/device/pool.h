/* Buffers, and each device's pool of them. Guarded by the library lock.
 *
 * A buffer goes back to the pool as soon as the program is done with it, even if queued tasks are
 * not. Its engine variable goes with it, so the next owner's writes wait for those tasks. */
#ifndef DEVICE_POOL_H
#define DEVICE_POOL_H

#include "engine/engine.h"
#include <stdatomic.h>

typedef struct Device Device;

typedef struct Buffer {
    Device *device;
    size_t capacity;
    void *memory; /* host memory, or what the back end uses in its place */
    Variable variable;
    bool fresh;   /* not written since it left the pool, so any poison is a former owner's */
    bool suspect; /* its contents stem from a kernel that checks indices, and so may be poisoned */
    /* Counts of writes: those queued, those that the device was asked about, and those that it is
     * known to have really finished. */
    uint64_t writes;
    uint64_t writes_asked_about;
    atomic_uint_fast64_t writes_finished;
    atomic_bool
        is_shared; /* the user can reach its memory, so it is never used again for another array */
    atomic_bool is_cached;     /* then its contents are of no use, once its tasks have ended */
    void *residence;           /* the back end's own record of it */
    bool is_borrowed;          /* its host memory is the user's to free */
    struct Errand *on_release; /* or NULL: tells the user that the memory is no longer needed */
    struct Buffer *older;
    struct Buffer *newer;
} Buffer;

typedef struct SizeClass {
    Buffer *oldest;
    Buffer *newest;
} SizeClass;

enum {
    CLASSES_PER_DOUBLING = 4,
    SIZE_CLASS_LIMIT = 64 * CLASSES_PER_DOUBLING
};

typedef struct Pool {
    SizeClass classes[SIZE_CLASS_LIMIT];
    Buffer *unwanted;    /* buffers whose release could not be queued yet, for lack of memory */
    Buffer *retired;     /* those that wait for it to run */
    size_t memory_limit; /* on the bytes in use and cached */
    size_t cache_limit;
    size_t bytes_in_use;
    size_t bytes_cached;
    size_t peak_bytes;
    int64_t requests;
    int64_t system_allocations;
} Pool;

#define UNLIMITED_POOL                                                                             \
    { .memory_limit = INT64_MAX, .cache_limit = INT64_MAX }

/* The most recently returned buffer of the size, since it is the likeliest to be in cache. */
Buffer *pool_take(Device *device, size_t bytes);

/* For filling from the host: the one least likely to be busy. */
Buffer *pool_take_idle(Device *device, size_t bytes);

/* A shared buffer, whose `memory` the caller sets to the user's own. The back end's `release` will
 * be given it. */
Buffer *pool_adopt(Device *device, size_t bytes);

/* It cannot fail. NULL is ignored. */
void pool_give_back(Buffer *buffer);

/* Frees the cached buffers, after waiting for the tasks that still use them. */
bool pool_empty(Device *device);

/* Frees as many as a limit that was just lowered asks for, and waits for that. */
bool pool_apply_limits(Device *device);

#endif
