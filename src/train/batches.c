/* An epoch's order goes to each array's device once, and batches are gathered there. */
#include "train/loader.h"

#include "base/call.h"
#include "device/scalar_math.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"

static void replace(Array **slot, Array *array) {
    array_release(*slot);
    *slot = array;
}

void loader_drop_batches(Loader *loader) {
    for (size_t item = 0; item < loader->column_count; item++) {
        replace(&loader->columns[item].batch, NULL);
        replace(&loader->columns[item].ahead, NULL);
    }
}

int64_t loader_batch_count(const Loader *loader) {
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
    if (!is_queued) {
        return NULL;
    }
    rows->storage->truths = column->data->storage->truths;
    return array_retain(rows);
}

int64_t loader_rows_of_batch(const Loader *loader, int64_t number) {
    return min_int64(loader->batch_size, loader->rows - number * loader->batch_size);
}

static Array *fetch_batch(const Loader *loader, const Column *column, int64_t number) {
    int64_t count = loader_rows_of_batch(loader, number);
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
    if (column->batch != NULL && travels && number + 1 < loader_batch_count(loader)) {
        column->ahead = fetch_batch(loader, column, number + 1);
    }
    return call_status() == ND_OK;
}

void loader_seek(Loader *loader, int64_t epoch, int64_t next_batch) {
    loader_drop_batches(loader);
    loader->has_order = false;
    loader->epoch = epoch;
    loader->next_batch = next_batch;
}

bool loader_advance(Loader *loader) {
    if (loader->next_batch >= loader_batch_count(loader)) {
        loader_seek(loader, loader->epoch + 1, 0);
        return false;
    }
    bool has_batch = loader->has_order || draw_order(loader);
    for (size_t item = 0; item < loader->column_count && has_batch; item++) {
        has_batch = advance_column(loader, &loader->columns[item]);
    }
    if (!has_batch) {
        loader_drop_batches(loader);
    }
    loader->next_batch += has_batch;
    return has_batch;
}
