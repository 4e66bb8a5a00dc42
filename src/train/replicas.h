/* A model's copies on several devices. These need the library lock.
 *
 * Only the model is ever stepped, and the copies are then overwritten with it. So they cannot
 * drift, however differently their devices round. */
#ifndef TRAIN_REPLICAS_H
#define TRAIN_REPLICAS_H

#include "train/parameters.h"
#include "world/world.h"
#include <ndarray/replicas.h>

/* On the model's own device it may be a view of the model's memory, with a leaf of its own. */
typedef struct Copy {
    Array *array;
    TapeNode *leaf;            /* NULL but for a parameter */
    uint64_t version;          /* of its storage, when it was last made equal to the model */
    uint64_t gradient_version; /* when backward began */
} Copy;

/* An array of the model, under the first of its names. */
typedef struct Member {
    const char *name;
    Array *array;
    TapeNode *leaf;
    uint64_t version;    /* of its storage, when the copies were made equal to it */
    uint64_t deliveries; /* of its leaf, at the last sum */
    Copy *copies;
    bool is_equal; /* on all ranks, as an update begins; its own writes may change any version */
} Member;

typedef struct Replicas {
    size_t references;
    Dict *model;
    size_t entry_count; /* of the model, when it was replicated */
    World *world;
    int64_t bucket_bytes;
    bool ranks_round_alike; /* so their steps keep their parameters equal */
    uint64_t writes;        /* to the parameters by the program, which all ranks must have alike */
    Member *members;
    size_t member_count;
    size_t count;
    Dict *dicts[];
} Replicas;

/* The copies have no values yet. */
Replicas *replicas_create(NDDict *model, NDContexts contexts, World *world, int64_t bucket_bytes);
NDReplicas *replicas_into_handle(Replicas *replicas);

/* A new reference. Releasing ignores NULL. */
Replicas *replicas_from_handle(NDReplicas *handle);
void replicas_release(Replicas *replicas);

/* Fails if the model has gained or lost an array, or a gradient. */
bool replicas_check_model(const Replicas *replicas);

/* Digests of the parameters' lineages, which must be the same on every rank. */
Lineage replicas_lineage(const Replicas *replicas);

#endif
