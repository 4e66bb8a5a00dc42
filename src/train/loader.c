/* The loader as an object: its making, its public calls, and its place in a checkpoint. */
#include "train/loader.h"

#include "base/call.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/handle.h"
#include "ops/random/random.h"
#include "world/world.h"
#include <inttypes.h>

void loader_release(Loader *loader) {
    if (loader == NULL || --loader->references > 0) {
        return;
    }
    loader_drop_batches(loader);
    for (size_t item = 0; item < loader->column_count; item++) {
        array_release(loader->columns[item].data);
        array_release(loader->columns[item].order);
    }
    free(loader);
}

static void release_object(void *loader) {
    loader_release(loader);
}

static const HandleType loader_type = {"a loader", release_object};

static Loader *find_loader(NDLoader *handle) {
    return call_check_not_in_jit("using a loader") ? handle_object(handle, &loader_type) : NULL;
}

Loader *loader_from_handle(NDLoader *handle) {
    Loader *loader = find_loader(handle);
    if (loader != NULL) {
        loader->references++;
    }
    return loader;
}

static bool add_column(Loader *loader, NDArray *handle) {
    OWNED Array *array = array_from_handle(handle);
    if (array == NULL) {
        return false;
    }
    const NDShape *shape = array_shape(array);
    if (shape->ndim == 0) {
        return FAIL(ND_ERROR_SHAPE, "array %zu has no axes, so no rows", loader->column_count);
    }
    if (loader->column_count > 0 && shape->dims[0] != loader->rows) {
        return FAIL(ND_ERROR_SHAPE, "array 0 has %" PRId64 " rows, but array %zu has shape %s",
                    loader->rows, loader->column_count, SHAPE_TEXT(shape));
    }
    if (loader->destination != NULL &&
        !device_check_array(loader->destination, &ND_SHAPE_0D, array_dtype(array))) {
        return false;
    }
    loader->rows = shape->dims[0];
    /* A copy where rows are scattered, which every batch would otherwise repeat. */
    Array *data = layout_is_dense(&array_source(array)->layout)
                      ? array_snapshot(array)
                      : array_copy(array, array_dtype(array));
    loader->columns[loader->column_count++].data = data;
    return data != NULL;
}

static bool check_arguments(NDList arrays, int64_t batch_size) {
    if (arrays.count == 0 || arrays.count > INT32_MAX || arrays.arrays == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "needs a list of at least one array");
    }
    return batch_size > 0 ||
           FAIL(ND_ERROR_ARGUMENT, "the batch size must be positive, not %" PRId64, batch_size);
}

NDLoader *(nd_loader)(NDList arrays, int64_t batch_size, const NDLoaderOptions *options) {
    PUBLIC_CALL(options);
    NDLoaderOptions chosen = {ND_DEFAULTS(NDLoaderOptions)};
    bool valid = call_check_not_in_jit("making a loader") &&
                 call_read_options(&chosen, sizeof chosen, options) &&
                 check_arguments(arrays, batch_size);
    bool moves = valid && chosen.ctx.type != ND_DEVICE_DEFAULT;
    Device *destination = moves ? device_for_context(chosen.ctx) : NULL;
    Loader *loader = call_status() == ND_OK
                         ? allocate_zeroed(1, sizeof *loader + arrays.count * sizeof(Column))
                         : NULL;
    if (loader == NULL) {
        return NULL;
    }
    *loader = (Loader){.references = 1,
                       .ranks = 1,
                       .options = chosen,
                       .batch_size = batch_size,
                       .destination = destination};
    for (size_t item = 0; item < arrays.count && valid; item++) {
        valid = add_column(loader, arrays.arrays[item]);
    }
    if (valid && chosen.drop_last && loader->rows > 0 && loader->rows < batch_size) {
        valid = FAIL(ND_ERROR_ARGUMENT,
                     "drop_last leaves no batch of %" PRId64 " from %" PRId64 " rows", batch_size,
                     loader->rows);
    }
    if (!valid) {
        loader_release(loader);
        return NULL;
    }
    loader->key = chosen.shuffle ? random_next_key().bits : 0;
    return handle_create(&loader_type, loader);
}

