/* The loader. An epoch's order goes to each array's device once, and batches are gathered there. */
#include "base/call.h"
#include "device/scalar_math.h"
#include "ndarray/handle.h"
#include "ndarray/launch.h"
#include "ndarray/recipe.h"
#include "ndarray/transfer.h"
#include "ops/families.h"
#include <inttypes.h>

typedef struct Column {
    Array *data; /* a snapshot */
    Array *order;
    Array *batch;
} Column;

typedef struct Loader {
    size_t references;
    NDLoaderOptions options;
    int64_t rows;
    int64_t batch_size;
    uint64_t key;
    uint64_t epoch;
    int64_t next_batch;
    NDStatus status;
    size_t column_count;
    Column columns[];
} Loader;

static void replace(Array **slot, Array *array) {
    array_release(*slot);
    *slot = array;
}

static void drop_batches(Loader *loader) {
    for (size_t item = 0; item < loader->column_count; item++) {
        replace(&loader->columns[item].batch, NULL);
    }
}

static void release_loader(void *object) {
    Loader *loader = object;
    if (--loader->references > 0) {
        return;
    }
    drop_batches(loader);
    for (size_t item = 0; item < loader->column_count; item++) {
        array_release(loader->columns[item].data);
        array_release(loader->columns[item].order);
    }
    free(loader);
}

static const HandleType loader_type = {"a loader", release_loader};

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
    Loader *loader =
        valid ? allocate_zeroed(1, sizeof *loader + arrays.count * sizeof(Column)) : NULL;
    if (loader == NULL) {
        return NULL;
    }
    *loader = (Loader){.references = 1, .options = chosen, .batch_size = batch_size};
    for (size_t item = 0; item < arrays.count; item++) {
        if (!add_column(loader, arrays.arrays[item])) {
            release_loader(loader);
            return NULL;
        }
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
    uint64_t key = threefry(loader->key, loader->epoch);
    for (int64_t row = 0; row < loader->rows; row++) {
        int64_t other = loader->options.shuffle
                            ? (int64_t)(threefry(key, (uint64_t)row) % (uint64_t)(row + 1))
                            : row;
        order[row] = other == row ? row : order[other];
        order[other] = row;
    }
}

static bool start_epoch(Loader *loader) {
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
    return latest != NULL;
}

static bool gather_batch(Column *column, int64_t first, int64_t count) {
    NDShape shape = *array_shape(column->data);
    shape.dims[0] = count;
    NDShape as_rows = ND_SHAPE(1, count, shape_product(&shape, 1, shape.ndim));
    Layout index_layout = {as_rows, {0, 1, 0}, first};
    Layout output_layout = layout_dense(&as_rows);

    column->batch = array_create(&shape, array_dtype(column->data), array_device(column->data));
    OWNED Array *data = array_read_around(column->data, 0);
    OWNED Array *indices = array_view(column->order, &index_layout);
    OWNED Array *output = column->batch != NULL ? array_view(column->batch, &output_layout) : NULL;
    Kernel kernel = {.kind = KERNEL_GATHER};
    return data != NULL && indices != NULL && output != NULL &&
           launch_kernel(&kernel, (Array *[]){data, indices}, 2, output);
}

static void end_epoch(Loader *loader) {
    drop_batches(loader);
    loader->epoch += loader->next_batch > 0;
    loader->next_batch = 0;
}

static bool advance(Loader *loader) {
    drop_batches(loader);
    if (loader->next_batch == 0 && !start_epoch(loader)) {
        return false;
    }
    if (loader->next_batch >= batch_count(loader)) {
        end_epoch(loader);
        return false;
    }
    int64_t first = loader->next_batch * loader->batch_size;
    for (size_t item = 0; item < loader->column_count; item++) {
        if (!gather_batch(&loader->columns[item], first,
                          min_int64(loader->batch_size, loader->rows - first))) {
            drop_batches(loader);
            return false;
        }
    }
    loader->next_batch++;
    return true;
}

bool(nd_loader_next)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Loader *self = handle_object(loader, &loader_type);
    if (self == NULL) {
        return false;
    }
    self->references++;
    bool has_batch = advance(self);
    self->status = call_status();
    release_loader(self);
    return has_batch;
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
    if (self->columns[position].batch == NULL) {
        fault_record(ND_ERROR_ARGUMENT,
                     "there is no current batch: nd_loader_next must return true first");
    }
    return array_into_handle(array_retain(self->columns[position].batch));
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
        end_epoch(self);
        self->status = ND_OK;
    }
    return call_status();
}

int64_t(nd_loader_size)(NDLoader *loader, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Loader *self = handle_object(loader, &loader_type);
    return self != NULL ? batch_count(self) : -1;
}
