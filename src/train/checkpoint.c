/* A checkpoint is an ordinary file of arrays. docs/files.md lists its entries. */
#include "base/fingerprint.h"
#include "loading/loader.h"
#include "ndarray/interop/transfer.h"
#include "ops/random/random.h"
#include "train/archive.h"
#include "train/optimizer.h"
#include "train/parameters.h"
#include "train/restoring.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    FIRST_VERSION = 1, /* it has no checksum */
    FORMAT_VERSION = 2,
    POSITION_WORDS = sizeof(LoaderPosition) / sizeof(int64_t),
    STREAM_WORDS = sizeof(RandomStream) / sizeof(int64_t),
};

typedef struct OptimizerPart {
    Optimizer *optimizer;
    OptimizerState saved;
} OptimizerPart;

typedef struct LoaderPart {
    Loader *loader;
    LoaderPosition saved;
} LoaderPart;

/* What a call names, and what it has read for those things but not yet given them. */
typedef struct Run {
    NDTrainingStateOptions options;
    Dict *model;
    Dict *average; /* an empty one, if it was left out */
    OptimizerPart *optimizers;
    LoaderPart *loaders;
    Scalar *numbers;
    RandomStream stream;
    Restoring restorings[2]; /* of the model and the average */
    uint64_t digest;         /* of what ranks must have alike: parameters, optimizers and loaders */
} Run;

static void *allocate_parts(const char *name, const void *items, size_t count, size_t size) {
    return call_check_list(name, items, count) ? allocate_zeroed(count + 1, size) : NULL;
}

static bool check_numbers(const NDNumbers *numbers) {
    OWNED_DICT Dict *names = dict_create();
    for (size_t item = 0; item < numbers->count && names != NULL; item++) {
        const NDNumber *number = &numbers->items[item];
        if (number->name == NULL || number->address == NULL || nd_dtype_size(number->dtype) == 0) {
            return FAIL(ND_ERROR_ARGUMENT, "number %zu needs a name, a dtype and an address", item);
        }
        if (!dict_set(names, number->name, NULL)) {
            return false;
        }
        if (names->count == item) {
            return FAIL(ND_ERROR_KEY, "two numbers are called '%s'", number->name);
        }
    }
    return names != NULL;
}

static uint64_t mark_leaves(const Dict *model) {
    uint64_t mark = node_new_mark();
    for (size_t item = 0; item < model->count; item++) {
        TapeNode *leaf = tape_leaf_of(model->entries[item]->array);
        if (leaf != NULL) {
            leaf->visit = mark;
        }
    }
    return mark;
}

/* Otherwise its state would go back in time, and its parameters would not. */
static bool check_within_model(uint64_t mark, const Optimizer *optimizer, size_t number) {
    for (size_t item = 0; item < optimizer->parameters->count; item++) {
        const DictEntry *entry = optimizer->parameters->entries[item];
        const TapeNode *leaf = tape_leaf_of(entry->array);
        if (leaf != NULL && leaf->visit != mark) {
            return FAIL(ND_ERROR_KEY,
                        "optimizer %zu updates '%s', which is not in the model; give one dict that "
                        "holds every parameter",
                        number, entry->name);
        }
    }
    return true;
}

/* Call run_close whether or not it succeeds. */
static bool run_open(Run *run, NDDict *model, const NDTrainingStateOptions *options) {
    *run = (Run){{ND_DEFAULTS(NDTrainingStateOptions)}, dict_from_handle(model)};
    if (run->model == NULL || !call_check_not_in_jit("using a checkpoint") ||
        !dict_check_unquantised(run->model) ||
        !call_read_options(&run->options, sizeof run->options, options)) {
        return false;
    }
    run->average =
        run->options.average != ND_NO_DICT ? dict_from_handle(run->options.average) : dict_create();
    if (run->average == NULL) {
        return false;
    }
    NDOptimizers optimizers = run->options.optimizers;
    NDLoaders loaders = run->options.loaders;
    NDNumbers numbers = run->options.numbers;
    run->optimizers =
        allocate_parts("optimizers", optimizers.items, optimizers.count, sizeof(OptimizerPart));
    run->loaders = allocate_parts("loaders", loaders.items, loaders.count, sizeof(LoaderPart));
    run->numbers = allocate_parts("numbers", numbers.items, numbers.count, sizeof(Scalar));
    bool is_open = run->optimizers != NULL && run->loaders != NULL && run->numbers != NULL;
    uint64_t mark = mark_leaves(run->model);
    for (size_t item = 0; item < optimizers.count && is_open; item++) {
        run->optimizers[item].optimizer = optimizer_from_handle(optimizers.items[item]);
        is_open = run->optimizers[item].optimizer != NULL &&
                  check_within_model(mark, run->optimizers[item].optimizer, item);
    }
    for (size_t item = 0; item < loaders.count && is_open; item++) {
        run->loaders[item].loader = loader_from_handle(loaders.items[item]);
        is_open = run->loaders[item].loader != NULL;
    }
    return is_open && check_numbers(&numbers);
}

