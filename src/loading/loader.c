/* The loader as an object: its moves, its public calls, and its place in a checkpoint. */
#include "loading/loader.h"

#include "base/call.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/handle.h"
#include "ops/random/random.h"
#include "world/world.h"
#include <inttypes.h>

static void drop_batches(Loader *loader) {
    for (Column *column = loader->columns; column < loader->columns + loader->column_count;
         column++) {
        array_release(column->batch);
        array_release(column->ahead);
        column->batch = NULL;
        column->ahead = NULL;
    }
}

void loader_release(Loader *loader) {
    if (loader == NULL || --loader->references > 0) {
        return;
    }
    drop_batches(loader);
    readers_end(loader->reading.readers);
    dict_release(loader->reading.skipped);
    free(loader->reading.order);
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
    Loader *loader =
        call_check_not_in_jit("using a loader") ? handle_object(handle, &loader_type) : NULL;
    return loader != NULL && loader->reading.is_busy
               ? REFUSE(ND_ERROR_STATE, "another thread is waiting for the loader's next batch")
               : loader;
}

Loader *loader_from_handle(NDLoader *handle) {
    Loader *loader = find_loader(handle);
    if (loader != NULL) {
        loader->references++;
    }
    return loader;
}

Loader *loader_create(int64_t batch_size, size_t most_columns, const NDLoaderOptions *options) {
    if (batch_size < 1) {
        return REFUSE(ND_ERROR_ARGUMENT, "the batch size must be positive, not %" PRId64,
                      batch_size);
    }
    Device *destination =
        options->ctx.type != ND_DEVICE_DEFAULT ? device_for_context(options->ctx) : NULL;
    Loader *loader = call_status() == ND_OK
                         ? allocate_zeroed(1, sizeof *loader + most_columns * sizeof(Column))
                         : NULL;
    if (loader != NULL) {
        *loader = (Loader){.references = 1,
                           .ranks = 1,
                           .options = *options,
                           .batch_size = batch_size,
                           .destination = destination};
    }
    return loader;
}

NDLoader *loader_into_handle(Loader *loader, bool needs_key) {
    if (call_status() == ND_OK && loader->rows > 0 && loader_batch_count(loader) == 0) {
        fault_record(ND_ERROR_ARGUMENT,
                     "drop_last leaves no batch of %" PRId64 " from %" PRId64 " rows",
                     loader->batch_size, loader->rows);
    }
    if (call_status() != ND_OK) {
        loader_release(loader);
        return NULL;
    }
    loader->key = needs_key ? random_next_key().bits : 0;
    return handle_create(&loader_type, loader);
}

static void seek(Loader *loader, int64_t epoch, int64_t next_batch) {
    drop_batches(loader);
    if (loader->reading.readers != NULL && !call_in_forked_child()) {
        readers_cancel(loader->reading.readers);
    }
    loader->has_order = false;
    loader->epoch = epoch;
    loader->next_batch = next_batch;
}

int64_t loader_current_rows(const Loader *loader) {
    return loader_rows_of_batch(loader, loader->next_batch - 1) -
           (loader->ranks == 1 ? loader->reading.rows_missed : 0);
}

/* Returns false at an epoch's end, and on failure. It passes over a batch whose rows were all
 * skipped. */
static bool advance(Loader *loader) {
    loader->began = loader->has_order ? loader->began : uv_hrtime();
    bool is_at_start = loader->next_batch == 0;
    while (loader->next_batch < loader_batch_count(loader)) {
        if (!(loader->reading.readers != NULL ? read_batch(loader) : gather_batch(loader))) {
            drop_batches(loader);
            return false;
        }
        loader->next_batch++;
        if (loader_current_rows(loader) > 0) {
            return true;
        }
    }
    seek(loader, loader->epoch + 1, 0);
    return is_at_start && loader->rows > 0 &&
           FAIL(ND_ERROR_FORMAT, "every row of the epoch was skipped");
}

bool(nd_loader_next)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Loader *self = loader_from_handle(loader);
    if (self == NULL) {
        return false;
    }
    bool has_batch = call_check_process() && advance(self);
    self->status = call_status();
    loader_release(self);
    return has_batch;
}

bool loader_check_has_batch(const Loader *loader) {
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
    return loader_check_has_batch(self)
               ? array_into_handle(array_retain(self->columns[position].batch))
               : NULL;
}

int64_t(nd_loader_batch_rows)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    return self != NULL && loader_check_has_batch(self) ? loader_current_rows(self) : -1;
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
    seek(loader, loader->epoch, loader->next_batch);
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

const char *(nd_loader_skipped)(NDLoader *loader, int64_t position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = find_loader(loader);
    const Dict *skipped = self != NULL ? self->reading.skipped : NULL;
    return skipped != NULL && (uint64_t)position < skipped->count ? skipped->entries[position]->name
                                                                  : NULL;
}

NDStatus(nd_loader_reset)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Loader *self = find_loader(loader);
    if (self != NULL) {
        seek(self, self->epoch + (self->next_batch > 0), 0);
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
    seek(loader, position->epoch, position->next_batch);
    loader->key = position->key;
    loader->status = ND_OK;
}
