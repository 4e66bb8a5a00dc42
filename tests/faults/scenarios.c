/* The scenarios. They allocate nothing themselves, since those calls would be made to fail too. */
#include "faults/scenarios.h"

#include "base/memory.h"
#include "models/builder.h"
#include <dirent.h>

enum {
    STEPS = 2,
    LARGE = 20000 /* floats: enough for a second queue, and for a team of threads */
};

static NDDict *create_model(void) {
    NDDict *model = nd_dict();
    nd_parameter(model, "filters", nd_random_he(ND_SHAPE(2, 1, 3, 3)));
    nd_parameter(model, "weight", nd_random_he(ND_SHAPE(3, 8)));
    nd_parameter(model, "bias", nd_zeros(ND_SHAPE(3)));
    return model;
}

static void train_step(NDDict *model, NDOptimizer *optimizer, NDLoader *loader) {
    ND_SCOPE;
    ND_RECORD;
    nd_loader_next(loader);
    NDArray *x = nd_convolution(nd_loader_batch(loader, 0), nd_dict_get(model, "filters"));
    x = nd_dropout(nd_max_pool(nd_relu(x), ND_SHAPE(2)), 0.25);
    x = nd_fully_connected(x, nd_dict_get(model, "weight"), .bias = nd_dict_get(model, "bias"));
    nd_backward(nd_cross_entropy(x, nd_loader_batch(loader, 1), .reduction = ND_REDUCTION_MEAN));
    nd_optimizer_step(optimizer);
}

static uint64_t digest_of_dict(uint64_t digest, NDDict *arrays) {
    for (int64_t item = 0; item < nd_dict_size(arrays); item++) {
        digest = add_to_digest(digest, nd_dict_get(arrays, nd_dict_name(arrays, item)));
    }
    return digest;
}

uint64_t train_and_resume(void) {
    ND_SCOPE;
    nd_random_seed(1);
    NDArray *images = nd_random_uniform(0, 1, ND_SHAPE(8, 1, 6, 6));
    NDArray *labels = nd_array(ND_VALUES(0, 1, 2, 0, 1, 2, 0, 1), ND_SHAPE(8));
    NDLoader *loader = nd_loader(ND_LIST(images, labels), 4, .shuffle = true);
    NDDict *model = NULL;
    for (int step = 0; step < STEPS; step++) {
        model = create_model();
        NDOptimizer *adam = nd_adam(model, 0.01);
        if (step > 0) {
            nd_load_checkpoint(scratch_path("checkpoint"), model, .optimizers = ND_OPTIMIZERS(adam),
                               .loaders = ND_LOADERS(loader));
        }
        train_step(model, adam, loader);
        if (step == 0) {
            nd_save_checkpoint(scratch_path("checkpoint"), model, .optimizers = ND_OPTIMIZERS(adam),
                               .loaders = ND_LOADERS(loader));
        }
    }
    return digest_of_dict(0, model);
}

uint64_t exchange_files(void) {
    static const char *const names[] = {"a.params", "a.npz", "a.safetensors", "a.csv",
                                        "a.tsv.gz", "b.npy", "b.idx.gz"};
    ND_SCOPE;
    NDDict *arrays = nd_dict();
    nd_dict_set(arrays, "first", nd_array(ND_VALUES(1, 2.5, -3), ND_SHAPE(3)));
    nd_dict_set(arrays, "second", nd_array(ND_VALUES(4, 5, 6), ND_SHAPE(3)));
    uint64_t digest = 0;
    for (size_t item = 0; item < COUNT_OF(names); item++) {
        const char *path = scratch_path(names[item]);
        nd_dict_clear_metadata(arrays);
        if (strstr(names[item], ".safetensors") != NULL) {
            nd_dict_set_metadata(arrays, "note", "text");
        }
        if (names[item][0] == 'a') {
            nd_save(path, arrays);
        } else {
            nd_save_array(path, nd_dict_get(arrays, "first"));
        }
        digest = digest_of_dict(digest, nd_load(path));
    }
    return add_to_digest(digest,
                         nd_load_array(scratch_path(names[0]), .names = ND_NAMES("second")));
}

static void use_opencl_directly(NDArray *array) {
    nd_opencl_run("__kernel void twice(__global float *x) { x[get_global_id(0)] *= 2; }", "twice",
                  (NDList){0}, ND_LIST(array));
    NDArray *ones = nd_ones(ND_SHAPE(LARGE));
    nd_add(array, nd_opencl_wrap(nd_opencl_buffer(ones), ND_SHAPE(LARGE)), .out = array);
}

