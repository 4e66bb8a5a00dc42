/* Batches of rows, from arrays that are as long as each other, or from a function of yours. */
#ifndef NDARRAY_LOADER_H
#define NDARRAY_LOADER_H

#include <ndarray/random.h>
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

/* A loader over the arrays as they are now. Each batch is gathered on its array's context. An array
 * that maps a file is not copied. */
ND_API NDLoader *nd_loader(NDList arrays, int64_t batch_size, const NDLoaderOptions *options);
#define nd_loader(...) ND_DETAIL_CALL(2, nd_loader, NDLoaderOptions, __VA_ARGS__)

/* What each row has of one of the batch's arrays. */
typedef struct NDField {
    NDDType dtype;
    NDShape shape; /* left out: one number */
} NDField;

/* A list of those, borrowed for the length of a call. */
typedef struct NDFields {
    size_t count;
    const NDField *items;
} NDFields;
#define ND_FIELDS(...) ND_DETAIL_LIST(NDFields, NDField, __VA_ARGS__)

#define ND_MAX_PROBLEM 1536

/* A row that is to be read. */
typedef struct NDRow {
    int64_t index;
    NDRandomKey key; /* for random choices: it depends on the loader, the epoch and the index */
    void *const
        *fields;   /* where the elements of each go, in row-major order; they start as zeros */
    char *problem; /* ND_MAX_PROBLEM bytes, for the message of a failure */
} NDRow;

/* Fills in a row, or returns an error's status. It runs on several of the loader's threads at once.
 */
typedef NDStatus (*NDRowReader)(const NDRow *row, void *user_data);

typedef struct NDCallbackLoaderOptions {
    size_t size;
    const char *where;
    bool shuffle;
    bool drop_last;
    NDContext ctx; /* where batches are sent; left out, the default context */
    void *user_data;
    void (*release)(
        void *user_data); /* called after the last row is read, unless this call fails */
    int threads;          /* left out: one for each core */
    int batches_ahead;    /* which bounds its memory; left out, 2, or what keeps the threads busy */
    bool skip_failed; /* leave a row that fails out of its batch, and report it on standard error */
} NDCallbackLoaderOptions;
#define ND_DETAIL_DEFAULTS_NDCallbackLoaderOptions

/* A loader over so many rows, which a function reads ahead of their use. */
ND_API NDLoader *nd_callback_loader(NDRowReader reader, int64_t rows, NDFields fields,
                                    int64_t batch_size, const NDCallbackLoaderOptions *options);
#define nd_callback_loader(...)                                                                    \
    ND_DETAIL_CALL(4, nd_callback_loader, NDCallbackLoaderOptions, __VA_ARGS__)

/* The message of each row that was skipped so far, once. Past the last it is NULL, which is no
 * error. It lasts as long as the loader. */
ND_API const char *nd_loader_skipped(NDLoader *loader, int64_t position,
                                     const NDCallOptions *options);
#define nd_loader_skipped(...) ND_DETAIL_CALL(2, nd_loader_skipped, NDCallOptions, __VA_ARGS__)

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

/* The rows of the current batch, on all ranks together; -1 on failure. Ranks cannot know what the
 * others have skipped, so a sharded loader counts those rows too. */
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
