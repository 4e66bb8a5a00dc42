/* A loader's state, and how it moves from batch to batch. These need the library lock. */
#ifndef TRAIN_BATCHES_H
#define TRAIN_BATCHES_H

#include "ndarray/array.h"
#include "train/loader.h"

typedef struct Column {
    Array *data; /* a snapshot */
    Array *order;
    Array *batch;
    Array *ahead; /* the batch after that, if it is already on its way */
} Column;

struct Loader {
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
};

int64_t loader_batch_count(const Loader *loader);

/* On all ranks together. */
int64_t loader_rows_of_batch(const Loader *loader, int64_t number);

/* Returns false at an epoch's end, and on failure. */
bool loader_advance(Loader *loader);

/* After either of these there is no current batch. */
void loader_seek(Loader *loader, int64_t epoch, int64_t next_batch);
void loader_drop_batches(Loader *loader);

#endif
