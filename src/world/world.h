/* A world, and its collectives on host arrays. These need the library lock. */
#ifndef WORLD_WORLD_H
#define WORLD_WORLD_H

#include "ndarray/array.h"
#include <ndarray/world.h>

typedef enum CollectiveKind {
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_BARRIER,
    COLLECTIVE_LEAVE,
} CollectiveKind;

enum {
    LONGEST_SUBJECT = 200
};

/* What a rank is about to do. All ranks exchange these first, and go on only if they are equal. */
typedef struct Intent {
    CollectiveKind kind;
    int detail; /* the root, or how to combine */
    NDDType dtype;
    bool has_failed;
    NDShape shape;
    char subject[LONGEST_SUBJECT]; /* for collectives of the library's own, or "" */
} Intent;

/* Like its thread, a world lasts as long as the process. */
typedef struct World {
    NDTransport transport;
    int rank;
    int size;
    bool needs_caller;
    bool has_left;
    Lane lane;
    Variable order; /* every collective writes it, so they run in the order of their calls */
    struct World *older;

    /* Only its tasks use these. */
    Intent *intents;
    bool is_broken;
} World;

/* Borrowed. ND_ALONE has size 1. */
World *world_from_handle(NDWorld *handle);

/* An intent about the array. The subject may be NULL. */
Intent intent_for(CollectiveKind kind, int detail, const Array *array, const char *subject);

/* Queues a collective that works in place on a whole, dense host array that nothing else refers to.
 * If that is NULL, the thread's fault is told to the other ranks in its place, and this fails. */
bool collective_queue(World *world, const Intent *intent, Array *staging);

/* One with no data, which waits. */
bool collective_meet(World *world, CollectiveKind kind, const char *subject);

/* collectives.c: the root's array, on the host. */
Array *world_broadcast(World *world, Array *data, int root, const char *subject);

/* The same for a few numbers, and it waits. */
bool world_broadcast_numbers(World *world, int64_t *numbers, int count, const char *subject);

/* This process's rank in the largest world that it has joined, or -1 if none had other ranks.
 * Smaller worlds are parts of that one, so only it tells all processes apart. */
int process_rank(void);

#endif
