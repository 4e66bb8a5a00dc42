/* train.loader(), and the methods and properties of loaders. */
#include "modules/modules.h"

static Value *create_loader(Value **arguments) {
    NDList arrays = as_arrays(arguments[0], "a loader's data");
    NDContext ctx = is_given(arguments[4]) ? as_context(arguments[4]) : (NDContext){0};
    Value *count = is_sequence(arguments[0]) ? new_int((int64_t)arrays.count) : NONE;
    return new_loader(nd_loader(arrays, as_integer(arguments[1], "batch_size"),
                                .shuffle = flag_or(arguments[2], false),
                                .drop_last = flag_or(arguments[3], false), .ctx = ctx, HERE),
                      count);
}

const Builtin loader_functions[] = {
    {"loader", "arrays, batch_size, shuffle=False, drop_last=False, ctx=None", create_loader,
     "Batches of rows: `for x, y in loader` runs an epoch. With ctx, it prefetches to that "
     "device."},
    {0},
};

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
