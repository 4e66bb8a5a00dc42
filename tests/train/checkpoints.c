/* Stopping a run, and resuming it. */
#include "support.h"

#include "base/memory.h"

typedef struct Run {
    NDDict *model;
    NDOptimizer *optimizers[2];
    NDLoader *loader;
    int steps;
} Run;

/* The data is the same for every seed. The weights, the order and the dropout are not. */
static Run create_run(uint64_t seed) {
    NDArray *points = nd_random_randn(ND_SHAPE(10, 2), .key = nd_random_key(1), .ctx = nd_cpu(0));
    nd_random_seed(seed);
    NDDict *first = nd_dict();
    NDDict *second = nd_dict();
    Run run = {nd_dict(),
               {nd_adamw(first, 0.1), nd_rmsprop(second, 0.1, .momentum = 0.5)},
               nd_loader(ND_LIST(points), 4, .shuffle = true, .ctx = nd_default_context())};
    nd_parameter(run.model, "gamma", nd_parameter(first, "gamma", nd_random_randn(ND_SHAPE(2))));
    nd_parameter(run.model, "beta", nd_parameter(second, "beta", nd_random_randn(ND_SHAPE(2))));
    nd_dict_set(run.model, "mean", VECTOR(0, 0));
    nd_dict_set(run.model, "variance", VECTOR(1, 1));
    return run;
}

static NDArray *entry(const Run *run, int position) {
    return nd_dict_get(run->model, nd_dict_name(run->model, position));
}

static void train_until(Run *run, int steps) {
    while (run->steps < steps) {
        ND_SCOPE;
        ND_RECORD;
        if (!nd_loader_next(run->loader)) {
            nd_optimizer_set_learning_rate(run->optimizers[0], 0.1 / run->steps);
            continue;
        }
        NDArray *x = nd_dropout(nd_loader_batch(run->loader, 0), 0.25);
        x = nd_batch_norm(x, entry(run, 0), entry(run, 1), entry(run, 2), entry(run, 3));
        nd_backward(nd_exp(x));
        nd_optimizer_step(run->optimizers[0]);
        nd_optimizer_step(run->optimizers[1]);
        run->steps++;
    }
}

static NDStatus
transfer(NDStatus (*function)(const char *, NDDict *, const NDTrainingStateOptions *), Run *run) {
    NDTrainingStateOptions state = {
        ND_DEFAULTS(NDTrainingStateOptions).optimizers = {2, run->optimizers},
        .loaders = ND_LOADERS(run->loader), .numbers = ND_NUMBERS(ND_NUMBER("steps", &run->steps))};
    return function(scratch_path("run.params"), run->model, &state);
}

static void check_same_model(const Run *actual, const Run *expected) {
    for (int position = 0; position < 4; position++) {
        double *values = read_doubles(entry(expected, position));
        CHECK_VALUES(entry(actual, position), values[0], values[1]);
        free(values);
    }
}

/* Before any step, inside an epoch, after its last batch, and so on. */
TEST(a_run_that_stops_after_any_step_ends_with_the_same_bits, EVERYWHERE) {
    Run straight = create_run(5);
    train_until(&straight, 8);
    for (int stop = 0; stop < 8; stop++) {
        ND_SCOPE;
        Run stopped = create_run(5);
        train_until(&stopped, stop);
        transfer(nd_save_checkpoint, &stopped);
        Run resumed = create_run(6);
        train_until(&resumed, stop % 2);
        transfer(nd_load_checkpoint, &resumed);
        ck_assert_int_eq(resumed.steps, stop);
        train_until(&resumed, 8);
        check_same_model(&resumed, &straight);
    }
}

TEST(a_checkpoint_that_does_not_fit_changes_nothing, ON_HOST) {
    const char *path = scratch_path("run.params");
    Run saved = create_run(5);
    train_until(&saved, 2);
    transfer(nd_save_checkpoint, &saved);
    Run untouched = create_run(6);
    train_until(&untouched, 3);

    Run run = create_run(6);
    NDOptimizer *adam = run.optimizers[0];
    bool steps = false;
    CHECK_ERROR(nd_load_checkpoint(path, run.model, .optimizers = ND_OPTIMIZERS(adam, adam)),
                ND_ERROR_ARGUMENT, "is RMSProp with momentum, but that optimizer is AdamW");
    CHECK_ERROR(
        nd_load_checkpoint(path, run.model, .optimizers = ND_OPTIMIZERS(nd_adamw(nd_dict(), 1))),
        ND_ERROR_KEY, "no such parameter");
    CHECK_ERROR(nd_load_checkpoint(path, run.model, .optimizers = ND_OPTIMIZERS(adam),
                                   .loaders = ND_LOADERS(nd_loader(ND_LIST(VECTOR(1)), 4))),
                ND_ERROR_ARGUMENT, "run.params: its loader's number of rows was 10");
    CHECK_ERROR(nd_load_checkpoint(path, run.model, .loaders = ND_LOADERS(run.loader),
                                   .numbers = ND_NUMBERS(ND_NUMBER("steps", &steps))),
                ND_ERROR_DTYPE, "its number 'steps' is 2, which bool cannot hold");
    NDDict *part = nd_dict();
    nd_dict_set(part, "gamma", nd_dict_get(run.model, "gamma"));
    CHECK_ERROR(nd_load_checkpoint(path, part), ND_ERROR_KEY, "the model has no '");
    nd_save(path, saved.model);
    CHECK_ERROR(transfer(nd_load_checkpoint, &run), ND_ERROR_FORMAT, "not a checkpoint");
    train_until(&run, 3);
    check_same_model(&run, &untouched);
}

