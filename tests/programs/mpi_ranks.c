/* mpi_ranks SCENE: what parallel.sh runs under mpirun. It exits with 0 if all is as it should be.
 */
#include <math.h>
#include <ndarray_mpi.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "wrong: %s\n", what);
        exit(3);
    }
}

static bool all_equal(NDArray *left, NDArray *right) {
    return nd_asscalar(nd_min(nd_equal(left, right))) == 1;
}

/* The program's own collectives go on while the library's are in flight. */
static void beside_own_calls(NDWorld *world) {
    int rank = nd_world_rank(world);
    int size = nd_world_size(world);
    for (int count = 1; count < 300000; count *= 7) {
        ND_SCOPE;
        NDArray *steps = nd_arange(0, count, .dtype = ND_INT64);
        NDArray *sum = nd_all_reduce(world, nd_add(steps, nd_scalar(rank)));
        NDArray *root = nd_broadcast_from(world, nd_full(ND_SHAPE(count), rank), size - 1);
        int ranks = 0;
        MPI_Allreduce(&rank, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        require(all_equal(sum, nd_add(nd_multiply(steps, nd_scalar(size)), nd_scalar(ranks))),
                "sum");
        require(all_equal(root, nd_scalar(size - 1)), "broadcast");
    }
    NDArray *own = nd_full(ND_SHAPE(1), rank);
    require(all_equal(nd_all_reduce(world, own, .combine = ND_COMBINE_MAX), nd_scalar(size - 1)),
            "max");
    require(all_equal(nd_sum(nd_all_gather(world, own), .axis = 1), nd_arange(0, size)), "gather");

    NDArray *odd = nd_full(ND_SHAPE(6), rank == 1 ? NAN : 1);
    for (NDCombine combine = ND_COMBINE_MAX; combine <= ND_COMBINE_MIN; combine++) {
        require(all_equal(nd_isnan(nd_all_reduce(world, odd, .combine = combine)), nd_scalar(1)),
                "NaN");
    }

    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    NDWorld *part = nd_mpi_world(.communicator = half);
    MPI_Comm_free(&half);
    require(all_equal(nd_all_reduce(part, nd_scalar(1)), nd_scalar(nd_world_size(part))), "part");
}

/* Adam's square root and quotient round differently on different drivers. */
static void never_drift(NDWorld *world) {
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", nd_random_uniform(-1, 1, ND_SHAPE(999)));
    NDReplicas *replicas = nd_replicate(model, ND_CONTEXTS(nd_default_context()), .world = world);
    NDOptimizer *adam = nd_adam(model, 0.1);
    for (int step = 0; step < 20; step++) {
        ND_SCOPE;
        ND_RECORD;
        nd_replicas_backward(replicas, ND_LIST(nd_sin(nd_dict_get(nd_replica(replicas, 0), "w"))));
        nd_optimizer_step(adam);
        nd_replicas_update(replicas);
        require(all_equal(nd_all_gather(world, weight), nd_detach(weight)),
                "the ranks have drifted");
    }
}

int main(int argc, char **argv) {
    const char *scene = argc == 2 ? argv[1] : "";
    bool initialises = strcmp(scene, "single-threaded") == 0;
    if (initialises) {
        MPI_Init(&argc, &argv);
    }
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    NDWorld *world = nd_mpi_world();
    int rank = nd_world_rank(world);
    if (strcmp(scene, "shapes") == 0) {
        nd_wait(nd_all_reduce(world, nd_ones(ND_SHAPE(2 + rank))));
    } else if (strcmp(scene, "leaves") == 0) {
        nd_mpi_world();
        return rank == 1 ? 0 : (int)nd_barrier(world);
    } else if (strcmp(scene, "fails") == 0) {
        /* Rank 1 has queued a collective that rank 0 never comes to. */
        return rank == 1 ? nd_all_reduce(world, nd_scalar(1)) != NULL : MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(scene, "drift") == 0) {
        never_drift(world);
    } else {
        beside_own_calls(world);
    }
    if (initialises) {
        MPI_Finalize();
    }
    return 0;
}
