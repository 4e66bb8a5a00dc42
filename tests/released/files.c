/* The folders beside this file hold what each release saved, and every later release must load it.
 * They never change. To make another, set NDARRAY_TEST_SAVE_TO to it, and list it below. */
#include "io/helpers.h"

#include <stdio.h>

/* A later folder has only the formats that changed. */
static const char *const releases[] = {"0.1", "0.2"};
enum {
    RELEASES_OF_ARRAYS = 1
};
static const char *const archives[] = {"arrays.params", "arrays.safetensors", "arrays.npz",
                                       "deflated.npz", "arrays.params.gz"};
static const char *const matrices[] = {"matrix.npy", "matrix.idx", "matrix.csv", "matrix.tsv"};
static const char *const checkpoints[] = {"run.params", "run.safetensors", "run.npz"};

enum {
    RULES = 4,
    STEPS_SAVED = 4,
    STEPS_IN_ALL = 9
};

#define COUNT(list) ((int)(sizeof(list) / sizeof *(list)))

static const char *folder_to_save_in(void) {
    return getenv("NDARRAY_TEST_SAVE_TO");
}

static const char *path_in(const char *parent, const char *folder, const char *name) {
    static char path[512];
    snprintf(path, sizeof path, "%s%s/%s", parent, folder, name);
    return path;
}

static const char *new_path(const char *name) {
    return path_in("", folder_to_save_in(), name);
}

static const char *released_path(int release, const char *name) {
    return path_in("tests/released/", releases[release], name);
}

static NDArray *matrix(void) {
    return nd_reshape(VECTOR(1.5, -2, 0.1, 1e-20, 3e20, 0), ND_SHAPE(2, 3));
}

static NDDict *arrays_for(const char *name) {
    NDDict *arrays = nd_dict();
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        if (dtype != ND_BFLOAT16 || strstr(name, ".npz") == NULL) {
            nd_dict_set(arrays, nd_dtype_name(dtype), nd_cast(VECTOR(0, 1, 100.5), dtype));
        }
    }
    nd_dict_set(arrays, "größe", matrix());
    nd_dict_set(arrays, "empty", nd_zeros(ND_SHAPE(3, 0)));
    nd_dict_set(arrays, "point", nd_full(ND_SHAPE_0D, 7));
    if (strstr(name, "safetensors") != NULL) {
        nd_dict_set_metadata(arrays, "note", "kept");
    }
    return arrays;
}

REPEATED_TEST(released_archives_load_whole, ON_HOST, COUNT(archives)) {
    const char *name = archives[test_repeat()];
    NDDict *arrays = arrays_for(name);
    if (folder_to_save_in() != NULL) {
        nd_save(new_path(name), arrays, .compress = strstr(name, "deflated") != NULL);
    }
    for (int release = 0; release < RELEASES_OF_ARRAYS; release++) {
        NDDict *loaded = nd_load(released_path(release, name));
        check_same_arrays(loaded, arrays);
        if (strstr(name, "safetensors") != NULL) {
            ck_assert_str_eq(nd_dict_metadata(loaded, "note"), "kept");
        }
    }
}

REPEATED_TEST(released_matrices_load_whole, ON_HOST, COUNT(matrices)) {
    const char *name = matrices[test_repeat()];
    if (folder_to_save_in() != NULL) {
        nd_save_array(new_path(name), matrix());
    }
    for (int release = 0; release < RELEASES_OF_ARRAYS; release++) {
        check_same_array(nd_load_array(released_path(release, name)), matrix());
    }
}

/* Every part of a checkpoint bears on where this run ends. */
typedef struct Run {
    NDDict *model;
    NDOptimizer *optimizers[RULES];
    NDLoader *loader;
    int step;
} Run;

