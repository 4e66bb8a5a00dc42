/* Several processes that work together. <ndarray_mpi.h> makes a world from MPI.
 *
 * Every rank must make the same collective calls on a world, in the same order. They are queued
 * like any operator, on arrays of any context, and are not recorded. Where ranks disagree about
 * one, or a kernel behind any rank's input failed, the result fails on every rank. */
#ifndef NDARRAY_WORLD_H
#define NDARRAY_WORLD_H

#include <ndarray/types.h>

typedef struct NDWorld NDWorld;

/* The world of this process alone, so that one script serves both ways. */
#define ND_ALONE ((NDWorld *)1)

/* This process's number, from 0; -1 on failure. */
ND_API int nd_world_rank(NDWorld *world, const NDCallOptions *options);
#define nd_world_rank(...) ND_DETAIL_CALL(1, nd_world_rank, NDCallOptions, __VA_ARGS__)

/* The number of processes; -1 on failure. */
ND_API int nd_world_size(NDWorld *world, const NDCallOptions *options);
#define nd_world_size(...) ND_DETAIL_CALL(1, nd_world_size, NDCallOptions, __VA_ARGS__)

typedef enum NDCombine {
    ND_COMBINE_SUM = 0,
    ND_COMBINE_MAX = 1,
    ND_COMBINE_MIN = 2,
} NDCombine;

typedef struct NDAllReduceOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDCombine combine;
} NDAllReduceOptions;
#define ND_DETAIL_DEFAULTS_NDAllReduceOptions .out = ND_ABSENT,

/* The ranks' arrays, combined element by element. Every rank gets the same bits. */
ND_API NDArray *nd_all_reduce(NDWorld *world, NDArray *data, const NDAllReduceOptions *options);
#define nd_all_reduce(...) ND_DETAIL_CALL(2, nd_all_reduce, NDAllReduceOptions, __VA_ARGS__)

/* The ranks' arrays, stacked along a new first axis. */
ND_API NDArray *nd_all_gather(NDWorld *world, NDArray *data, const NDOptions *options);
#define nd_all_gather(...) ND_DETAIL_CALL(2, nd_all_gather, NDOptions, __VA_ARGS__)

/* The root's array. On the other ranks, `data` gives only the shape, dtype and context. */
ND_API NDArray *nd_broadcast_from(NDWorld *world, NDArray *data, int root,
                                  const NDOptions *options);
#define nd_broadcast_from(...) ND_DETAIL_CALL(3, nd_broadcast_from, NDOptions, __VA_ARGS__)

/* Waits until every rank has called it, and has ended its earlier collectives. */
ND_API NDStatus nd_barrier(NDWorld *world, const NDCallOptions *options);
#define nd_barrier(...) ND_DETAIL_CALL(1, nd_barrier, NDCallOptions, __VA_ARGS__)

/* What moves bytes between the processes, for a world that MPI does not serve. The functions block,
 * work in place on host memory, are called one at a time, and must not call the library. Each
 * returns NULL, or a message that lasts until the next call, and the world is then broken. */
typedef struct NDTransport {
    size_t size; /* of this struct */
    void *state;

    /* Called first, on the caller. Set `needs_caller` if no other thread may call the rest. */
    const char *(*open)(void *state, int *rank, int *world_size, bool *needs_caller);

    /* There are `bytes` for each rank, and this one's are in place. */
    const char *(*all_gather)(void *state, void *memory, size_t bytes);
    const char *(*broadcast)(void *state, void *memory, size_t bytes, int root);

    /* The dtype is float32, float64, int32 or int64. All ranks must get the same bits. NaN wins. */
    const char *(*all_reduce)(void *state, void *memory, size_t count, NDDType dtype,
                              NDCombine combine);
} NDTransport;

/* A world over a transport, whose struct it copies. `state` must last until nd_world_leave has
 * returned. Freeing the handle does not leave the world, which lasts as long as the process. */
ND_API NDWorld *nd_world(const NDTransport *transport, const NDCallOptions *options);
#define nd_world(...) ND_DETAIL_CALL(1, nd_world, NDCallOptions, __VA_ARGS__)

/* The last collective, which waits. A rank that is making any other gets an error, not a hang, and
 * so does this one. A second call does nothing. MPI's worlds are left as MPI is finalised. */
ND_API NDStatus nd_world_leave(NDWorld *world, const NDCallOptions *options);
#define nd_world_leave(...) ND_DETAIL_CALL(1, nd_world_leave, NDCallOptions, __VA_ARGS__)

#endif
