/* Creating and releasing arrays, storages, histories and holds. */
#include "ndarray/array.h"

#include "base/recycling.h"
#include <stddef.h>
#include <string.h>

static uint64_t next_serial;

uint64_t storage_next_serial(void) {
    return next_serial;
}

uint64_t storage_take_serial(void) {
    return next_serial++;
}

Storage *storage_create(int64_t count, NDDType dtype, Device *device) {
    Storage *storage = allocate_recycled(sizeof *storage);
    if (storage != NULL) {
        memset(storage, 0, offsetof(Storage, recipe));
        storage->references = 1;
        storage->device = device;
        storage->dtype = dtype;
        storage->count = count;
        storage->serial = next_serial++;
        storage->maker = caller->capture_number;
        storage->recipe.kind = RECIPE_NONE;
    }
    return storage;
}

Recipe *storage_begin_recipe(Storage *storage, RecipeKind kind, const NDShape *shape) {
    Recipe *recipe = &storage->recipe;
    recipe->kind = kind;
    recipe->was_absorbed = false;
    recipe->origin = profile_is_on() ? profile_origin() : (Origin){{NULL}};
    recipe->shape = *shape;
    for (int item = 0; item < MOST_ARGUMENTS; item++) {
        recipe->ingredients[item].held = NULL;
    }
    return recipe;
}

/* This recurses through ingredients, but no deeper than a recipe is long. */
void storage_drop_recipe(Storage *storage) {
    if (storage->recipe.kind == RECIPE_NONE) {
        return;
    }
    storage->recipe.kind = RECIPE_NONE;
    for (int item = 0; item < MOST_ARGUMENTS; item++) {
        array_release(storage->recipe.ingredients[item].held);
    }
}

void storage_make_stack(Storage *storage, Array *rows, Level level) {
    Recipe *recipe = storage_begin_recipe(storage, RECIPE_STACK, array_shape(rows));
    recipe->level = level;
    recipe->ingredients[0].held = array_retain(rows);
}

void storage_release(Storage *storage) {
    if (storage == NULL || --storage->references > 0) {
        return;
    }
    storage_drop_recipe(storage);
    array_release(storage->master);
    array_release(storage->narrowed);
    pool_give_back(storage->buffer);
    recycle(storage, sizeof *storage);
}

static void link_hold(Array *held) {
    Storage *storage = held->storage;
    Range range = layout_range(&held->layout);
    if (!LIST_EMPTY(&storage->holds)) {
        range.first = min_int64(range.first, storage->held_range.first);
        range.end = max_int64(range.end, storage->held_range.end);
    }
    LIST_INSERT_HEAD(&storage->holds, held, hold_link);
    storage->held_range = range;
    storage->tape_holds += held->holder == HELD_BY_TAPE;
}

static void unlink_hold(Array *held) {
    LIST_REMOVE(held, hold_link);
    held->storage->tape_holds -= held->holder == HELD_BY_TAPE;
}

void hold_move(Array *held, Storage *storage, const Layout *layout) {
    Storage *former = held->storage;
    unlink_hold(held);
    held->layout = *layout;
    held->storage = storage;
    storage->references++;
    link_hold(held);
    storage_release(former);
}

void history_list(History *history, bool is_listed) {
    if (is_listed && !history->is_listed) {
        LIST_INSERT_HEAD(&history->storage->histories, history, link);
    } else if (!is_listed && history->is_listed) {
        LIST_REMOVE(history, link);
    }
    history->is_listed = is_listed;
}

static void release_history(History *history) {
    if (history == NULL || --history->references > 0) {
        return;
    }
    history_list(history, false);
    if (history->node != NULL) {
        history->release_node(history->node);
    }
    recycle(history, sizeof *history);
}

bool array_restart_history(Array *array) {
    History *history = allocate_recycled(sizeof *history);
    if (history == NULL) {
        return false;
    }
    release_history(array->history);
    *history = (History){.references = 1, .storage = array->storage};
    array->history = history;
    return true;
}

History *array_history(Array *array) {
    return array->history != NULL || array_restart_history(array) ? array->history : NULL;
}

void array_destroy(Array *array) {
    if (array->holder != HELD_BY_NOBODY) {
        unlink_hold(array);
    }
    release_history(array->history);
    storage_release(array->storage);
    recycle(array, sizeof *array);
}