static Run start_run(uint64_t seed) {
    nd_random_seed(seed);
    Run run = {.model = nd_dict()};
    NDDict *parts[RULES];
    for (int rule = 0; rule < RULES; rule++) {
        parts[rule] = nd_dict();
        NDArray *weight = nd_random_uniform(-1, 1, ND_SHAPE(2));
        nd_dict_set(parts[rule], "weight", nd_parameter(run.model, ND_NAME("w%d", rule), weight));
    }
    run.optimizers[0] = nd_sgd(parts[0], 0.01, .momentum = 0.9);
    run.optimizers[1] = nd_adam(parts[1], 0.1);
    run.optimizers[2] = nd_adamw(parts[2], 0.1);
    run.optimizers[3] = nd_rmsprop(parts[3], 0.1, .momentum = 0.5, .centered = true);
    NDArray *rows = nd_reshape(nd_linspace(-1, 2, 12), ND_SHAPE(6, 2));
    run.loader = nd_loader(ND_LIST(rows), 2, .shuffle = true);
    return run;
}

static void train_until(Run *run, int steps) {
    for (; run->step < steps; run->step++) {
        ND_SCOPE;
        ND_RECORD;
        ck_assert(nd_loader_next(run->loader) || nd_loader_next(run->loader));
        NDArray *noise = nd_random_uniform(0, 1, ND_SHAPE(2));
        for (int rule = 0; rule < RULES; rule++) {
            NDArray *weight = nd_dict_get(run->model, ND_NAME("w%d", rule));
            NDOptimizer *optimizer = run->optimizers[rule];
            nd_backward(nd_l2_loss(nd_dot(nd_loader_batch(run->loader, 0), weight), noise));
            nd_optimizer_step(optimizer);
            nd_optimizer_set_learning_rate(optimizer, 0.1 / (run->step + 2));
        }
    }
}

#define PARTS_OF(run)                                                                              \
    (run).model, .optimizers = ((NDOptimizers){RULES, (run).optimizers}),                          \
                 .loaders = ND_LOADERS((run).loader),                                              \
                 .numbers = ND_NUMBERS(ND_NUMBER("step", &(run).step))

REPEATED_TEST(released_checkpoints_resume_to_where_the_run_would_end, ON_HOST, COUNT(checkpoints)) {
    const char *name = checkpoints[test_repeat()];
    Run straight = start_run(1);
    train_until(&straight, STEPS_SAVED);
    if (folder_to_save_in() != NULL) {
        nd_save_checkpoint(new_path(name), PARTS_OF(straight));
    }
    train_until(&straight, STEPS_IN_ALL);
    for (int release = 0; release < COUNT(releases); release++) {
        Run resumed = start_run(2);
        nd_load_checkpoint(released_path(release, name), PARTS_OF(resumed));
        ck_assert_int_eq(resumed.step, STEPS_SAVED);
        train_until(&resumed, STEPS_IN_ALL);
        for (int rule = 0; rule < RULES; rule++) {
            double *expected = read_doubles(nd_dict_get(straight.model, ND_NAME("w%d", rule)));
            CHECK_CLOSE(nd_dict_get(resumed.model, ND_NAME("w%d", rule)), expected[0], expected[1]);
            free(expected);
        }
    }
}

/* The weight was 1, and each step took 2^-10 from it. 0.1 rounded that away, and saved no copy. */
TEST(released_checkpoints_of_16_bit_parameters_resume, ON_HOST) {
    const double expected[] = {1, 1 - 0x1p-8};
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", nd_ones(ND_SHAPE(1), .dtype = ND_BFLOAT16));
    NDOptimizer *sgd = nd_sgd(model, 0x1p-10);
    for (int step = 0; step < 2; step++) {
        nd_assign(nd_grad(weight), nd_scalar(1));
        nd_optimizer_step(sgd);
    }
    if (folder_to_save_in() != NULL) {
        nd_save_checkpoint(new_path("narrow.params"), model, .optimizers = ND_OPTIMIZERS(sgd));
    }
    for (int release = 0; release < COUNT(releases); release++) {
        nd_load_checkpoint(released_path(release, "narrow.params"), model,
                           .optimizers = ND_OPTIMIZERS(sgd));
        nd_assign(nd_grad(weight), nd_scalar(1));
        nd_optimizer_step(sgd);
        CHECK_VALUES(weight, expected[release]);
    }
}
