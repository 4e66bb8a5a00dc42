/* Loaders, which a `for` loop walks an epoch at a time. */
#include "modules/modules.h"

/* A loader's items. */
enum {
    ARRAY_COUNT, /* None if it was given one array, not a list */
    IS_RESUMED,
    LATEST_LOOP
};

static Value *create_loader(Value **arguments) {
    NDList arrays = as_arrays(arguments[0], "a loader's data");
    NDContext ctx = is_given(arguments[4]) ? as_context(arguments[4]) : (NDContext){0};
    Value *loader =
        new_handle(nd_loader(arrays, as_integer(arguments[1], "batch_size"),
                             .shuffle = flag_or(arguments[2], false),
                             .drop_last = flag_or(arguments[3], false), .ctx = ctx, HERE),
                   KIND_LOADER);
    append(loader, is_sequence(arguments[0]) ? new_int((int64_t)arrays.count) : NONE);
    return append(append(loader, new_bool(false)), new_int(0));
}

const Builtin loader_functions[] = {
    {"loader", "arrays, batch_size, shuffle=False, drop_last=False, ctx=None", create_loader,
     "Batches of rows: `for x, y in loader` runs an epoch. With ctx, it prefetches to that "
     "device."},
    {0},
};

int64_t loader_begin_loop(Value *loader) {
    if (!is_true(loader->items[IS_RESUMED])) {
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

static Value *loader_reset(Value **arguments) {
    nd_loader_reset(arguments[0]->handle, HERE);
    return NONE;
}

const Builtin loader_methods[] = {{"reset", "self", loader_reset, "Abandons the epoch."}, {0}};

static Value *loader_epoch(Value **arguments) {
    return new_int(nd_loader_epoch(arguments[0]->handle));
}

static Value *loader_position(Value **arguments) {
    return new_int(nd_loader_position(arguments[0]->handle));
}

const Builtin loader_properties[] = {
    {"epoch", "self", loader_epoch, ""},
    {"position", "self", loader_position, ""},
    {0},
};