TEST(a_checkpoint_must_hold_the_parameters_of_its_optimizers, ON_HOST) {
    Run run = create_run(5);
    nd_dict_set(run.model, "beta", VECTOR(1, 2));
    CHECK_ERROR(transfer(nd_save_checkpoint, &run), ND_ERROR_KEY, "optimizer 1 updates 'beta'");
}

TEST(a_load_discards_gradients_and_may_convert_numbers_and_keep_the_stream, ON_HOST) {
    const char *path = scratch_path("run.params");
    Run run = create_run(5);
    train_until(&run, 2);
    transfer(nd_save_checkpoint, &run);
    nd_assign(nd_grad(entry(&run, 0)), nd_scalar(NAN));
    nd_random_seed(1);
    double first_draw = nd_asscalar(nd_random_randn(ND_SHAPE(1)));
    nd_random_seed(1);
    float steps = 0;
    nd_load_checkpoint(path, run.model, .numbers = ND_NUMBERS(ND_NUMBER("steps", &steps)),
                       .keep_random_stream = true);
    ck_assert_float_eq(steps, 2);
    CHECK_VALUES(nd_random_randn(ND_SHAPE(1)), first_draw);
    CHECK_VALUES(nd_grad(entry(&run, 0)), 0, 0);
    CHECK_ERROR(nd_optimizer_step(run.optimizers[0]), ND_ERROR_AUTOGRAD, "since the last step");
    CHECK_ERROR(
        nd_dict_assign(run.model, nd_load(path), .allow_missing = true, .ignore_extra = true),
        ND_ERROR_KEY, "use nd_load_checkpoint");
}

TEST(a_failed_array_leaves_the_last_checkpoint_whole, ON_HOST) {
    Run run = create_run(5);
    transfer(nd_save_checkpoint, &run);
    nd_assign(entry(&run, 2), poisoned_array());
    CHECK_ERROR(transfer(nd_save_checkpoint, &run), ND_ERROR_INDEX, "was not saved");
    transfer(nd_load_checkpoint, &run);
    CHECK_VALUES(entry(&run, 2), 0, 0);
}

TEST(a_diverged_model_leaves_the_last_checkpoint_whole, EACH_DEVICE) {
    Run run = create_run(5);
    nd_assign(entry(&run, 1), VECTOR(-INFINITY, 1));
    transfer(nd_save_checkpoint, &run);
    nd_assign(entry(&run, 1), VECTOR(NAN, 1));
    CHECK_ERROR(transfer(nd_save_checkpoint, &run), ND_ERROR_NUMERIC, "'beta' holds NaN");
    nd_assign(entry(&run, 1), VECTOR(INFINITY, 1));
    CHECK_ERROR(transfer(nd_save_checkpoint, &run), ND_ERROR_NUMERIC, "'beta' holds an infinity");
    transfer(nd_load_checkpoint, &run);
    CHECK_VALUES(entry(&run, 1), -INFINITY, 1);
}

static void check_damage_is_found(const char *path, NDDict *model, NDDict *damaged) {
    nd_save(path, damaged);
    CHECK_ERROR(nd_load_checkpoint(path, model), ND_ERROR_FORMAT, "damaged");
}

static NDDict *with_entry(NDDict *file, const char *name, NDArray *value) {
    NDDict *copy = nd_dict_copy(file);
    nd_dict_set(copy, name, value);
    return copy;
}

static NDDict *with_name_changed(NDDict *file, const char *victim) {
    NDDict *copy = nd_dict();
    for (int64_t item = 0; item < nd_dict_size(file); item++) {
        const char *name = nd_dict_name(file, item);
        nd_dict_set(copy, strcmp(name, victim) == 0 ? "other" : name, nd_dict_get(file, name));
    }
    return copy;
}