/* The caller fills in the layout. */
static inline Array *view_of_storage(Storage *storage) {
    Array *view = allocate_recycled(sizeof *view);
    if (view != NULL) {
        memset(view, 0, offsetof(Array, layout));
        view->references = 1;
        view->maker = caller->capture_number;
        view->storage = storage;
        storage->references++;
    }
    return view;
}

static inline Array *view_of_new_storage(int64_t count, NDDType dtype, Device *device) {
    Storage *storage = storage_create(count, dtype, device);
    Array *array = storage != NULL ? view_of_storage(storage) : NULL;
    if (array == NULL) {
        storage_release(storage);
        return NULL;
    }
    storage->references = 1;
    return array;
}

Array *array_view(const Array *array, const Layout *layout) {
    Array *view = view_of_storage(array->storage);
    if (view != NULL) {
        view->layout = *layout;
    }
    return view;
}

Array *array_view_with_history(Array *array, const Layout *layout) {
    if (array->holder != HELD_BY_NOBODY) {
        return array_view(array, layout); /* a hold has none, and may move to another storage */
    }
    History *history = array_history(array);
    Array *view = history != NULL ? array_view(array, layout) : NULL;
    if (view != NULL) {
        view->history = history;
        history->references++;
    }
    return view;
}

Array *hold_create(const Array *array, Holder holder) {
    Array *held = array_view(array, &array->layout);
    if (held != NULL) {
        held->holder = holder;
        link_hold(held);
    }
    return held;
}

/* Whether the full checks are sure to pass, as they are for all but huge or invalid shapes. */
static inline bool is_plainly_valid(const NDShape *shape, NDDType dtype, const Device *device,
                                    int64_t *count) {
    if ((unsigned)shape->ndim > ND_MAX_AXES) {
        return false;
    }
    *count = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (shape->dims[axis] <= 0 || __builtin_mul_overflow(*count, shape->dims[axis], count)) {
            return false;
        }
    }
    return (uint64_t)*count <= device->largest_buffer / sizeof(double) &&
           (dtype != ND_FLOAT64 || device->has_float64);
}

Array *array_create(const NDShape *shape, NDDType dtype, Device *device) {
    int64_t count = 0;
    if (!is_plainly_valid(shape, dtype, device, &count)) {
        if (!shape_check(shape) || !device_check_array(device, shape, dtype)) {
            return NULL;
        }
        count = shape_size(shape);
    }
    Array *array = view_of_new_storage(count, dtype, device);
    if (array != NULL) {
        layout_make_dense(&array->layout, shape);
    }
    return array;
}

Array *array_constant(const NDShape *shape, NDDType dtype, Device *device, Number value) {
    Array *array = array_create(shape, dtype, device);
    if (array != NULL) {
        Recipe *recipe = storage_begin_recipe(array->storage, RECIPE_CONSTANT, shape);
        recipe->ingredients[0] = (Ingredient){NULL, dtype, scalar_from_number(dtype, value)};
    }
    return array;
}

Array *array_unbound(Number number) {
    Array *array = view_of_new_storage(1, ND_DTYPE_DEFAULT, NULL);
    if (array != NULL) {
        array->storage->number = number;
        layout_make_dense(&array->layout, &ND_SHAPE_0D);
    }
    return array;
}

static Range host_addresses(const Array *array) {
    Range range = layout_range(&array->layout);
    int64_t size = (int64_t)nd_dtype_size(array_dtype(array));
    int64_t start = (int64_t)(intptr_t)array->storage->buffer->memory;
    return (Range){start + range.first * size, start + range.end * size};
}

/* Users may wrap the same memory twice. On a device, a buffer may be a part of any other. */
static bool wrappings_overlap(const Array *left, const Array *right) {
    if (!array_is_shared(left) || !array_is_shared(right) ||
        array_device(left) != array_device(right)) {
        return false;
    }
    if (array_device(left)->is_host) {
        return ranges_overlap(host_addresses(left), host_addresses(right));
    }
    return left->storage->buffer->is_borrowed || right->storage->buffer->is_borrowed;
}

bool arrays_overlap(const Array *left, const Array *right) {
    return left->storage == right->storage
               ? ranges_overlap(layout_range(&left->layout), layout_range(&right->layout))
               : wrappings_overlap(left, right);
}

bool array_check_writable(const Array *array) {
    return !array->storage->is_frozen ||
           FAIL(ND_ERROR_FROZEN,
                "cannot write to a frozen array; nd_identity gives a copy that is not");
}
