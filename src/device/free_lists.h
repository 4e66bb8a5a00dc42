/* The buffers that a pool keeps for later, by size class. */
#ifndef DEVICE_FREE_LISTS_H
#define DEVICE_FREE_LISTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Buffer Buffer;

typedef struct SizeClass {
    Buffer *oldest;
    Buffer *newest;
} SizeClass;

enum {
    CLASSES_PER_DOUBLING = 4,
    SIZE_CLASS_LIMIT = 64 * CLASSES_PER_DOUBLING
};

typedef struct FreeLists {
    SizeClass classes[SIZE_CLASS_LIMIT];
    atomic_size_t bytes;
    uint64_t additions;
    /* Kernels may take buffers too, so the library lock is not enough. It is set before any may,
     * and then stays so. */
    bool needs_lock;
} FreeLists;

/* The size of its class's buffers, which is at most a quarter more. */
size_t size_class_round_up(size_t bytes);
int size_class_of(size_t bytes);

void free_lists_add(FreeLists *lists, Buffer *buffer);

/* Each of these takes a buffer out of the lists, or returns NULL. */

/* The newest of the first class, from that of `least_bytes` to that of `most_bytes`, to have one.
 */
Buffer *free_lists_take_newest(FreeLists *lists, size_t least_bytes, size_t most_bytes);

/* The oldest of its class. With `spares_last`, not if it is the only one. */
Buffer *free_lists_take_oldest(FreeLists *lists, size_t bytes, bool spares_last);

/* The one that has been here longest. */
Buffer *free_lists_take_stalest(FreeLists *lists);

/* With `must_be_idle`, the largest that no task in flight uses. */
Buffer *free_lists_take_largest(FreeLists *lists, bool must_be_idle);

#endif
