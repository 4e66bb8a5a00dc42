/* Heap allocation that records a fault when it fails. Release the results with free. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

void *allocate(size_t bytes);
void *allocate_zeroed(size_t count, size_t item_size);
char *copy_string(const char *text);

/* Makes room for `needed` items in a growing list. `items` is the address of the list's pointer. */
bool reserve_items(void *items, size_t *capacity, size_t needed, size_t item_size);

#endif