REPEATED_TEST(damage_to_any_entry_is_found, ON_HOST, 4) {
    const char *const names[] = {"run.params", "run.safetensors", "run.npz", "run.params.gz"};
    const char *path = scratch_path(names[test_repeat()]);
    Run run = create_run(5);
    train_until(&run, 2);
    nd_dict_set(run.model, "point", nd_full(ND_SHAPE_0D, 7));
    nd_dict_set(run.model, "empty", nd_zeros(ND_SHAPE(3, 0)));
    nd_dict_set(run.model, "turned", nd_transpose(nd_reshape(nd_arange(0, 6), ND_SHAPE(2, 3))));
    nd_save_checkpoint(path, run.model, .optimizers = ((NDOptimizers){2, run.optimizers}));
    ck_assert_int_eq(nd_load_checkpoint(path, run.model), ND_OK);
    NDDict *file = nd_load(path);
    for (int64_t item = 0; item < nd_dict_size(file); item++) {
        const char *name = nd_dict_name(file, item);
        NDArray *saved = nd_dict_get(file, name);
        NDArray *changed =
            nd_size(saved) > 0 ? nd_subtract(saved, nd_scalar(1)) : nd_zeros(ND_SHAPE(0, 3));
        check_damage_is_found(path, run.model, with_entry(file, name, changed));
    }
    check_damage_is_found(path, run.model, with_name_changed(file, "checkpoint.checksum"));
    check_damage_is_found(path, run.model, with_name_changed(file, "optimizer.0.steps.gamma"));
    check_damage_is_found(
        path, run.model,
        with_entry(file, "model.empty", nd_zeros(ND_SHAPE(3, 0), .dtype = ND_INT32)));
}

/* Version 1, entry for entry. Never edit this: it stands for the files that users already have. The
 * bytes of such a dict are fixed in tests/io/files.c. */
static const struct {
    const char *name;
    NDDType dtype;
    int64_t count;
    double values[7];
} version_1[] = {
    {"checkpoint.version", ND_INT64, 1, {1}},
    {"checkpoint.random", ND_INT64, 2, {7, 3}},
    {"model.w", ND_FLOAT32, 1, {2}},
    {"optimizer.0.rule", ND_UINT8, 4, {'A', 'd', 'a', 'm'}},
    {"optimizer.0.learning_rate", ND_FLOAT64, 1, {0.5}},
    {"optimizer.0.steps.w", ND_INT64, 1, {1}},
    {"optimizer.0.mean.w", ND_FLOAT32, 1, {0.25}},
    {"optimizer.0.mean_square.w", ND_FLOAT32, 1, {0.125}},
    {"loader.0.position", ND_INT64, 7, {6, 2, 1, 3, 12345, 4, 1}},
    {"number.best", ND_FLOAT64, 1, {0.75}},
};

static void write_version_1(const char *path, double version) {
    NDDict *file = nd_dict();
    for (size_t item = 0; item < COUNT_OF(version_1); item++) {
        NDValues values = {(size_t)version_1[item].count,
                           item > 0 ? version_1[item].values : &version};
        nd_dict_set(
            file, version_1[item].name,
            nd_array(values, ND_SHAPE(version_1[item].count), .dtype = version_1[item].dtype));
    }
    nd_save(path, file);
}

TEST(version_1_resumes_and_a_save_adds_only_a_checksum_and_roles, ON_HOST) {
    const char *path = scratch_path("old.params");
    NDDict *model = nd_dict();
    NDArray *weight = nd_parameter(model, "w", VECTOR(0));
    NDOptimizer *adam = nd_adam(model, 1);
    NDLoader *loader = nd_loader(ND_LIST(nd_arange(0, 6)), 2, .shuffle = true);
    double best = 0;
    NDTrainingStateOptions state = {ND_DEFAULTS(NDTrainingStateOptions).optimizers = {1, &adam},
                                    .loaders = {1, &loader},
                                    .numbers = ND_NUMBERS(ND_NUMBER("best", &best))};
    write_version_1(path, 3);
    CHECK_ERROR((nd_load_checkpoint)(path, model, &state), ND_ERROR_FORMAT, "its version is 3");
    write_version_1(path, 1);
    CHECK_ERROR(nd_load_checkpoint(path, nd_dict()), ND_ERROR_KEY, "the model has no 'w'");
    (nd_load_checkpoint)(path, model, &state);
    (nd_save_checkpoint)(path, model, &state);
    NDDict *again = nd_load(path);
    ck_assert_int_eq(nd_dict_size(again), COUNT_OF(version_1) + 2);
    CHECK_VALUES(nd_dict_get(again, "role.model.w"), ND_GRAD_WRITE, 0);
    CHECK_VALUES(nd_dict_get(again, "checkpoint.version"), 2);
    for (size_t item = 1; item < COUNT_OF(version_1); item++) {
        NDValues values = {(size_t)version_1[item].count, version_1[item].values};
        check_values(version_1[item].name, 0, nd_dict_get(again, version_1[item].name), values, 0);
    }
    ck_assert(best == 0.75 && nd_loader_epoch(loader) == 4 && nd_loader_next(loader));
    CHECK_VALUES(nd_loader_batch(loader, 0), 3, 0);
    ND_RECORD;
    nd_backward(nd_square(weight));
    nd_optimizer_step(adam);
    CHECK_CLOSE(weight, 2 - 0.5 * (0.625 / 0.19) / sqrt(0.140875 / 0.001999));
}
