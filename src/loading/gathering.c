/* An epoch's order goes to each array's device once, and batches are gathered there. */
#include "loading/loader.h"

#include "base/call.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"

static void replace(Array **slot, Array *array) {
    array_release(*slot);
    *slot = array;
}

static bool draw_order(Loader *loader) {
    void *memory = NULL;
    OWNED Array *order = array_for_filling(&ND_SHAPE(loader->rows), ND_INT64, &memory);
    if (order == NULL) {
        return false;
    }
    loader_fill_order(loader, memory);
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

static Array *fetch_batch(const Loader *loader, const Column *column, int64_t number) {
    Range part = loader_part_of_batch(loader, number);
    OWNED Array *rows = gather_rows(column, part.first, part.end - part.first);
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

bool gather_batch(Loader *loader) {
    bool has_batch = loader->has_order || draw_order(loader);
    for (size_t item = 0; item < loader->column_count && has_batch; item++) {
        has_batch = advance_column(loader, &loader->columns[item]);
    }
    return has_batch;
}
