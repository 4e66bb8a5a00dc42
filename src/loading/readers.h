/* The threads that run a user's reader. They fill a ring of trays, each of which holds one batch.
 * They never take the library lock, unless the reader does. One thread at a time may call these. */
#ifndef LOADING_READERS_H
#define LOADING_READERS_H

#include <ndarray/loader.h>

typedef struct Readers Readers;

/* A batch to read. The key is that of its epoch. */
typedef struct Order {
    int64_t number;
    uint64_t key;
    const int64_t *indices;
    int64_t count;
} Order;

typedef struct Outcome {
    NDStatus status;
    char *problem; /* NULL if there was no memory for it */
} Outcome;

typedef struct Tray {
    int64_t number; /* of its batch, or -1 */
    uint64_t key;
    int64_t count;
    int64_t claimed; /* rows that a thread has begun */
    int64_t finished;
    int64_t *indices;
    Outcome *outcomes;
    char **fields; /* the rows of each, one after another */
} Tray;

/* The sizes are those of one row's fields. The options have no zeros left to fill in. */
Readers *readers_start(NDRowReader reader, const size_t *sizes, size_t field_count,
                       int64_t most_rows, const NDCallbackLoaderOptions *options);

/* Only from now on does their end release the user's data. */
void readers_take_user_data(Readers *self);

/* The threads are joined once this thread has let go of the library lock. NULL is ignored. */
void readers_end(Readers *self);

/* Does nothing if that batch is ordered already. It may wait for what its tray held before. */
void readers_order(Readers *self, const Order *order);

/* Waits for a batch that was ordered. The tray is the caller's until the next order. */
const Tray *readers_await(Readers *self, int64_t number);

/* Forgets every order, and does not wait. */
void readers_cancel(Readers *self);

#endif
