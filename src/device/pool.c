/* Caches freed buffers, and evicts them for the limits, for kernels' scratch, and for new sizes. */
#include "device/pool.h"

#include "base/call.h"
#include "base/memory.h"
#include "base/settings.h"
#include "device/device.h"

enum {
    MOST_EXCESS = 64 /* of a buffer, as a multiple of what its owner needs */
};

/* Up to this size, one spare buffer lets the host fill the next batch while the last is in use. */
static const size_t largest_spare = (size_t)16 << 20;

/* Not worth an allocation to save, however little is in use. */
static const size_t least_allowance = (size_t)24 << 20;

static size_t capacity_for(const Device *device, size_t bytes) {
    size_t rounded = size_class_round_up(bytes);
    return rounded < device->largest_buffer ? rounded : device->largest_buffer;
}

static bool has_memory_limit(const Pool *pool) {
    return pool->memory_limit != INT64_MAX;
}

bool device_fail_memory(const Device *device, size_t bytes, size_t in_use) {
    return FAIL(ND_ERROR_MEMORY,
                "%s is out of memory: %zu more bytes wanted, with %zu in use, of %zu in all",
                device->name, bytes, in_use, device->memory_size);
}

bool pool_ensure_memory(Buffer *buffer) {
    Device *device = buffer->device;
    return !buffer->is_late || buffer->memory != NULL || device->backend->acquire(buffer) ||
           device_fail_memory(device, buffer->capacity, device->pool.bytes_held);
}

static bool run_release(void *payload) {
    Buffer *buffer = *(Buffer **)payload;
    buffer->device->backend->release(buffer);
    return true;
}

static bool run_fill_with_nan(void *payload) {
    Buffer *buffer = *(Buffer **)payload;
    return pool_ensure_memory(buffer) && buffer->device->backend->fill_with_nan(buffer);
}

static bool queue_overwrite(Buffer *buffer, TaskFunction run) {
    Task *task = task_create(&buffer->device->lane, run, sizeof(Buffer *), 1);
    if (task != NULL) {
        *(Buffer **)task_payload(task) = buffer;
        task_access(task, &buffer->variable, ACCESS_OVERWRITE);
        task_run_ahead(task);
        engine_push(task, (Cost){.tiny = buffer->device->is_host});
    }
    return task != NULL;
}

/* A buffer holds its engine variable, so it must outlast the task that releases its memory. */
static void free_retired(Pool *pool) {
    Buffer **link = &pool->retired;
    while (*link != NULL) {
        Buffer *buffer = *link;
        if (engine_is_using(&buffer->variable)) {
            link = &buffer->older;
        } else {
            *link = buffer->older;
            free(buffer);
        }
    }
}

static void push(Buffer **list, Buffer *buffer) {
    buffer->older = *list;
    *list = buffer;
}

/* What cannot be queued now stays in the list, for the next time. */
static bool release_unwanted(Pool *pool) {
    while (pool->unwanted != NULL && queue_overwrite(pool->unwanted, run_release)) {
        Buffer *buffer = pool->unwanted;
        pool->unwanted = buffer->older;
        push(&pool->retired, buffer);
    }
    free_retired(pool);
    return pool->unwanted == NULL;
}

static void mark_unwanted(Buffer *buffer) {
    Pool *pool = &buffer->device->pool;
    pool->bytes_held -= buffer->is_borrowed ? 0 : buffer->capacity;
    push(&pool->unwanted, buffer);
}

/* For callers that cannot fail. */
static void try_to_release_unwanted(Pool *pool) {
    bool had_failed = call_status() != ND_OK;
    if (!release_unwanted(pool) && !had_failed) {
        fault_clear();
    }
}

static size_t room_left(const Pool *pool, size_t bytes_taken) {
    return bytes_taken < pool->memory_limit ? pool->memory_limit - bytes_taken : 0;
}

static size_t room_for_cache(const Pool *pool, size_t bytes_wanted) {
    size_t room = room_left(pool, pool_own_bytes(pool) + pool->bytes_of_scratch + bytes_wanted);
    return room < pool->cache_limit ? room : pool->cache_limit;
}

