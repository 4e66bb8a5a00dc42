/* A checkpoint is an ordinary .params file. docs/files.md lists its entries. */
#include "ndarray/transfer.h"
#include "ops/families.h"
#include "train/loader.h"
#include "train/optimizer.h"
#include "train/parameters.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    FORMAT_VERSION = 1,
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
    OptimizerPart *optimizers;
    LoaderPart *loaders;
    Scalar *numbers;
    RandomStream stream;
    Dict *saved_model;
} Run;

static void *allocate_parts(const char *name, const void *items, size_t count, size_t size) {
    return call_check_list(name, items, count) ? allocate_zeroed(count + 1, size) : NULL;
}

static bool check_number(const NDNumbers *numbers, size_t position) {
    const NDNumber *number = &numbers->items[position];
    if (number->name == NULL || number->address == NULL || nd_dtype_size(number->dtype) == 0) {
        return FAIL(ND_ERROR_ARGUMENT, "number %zu needs a name, a dtype and an address", position);
    }
    for (size_t earlier = 0; earlier < position; earlier++) {
        if (strcmp(numbers->items[earlier].name, number->name) == 0) {
            return FAIL(ND_ERROR_KEY, "two numbers are called '%s'", number->name);
        }
    }
    return true;
}

/* Otherwise its state would go back in time, and its parameters would not. */
static bool check_within_model(const Dict *model, const Optimizer *optimizer, size_t number) {
    uint64_t mark = node_new_mark();
    for (size_t item = 0; item < model->count; item++) {
        TapeNode *leaf = tape_leaf_of(model->entries[item]->array);
        if (leaf != NULL) {
            leaf->visit = mark;
        }
    }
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
    if (run->model == NULL || !call_read_options(&run->options, sizeof run->options, options)) {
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
    for (size_t item = 0; item < optimizers.count && is_open; item++) {
        run->optimizers[item].optimizer = optimizer_from_handle(optimizers.items[item]);
        is_open = run->optimizers[item].optimizer != NULL &&
                  check_within_model(run->model, run->optimizers[item].optimizer, item);
    }
    for (size_t item = 0; item < loaders.count && is_open; item++) {
        run->loaders[item].loader = loader_from_handle(loaders.items[item]);
        is_open = run->loaders[item].loader != NULL;
    }
    for (size_t item = 0; item < numbers.count && is_open; item++) {
        is_open = check_number(&numbers, item);
    }
    return is_open;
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
    dict_release(run->saved_model);
    dict_release(run->model);
}

static bool write_parts(const Run *run, Dict *entries) {
    Archive part = archive_part(entries, "checkpoint.");
    RandomStream stream = random_save();
    bool written = archive_put_values(&part, "version", ND_INT64, &(int64_t){FORMAT_VERSION}, 1) &&
                   archive_put_values(&part, "random", ND_INT64, &stream, STREAM_WORDS);
    part = archive_part(entries, "model.");
    for (size_t item = 0; item < run->model->count && written; item++) {
        const DictEntry *entry = run->model->entries[item];
        written = archive_put(&part, entry->name, entry->array);
    }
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

NDStatus(nd_save_checkpoint)(const char *path, NDDict *model,
                             const NDTrainingStateOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    Run run;
    NDDict *file = run_open(&run, model, options) ? nd_dict() : NULL;
    OWNED_DICT Dict *entries = file != NULL ? dict_from_handle(file) : NULL;
    if (entries != NULL && write_parts(&run, entries)) {
        nd_save(path, file);
    }
    run_close(&run);
    return call_status();
}

static bool read_header(Run *run, Dict *entries) {
    Archive part = archive_part(entries, "checkpoint.");
    int64_t version = 0;
    if (archive_find(&part, "version") == NULL) {
        return FAIL(ND_ERROR_FORMAT, "it is not a checkpoint; for plain arrays, use nd_load and "
                                     "nd_dict_assign");
    }
    return archive_get_values(&part, "version", ND_INT64, &version, 1) &&
           (version == FORMAT_VERSION ||
            FAIL(ND_ERROR_FORMAT, "its version is %" PRId64 ", but this release reads only %d",
                 version, FORMAT_VERSION)) &&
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

static bool read_parts(Run *run, Dict *entries) {
    Archive part = archive_part(entries, "model.");
    run->saved_model = read_header(run, entries) ? archive_extract(&part) : NULL;
    bool fits = run->saved_model != NULL && dict_check_gradients_writable(run->model) &&
                dict_check_assignment(run->model, run->saved_model, &(NDDictAssignOptions){0});
    for (size_t item = 0; item < run->options.optimizers.count && fits; item++) {
        OptimizerPart *own = &run->optimizers[item];
        part = archive_part(entries, "optimizer.%zu.", item);
        fits = optimizer_read_state(own->optimizer, &part, &own->saved);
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

/* None of this can fail. */
static void restore_all_but_the_model(Run *run) {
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
    if (entries != NULL && read_parts(&run, entries) && dict_assign(run.model, run.saved_model) &&
        dict_zero_gradients(run.model)) {
        restore_all_but_the_model(&run);
    } else if (entries != NULL) {
        fault_prefix("%s: ", path);
    }
    run_close(&run);
    return call_status();
}