static void run_close(Run *run) {
    for (size_t item = 0; run->optimizers != NULL && item < run->options.optimizers.count; item++) {
        optimizer_state_clear(&run->optimizers[item].saved);
        optimizer_release(run->optimizers[item].optimizer);
    }
    for (size_t item = 0; run->loaders != NULL && item < run->options.loaders.count; item++) {
        loader_release(run->loaders[item].loader);
    }
    free(run->optimizers);
    free(run->loaders);
    free(run->numbers);
    restoring_release(&run->restorings[0]);
    restoring_release(&run->restorings[1]);
    dict_release(run->average);
    dict_release(run->model);
}

static bool write_parts(const Run *run, Dict *entries) {
    Archive part = archive_part(entries, "checkpoint.");
    RandomStream stream = random_save();
    bool written = archive_put_values(&part, "version", ND_INT64, &(int64_t){FORMAT_VERSION}, 1) &&
                   archive_put_values(&part, "random", ND_INT64, &stream, STREAM_WORDS) &&
                   restoring_save(run->model, entries, "model") &&
                   restoring_save(run->average, entries, "average");
    for (size_t item = 0; item < run->options.optimizers.count && written; item++) {
        part = archive_part(entries, "optimizer.%zu.", item);
        written = optimizer_save(run->optimizers[item].optimizer, &part);
    }
    for (size_t item = 0; item < run->options.loaders.count && written; item++) {
        LoaderPosition position = loader_position(run->loaders[item].loader);
        part = archive_part(entries, "loader.%zu.", item);
        written = archive_put_values(&part, "position", ND_INT64, &position, POSITION_WORDS);
    }
    part = archive_part(entries, "number.");
    for (size_t item = 0; item < run->options.numbers.count && written; item++) {
        const NDNumber *number = &run->options.numbers.items[item];
        written = archive_put_values(&part, number->name, number->dtype, number->address, 1);
    }
    return written;
}

/* A run that has diverged must not replace its last good checkpoint. Minus infinity passes, since
 * models use it to rule a choice out. */
static bool check_not_diverged(const Dict *model) {
    ND_PAUSE;
    for (size_t item = 0; item < model->count && call_status() == ND_OK; item++) {
        ND_SCOPE;
        const DictEntry *entry = model->entries[item];
        if (leaf_with_gradient(entry->array) == NULL || array_size(entry->array) == 0) {
            continue;
        }
        double greatest = nd_asscalar(nd_max(array_into_handle(array_retain(entry->array))));
        if (!(greatest < INFINITY)) {
            return FAIL(ND_ERROR_NUMERIC, "the parameter '%s' holds %s", entry->name,
                        isnan(greatest) ? "NaN" : "an infinity");
        }
    }
    return call_status() == ND_OK;
}