static inline bool may_cache(const Pool *pool, size_t capacity) {
    size_t room = has_memory_limit(pool) ? room_for_cache(pool, 0) : pool->cache_limit;
    return pool->cache.bytes + capacity <= room;
}

/* The largest go first, since they cost the least to get again for each byte. */
static void shrink_cache(Pool *pool, size_t most_bytes) {
    while (pool->cache.bytes > most_bytes) {
        Buffer *buffer = free_lists_take_largest(&pool->cache, false);
        if (buffer != NULL) {
            mark_unwanted(buffer);
        }
    }
}

void pool_give_back(Buffer *buffer) {
    if (buffer == NULL) {
        return;
    }
    Pool *pool = &buffer->device->pool;
    pool->bytes_in_use -= buffer->capacity;
    pool->bytes_needed -= buffer->bytes_needed;
    pool->bytes_borrowed -= buffer->is_borrowed ? buffer->capacity : 0;
    if (buffer->on_release != NULL) {
        call_afterwards(buffer->on_release);
    }
    /* Another thread's kernel may still be using memory that the user is now free to release. */
    if (buffer->is_shared && engine_is_using(&buffer->variable)) {
        engine_drain_later();
    }
    if (!buffer->is_shared && !buffer->is_late && may_cache(pool, buffer->capacity)) {
        free_lists_add(&pool->cache, buffer);
    } else {
        mark_unwanted(buffer);
        try_to_release_unwanted(pool);
    }
}

/* A task that follows all earlier ones, which include the releases of unwanted buffers. */
typedef struct Fence {
    Device *device;
    Buffer *buffer;     /* or NULL: a new one, whose first write must wait for the fence */
    bool frees_scratch; /* only now, since the queued kernels would have taken it again */
} Fence;

static bool run_fence(void *payload) {
    const Fence *fence = payload;
    if (fence->frees_scratch) {
        fence->device->backend->free_scratch(fence->device);
    }
    return true;
}

static bool queue_fence(Fence fence) {
    Task *task = task_create(&fence.device->lane, run_fence, sizeof fence, 1);
    if (task == NULL) {
        return false;
    }
    *(Fence *)task_payload(task) = fence;
    task_follow_all(task);
    if (fence.buffer != NULL) {
        task_access(task, &fence.buffer->variable, ACCESS_OVERWRITE);
    }
    engine_push(task, (Cost){.tiny = fence.device->is_host});
    return true;
}

static bool trim(Pool *pool, size_t most_cached_bytes) {
    shrink_cache(pool, most_cached_bytes);
    return release_unwanted(pool);
}

static void await_releases(Device *device) {
    device->caller_waits++;
    engine_drain();
    free_retired(&device->pool);
}

bool pool_empty(Device *device) {
    bool queued = trim(&device->pool, 0) && queue_fence((Fence){device, NULL, true});
    await_releases(device);
    return queued;
}

static bool scratch_is_in_the_way(const Pool *pool, size_t bytes_wanted) {
    return pool->bytes_of_scratch > room_left(pool, pool_own_bytes(pool) + bytes_wanted);
}

static bool fit_under_limits(Device *device) {
    Pool *pool = &device->pool;
    if (scratch_is_in_the_way(pool, 0)) {
        return pool_empty(device);
    }
    bool queued = trim(pool, room_for_cache(pool, 0));
    if (pool->retired != NULL) {
        await_releases(device);
    }
    return queued;
}

/* Kernels that were queued under the former limit must not meet the new one. */
bool pool_set_memory_limit(Device *device, size_t bytes) {
    Pool *pool = &device->pool;
    engine_drain();
    if (bytes != INT64_MAX && !pool->cache.needs_lock) {
        pool->cache.needs_lock = true;
    }
    pool->memory_limit = bytes;
    return fit_under_limits(device);
}

bool pool_set_cache_limit(Device *device, size_t bytes) {
    device->pool.cache_limit = bytes;
    return fit_under_limits(device);
}

