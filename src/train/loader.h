/* A loader's state, its moves from batch to batch, and its part of a checkpoint. These need the
 * library lock. */
#ifndef TRAIN_LOADER_H
#define TRAIN_LOADER_H

#include "ndarray/array.h"
#include <ndarray/loader.h>

typedef struct Column {
    Array *data; /* a snapshot */
    Array *order;
    Array *batch;
    Array *ahead; /* the batch after that, if it is already on its way */
} Column;

typedef struct Loader {
    size_t references;
    NDLoaderOptions options;
    int64_t rows;
    int64_t batch_size;
    uint64_t key;
    int rank; /* it gets this one of `ranks` parts of each batch */
    int ranks;
    Device *destination; /* NULL: each batch stays where it was gathered */
    bool has_order;
    int64_t epoch;
    int64_t next_batch;
    NDStatus status;
    size_t column_count;
    Column columns[];
} Loader;

int64_t loader_batch_count(const Loader *loader);

/* On all ranks together. */
int64_t loader_rows_of_batch(const Loader *loader, int64_t number);

/* Returns false at an epoch's end, and on failure. */
bool loader_advance(Loader *loader);

/* After either of these there is no current batch. */
void loader_seek(Loader *loader, int64_t epoch, int64_t next_batch);
void loader_drop_batches(Loader *loader);

/* Checkpoints hold this as it is, so its layout never changes. */
typedef struct LoaderPosition {
    int64_t rows;
    int64_t batch_size;
    int64_t shuffles;
    int64_t batch_count;
    uint64_t key;
    int64_t epoch;
    int64_t next_batch;
} LoaderPosition;

/* A new reference. Releasing ignores NULL. */
Loader *loader_from_handle(NDLoader *handle);
void loader_release(Loader *loader);

LoaderPosition loader_position(const Loader *loader);

/* Fails unless the position is of a loader like this one. */
bool loader_check_position(const Loader *loader, const LoaderPosition *position);
void loader_move_to(Loader *loader, const LoaderPosition *position);

#endif
