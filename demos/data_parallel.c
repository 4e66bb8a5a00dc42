/* LeNet learns on several devices, on several processes, or on both:
 *
 *     data_parallel --ctx gpu:0,gpu:1
 *     mpirun -np 2 data_parallel
 *
 * Either way its losses are those of one device that takes each whole batch. */
#include "common/demo.h"
#include <stdlib.h>

#ifdef WITH_MPI
#include <ndarray_mpi.h>
#endif

/* Open MPI's, MPICH's and Slurm's launchers each set one of these. */
static NDWorld *join_world(void) {
    if (getenv("OMPI_COMM_WORLD_RANK") == NULL && getenv("PMI_RANK") == NULL &&
        getenv("PMIX_RANK") == NULL) {
        return ND_ALONE;
    }
#ifdef WITH_MPI
    NDWorld *world = nd_mpi_world();
    if (nd_world_rank(world) > 0 && freopen("/dev/null", "w", stdout) == NULL) {
        demo_fail("Cannot silence rank %d.", nd_world_rank(world));
    }
    return world;
#else
    demo_fail("This demo was built without MPI. Run `make deps-mpi`, and build it again.");
#endif
}

/* Returns this rank's share of the batch's mean loss. */
static NDArray *find_gradients(NDReplicas *replicas, NDContexts contexts, NDLoader *loader) {
    NDArray *images[MOST_CONTEXTS];
    NDArray *labels[MOST_CONTEXTS];
    NDArray *losses[MOST_CONTEXTS];
    nd_split_and_load(nd_loader_batch(loader, 0), contexts, images);
    nd_split_and_load(nd_loader_batch(loader, 1), contexts, labels);
    NDArray *rows = nd_scalar((double)nd_loader_batch_rows(loader));
    for (size_t part = 0; part < contexts.count; part++) {
        ND_RECORD;
        NDArray *scores = lenet_scores(nd_replica(replicas, (int)part), images[part]);
        losses[part] = nd_divide(nd_sum(nd_cross_entropy(scores, labels[part])), rows);
    }
    NDList all_losses = {contexts.count, losses};
    nd_replicas_backward(replicas, all_losses);

    NDArray *loss = nd_zeros(ND_SHAPE(1));
    for (size_t part = 0; part < contexts.count; part++) {
        loss = nd_add(loss, nd_as_in_context(losses[part], nd_default_context()));
    }
    return loss;
}

int main(int argc, char **argv) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    NDWorld *world = join_world();
    Usage usage = {"Trains LeNet on several devices (--ctx gpu:0,gpu:1), or under mpirun.",
                   .epochs = 10, .data = true, .parallel = true, .batch = 256};
    Flags flags = demo_start(argc, argv, usage);
    flags.world = world;
    NDContexts contexts = {flags.context_count, flags.contexts};
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Dataset train = load_fashion_mnist(flags.data, "train");
    NDLoader *loader = nd_loader(ND_LIST(train.images, train.labels), flags.batch, .shuffle = true);
    NDDict *model = nd_dict();
    lenet_scores(model,
                 nd_index(train.images, ND_RANGE(0, 1))); /* makes what is to be replicated */
    NDOptimizer *sgd = nd_sgd(model, 0.01, .momentum = 0.9);

    Training training = training_start(&flags, model, sgd, loader, "images");
    nd_loader_shard(loader, world);
    NDReplicas *replicas = nd_replicate(model, contexts, .world = world, .bucket_bytes = 1 << 16);
    while (training_next(&training)) {
        ND_SCOPE;
        NDArray *loss = nd_all_reduce(world, find_gradients(replicas, contexts, loader));
        nd_optimizer_step(sgd);
        nd_replicas_update(replicas);
        if (flags.steps == 0) {
            nd_progress_update(training.progress, loss);
        } else {
            printf("step %lld  loss %.7f\n", (long long)training.step + 1, nd_asscalar(loss));
        }
        if (training.step + 1 == flags.steps) {
            return 0;
        }
    }
    if (nd_world_rank(world) == 0) {
        Dataset test = load_fashion_mnist(flags.data, "t10k");
        printf("test accuracy %.4f\n", accuracy_of(lenet_scores, model, test));
    }
    return 0;
}
