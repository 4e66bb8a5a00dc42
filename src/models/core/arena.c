/* An arena is a list of allocations. */
#include "models/core/arena.h"

#include "base/memory.h"
#include <stdlib.h>

typedef struct Allocation {
    struct Allocation *earlier;
    max_align_t items[];
} Allocation;

void *arena_allocate(Arena *arena, size_t count, size_t item_size) {
    size_t spare_items = sizeof(Allocation) / item_size + 1;
    Allocation *allocation = allocate_zeroed(count + spare_items, item_size);
    if (allocation == NULL) {
        return NULL;
    }
    allocation->earlier = arena->latest;
    arena->latest = allocation;
    return allocation->items;
}

void arena_end(const Arena *arena) {
    for (Allocation *allocation = arena->latest; allocation != NULL;) {
        Allocation *earlier = allocation->earlier;
        free(allocation);
        allocation = earlier;
    }
}
