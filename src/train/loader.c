/* The loader. An epoch's order goes to each array's device once, and batches are gathered there. */
#include "train/loader.h"

#include "base/call.h"
#include "device/scalar_math.h"
#include "ndarray/devices.h"
#include "ndarray/handle.h"
#include "ndarray/launch.h"
#include "ndarray/recipe.h"
#include "ndarray/transfer.h"
#include "ops/families.h"
#include "world/world.h"
#include <inttypes.h>

typedef struct Column {
    Array *data; /* a snapshot */
    Array *order;
    Array *batch;
    Array *ahead; /* the batch after that, if it is already on its way */
} Column;

struct Loader {
    size_t references;
    NDLoaderOptions options;
    int64_t rows;
    int64_t batch_size;
    uint64_t key;
    int rank; /* it gets this one of `ranks` parts of each batch */
    int ranks;
    Device *destination; /* NULL: each batch stays where it was gathered */
    bool has_order;
    int64_t epoch;
    int64_t next_batch;
    NDStatus status;
    size_t column_count;
    Column columns[];
};

static void replace(Array **slot, Array *array) {
    array_release(*slot);
    *slot = array;
}

static void drop_batches(Loader *loader) {
    for (size_t item = 0; item < loader->column_count; item++) {
        replace(&loader->columns[item].batch, NULL);
        replace(&loader->columns[item].ahead, NULL);
    }
}

void loader_release(Loader *loader) {
    if (loader == NULL || --loader->references > 0) {
        return;
    }
    drop_batches(loader);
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

Loader *loader_from_handle(NDLoader *handle) {
    Loader *loader = handle_object(handle, &loader_type);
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
    bool valid =
        call_read_options(&chosen, sizeof chosen, options) && check_arguments(arrays, batch_size);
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
    for (size_t item = 0; item < arrays.count; item++) {
        if (!add_column(loader, arrays.arrays[item])) {
            loader_release(loader);
            return NULL;
        }
    }
    if (chosen.drop_last && loader->rows > 0 && loader->rows < batch_size) {
        fault_record(ND_ERROR_ARGUMENT,
                     "drop_last leaves no batch of %" PRId64 " from %" PRId64 " rows", batch_size,
                     loader->rows);
        loader_release(loader);
        return NULL;
    }
    loader->key = chosen.shuffle ? random_next_key() : 0;
    return handle_create(&loader_type, loader);
}

static int64_t batch_count(const Loader *loader) {
    return loader->options.drop_last ? loader->rows / loader->batch_size
                                     : divide_up(loader->rows, loader->batch_size);
}

/* Fisher and Yates's shuffle. With 64 random bits, the remainder's bias is too small to measure. */
static void fill_order(const Loader *loader, int64_t *order) {
    uint64_t key = threefry(loader->key, (uint64_t)loader->epoch);
    for (int64_t row = 0; row < loader->rows; row++) {
        int64_t other = loader->options.shuffle
                            ? (int64_t)(threefry(key, (uint64_t)row) % (uint64_t)(row + 1))
                            : row;
        order[row] = other == row ? row : order[other];
        order[other] = row;
    }
}

static bool draw_order(Loader *loader) {
    void *memory = NULL;
    OWNED Array *order = array_for_filling(&ND_SHAPE(loader->rows), ND_INT64, &memory);
    if (order == NULL) {
        return false;
    }
    fill_order(loader, memory);
    Array *latest = order;
    for (size_t item = 0; item < loader->column_count && latest != NULL; item++) {
        Column *column = &loader->columns[item];
        Device *device = array_device(column->data);
        latest = array_on_device(array_device(latest) == device ? latest : order, device);
        replace(&column->order, latest);
    }
    loader->has_order = latest != NULL;
    return loader->has_order;
}

static Array *gather_rows(const Column *column, int64_t first, int64_t count) {
    NDShape shape = *array_shape(column->data);
    shape.dims[0] = count;
    NDShape as_rows = ND_SHAPE(1, count, shape_product(&shape, 1, shape.ndim));
    Layout index_layout = {as_rows, {0, 1, 0}, first};
    Layout output_layout = layout_dense(&as_rows);

    OWNED Array *rows = array_create(&shape, array_dtype(column->data), array_device(column->data));
    OWNED Array *data = array_read_around(column->data, 0);
    OWNED Array *indices = array_view(column->order, &index_layout);
    OWNED Array *output = rows != NULL ? array_view(rows, &output_layout) : NULL;
    Kernel kernel = {.kind = KERNEL_GATHER};
    bool is_queued = data != NULL && indices != NULL && output != NULL &&
                     launch_kernel(&kernel, (Array *[]){data, indices}, 2, output);
    return is_queued ? array_retain(rows) : NULL;
}

static int64_t rows_of_batch(const Loader *loader, int64_t number) {
    return min_int64(loader->batch_size, loader->rows - number * loader->batch_size);
}

static Array *fetch_batch(const Loader *loader, const Column *column, int64_t number) {
    int64_t count = rows_of_batch(loader, number);
    int64_t start = part_start(count, loader->ranks, loader->rank);
    int64_t end = part_start(count, loader->ranks, loader->rank + 1);
    OWNED Array *rows = gather_rows(column, number * loader->batch_size + start, end - start);
    return rows != NULL && loader->destination != NULL ? array_on_device(rows, loader->destination)
                                                       : array_retain(rows);
}

/* The batch after this one is queued before the step that uses this one, so even a caller who
 * waits for each step finds it there. */
static bool advance_column(const Loader *loader, Column *column) {
    int64_t number = loader->next_batch;
    replace(&column->batch, column->ahead);
    column->ahead = NULL;
    if (column->batch == NULL) {
        column->batch = fetch_batch(loader, column, number);
    }
    bool travels = loader->destination != NULL && loader->destination != array_device(column->data);
    if (column->batch != NULL && travels && number + 1 < batch_count(loader)) {
        column->ahead = fetch_batch(loader, column, number + 1);
    }
    return call_status() == ND_OK;
}

static void move_to(Loader *loader, int64_t epoch, int64_t next_batch) {
    drop_batches(loader);
    loader->has_order = false;
    loader->epoch = epoch;
    loader->next_batch = next_batch;
}

static bool advance(Loader *loader) {
    if (loader->next_batch >= batch_count(loader)) {
        move_to(loader, loader->epoch + 1, 0);
        return false;
    }
    bool has_batch = loader->has_order || draw_order(loader);
    for (size_t item = 0; item < loader->column_count && has_batch; item++) {
        has_batch = advance_column(loader, &loader->columns[item]);
    }
    if (!has_batch) {
        drop_batches(loader);
    }
    loader->next_batch += has_batch;
    return has_batch;
}

bool(nd_loader_next)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Loader *self = loader_from_handle(loader);
    if (self == NULL) {
        return false;
    }
    bool has_batch = advance(self);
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
    const Loader *self = handle_object(loader, &loader_type);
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
    const Loader *self = handle_object(loader, &loader_type);
    return self != NULL && check_has_batch(self) ? rows_of_batch(self, self->next_batch - 1) : -1;
}