static bool check_within_limit(const Device *device, size_t bytes) {
    const Pool *pool = &device->pool;
    return !has_memory_limit(pool) || bytes <= room_left(pool, pool_own_bytes(pool)) ||
           FAIL(ND_ERROR_MEMORY,
                "%s is out of memory: %zu more bytes wanted, with %zu in use, but "
                "nd_set_memory_limit allows %zu",
                device->name, bytes, pool_own_bytes(pool), (size_t)pool->memory_limit);
}

/* A pool may hold half as much again as was ever needed at once. That covers the sizes that a loop
 * of fixed shapes goes through, but not every size of a batch that keeps changing. */
static bool would_exceed_budget(const Pool *pool, size_t capacity) {
    size_t needed = pool->bytes_needed + capacity;
    size_t peak = needed > pool->peak_needed ? needed : pool->peak_needed;
    return pool->bytes_held + capacity > peak + peak / 2 + least_allowance;
}

static void evict_stale_buffers(Pool *pool, size_t capacity) {
    while (would_exceed_budget(pool, capacity) && pool->cache.bytes > 0) {
        Buffer *buffer = free_lists_take_stalest(&pool->cache);
        if (buffer != NULL) {
            mark_unwanted(buffer);
        }
    }
    try_to_release_unwanted(pool);
}

static size_t bytes_about_to_be_freed(const Pool *pool) {
    size_t bytes = pool->bytes_of_scratch;
    for (const Buffer *buffer = pool->retired; buffer != NULL; buffer = buffer->older) {
        bytes += buffer->is_borrowed ? 0 : buffer->capacity;
    }
    return bytes;
}

/* The system has refused once. On the host, queued tasks may be about to free enough. */
static bool acquire_after_emptying(Buffer *buffer) {
    Device *device = buffer->device;
    Pool *pool = &device->pool;
    if (!trim(pool, 0) || !queue_fence((Fence){device, NULL, true})) {
        return false;
    }
    if (device->backend->acquire(buffer)) {
        return true;
    }
    buffer->is_late = device->is_host && bytes_about_to_be_freed(pool) >= buffer->capacity;
    return buffer->is_late ? queue_fence((Fence){device, buffer})
                           : device_fail_memory(device, buffer->capacity, pool->bytes_in_use);
}

/* New memory takes no room until it is written, so it may be acquired ahead of the fence. */
static bool acquire_memory(Buffer *buffer) {
    Device *device = buffer->device;
    Pool *pool = &device->pool;
    size_t bytes = buffer->capacity;
    if (would_exceed_budget(pool, bytes)) {
        evict_stale_buffers(pool, bytes);
    }
    /* Systems that overcommit never refuse, so the cache must yield before memory runs short. */
    bool is_short = pool->bytes_held + pool->bytes_of_scratch + bytes > device->memory_size / 4 * 3;
    bool needs_room = is_short || has_memory_limit(pool);
    if (!check_within_limit(device, bytes) ||
        (needs_room && !trim(pool, is_short ? 0 : room_for_cache(pool, bytes)))) {
        return false;
    }
    if (!device->backend->acquire(buffer)) {
        return acquire_after_emptying(buffer);
    }
    Fence fence = {device, buffer, scratch_is_in_the_way(pool, bytes)};
    if (!needs_room || (pool->retired == NULL && !fence.frees_scratch) || queue_fence(fence)) {
        return true;
    }
    device->backend->release(buffer);
    return false;
}

static Buffer *create_buffer(Device *device, size_t capacity) {
    Buffer *buffer = allocate(sizeof *buffer);
    if (buffer == NULL) {
        return NULL;
    }
    *buffer =
        (Buffer){.device = device, .capacity = capacity, .size_class = size_class_of(capacity)};
    if (!acquire_memory(buffer)) {
        free(buffer);
        return NULL;
    }
    device->pool.bytes_held += capacity;
    device->pool.system_allocations++;
    return buffer;
}

/* Where a new buffer would push others out, a larger one will do, so that layers of many sizes can
 * take turns with a few buffers. An array may last, so the excess of all those in use stays within
 * the peak. Under a memory limit there is none, since it would count against that. */
