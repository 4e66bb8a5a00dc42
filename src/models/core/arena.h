/* Memory that is freed all at once. */
#ifndef MODELS_CORE_ARENA_H
#define MODELS_CORE_ARENA_H

#include <stddef.h>

/* It starts zeroed. */
typedef struct Arena {
    struct Allocation *latest;
} Arena;

/* The memory is zeroed. */
void *arena_allocate(Arena *arena, size_t count, size_t item_size);
void arena_end(const Arena *arena);

#define OWNED_ARENA __attribute__((cleanup(arena_end)))

#endif
