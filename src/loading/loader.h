/* A loader's state, its order, and its part of a checkpoint. These need the
 * library lock. */
#ifndef LOADING_LOADER_H
#define LOADING_LOADER_H

#include "loading/readers.h"
#include "ndarray/dict_object.h"
#include <ndarray/loader.h>

typedef struct Column {
    NDField field; /* this is for a callback, and the next two for arrays */
    Array *data;   /* a snapshot */
    Array *order;
    Array *batch;
    Array *ahead; /* the batch after that, if it is already on its way */
} Column;

/* What only a loader over a callback has. */
typedef struct Reading {
    Readers *readers;
    int batches_ahead;
    bool skips;
    int64_t *order;
    Dict *skipped;       /* its names are the messages */
    int64_t rows_missed; /* of the current batch */
    bool is_busy;        /* a thread is waiting for a batch */
} Reading;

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
    uint64_t began; /* the time at which it started, or resumed, this epoch */
    NDStatus status;
    Reading reading;
    size_t column_count;
    Column columns[];
} Loader;

/* order.c */
int64_t loader_batch_count(const Loader *loader);

/* On all ranks together. */
int64_t loader_rows_of_batch(const Loader *loader, int64_t number);

/* This rank's places in the order. */
Range loader_part_of_batch(const Loader *loader, int64_t number);

uint64_t loader_epoch_key(const Loader *loader);
void loader_fill_order(const Loader *loader, int64_t *order);

/* gathering.c and reading.c: each gives the columns the batch `next_batch`. */
bool gather_batch(Loader *loader);
bool read_batch(Loader *loader);

/* The rest are in loader.c. This one has no columns yet, and checks the batch size. */
Loader *loader_create(int64_t batch_size, size_t most_columns, const NDLoaderOptions *options);

/* Takes over the loader, which is whole unless there is a fault. */
NDLoader *loader_into_handle(Loader *loader, bool needs_key);

/* Fails unless there is a current batch. */
bool loader_check_has_batch(const Loader *loader);
int64_t loader_current_rows(const Loader *loader);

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