static Buffer *find_or_create(Device *device, size_t capacity) {
    Pool *pool = &device->pool;
    Buffer *larger = NULL;
    if (would_exceed_budget(pool, capacity) && !has_memory_limit(pool)) {
        size_t excess = pool_own_bytes(pool) - pool->bytes_needed;
        size_t allowed = excess < pool->peak_needed ? pool->peak_needed - excess : 0;
        size_t most =
            capacity + (allowed / MOST_EXCESS < capacity ? allowed : MOST_EXCESS * capacity);
        larger = free_lists_take_newest(&pool->cache, capacity, most);
    }
    return larger != NULL ? larger : create_buffer(device, capacity);
}

static inline void count_use(const Buffer *buffer) {
    Pool *pool = &buffer->device->pool;
    pool->requests++;
    pool->bytes_in_use += buffer->capacity;
    pool->bytes_needed += buffer->bytes_needed;
    pool->peak_bytes =
        pool->bytes_in_use > pool->peak_bytes ? pool->bytes_in_use : pool->peak_bytes;
    pool->peak_needed =
        pool->bytes_needed > pool->peak_needed ? pool->bytes_needed : pool->peak_needed;
}

static inline Buffer *hand_out(Device *device, Buffer *cached, size_t capacity) {
    Buffer *buffer = cached != NULL ? cached : find_or_create(device, capacity);
    if (buffer == NULL) {
        return NULL;
    }
    if (settings()->fills_with_nan && !queue_overwrite(buffer, run_fill_with_nan)) {
        free_lists_add(&device->pool.cache, buffer);
        return NULL;
    }
    buffer->fresh = true;
    buffer->bytes_needed = capacity;
    count_use(buffer);
    return buffer;
}

Buffer *pool_adopt(Device *device, size_t bytes) {
    Buffer *buffer = allocate(sizeof *buffer);
    if (buffer != NULL) {
        *buffer =
            (Buffer){.device = device, .capacity = bytes, .is_shared = true, .is_borrowed = true};
        device->pool.bytes_borrowed += bytes;
        count_use(buffer);
    }
    return buffer;
}

Buffer *pool_take(Device *device, size_t bytes) {
    size_t capacity = capacity_for(device, bytes);
    Buffer *newest = free_lists_take_newest(&device->pool.cache, capacity, capacity);
    return hand_out(device, newest, capacity);
}

Buffer *pool_take_idle(Device *device, size_t bytes) {
    Pool *pool = &device->pool;
    size_t capacity = capacity_for(device, bytes);
    bool wants_spare = capacity <= largest_spare && may_cache(pool, capacity) &&
                       !would_exceed_budget(pool, capacity);
    return hand_out(device, free_lists_take_oldest(&pool->cache, capacity, wants_spare), capacity);
}

size_t pool_room_for_scratch(const Device *device) {
    const Pool *pool = &device->pool;
    return room_left(pool, pool->bytes_beside_kernel + pool->bytes_of_scratch);
}

/* A cached buffer that queued tasks still use is left to the program's next allocation. */
static void free_idle_buffers(Device *device) {
    Pool *pool = &device->pool;
    while (pool->bytes_held + pool->bytes_of_scratch > pool->memory_limit) {
        Buffer *buffer = free_lists_take_largest(&pool->cache, true);
        if (buffer == NULL) {
            return;
        }
        pool->bytes_held -= buffer->capacity;
        device->backend->release(buffer);
        engine_cure(&buffer->variable);
        free(buffer);
    }
}

/* The program may be far ahead of the kernel, so what it uses now would make refusal a matter of
 * timing. */
bool pool_charge_scratch(Device *device, size_t bytes) {
    Pool *pool = &device->pool;
    size_t in_use = pool->bytes_beside_kernel;
    size_t scratch = atomic_fetch_add(&pool->bytes_of_scratch, bytes) + bytes;
    if (scratch > room_left(pool, in_use)) {
        pool_release_scratch(device, bytes);
        return FAIL(ND_ERROR_MEMORY,
                    "%s is out of memory: a kernel needs %zu bytes to work in, with %zu in use, "
                    "but nd_set_memory_limit allows %zu",
                    device->name, scratch, in_use, (size_t)pool->memory_limit);
    }
    free_idle_buffers(device);
    return true;
}

void pool_release_scratch(Device *device, size_t bytes) {
    device->pool.bytes_of_scratch -= bytes;
}
