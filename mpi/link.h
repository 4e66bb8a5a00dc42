/* One duplicated communicator, as a transport's state. */
#ifndef MPI_LINK_H
#define MPI_LINK_H

#include <ndarray_mpi.h>
#include <pthread.h>

typedef struct Link {
    MPI_Comm communicator;
    int rank;
    int size;
    int *counts; /* room for one of each for every rank */
    int *starts;
    char message[MPI_MAX_ERROR_STRING];
    NDWorld *world;
    const char *where; /* the program made it */
    bool needs_caller;
    bool has_leaver;
    pthread_t leaver;
    struct Link *next;
} Link;

/* NULL for MPI_SUCCESS. */
const char *link_explain(Link *link, int status);

const char *link_all_gather(void *state, void *memory, size_t bytes);
const char *link_broadcast(void *state, void *memory, size_t bytes, int root);
const char *link_all_reduce(void *state, void *memory, size_t count, NDDType dtype,
                            NDCombine combine);

#endif