uint64_t use_the_device(void) {
    ND_SCOPE;
    NDContext ctx = nd_default_context();
    NDArray *large = nd_copyto(nd_arange(0, LARGE, .ctx = nd_cpu(0)), ctx);
    if (ctx.type == ND_DEVICE_GPU) {
        use_opencl_directly(large);
    }
    NDArray *back = nd_copyto(large, nd_cpu(0));
    NDArray *cube = nd_reshape(
        nd_take(large, VECTOR(1, 2, 3, 4, 5, 6, 7, 8), .mode = ND_MODE_RAISE), ND_SHAPE(2, 2, 2));
    float memory[2] = {1, 2};
    NDArray *shared = nd_wrap_host(memory, sizeof memory, ND_SHAPE(2));
    uint64_t digest = add_to_digest(0, nd_square(shared, .out = shared));
    nd_free(shared);
    return add_to_digest(add_to_digest(digest, nd_batch_dot(cube, cube)), nd_sum(back));
}

typedef struct Trainer {
    NDDict *model;
    NDOptimizer *optimizer;
} Trainer;

static NDArray *small_loss(NDArray *const *inputs, void *model) {
    NDArray *scores =
        nd_fully_connected(nd_reshape(inputs[0], ND_SHAPE(-1, 8)), nd_dict_get(model, "weight"));
    return nd_sum(nd_tanh(nd_add(scores, VECTOR(1, 2, 3))));
}

static NDArray *noisy_step(NDArray *const *inputs, void *argument) {
    const Trainer *trainer = argument;
    ND_RECORD;
    NDArray *loss = small_loss(&(NDArray *){nd_dropout(inputs[0], 0.25)}, trainer->model);
    nd_backward(loss);
    nd_optimizer_step(trainer->optimizer);
    return nd_tuple(ND_LIST(loss, inputs[0]));
}

static NDArray *curvature(NDArray *const *inputs, void *model) {
    NDArray *derivative = NULL;
    nd_jvp(small_loss, ND_LIST(inputs[0]), ND_LIST(inputs[0]), &derivative, .user_data = model);
    return nd_multiply(derivative, nd_hessian(small_loss, ND_LIST(inputs[0]), .user_data = model));
}

uint64_t transform_functions(void) {
    ND_SCOPE;
    nd_random_seed(1);
    Trainer trainer = {create_model()};
    trainer.optimizer = nd_adam(trainer.model, 0.01);
    NDArray *data = nd_random_uniform(0, 1, ND_SHAPE(2, 8));
    NDGraph *step = nd_jit(noisy_step, .user_data = &trainer);
    NDArray *results[2] = {NULL};
    for (int call = 0; call < 6; call++) {
        nd_call_all(step, ND_LIST(data), results, 2);
    }
    uint64_t digest = add_to_digest(digest_of_dict(0, trainer.model), results[0]);
    return add_to_digest(digest, nd_vmap(curvature, ND_LIST(data), .user_data = trainer.model));
}

static NDArray *call_graph(NDArray *const *inputs, void *graph) {
    return nd_softmax(nd_index(nd_call(graph, ND_LIST(inputs[0])), ND_ALL, ND_AT(0)));
}

void save_models(void) {
    save_message(scratch_path("first.onnx"), small_network());
    save_text(
        scratch_path("net-symbol.json"),
        "{\"nodes\": [{\"op\": \"null\", \"name\": \"x\"}, {\"op\": \"null\", \"name\": \"bias\"}, "
        "{\"op\": \"dot\", \"attrs\": {\"transpose_a\": \"1\"}, \"inputs\": [[0, 0], [1, 0]]}], "
        "\"heads\": [[2, 0]]}");
}

uint64_t exchange_models(void) {
    ND_SCOPE;
    nd_random_seed(1);
    NDArray *x = nd_random_uniform(0, 1, ND_SHAPE(3, 1, 2, 2));
    NDGraph *graph = nd_import(scratch_path("first.onnx"));
    if (nd_export(scratch_path("second.onnx"), call_graph, ND_LIST(x), .user_data = graph) !=
            ND_OK ||
        nd_save(scratch_path("net-0000.params"), create_model()) != ND_OK) {
        return 0;
    }
    NDArray *y = nd_call(nd_import(scratch_path("second.onnx")), ND_LIST(x));
    return add_to_digest(0, nd_call(nd_import(scratch_path("net-symbol.json")), ND_LIST(y)));
}

uint64_t start_up(void) {
    ND_SCOPE;
    return add_to_digest(0,
                         nd_sum(nd_exp(nd_copyto(nd_zeros(ND_SHAPE(10L * LARGE), .ctx = nd_cpu(0)),
                                                 nd_default_context()))));
}

void check_saved_files(void) {
    DIR *folder = opendir(scratch_path(""));
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        ND_SCOPE;
        REQUIRE(strstr(entry->d_name, ".tmp") == NULL, "%s was left", entry->d_name);
        const char *path = scratch_path(entry->d_name);
        REQUIRE(entry->d_type == DT_DIR || strstr(entry->d_name, ".json") != NULL ||
                    (strstr(entry->d_name, ".onnx") != NULL
                         ? (void *)nd_import(path)
                         : nd_load(path, .ctx = nd_cpu(0))) != NULL,
                "%s was damaged", entry->d_name);
    }
    closedir(folder);
}
