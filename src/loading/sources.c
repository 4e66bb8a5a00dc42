/* Making a loader over arrays, or over a callback. */
#include "loading/loader.h"

#include "base/memory.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include <inttypes.h>
#include <ndarray/context.h>

enum {
    MOST_AHEAD = 4096,
    MOST_FIELDS = 64
};

/* A copy where rows are scattered, which every batch would otherwise repeat. A file is never
 * copied. */
static Array *values_to_keep(Array *array) {
    bool is_dense = layout_is_dense(&array_source(array)->layout);
    if (array->storage->is_mapped) {
        return is_dense ? array_view(array, &array->layout)
                        : REFUSE(ND_ERROR_SHAPE, "a view of a mapped file must be a run of whole "
                                                 "rows; take the columns from each batch");
    }
    return is_dense ? array_snapshot(array) : array_copy(array, array_dtype(array));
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
    Array *data = values_to_keep(array);
    loader->columns[loader->column_count++].data = data;
    return data != NULL;
}

NDLoader *(nd_loader)(NDList arrays, int64_t batch_size, const NDLoaderOptions *options) {
    PUBLIC_CALL(options);
    NDLoaderOptions chosen = {ND_DEFAULTS(NDLoaderOptions)};
    if (!call_check_not_in_jit("making a loader") ||
        !call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    if (arrays.count == 0 || arrays.count > INT32_MAX || arrays.arrays == NULL) {
        return REFUSE(ND_ERROR_ARGUMENT, "needs a list of at least one array");
    }
    Loader *loader = loader_create(batch_size, arrays.count, &chosen);
    bool is_valid = loader != NULL;
    for (size_t item = 0; item < arrays.count && is_valid; item++) {
        is_valid = add_column(loader, arrays.arrays[item]);
    }
    return loader != NULL ? loader_into_handle(loader, chosen.shuffle) : NULL;
}

static bool check_reading(NDRowReader reader, int64_t rows, NDFields fields,
                          const NDCallbackLoaderOptions *options) {
    if (reader == NULL || rows < 0) {
        return FAIL(ND_ERROR_ARGUMENT, "needs a reader, and a number of rows that is not negative");
    }
    if (fields.count == 0 || fields.count > MOST_FIELDS || fields.items == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "needs a list of from 1 to %d fields", MOST_FIELDS);
    }
    return ((unsigned)options->threads <= MOST_THREADS &&
            (unsigned)options->batches_ahead <= MOST_AHEAD) ||
           FAIL(ND_ERROR_ARGUMENT, "it can have up to %d threads, and be up to %d batches ahead",
                MOST_THREADS, MOST_AHEAD);
}

/* Gives the bytes of one row. */
static bool add_field(Loader *loader, NDField field, int64_t most_rows, size_t *size) {
    field.dtype = field.dtype != ND_DTYPE_DEFAULT ? field.dtype : ND_FLOAT32;
    if (!dtype_check(field.dtype) || !dtype_check_unquantised(field.dtype) ||
        !shape_check(&field.shape)) {
        return false;
    }
    if (field.shape.ndim == ND_MAX_AXES) {
        return FAIL(ND_ERROR_SHAPE, "a field can have up to %d axes", ND_MAX_AXES - 1);
    }
    NDShape batch = ND_SHAPE(most_rows, shape_size(&field.shape));
    if (!shape_check(&batch) || !device_check_array(loader->destination, &batch, field.dtype)) {
        return false;
    }
    loader->columns[loader->column_count++].field = field;
    *size = dtype_bytes(field.dtype, batch.dims[1]);
    return true;
}

static void start_reading(Loader *loader, NDRowReader reader, NDFields fields,
                          NDCallbackLoaderOptions *options) {
    int64_t most_rows = max_int64(min_int64(loader->batch_size, loader->rows), 1);
    size_t sizes[MOST_FIELDS];
    for (size_t item = 0; item < fields.count; item++) {
        if (!add_field(loader, fields.items[item], most_rows, &sizes[item])) {
            return;
        }
    }
    options->threads =
        options->threads > 0 ? options->threads : (int)min_int64(usable_cores(), MOST_THREADS);
    if (options->batches_ahead == 0) {
        options->batches_ahead = (int)max_int64(divide_up(2L * options->threads, most_rows), 2);
    }
    Reading *reading = &loader->reading;
    *reading = (Reading){NULL, options->batches_ahead, options->skip_failed,
                         allocate_zeroed((size_t)loader->rows + 1, sizeof(int64_t))};
    reading->readers = reading->order != NULL
                           ? readers_start(reader, sizes, fields.count, most_rows, options)
                           : NULL;
}

NDLoader *(nd_callback_loader)(NDRowReader reader, int64_t rows, NDFields fields,
                               int64_t batch_size, const NDCallbackLoaderOptions *options) {
    PUBLIC_CALL(options);
    NDCallbackLoaderOptions chosen = {ND_DEFAULTS(NDCallbackLoaderOptions)};
    if (!call_check_process() || !call_check_not_in_jit("making a loader") ||
        !call_read_options(&chosen, sizeof chosen, options) ||
        !check_reading(reader, rows, fields, &chosen)) {
        return NULL;
    }
    NDLoaderOptions common = {.shuffle = chosen.shuffle,
                              .drop_last = chosen.drop_last,
                              .ctx = chosen.ctx.type != ND_DEVICE_DEFAULT ? chosen.ctx
                                                                          : nd_default_context()};
    Loader *loader = device_for_context(common.ctx) != NULL
                         ? loader_create(batch_size, fields.count, &common)
                         : NULL;
    if (loader == NULL) {
        return NULL;
    }
    loader->rows = rows;
    start_reading(loader, reader, fields, &chosen);
    Readers *readers = loader->reading.readers;
    NDLoader *handle = loader_into_handle(loader, true);
    if (handle != NULL) {
        readers_take_user_data(readers);
    }
    return handle;
}
