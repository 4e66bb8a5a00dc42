/* Every allocation of the library's own bookkeeping passes through here. */
#include "base/memory.h"

#include "base/fault.h"
#include "base/recycling.h"
#include <malloc.h>
#include <string.h>

RecyclingList recycling_lists[RECYCLING_CLASSES];

static void *checked(void *memory, size_t bytes) {
    if (memory == NULL) {
        fault_record(ND_ERROR_MEMORY, "out of host memory (%zu bytes wanted)", bytes);
    }
    return memory;
}

static size_t saturating_product(size_t count, size_t item_size) {
    size_t bytes = 0;
    return __builtin_mul_overflow(count, item_size, &bytes) ? SIZE_MAX : bytes;
}

void *allocate(size_t bytes) {
    if (bytes > PTRDIFF_MAX) {
        return checked(NULL, bytes);
    }
    return checked(malloc(bytes > 0 ? bytes : 1), bytes);
}

void *allocate_zeroed(size_t count, size_t item_size) {
    size_t bytes = saturating_product(count, item_size);
    void *memory = allocate(bytes);
    return memory != NULL ? memset(memory, 0, bytes) : NULL;
}

char *copy_string(const char *text) {
    size_t bytes = strlen(text) + 1;
    char *copy = allocate(bytes);
    return copy != NULL ? memcpy(copy, text, bytes) : NULL;
}

bool reserve_items(void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) {
        return true;
    }
    size_t wanted = needed > 2 * *capacity ? needed + 7 : 2 * *capacity;
    size_t bytes = saturating_product(wanted, item_size);
    void *list = NULL;
    memcpy(&list, items, sizeof list);
    list = checked(bytes > PTRDIFF_MAX || bytes == 0 ? NULL : realloc(list, bytes), bytes);
    if (list == NULL) {
        return false;
    }
    memcpy(items, &list, sizeof list);
    *capacity = wanted;
    return true;
}

void memory_return_to_system(void) {
    for (RecyclingList *list = recycling_lists; list < recycling_lists + RECYCLING_CLASSES;
         list++) {
        while (list->first != NULL) {
            void **block = list->first;
            list->first = *block;
            free(block);
        }
        list->count = 0;
    }
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
