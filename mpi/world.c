/* Starting and ending MPI. This library uses only the public API. */
#include "link.h"

#include <stdlib.h>
#include <unistd.h>

/* Guards the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Link *links; /* the newest first */
static bool watches_finalising;
static pid_t initialiser;

static void free_link(Link *link) {
    free(link->counts);
    free(link->starts);
    free(link);
}

static void *leave(void *state) {
    const Link *link = state;
    nd_world_leave(link->world, .where = link->where);
    return NULL;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while all else still works. The
 * worlds are left all at once, since another rank may be waiting in any of them. */
static int leave_worlds(MPI_Comm self, int key, void *value, void *state) {
    (void)self, (void)key, (void)value, (void)state;
    for (Link *link = links != NULL ? links->next : NULL; link != NULL; link = link->next) {
        link->has_leaver =
            !link->needs_caller && pthread_create(&link->leaver, NULL, leave, link) == 0;
    }
    while (links != NULL) {
        Link *link = links;
        links = link->next;
        if (link->has_leaver) {
            pthread_join(link->leaver, NULL);
        } else {
            leave(link);
        }
        MPI_Comm_free(&link->communicator);
        free_link(link);
    }
    return MPI_SUCCESS;
}

static void finalise(void) {
    int is_finalised = 0;
    MPI_Finalized(&is_finalised);
    if (!is_finalised && getpid() == initialiser) {
        MPI_Finalize();
    }
}

#ifdef __GLIBC__
/* NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's and the linker's names */
int __cxa_atexit(void (*handler)(void *argument, int status), void *argument, void *library);
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

/* A rank that failed need not wait for the others. It just ends, and mpirun then ends them. */
static void finalise_after_success(void *unused, int status) {
    (void)unused;
    if (status == 0) {
        finalise();
    }
}

static void finalise_at_exit(void) {
    __cxa_atexit(finalise_after_success, NULL, &__dso_handle);
}
#else
/* Only glibc tells a handler the status. Here a rank that failed leaves its worlds like any other,
 * so the rest fail at their next collective. */
static void finalise_at_exit(void) {
    atexit(finalise);
}
#endif

static const char *start_mpi(void) {
    int is_finalised = 0;
    int is_initialised = 0;
    MPI_Finalized(&is_finalised);
    MPI_Initialized(&is_initialised);
    if (is_finalised) {
        return "MPI was finalised already";
    }
    if (!is_initialised) {
        int level = 0;
        if (MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) != MPI_SUCCESS) {
            return "MPI could not be initialised";
        }
        initialiser = getpid();
        finalise_at_exit();
    }
    int key = MPI_KEYVAL_INVALID;
    watches_finalising =
        watches_finalising ||
        (MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave_worlds, &key, NULL) == MPI_SUCCESS &&
         MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS);
    return watches_finalising ? NULL : "MPI cannot say when it is finalised";
}

/* Until this succeeds, `communicator` is the program's own. */
static const char *open_link(void *state, int *rank, int *size, bool *needs_caller) {
    Link *link = state;
    if (link == NULL) {
        return "out of host memory";
    }
    if (link->communicator == MPI_COMM_NULL) {
        return "the communicator is MPI_COMM_NULL";
    }
    pthread_mutex_lock(&lock);
    const char *error = start_mpi();
    pthread_mutex_unlock(&lock);
    MPI_Comm given = link->communicator;
    error = error != NULL ? error : link_explain(link, MPI_Comm_dup(given, &link->communicator));
    if (error != NULL) {
        return error;
    }
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    MPI_Comm_set_errhandler(link->communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(link->communicator, &link->rank);
    MPI_Comm_size(link->communicator, &link->size);
    link->counts = calloc((size_t)link->size, sizeof(int));
    link->starts = calloc((size_t)link->size, sizeof(int));
    *rank = link->rank;
    *size = link->size;
    link->needs_caller = level < MPI_THREAD_MULTIPLE;
    *needs_caller = link->needs_caller;
    return link->counts != NULL && link->starts != NULL ? NULL : "out of host memory";
}

NDWorld *(nd_mpi_world)(const NDMpiWorldOptions *options) {
    bool has_options = options != NULL && options->size >= sizeof *options;
    Link *link = calloc(1, sizeof *link);
    if (link != NULL) {
        link->communicator = has_options ? options->communicator : MPI_COMM_WORLD;
    }
    NDTransport transport = {sizeof transport, link,           open_link,
                             link_all_gather,  link_broadcast, link_all_reduce};
    NDWorld *world = nd_world(&transport, .where = has_options ? options->where : NULL);
    if (link == NULL) {
        return NULL;
    }
    if (world == NULL) {
        free_link(link);
        return NULL;
    }
    link->world = nd_keep(world);
    link->where = has_options ? options->where : NULL;
    pthread_mutex_lock(&lock);
    link->next = links;
    links = link;
    pthread_mutex_unlock(&lock);
    return world;
}