bool(nd_loader_next)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Loader *self = loader_from_handle(loader);
    if (self == NULL) {
        return false;
    }
    bool has_batch = loader_advance(self);
    self->status = call_status();
    loader_release(self);
    return has_batch;
}

static bool check_has_batch(const Loader *loader) {
    return loader->columns[0].batch != NULL ||
           FAIL(ND_ERROR_ARGUMENT,
                "there is no current batch: nd_loader_next must return true first");
}

NDArray *(nd_loader_batch)(NDLoader *loader, int position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    if (self == NULL) {
        return NULL;
    }
    if ((size_t)position >= self->column_count) {
        fault_record(ND_ERROR_INDEX, "position %d is out of range for a loader of %zu arrays",
                     position, self->column_count);
        return NULL;
    }
    return check_has_batch(self) ? array_into_handle(array_retain(self->columns[position].batch))
                                 : NULL;
}

int64_t(nd_loader_batch_rows)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    return self != NULL && check_has_batch(self) ? loader_rows_of_batch(self, self->next_batch - 1)
                                                 : -1;
}

/* The ranks compare this text, which also serves for the error. */
static bool shard(Loader *loader, World *world) {
    char subject[LONGEST_SUBJECT];
    snprintf(subject, sizeof subject,
             "a loader's order (%" PRId64 " rows, %" PRId64 " batches of %" PRId64 "%s, at %" PRId64
             ":%" PRId64 ")",
             loader->rows, loader_batch_count(loader), loader->batch_size,
             loader->options.shuffle ? ", shuffled" : "", loader->epoch, loader->next_batch);
    int64_t key = (int64_t)loader->key;
    if (!world_broadcast_numbers(world, &key, 1, subject)) {
        return false;
    }
    loader_seek(loader, loader->epoch, loader->next_batch);
    loader->key = (uint64_t)key;
    loader->rank = world->rank;
    loader->ranks = world->size;
    return true;
}

NDStatus(nd_loader_shard)(NDLoader *loader, NDWorld *world, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    World *processes = world_from_handle(world);
    Loader *self = processes != NULL ? loader_from_handle(loader) : NULL;
    if (self != NULL) {
        shard(self, processes);
    } else if (processes != NULL) {
        collective_meet(processes, COLLECTIVE_BARRIER, NULL);
    }
    loader_release(self);
    return call_status();
}

NDStatus(nd_loader_status)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    return self != NULL ? self->status : call_status();
}

NDStatus(nd_loader_reset)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Loader *self = find_loader(loader);
    if (self != NULL) {
        loader_seek(self, self->epoch + (self->next_batch > 0), 0);
        self->status = ND_OK;
    }
    return call_status();
}

int64_t(nd_loader_size)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    return self != NULL ? loader_batch_count(self) : -1;
}

int64_t(nd_loader_position)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    return self != NULL ? self->next_batch : -1;
}

int64_t(nd_loader_epoch)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    return self != NULL ? self->epoch : -1;
}

LoaderPosition loader_position(const Loader *loader) {
    return (LoaderPosition){
        loader->rows, loader->batch_size, loader->options.shuffle, loader_batch_count(loader),
        loader->key,  loader->epoch,      loader->next_batch};
}

static bool check_same(const char *what, int64_t saved, int64_t own) {
    return saved == own ||
           FAIL(ND_ERROR_ARGUMENT, "its loader's %s was %" PRId64 ", but this one's is %" PRId64,
                what, saved, own);
}

bool loader_check_position(const Loader *loader, const LoaderPosition *position) {
    LoaderPosition own = loader_position(loader);
    bool is_possible = position->epoch >= 0 && position->epoch < INT64_MAX / 2 &&
                       position->next_batch >= 0 && position->next_batch <= own.batch_count;
    return check_same("number of rows", position->rows, own.rows) &&
           check_same("batch size", position->batch_size, own.batch_size) &&
           check_same("shuffle", position->shuffles, own.shuffles) &&
           check_same("number of batches", position->batch_count, own.batch_count) &&
           (is_possible || FAIL(ND_ERROR_FORMAT, "its loader's position is out of range"));
}

void loader_move_to(Loader *loader, const LoaderPosition *position) {
    loader_seek(loader, position->epoch, position->next_batch);
    loader->key = position->key;
    loader->status = ND_OK;
}
