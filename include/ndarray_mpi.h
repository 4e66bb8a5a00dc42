/* libndarray-mpi: a world of the processes that mpirun started. See <ndarray/world.h>. */
#ifndef NDARRAY_MPI_H
#define NDARRAY_MPI_H

#include <mpi.h>
#include <ndarray.h>

typedef struct NDMpiWorldOptions {
    size_t size;
    const char *where;
    MPI_Comm communicator;
} NDMpiWorldOptions;
#define ND_DETAIL_DEFAULTS_NDMpiWorldOptions .communicator = MPI_COMM_WORLD,

/* A collective over the communicator, which it duplicates, so the program's own messages never meet
 * the library's. The handle belongs to no scope, and must not be freed: the world lasts until MPI
 * is finalised.
 *
 * If the program has not initialised MPI, this does, and finalises it when the program exits with
 * 0. If it has, and with less than MPI_THREAD_MULTIPLE, each collective runs within its call. */
ND_API NDWorld *nd_mpi_world(const NDMpiWorldOptions *options);
#define nd_mpi_world(...) ND_DETAIL_KEYWORDS_CALL(nd_mpi_world, NDMpiWorldOptions, __VA_ARGS__)

#endif
