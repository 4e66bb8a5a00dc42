/* Free lists by size class. Sizes round up by at most a quarter. */
#include "device/pool.h"

#include "base/call.h"
#include "base/memory.h"
#include "base/settings.h"
#include "device/device.h"

enum {
    SMALLEST_BUFFER = 64
};

/* Up to this size, one spare buffer lets the host fill the next batch while the last is in use. */
static const size_t largest_spare = (size_t)16 << 20;

/* The class's number, and in `capacity` the size of its buffers. */
static int size_class(const Device *device, size_t bytes, size_t *capacity) {
    size_t last_byte = (bytes > SMALLEST_BUFFER ? bytes : SMALLEST_BUFFER) - 1;
    int shift = 63 - __builtin_clzll(last_byte) - 2;
    size_t steps = last_byte >> shift;
    size_t rounded = (steps + 1) << shift;
    *capacity = rounded < device->largest_buffer ? rounded : device->largest_buffer;
    return shift * CLASSES_PER_DOUBLING + (int)steps % CLASSES_PER_DOUBLING;
}

static SizeClass *class_of(const Buffer *buffer) {
    size_t capacity = 0;
    return &buffer->device->pool.classes[size_class(buffer->device, buffer->capacity, &capacity)];
}

static void uncache(Buffer *buffer) {
    SizeClass *list = class_of(buffer);
    *(buffer->older != NULL ? &buffer->older->newer : &list->oldest) = buffer->newer;
    *(buffer->newer != NULL ? &buffer->newer->older : &list->newest) = buffer->older;
    buffer->device->pool.bytes_cached -= buffer->capacity;
    atomic_store_explicit(&buffer->is_cached, false, memory_order_relaxed);
}

static void cache(Buffer *buffer) {
    SizeClass *list = class_of(buffer);
    buffer->older = list->newest;
    buffer->newer = NULL;
    *(list->newest != NULL ? &list->newest->newer : &list->oldest) = buffer;
    list->newest = buffer;
    buffer->device->pool.bytes_cached += buffer->capacity;
    atomic_store_explicit(&buffer->is_cached, true, memory_order_release);
}

static bool run_release(void *payload) {
    Buffer *buffer = *(Buffer **)payload;
    buffer->device->backend->release(buffer);
    return true;
}

static bool run_fill_with_nan(void *payload) {
    Buffer *buffer = *(Buffer **)payload;
    return buffer->device->backend->fill_with_nan(buffer);
}

