/* Training one model on several devices, in one process or in many. Each takes a part of the batch,
 * and their gradients are summed: so divide each part's summed loss by the rows of the whole. */
#ifndef NDARRAY_REPLICAS_H
#define NDARRAY_REPLICAS_H

#include <ndarray/dict.h>
#include <ndarray/world.h>

/* A list of contexts, borrowed for the length of a call. */
typedef struct NDContexts {
    size_t count;
    const NDContext *items;
} NDContexts;
#define ND_CONTEXTS(...) ND_DETAIL_LIST(NDContexts, NDContext, __VA_ARGS__)

typedef struct NDSplitAndLoadOptions {
    size_t size;
    const char *where;
    int batch_axis;
} NDSplitAndLoadOptions;
#define ND_DETAIL_DEFAULTS_NDSplitAndLoadOptions

/* Fills `parts` with a slice of the batch on each context. The first few may have one row more, and
 * the last may have none. On failure they are all NULL. */
ND_API NDStatus nd_split_and_load(NDArray *data, NDContexts contexts, NDArray **parts,
                                  const NDSplitAndLoadOptions *options);
#define nd_split_and_load(...)                                                                     \
    ND_DETAIL_CALL(3, nd_split_and_load, NDSplitAndLoadOptions, __VA_ARGS__)

typedef struct NDReplicas NDReplicas;

typedef struct NDReplicateOptions {
    size_t size;
    const char *where;
    NDWorld *world;       /* its other ranks have replicas too */
    int64_t bucket_bytes; /* gradients travel between ranks once this many are ready */
} NDReplicateOptions;
#define ND_DETAIL_DEFAULTS_NDReplicateOptions .world = ND_ALONE, .bucket_bytes = 1 << 20,

/* A replica of the model on each context. The optimizer and checkpoints go on using the model
 * itself. In a world this is a collective that waits: it checks that the ranks' models are alike,
 * and gives them all rank 0's values. Frozen arrays must be equal already. */
ND_API NDReplicas *nd_replicate(NDDict *model, NDContexts contexts,
                                const NDReplicateOptions *options);
#define nd_replicate(...) ND_DETAIL_CALL(2, nd_replicate, NDReplicateOptions, __VA_ARGS__)

/* A fresh handle to the dict for the context at a position of that list. */
ND_API NDDict *nd_replica(NDReplicas *replicas, int position, const NDCallOptions *options);
#define nd_replica(...) ND_DETAIL_CALL(2, nd_replica, NDCallOptions, __VA_ARGS__)

/* Gives each parameter of the model the sum of the gradients that its replicas have got since the
 * last sum, on all ranks. It never waits. If it fails on one rank, the gradients fail on all. */
ND_API NDStatus nd_replicas_sum_gradients(NDReplicas *replicas, const NDCallOptions *options);
#define nd_replicas_sum_gradients(...)                                                             \
    ND_DETAIL_CALL(1, nd_replicas_sum_gradients, NDCallOptions, __VA_ARGS__)

/* nd_backward from all the losses, and then that sum, which starts while backward still runs. */
ND_API NDStatus nd_replicas_backward(NDReplicas *replicas, NDList losses,
                                     const NDCallOptions *options);
#define nd_replicas_backward(...)                                                                  \
    ND_DETAIL_CALL(2, nd_replicas_backward, NDCallOptions, __VA_ARGS__)

/* Makes every replica equal to the model again, after a step or a load. What is not a parameter,
 * such as a moving mean, is first taken from rank 0's first replica. It never waits. */
ND_API NDStatus nd_replicas_update(NDReplicas *replicas, const NDCallOptions *options);
#define nd_replicas_update(...) ND_DETAIL_CALL(1, nd_replicas_update, NDCallOptions, __VA_ARGS__)

#endif
