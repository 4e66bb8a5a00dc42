/* Buffers, and each device's pool of them. Guarded by the library lock, but for scratch.
 *
 * A buffer goes back to the pool as soon as the program is done with it, even if queued tasks are
 * not. Its engine variable goes with it, so the next owner's writes wait for those tasks. Taking a
 * buffer never waits: if memory must be freed first, it is the buffer's first write that waits. */
#ifndef DEVICE_POOL_H
#define DEVICE_POOL_H

#include "device/free_lists.h"
#include "engine/engine.h"
#include <stdatomic.h>

typedef struct Device Device;

typedef struct Buffer {
    Device *device;
    size_t capacity;
    int size_class;
    size_t bytes_needed; /* the capacity that its owner asked for, which may be less */
    void *memory;        /* host memory, or what the back end uses in its place */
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
    atomic_bool is_cached; /* then its contents are of no use, once its tasks have ended */
    void *residence;       /* the back end's own record of it */
    bool is_late; /* the host had no memory for it at first, so its first writer acquires that */
    bool is_borrowed;            /* its memory is the user's own, and counts against no limit */
    struct Callback *on_release; /* or NULL: tells the user that the memory is no longer needed */
    struct Buffer *older;
    struct Buffer *newer;
    uint64_t cached_at;
} Buffer;

typedef struct Pool {
    FreeLists cache;
    Buffer *unwanted; /* buffers whose release could not be queued yet, for lack of memory */
    Buffer *retired;  /* those that wait for it to run */
    atomic_size_t memory_limit; /* on the bytes held and the scratch */
    size_t cache_limit;
    size_t bytes_in_use;
    size_t peak_bytes;
    size_t bytes_borrowed; /* of those in use */
    size_t bytes_needed;   /* the sum over the buffers in use */
    size_t peak_needed;
    atomic_size_t bytes_held; /* in use or cached, and not borrowed */
    atomic_size_t bytes_of_scratch;
    atomic_size_t bytes_beside_kernel; /* pool_own_bytes when the running kernel was queued */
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

/* A task calls this before it writes a buffer of the host, to acquire the memory of a late one. */
bool pool_ensure_memory(Buffer *buffer);

/* Frees the cached buffers, and waits for that with the library lock released. */
bool pool_empty(Device *device);

/* Each frees as much as the new limit asks for, and waits likewise. */
bool pool_set_memory_limit(Device *device, size_t bytes);
bool pool_set_cache_limit(Device *device, size_t bytes);

/* The bytes in use that count against the memory limit. */
static inline size_t pool_own_bytes(const Pool *pool) {
    return pool->bytes_in_use - pool->bytes_borrowed;
}

/* Scratch is the working memory of kernels. These two are for a running task of the device and its
 * helpers, and need no lock. Charge before allocating, and release after freeing.
 *
 * A charge frees idle cached buffers, through the back end's `release`, until it fits the memory
 * limit. It fails with ND_ERROR_MEMORY only if all the device's scratch does not fit beside the
 * arrays that were in use when the kernel was queued. So free what is kept and not needed first.
 * Scratch may stay charged between kernels: the pool calls `free_scratch` when it wants the room.
 */
bool pool_charge_scratch(Device *device, size_t bytes);
void pool_release_scratch(Device *device, size_t bytes);

/* The most that a charge could be now. */
size_t pool_room_for_scratch(const Device *device);

#endif
