/* Batches of rows from arrays that are as long as each other. */
#ifndef NDARRAY_LOADER_H
#define NDARRAY_LOADER_H

#include <ndarray/world.h>

typedef struct NDLoader NDLoader;

typedef struct NDLoaderOptions {
    size_t size;
    const char *where;
    bool shuffle;   /* a new order each epoch, fixed by the random stream at creation */
    bool drop_last; /* leave out a short last batch */
    NDContext ctx;  /* where batches are sent, each one a step ahead; left out, they stay put */
} NDLoaderOptions;
#define ND_DETAIL_DEFAULTS_NDLoaderOptions

/* A loader over the arrays as they are now. Each batch is gathered on its array's context. */
ND_API NDLoader *nd_loader(NDList arrays, int64_t batch_size, const NDLoaderOptions *options);
#define nd_loader(...) ND_DETAIL_CALL(2, nd_loader, NDLoaderOptions, __VA_ARGS__)

/* From now on this rank gets only its part of each batch, as nd_split_and_load would cut it, so all
 * ranks take the same number of steps. It is a collective that waits: it checks that the ranks'
 * loaders are alike, and gives them all rank 0's order. */
ND_API NDStatus nd_loader_shard(NDLoader *loader, NDWorld *world, const NDCallOptions *options);
#define nd_loader_shard(...) ND_DETAIL_CALL(2, nd_loader_shard, NDCallOptions, __VA_ARGS__)

/* Moves to the next batch. It returns false at an epoch's end, and the call after that starts the
 * next epoch. It also returns false on failure: nd_loader_status tells the two apart. */
ND_API bool nd_loader_next(NDLoader *loader, const NDCallOptions *options);
#define nd_loader_next(...) ND_DETAIL_CALL(1, nd_loader_next, NDCallOptions, __VA_ARGS__)

/* The current batch of the array at `position` in the loader's list. It outlives the next one. */
ND_API NDArray *nd_loader_batch(NDLoader *loader, int position, const NDCallOptions *options);
#define nd_loader_batch(...) ND_DETAIL_CALL(2, nd_loader_batch, NDCallOptions, __VA_ARGS__)

/* The rows of the current batch, on all ranks together; -1 on failure. */
ND_API int64_t nd_loader_batch_rows(NDLoader *loader, const NDCallOptions *options);
#define nd_loader_batch_rows(...)                                                                  \
    ND_DETAIL_CALL(1, nd_loader_batch_rows, NDCallOptions, __VA_ARGS__)

/* ND_OK, unless the latest nd_loader_next failed. */
ND_API NDStatus nd_loader_status(NDLoader *loader, const NDCallOptions *options);
#define nd_loader_status(...) ND_DETAIL_CALL(1, nd_loader_status, NDCallOptions, __VA_ARGS__)

/* Abandons the current epoch, so that the next nd_loader_next starts a new one. */
ND_API NDStatus nd_loader_reset(NDLoader *loader, const NDCallOptions *options);
#define nd_loader_reset(...) ND_DETAIL_CALL(1, nd_loader_reset, NDCallOptions, __VA_ARGS__)

/* The number of batches in an epoch, or -1 on failure. */
ND_API int64_t nd_loader_size(NDLoader *loader, const NDCallOptions *options);
#define nd_loader_size(...) ND_DETAIL_CALL(1, nd_loader_size, NDCallOptions, __VA_ARGS__)

/* How many batches of this epoch it has given, or -1 on failure. */
ND_API int64_t nd_loader_position(NDLoader *loader, const NDCallOptions *options);
#define nd_loader_position(...) ND_DETAIL_CALL(1, nd_loader_position, NDCallOptions, __VA_ARGS__)

/* How many epochs have ended or been abandoned, or -1 on failure. */
ND_API int64_t nd_loader_epoch(NDLoader *loader, const NDCallOptions *options);
#define nd_loader_epoch(...) ND_DETAIL_CALL(1, nd_loader_epoch, NDCallOptions, __VA_ARGS__)

#endif
