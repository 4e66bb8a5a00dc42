/* The model that the tests of replicas and of worlds train. */
#include "train/small_model.h"

NDDict *small_model(uint64_t seed) {
    nd_random_seed(seed);
    NDDict *model = nd_dict();
    nd_parameter(model, "first", nd_random_uniform(-1, 1, ND_SHAPE(4, 3)));
    nd_parameter(model, "bias", nd_random_uniform(-1, 1, ND_SHAPE(4)));
    nd_parameter(model, "tied", nd_dict_get(model, "first"));
    nd_parameter(model, "last", nd_random_uniform(-1, 1, ND_SHAPE(3)));
    return model;
}

NDLoader *small_loader(void) {
    NDRandomKey key = nd_random_key(7);
    NDArray *inputs = nd_random_uniform(-1, 1, ND_SHAPE(23, 3), .key = key);
    return nd_loader(ND_LIST(inputs, nd_square(inputs)), 11, .shuffle = true);
}

NDArray *small_loss(NDDict *model, NDArray *inputs, NDArray *targets, int64_t rows) {
    ND_RECORD;
    NDArray *x = nd_fully_connected(inputs, nd_dict_get(model, "first"),
                                    .bias = nd_dict_get(model, "bias"), .flatten = false);
    x = nd_multiply(nd_dot(nd_tanh(x), nd_dict_get(model, "tied")), nd_dict_get(model, "last"));
    return nd_divide(nd_sum(nd_square(nd_subtract(x, targets))), nd_scalar((double)rows));
}

static bool next_batch(NDLoader *loader) {
    return nd_loader_next(loader) || (nd_loader_epoch(loader) < 2 && nd_loader_next(loader));
}

NDDict *train_small_alone(void) {
    ND_CONTEXT(nd_cpu(0));
    NDDict *model = small_model(1);
    NDLoader *loader = small_loader();
    NDOptimizer *sgd = nd_sgd(model, 0.1, .momentum = 0.9);
    while (next_batch(loader)) {
        nd_backward(small_loss(model, nd_loader_batch(loader, 0), nd_loader_batch(loader, 1),
                               nd_loader_batch_rows(loader)));
        nd_optimizer_step(sgd);
    }
    return model;
}

void train_small_replicas(NDDict *model, NDReplicas *replicas, NDContexts contexts,
                          NDLoader *loader) {
    NDOptimizer *sgd = nd_sgd(model, 0.1, .momentum = 0.9);
    while (next_batch(loader)) {
        ND_SCOPE;
        NDArray *inputs[3];
        NDArray *targets[3];
        NDArray *losses[3];
        nd_split_and_load(nd_loader_batch(loader, 0), contexts, inputs);
        nd_split_and_load(nd_loader_batch(loader, 1), contexts, targets);
        for (int part = 0; part < (int)contexts.count; part++) {
            losses[part] = small_loss(nd_replica(replicas, part), inputs[part], targets[part],
                                      nd_loader_batch_rows(loader));
        }
        NDList all = {contexts.count, losses};
        nd_replicas_backward(replicas, all);
        nd_optimizer_step(sgd);
        nd_replicas_update(replicas);
    }
}

void check_dicts_agree(NDDict *actual, NDDict *expected, double tolerance) {
    for (int64_t item = 0; item < nd_dict_size(expected); item++) {
        const char *name = nd_dict_name(expected, item);
        NDArray *array = nd_dict_get(expected, name);
        double *values = read_doubles(array);
        check_values(name, 0, nd_dict_get(actual, name), (NDValues){(size_t)nd_size(array), values},
                     tolerance);
        free(values);
    }
}