static bool queue_overwrite(Buffer *buffer, TaskFunction run) {
    Task *task = task_create(&buffer->device->lane, run, sizeof(Buffer *), 1);
    if (task != NULL) {
        *(Buffer **)task_payload(task) = buffer;
        task_access(task, &buffer->variable, ACCESS_OVERWRITE);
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

static size_t room_for_cache(const Pool *pool, size_t bytes_wanted) {
    size_t needed = pool->bytes_in_use + bytes_wanted;
    size_t room = needed < pool->memory_limit ? pool->memory_limit - needed : 0;
    return room < pool->cache_limit ? room : pool->cache_limit;
}

/* The largest go first, since they cost the least to get again for each byte. */
static void shrink_cache(Pool *pool, size_t most_bytes) {
    for (int number = SIZE_CLASS_LIMIT - 1; pool->bytes_cached > most_bytes; number--) {
        while (pool->classes[number].oldest != NULL && pool->bytes_cached > most_bytes) {
            Buffer *buffer = pool->classes[number].oldest;
            uncache(buffer);
            push(&pool->unwanted, buffer);
        }
    }
}

static void discard(Buffer *buffer) {
    Pool *pool = &buffer->device->pool;
    push(&pool->unwanted, buffer);
    bool had_failed = call_status() != ND_OK;
    if (!release_unwanted(pool) && !had_failed) {
        fault_clear();
    }
}

void pool_give_back(Buffer *buffer) {
    if (buffer == NULL) {
        return;
    }
    Pool *pool = &buffer->device->pool;
    pool->bytes_in_use -= buffer->capacity;
    if (buffer->on_release != NULL) {
        call_afterwards(buffer->on_release);
    }
    if (!buffer->is_shared && pool->bytes_cached + buffer->capacity <= room_for_cache(pool, 0)) {
        cache(buffer);
    } else {
        discard(buffer);
    }
}

/* On return the memory is really free. */
static bool trim(Device *device, size_t most_cached_bytes) {
    Pool *pool = &device->pool;
    shrink_cache(pool, most_cached_bytes);
    bool queued = release_unwanted(pool);
    if (pool->retired != NULL) {
        device->caller_waits++;
        engine_drain();
        free_retired(pool);
    }
    return queued;
}

static bool run_free_scratch(void *payload) {
    Device *device = *(Device **)payload;
    device->backend->free_scratch(device);
    return true;
}

static bool queue_free_scratch(Device *device) {
    Task *task = task_create(&device->lane, run_free_scratch, sizeof(Device *), 0);
    if (task != NULL) {
        *(Device **)task_payload(task) = device;
        engine_push(task, (Cost){0});
    }
    return task != NULL;
}

bool pool_empty(Device *device) {
    return queue_free_scratch(device) && trim(device, 0);
}

bool pool_apply_limits(Device *device) {
    return trim(device, room_for_cache(&device->pool, 0));
}

/* Releases that are still queued hold memory too, so under a limit they are waited for. */
static bool make_room(Device *device, size_t bytes) {
    const Pool *pool = &device->pool;
    if (pool->memory_limit == INT64_MAX) {
        return true;
    }
    if (pool->bytes_in_use + bytes > pool->memory_limit) {
        return FAIL(ND_ERROR_MEMORY,
                    "%s is out of memory: %zu more bytes wanted, with %zu in use, but "
                    "nd_set_memory_limit allows %zu",
                    device->name, bytes, pool->bytes_in_use, pool->memory_limit);
    }
    return trim(device, room_for_cache(pool, bytes));
}

static bool acquire_memory(Buffer *buffer) {
    Device *device = buffer->device;
    Pool *pool = &device->pool;
    if (!make_room(device, buffer->capacity)) {
        return false;
    }
    /* Systems that overcommit never refuse, so the cache must yield before memory runs short. */
    size_t total = pool->bytes_in_use + pool->bytes_cached + buffer->capacity;
    if (total > device->memory_size / 4 * 3 && !pool_empty(device)) {
        return false;
    }
    const Backend *backend = device->backend;
    return backend->acquire(buffer) || (pool_empty(device) && backend->acquire(buffer)) ||
           device_fail_memory(device, buffer->capacity, pool->bytes_in_use);
}

static Buffer *create_buffer(Device *device, size_t capacity) {
    Buffer *buffer = allocate(sizeof *buffer);
    if (buffer == NULL) {
        return NULL;
    }
    *buffer = (Buffer){.device = device, .capacity = capacity};
    if (!acquire_memory(buffer)) {
        free(buffer);
        return NULL;
    }
    device->pool.system_allocations++;
    return buffer;
}

static void count_use(const Buffer *buffer) {
    Pool *pool = &buffer->device->pool;
    pool->requests++;
    pool->bytes_in_use += buffer->capacity;
    pool->peak_bytes =
        pool->bytes_in_use > pool->peak_bytes ? pool->bytes_in_use : pool->peak_bytes;
}

static Buffer *hand_out(Device *device, Buffer *cached, size_t capacity) {
    if (cached != NULL) {
        uncache(cached);
    }
    Buffer *buffer = cached != NULL ? cached : create_buffer(device, capacity);
    if (buffer == NULL) {
        return NULL;
    }
    if (settings()->fills_with_nan && !queue_overwrite(buffer, run_fill_with_nan)) {
        cache(buffer);
        return NULL;
    }
    buffer->fresh = true;
    count_use(buffer);
    return buffer;
}

Buffer *pool_adopt(Device *device, size_t bytes) {
    Buffer *buffer = allocate(sizeof *buffer);
    if (buffer != NULL) {
        *buffer = (Buffer){.device = device, .capacity = bytes, .is_shared = true};
        count_use(buffer);
        shrink_cache(&device->pool, room_for_cache(&device->pool, 0));
    }
    return buffer;
}

Buffer *pool_take(Device *device, size_t bytes) {
    size_t capacity = 0;
    const SizeClass *list = &device->pool.classes[size_class(device, bytes, &capacity)];
    return hand_out(device, list->newest, capacity);
}

Buffer *pool_take_idle(Device *device, size_t bytes) {
    size_t capacity = 0;
    const SizeClass *list = &device->pool.classes[size_class(device, bytes, &capacity)];
    const Pool *pool = &device->pool;
    bool wants_spare = list->oldest == list->newest && capacity <= largest_spare &&
                       pool->bytes_cached + capacity <= room_for_cache(pool, 0);
    return hand_out(device, wants_spare ? NULL : list->oldest, capacity);
}