/* The ranks compare this text, which also serves for the error. */
static bool shard(Loader *loader, World *world) {
    char subject[LONGEST_SUBJECT];
    snprintf(subject, sizeof subject,
             "a loader's order (%" PRId64 " rows, %" PRId64 " batches of %" PRId64 "%s, at %" PRId64
             ":%" PRId64 ")",
             loader->rows, batch_count(loader), loader->batch_size,
             loader->options.shuffle ? ", shuffled" : "", loader->epoch, loader->next_batch);
    int64_t key = (int64_t)loader->key;
    if (!world_broadcast_numbers(world, &key, 1, subject)) {
        return false;
    }
    move_to(loader, loader->epoch, loader->next_batch);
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
    const Loader *self = handle_object(loader, &loader_type);
    return self != NULL ? self->status : call_status();
}

NDStatus(nd_loader_reset)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Loader *self = handle_object(loader, &loader_type);
    if (self != NULL) {
        move_to(self, self->epoch + (self->next_batch > 0), 0);
        self->status = ND_OK;
    }
    return call_status();
}

int64_t(nd_loader_size)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = handle_object(loader, &loader_type);
    return self != NULL ? batch_count(self) : -1;
}

int64_t(nd_loader_position)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = handle_object(loader, &loader_type);
    return self != NULL ? self->next_batch : -1;
}

int64_t(nd_loader_epoch)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = handle_object(loader, &loader_type);
    return self != NULL ? self->epoch : -1;
}

LoaderPosition loader_position(const Loader *loader) {
    return (LoaderPosition){loader->rows,        loader->batch_size, loader->options.shuffle,
                            batch_count(loader), loader->key,        loader->epoch,
                            loader->next_batch};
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
    move_to(loader, position->epoch, position->next_batch);
    loader->key = position->key;
    loader->status = ND_OK;
}
