/* Small blocks that each operator takes and gives back, kept in lists by size, since malloc and
 * free would take a fifth of its time. These need the library lock. */
#ifndef BASE_RECYCLING_H
#define BASE_RECYCLING_H

#include "base/memory.h"

#ifdef __has_feature
#define CLANG_HAS(feature) __has_feature(feature)
#else
#define CLANG_HAS(feature) 0
#endif

enum {
    RECYCLING_STEP = 32,
    RECYCLING_CLASSES = 40,
/* AddressSanitizer must see each block freed. */
#if defined(__SANITIZE_ADDRESS__) || CLANG_HAS(address_sanitizer)
    MOST_RECYCLED = 0,
#else
    MOST_RECYCLED = 4096,
#endif
};

typedef struct RecyclingList {
    void **first; /* each block starts with a pointer to the next */
    int count;
} RecyclingList;

extern RecyclingList recycling_lists[RECYCLING_CLASSES];

/* Frees the recycled blocks, and has the C library give its free pages back. */
void memory_return_to_system(void);

static inline void *allocate_recycled(size_t bytes) {
    size_t number = bytes / RECYCLING_STEP;
    if (number >= RECYCLING_CLASSES || recycling_lists[number].first == NULL) {
        return allocate((number + 1) * RECYCLING_STEP);
    }
    RecyclingList *list = &recycling_lists[number];
    void **block = list->first;
    list->first = *block;
    list->count--;
    return block;
}

/* `bytes` is what the block was allocated with. */
static inline void recycle(void *block, size_t bytes) {
    size_t number = bytes / RECYCLING_STEP;
    if (number >= RECYCLING_CLASSES || recycling_lists[number].count >= MOST_RECYCLED) {
        free(block);
        return;
    }
    RecyclingList *list = &recycling_lists[number];
    *(void **)block = list->first;
    list->first = block;
    list->count++;
}

#endif
