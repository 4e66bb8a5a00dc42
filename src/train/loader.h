/* A loader's part of a checkpoint. These need the library lock. */
#ifndef TRAIN_LOADER_H
#define TRAIN_LOADER_H

#include <ndarray/loader.h>

typedef struct Loader Loader;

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
