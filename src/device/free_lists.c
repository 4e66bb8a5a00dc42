/* A doubly linked list for each size class, from its oldest buffer to its newest. */
#include "device/free_lists.h"

#include "device/pool.h"
#include <pthread.h>

enum {
    SMALLEST_BUFFER = 64
};

/* Nothing waits for a task while it holds this. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(const FreeLists *lists) {
    if (lists->needs_lock) {
        pthread_mutex_lock(&mutex);
    }
}

static void unlock(const FreeLists *lists) {
    if (lists->needs_lock) {
        pthread_mutex_unlock(&mutex);
    }
}

static size_t last_byte_of(size_t bytes) {
    return (bytes > SMALLEST_BUFFER ? bytes : SMALLEST_BUFFER) - 1;
}

/* The classes of this doubling are 1 << shift bytes apart. */
static int shift_of(size_t bytes) {
    return 63 - __builtin_clzll(last_byte_of(bytes)) - 2;
}

size_t size_class_round_up(size_t bytes) {
    int shift = shift_of(bytes);
    return ((last_byte_of(bytes) >> shift) + 1) << shift;
}

int size_class_of(size_t bytes) {
    int shift = shift_of(bytes);
    int step = (int)(last_byte_of(bytes) >> shift) % CLASSES_PER_DOUBLING;
    return shift * CLASSES_PER_DOUBLING + step;
}

static SizeClass *class_of(FreeLists *lists, size_t bytes) {
    return &lists->classes[size_class_of(bytes)];
}

/* There is one writer at a time, so this needs no costly atomic sum. */
static void set_bytes(FreeLists *lists, size_t bytes) {
    atomic_store_explicit(&lists->bytes, bytes, memory_order_relaxed);
}

void free_lists_add(FreeLists *lists, Buffer *buffer) {
    lock(lists);
    SizeClass *list = &lists->classes[buffer->size_class];
    buffer->older = list->newest;
    buffer->newer = NULL;
    buffer->cached_at = lists->additions++;
    *(list->newest != NULL ? &list->newest->newer : &list->oldest) = buffer;
    list->newest = buffer;
    set_bytes(lists, lists->bytes + buffer->capacity);
    atomic_store_explicit(&buffer->is_cached, true, memory_order_release);
    unlock(lists);
}

static inline Buffer *take_and_unlock(FreeLists *lists, Buffer *buffer) {
    if (buffer != NULL) {
        SizeClass *list = &lists->classes[buffer->size_class];
        *(buffer->older != NULL ? &buffer->older->newer : &list->oldest) = buffer->newer;
        *(buffer->newer != NULL ? &buffer->newer->older : &list->newest) = buffer->older;
        set_bytes(lists, lists->bytes - buffer->capacity);
        atomic_store_explicit(&buffer->is_cached, false, memory_order_relaxed);
    }
    unlock(lists);
    return buffer;
}

Buffer *free_lists_take_newest(FreeLists *lists, size_t least_bytes, size_t most_bytes) {
    lock(lists);
    const SizeClass *list = class_of(lists, least_bytes);
    while (list->newest == NULL && list < class_of(lists, most_bytes)) {
        list++;
    }
    return take_and_unlock(lists, list->newest);
}

Buffer *free_lists_take_oldest(FreeLists *lists, size_t bytes, bool spares_last) {
    lock(lists);
    const SizeClass *list = class_of(lists, bytes);
    bool is_spared = spares_last && list->oldest == list->newest;
    return take_and_unlock(lists, is_spared ? NULL : list->oldest);
}

Buffer *free_lists_take_stalest(FreeLists *lists) {
    lock(lists);
    Buffer *stalest = NULL;
    for (int number = 0; number < SIZE_CLASS_LIMIT; number++) {
        Buffer *oldest = lists->classes[number].oldest;
        if (oldest != NULL && (stalest == NULL || oldest->cached_at < stalest->cached_at)) {
            stalest = oldest;
        }
    }
    return take_and_unlock(lists, stalest);
}

Buffer *free_lists_take_largest(FreeLists *lists, bool must_be_idle) {
    lock(lists);
    Buffer *buffer = NULL;
    for (int number = SIZE_CLASS_LIMIT - 1; number >= 0 && buffer == NULL; number--) {
        buffer = lists->classes[number].oldest;
        while (buffer != NULL && must_be_idle && engine_is_using(&buffer->variable)) {
            buffer = buffer->newer;
        }
    }
    return take_and_unlock(lists, buffer);
}
