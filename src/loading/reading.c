/* A batch from a callback: ordering it and those after it, and making arrays of its tray. */
#include "loading/loader.h"

#include "base/escape.h"
#include "device/scalar_math.h"
#include "ndarray/interop/transfer.h"
#include <inttypes.h>
#include <string.h>

/* The shuffle draws from the epoch's key by each row's number, which is never this. */
static const uint64_t row_keys = UINT64_MAX;

static void order_from(const Loader *loader, int64_t first) {
    const Reading *reading = &loader->reading;
    int64_t end = min_int64(first + reading->batches_ahead, loader_batch_count(loader));
    for (int64_t number = first; number < end; number++) {
        Range part = loader_part_of_batch(loader, number);
        readers_order(reading->readers,
                      &(Order){number, threefry(loader_epoch_key(loader), row_keys),
                               reading->order + part.first, part.end - part.first});
    }
}

static bool report_skipped(Reading *reading, const char *message) {
    if (dict_text(reading->skipped, message) != NULL) {
        return true;
    }
    fprintf(stderr, "libndarray: skipped %s\n", message);
    return dict_set_text(&reading->skipped, message, "");
}

/* A lack of memory says nothing about the row, so it is never a reason to skip one. */
static bool examine_row(Reading *reading, int64_t index, const Outcome *outcome) {
    if (outcome->status == ND_OK) {
        return true;
    }
    char message[ND_MAX_PROBLEM];
    snprintf(message, sizeof message, "row %" PRId64 ": ", index);
    append_escaped(message, sizeof message,
                   outcome->problem != NULL && *outcome->problem != '\0' ? outcome->problem
                                                                         : "the reader failed",
                   "");
    if (!reading->skips || outcome->status == ND_ERROR_MEMORY) {
        bool is_status = outcome->status > ND_OK && outcome->status <= ND_ERROR_WORLD;
        return FAIL(is_status ? outcome->status : ND_ERROR_ARGUMENT, "%s", message);
    }
    reading->rows_missed++;
    return report_skipped(reading, message);
}

static Array *array_of_field(const Loader *loader, const Tray *tray, size_t field) {
    const NDField *form = &loader->columns[field].field;
    NDShape shape = {form->shape.ndim + 1, {tray->count - loader->reading.rows_missed}};
    memcpy(shape.dims + 1, form->shape.dims, (size_t)form->shape.ndim * sizeof *shape.dims);
    void *memory = NULL;
    OWNED Array *rows = array_for_filling(&shape, form->dtype, &memory);
    size_t size = dtype_bytes(form->dtype, shape_size(&form->shape));
    char *next = memory;
    for (int64_t place = 0; rows != NULL && size > 0 && place < tray->count; place++) {
        if (tray->outcomes[place].status == ND_OK) {
            next = mempcpy(next, tray->fields[field] + (size_t)place * size, size);
        }
    }
    for (char *truth = memory; form->dtype == ND_BOOL && truth < next; truth++) {
        *truth = (char)(*truth != 0);
    }
    return rows != NULL ? array_on_device(rows, loader->destination) : NULL;
}

static bool take_tray(Loader *loader, const Tray *tray) {
    bool is_taken = true;
    loader->reading.rows_missed = 0;
    for (int64_t place = 0; place < tray->count && is_taken; place++) {
        is_taken = examine_row(&loader->reading, tray->indices[place], &tray->outcomes[place]);
    }
    for (size_t field = 0; field < loader->column_count && is_taken; field++) {
        Column *column = &loader->columns[field];
        array_release(column->batch);
        column->batch = array_of_field(loader, tray, field);
        is_taken = column->batch != NULL;
    }
    return is_taken;
}

/* A batch that fails is read again at the next call, since its file may have been mended. */
bool read_batch(Loader *loader) {
    Reading *reading = &loader->reading;
    if (!loader->has_order) {
        loader_fill_order(loader, reading->order);
        loader->has_order = true;
    }
    reading->is_busy = true;
    order_from(loader, loader->next_batch);
    bool has_batch = take_tray(loader, readers_await(reading->readers, loader->next_batch));
    if (has_batch) {
        order_from(loader, loader->next_batch + 1);
    } else {
        readers_cancel(reading->readers);
    }
    reading->is_busy = false;
    return has_batch;
}
