/* Iteration over a loader: each `for` loop runs one epoch. */
#include "values/arrays.h"

/* A loader's items. */
enum {
    ARRAY_COUNT, /* None if it was given one array, not a list */
    IS_RESUMED,
    LATEST_LOOP
};

Value *new_loader(NDLoader *handle, Value *array_count) {
    Value *loader = append(new_handle(handle, KIND_LOADER), array_count);
    return append(append(loader, new_bool(false)), new_int(0));
}

int64_t loader_begin_loop(Value *loader) {
    if (loader->items[IS_RESUMED]->integer == 0) {
        nd_loader_reset(loader->handle, HERE);
    }
    replace(loader, IS_RESUMED, new_bool(false));
    return ++loader->items[LATEST_LOOP]->integer;
}

void loader_mark_as_resumed(Value *loader) {
    replace(loader, IS_RESUMED, new_bool(true));
}

Value *loader_next_batch(Value *loader, int64_t loop) {
    if (loop != loader->items[LATEST_LOOP]->integer) {
        raise_error(ERROR_VALUE, "another loop has restarted this loader; give each its own");
    }
    if (!nd_loader_next(loader->handle, HERE)) {
        check_library();
        return NULL;
    }
    if (loader->items[ARRAY_COUNT] == NONE) {
        return new_array(nd_loader_batch(loader->handle, 0, HERE), KIND_ARRAY);
    }
    Value *batch = new_value(KIND_TUPLE);
    for (int position = 0; position < loader->items[ARRAY_COUNT]->integer; position++) {
        append(batch, new_array(nd_loader_batch(loader->handle, position, HERE), KIND_ARRAY));
    }
    return batch;
}