static bool has_prefix(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Ranks that save files of their own may differ in their streams, numbers and statistics. */
static bool ranks_must_share(const Run *run, const char *name) {
    if (has_prefix(name, "model.")) {
        const Array *array = dict_find(run->model, name + strlen("model."));
        return array != NULL && leaf_with_gradient(array) != NULL;
    }
    return has_prefix(name, "optimizer.") || has_prefix(name, "loader.");
}

static bool add_checksums(Run *run, const Dict *entries, uint64_t *total) {
    for (size_t item = 0; item < entries->count; item++) {
        const DictEntry *entry = entries->entries[item];
        uint64_t own = 0;
        if (strcmp(entry->name, "checkpoint.checksum") != 0 && !entry_checksum(entry, &own)) {
            return false;
        }
        *total += own;
        run->digest += ranks_must_share(run, entry->name) ? own : 0;
    }
    return true;
}

static bool write_checksum(Run *run, Dict *entries) {
    uint64_t total = 0;
    Archive part = archive_part(entries, "checkpoint.");
    return add_checksums(run, entries, &total) &&
           archive_put_values(&part, "checksum", ND_INT64, &total, 1);
}

NDStatus(nd_save_checkpoint)(const char *path, NDDict *model,
                             const NDTrainingStateOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    Run run;
    NDDict *file = run_open(&run, model, options) ? nd_dict() : NULL;
    OWNED_DICT Dict *entries = file != NULL ? dict_from_handle(file) : NULL;
    if (entries != NULL && write_parts(&run, entries) && check_not_diverged(run.model) &&
        write_checksum(&run, entries)) {
        nd_save(path, file);
    } else if (entries != NULL && path != NULL) {
        fault_prefix("%s was not saved: ", path);
    }
    run_close(&run);
    return call_status();
}

/* The checksum covers the version, and counts whatever that says, so damage to one of the two
 * cannot make a file pass for the first version. */
static bool check_intact(Run *run, const Archive *header, int64_t version) {
    bool has_checksum =
        version > FIRST_VERSION || dict_find(header->entries, "checkpoint.checksum") != NULL;
    uint64_t saved = 0;
    uint64_t total = 0;
    if (!add_checksums(run, header->entries, &total)) {
        return false;
    }
    if (has_checksum && !archive_get_values(header, "checksum", ND_INT64, &saved, 1)) {
        fault_current()->status =
            fault_current()->status == ND_ERROR_MEMORY ? ND_ERROR_MEMORY : ND_ERROR_FORMAT;
        fault_prefix("it is damaged: ");
        return false;
    }
    return !has_checksum || saved == total ||
           FAIL(ND_ERROR_FORMAT, "it is damaged: its contents do not match its checksum");
}

static bool read_header(Run *run, Dict *entries) {
    Archive part = archive_part(entries, "checkpoint.");
    int64_t version = 0;
    if (archive_find(&part, "version") == NULL) {
        return FAIL(ND_ERROR_FORMAT, "it is not a checkpoint; for plain arrays, use nd_load and "
                                     "nd_dict_assign");
    }
    if (!archive_get_values(&part, "version", ND_INT64, &version, 1)) {
        return false;
    }
    if (version < FIRST_VERSION || version > FORMAT_VERSION) {
        return FAIL(ND_ERROR_FORMAT,
                    "its version is %" PRId64
                    ", but this release reads %d to %d; it is damaged, or from a later release",
                    version, FIRST_VERSION, FORMAT_VERSION);
    }
    return check_intact(run, &part, version) &&
           archive_get_values(&part, "random", ND_INT64, &run->stream, STREAM_WORDS);
}

/* The variable may have another type than it had, if that holds the value exactly. */
static bool read_number(const Archive *part, const NDNumber *number, Scalar *result) {
    Array *saved = archive_get(part, number->name, &ND_SHAPE(1));
    Scalar element = {0};
    if (saved == NULL || !array_read(saved, &element)) {
        return false;
    }
    NDDType dtype = array_dtype(saved);
    if (dtype == number->dtype) {
        *result = element;
        return true;
    }
    double value = scalar_to_double(dtype, element_read(dtype, &element, 0));
    Scalar converted = scalar_from_double(number->dtype, value);
    element_write(number->dtype, result, 0, converted);
    double kept = scalar_to_double(number->dtype, element_read(number->dtype, result, 0));
    return (kept == value && (dtype != ND_INT64 || fabs(value) < 0x1p53)) ||
           FAIL(ND_ERROR_DTYPE, "its number '%s' is %.17g, which %s cannot hold", number->name,
                value, nd_dtype_name(number->dtype));
}

static bool read_optimizer(const Run *run, OptimizerPart *own, const Archive *part) {
    const Dict *parameters = own->optimizer->parameters;
    return optimizer_read_state(own->optimizer,
                                parameters == run->model ? run->restorings[0].whole : parameters,
                                part, &own->saved);
}

static bool read_dicts(Run *run, Dict *entries) {
    run->restorings[0].target = run->model;
    run->restorings[1].target = run->average;
    if (!restoring_read(&run->restorings[0], entries, "model")) {
        return false;
    }
    if (!restoring_read(&run->restorings[1], entries,
                        run->options.average != ND_NO_DICT ? "average" : "none")) {
        fault_prefix("the average: ");
        return false;
    }
    return true;
}

static bool read_parts(Run *run, Dict *entries) {
    Archive part;
    bool fits = read_header(run, entries) && read_dicts(run, entries);
    for (size_t item = 0; item < run->options.optimizers.count && fits; item++) {
        part = archive_part(entries, "optimizer.%zu.", item);
        fits = read_optimizer(run, &run->optimizers[item], &part);
    }
    for (size_t item = 0; item < run->options.loaders.count && fits; item++) {
        LoaderPart *own = &run->loaders[item];
        part = archive_part(entries, "loader.%zu.", item);
        fits = archive_get_values(&part, "position", ND_INT64, &own->saved, POSITION_WORDS) &&
               loader_check_position(own->loader, &own->saved);
    }
    part = archive_part(entries, "number.");
    for (size_t item = 0; item < run->options.numbers.count && fits; item++) {
        const NDNumber *number = &run->options.numbers.items[item];
        fits = read_number(&part, number, &run->numbers[item]);
    }
    return fits;
}

/* A load of the model alone is like any other write: replicas then take rank 0's. */
static void note_lineages(const Run *run) {
    const NDTrainingStateOptions *listed = &run->options;
    if (listed->optimizers.count + listed->loaders.count + listed->numbers.count == 0) {
        return;
    }
    uint64_t digest = fingerprint_add(fingerprint_add(run->digest, listed->optimizers.count),
                                      listed->loaders.count);
    for (size_t item = 0; item < run->model->count; item++) {
        const Array *array = run->model->entries[item]->array;
        TapeNode *leaf = tape_leaf_of(array);
        if (leaf != NULL) {
            leaf->lineage = (Lineage){digest, 0, array->storage->version};
        }
    }
}

static bool restore_dicts(Run *run) {
    Restoring *model = &run->restorings[0];
    Restoring *average = &run->restorings[1];
    if (!restoring_add_arrays(model)) {
        return false;
    }
    bool are_restored = restoring_add_arrays(average) && dict_prepare_gradients(run->model) &&
                        restoring_assign(average) && restoring_assign(model) &&
                        dict_zero_gradients(run->model);
    if (!are_restored) {
        restoring_remove_arrays(average);
        restoring_remove_arrays(model);
    }
    return are_restored;
}

/* None of this can fail. */
static void restore_all_but_the_model(Run *run) {
    note_lineages(run);
    for (size_t item = 0; item < run->options.optimizers.count; item++) {
        optimizer_exchange_state(run->optimizers[item].optimizer, &run->optimizers[item].saved);
    }
    for (size_t item = 0; item < run->options.loaders.count; item++) {
        loader_move_to(run->loaders[item].loader, &run->loaders[item].saved);
    }
    for (size_t item = 0; item < run->options.numbers.count; item++) {
        const NDNumber *number = &run->options.numbers.items[item];
        memcpy(number->address, &run->numbers[item], nd_dtype_size(number->dtype));
    }
    if (!run->options.keep_random_stream) {
        random_restore(run->stream);
    }
}

NDStatus(nd_load_checkpoint)(const char *path, NDDict *model,
                             const NDTrainingStateOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    Run run;
    NDDict *file = run_open(&run, model, options) ? nd_load(path, .ctx = nd_cpu(0)) : NULL;
    OWNED_DICT Dict *entries = file != NULL ? dict_from_handle(file) : NULL;
    if (entries != NULL && read_parts(&run, entries) && restore_dicts(&run)) {
        restore_all_but_the_model(&run);
    } else if (entries != NULL) {
        fault_prefix("%s: ", path);
    }
    run_close(&run);
    return call_status();
}
