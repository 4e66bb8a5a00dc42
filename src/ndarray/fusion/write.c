/* Copy-on-write for held values. */
#include "ndarray/fusion/write.h"

#include "ndarray/capture.h"
#include "ndarray/fusion/recipe.h"

enum {
    /* Comparing two layouts takes about as long as copying this many elements. */
    ELEMENTS_PER_COMPARISON = 16,
    /* Starting a copy takes about as long as this many comparisons. */
    COMPARISONS_PER_COPY = 32,
};

Write write_to(const Array *target, WriteKind kind) {
    return (Write){.storage = target->storage, .layout = target->layout, .kind = kind};
}

bool write_covers_storage(const Write *write) {
    return write->kind != WRITE_MAYBE && shape_size(&write->layout.shape) == write->storage->count;
}

/* A dense copy of a hold, in its shape. What it repeats by broadcasting is copied once. */
static Array *copy_of(const Array *held) {
    Layout distinct = held->layout;
    for (int axis = 0; axis < distinct.shape.ndim; axis++) {
        distinct.shape.dims[axis] = distinct.strides[axis] == 0 ? 1 : distinct.shape.dims[axis];
    }
    OWNED Array *source = array_view(held, &distinct);
    OWNED Array *copy = source != NULL ? array_copy(source, array_dtype(held)) : NULL;
    if (copy == NULL) {
        return NULL;
    }
    copy->storage->truths = held->storage->truths;
    Layout layout = layout_broadcast(&copy->layout, array_shape(held));
    return array_view(copy, &layout);
}

Array *array_hold(const Array *array, Holder holder) {
    if (!array_is_shared(array)) {
        return hold_create(array, holder);
    }
    OWNED Array *copy = copy_of(array);
    return copy != NULL ? hold_create(copy, holder) : NULL;
}

/* A hold that the write misses may stay, even if the two interleave, as columns do. Each later
 * write must then look at it again, so it goes once that has cost as much as its copy. */
static bool may_stay(Array *held, const Layout *written) {
    int64_t patience = COMPARISONS_PER_COPY + array_size(held) / ELEMENTS_PER_COMPARISON;
    return ++held->writes_passed <= patience && !layouts_may_meet(&held->layout, written);
}

/* Holds of the same elements share a copy, as those of a weight that a loop has used do. Those that
 * were made under the capture with this number stay, unless that is 0. */
static bool evict_holds_within(Storage *storage, const Layout *layout, uint32_t spared_maker) {
    if (LIST_EMPTY(&storage->holds) || !ranges_overlap(layout_range(layout), storage->held_range)) {
        return true;
    }
    Range remaining = {INT64_MAX, INT64_MIN};
    OWNED Array *copy = NULL;
    Layout copied;
    Array *next = NULL;
    for (Array *held = LIST_FIRST(&storage->holds); held != NULL; held = next) {
        next = LIST_NEXT(held, hold_link);
        if ((spared_maker != 0 && held->maker == spared_maker) || may_stay(held, layout)) {
            Range range = layout_range(&held->layout);
            remaining.first = min_int64(remaining.first, range.first);
            remaining.end = max_int64(remaining.end, range.end);
            continue;
        }
        if (copy == NULL || !layout_equal(&held->layout, &copied)) {
            array_release(copy);
            copy = copy_of(held);
            copied = held->layout;
        }
        if (copy == NULL) {
            return false;
        }
        hold_move(held, copy->storage, &copy->layout);
    }
    storage->held_range = remaining;
    return true;
}

/* A plan must not depend on holds from outside, so they go first, as they will before a replay. */
static bool clear_for_capture(Storage *storage) {
    if (!is_from_outside(storage->maker)) {
        return true;
    }
    uint32_t number = caller->capture_number;
    Layout whole = layout_dense(&ND_SHAPE(storage->count));
    UNCAPTURED;
    return storage_compute(storage) && evict_holds_within(storage, &whole, number);
}

static bool begin_write(Storage *storage) {
    if (!is_capturing()) {
        return true;
    }
    bool is_clear = clear_for_capture(storage);
    if (is_clear) {
        capture_use(storage, true);
    }
    return is_clear;
}

bool write_reserve_old_value(Write *write) {
    const Storage *storage = write->storage;
    if (write->kind == WRITE_RECIPE || LIST_EMPTY(&storage->holds)) {
        return true;
    }
    write->old_value = storage_create(storage->count, storage->dtype, storage->device);
    return write->old_value != NULL;
}

bool write_reserve(Write *write) {
    Storage *storage = write->storage;
    if (!begin_write(storage)) {
        return false;
    }
    if (!write_covers_storage(write)) {
        capture_use(storage, false);
        return storage_compute(storage) && evict_holds_within(storage, &write->layout, 0);
    }
    if (!write_reserve_old_value(write)) {
        return false;
    }
    if (write->old_value != NULL || storage->buffer == NULL) {
        size_t bytes = dtype_bytes(storage->dtype, storage->count);
        write->fresh =
            (write->wants_idle_buffer ? pool_take_idle : pool_take)(storage->device, bytes);
        capture_new_buffer(write->fresh, bytes, false);
        return write->fresh != NULL;
    }
    return true;
}

bool write_prepare(const Array *target) {
    Storage *storage = target->storage;
    return storage_compute_single(storage) && clear_for_capture(storage) &&
           evict_holds_within(storage, &target->layout, 0);
}

static void leave_to_holds(Storage *storage, Storage *old_value) {
    old_value->buffer = storage->buffer;
    old_value->recipe = storage->recipe;
    old_value->truths = storage->truths;
    storage->buffer = NULL;
    storage->recipe.kind = RECIPE_NONE;
    while (!LIST_EMPTY(&storage->holds)) {
        Array *held = LIST_FIRST(&storage->holds);
        hold_move(held, old_value, &held->layout);
    }
}

static void switch_buffer(Write *write) {
    Storage *storage = write->storage;
    if (write->old_value != NULL) {
        leave_to_holds(storage, write->old_value);
    }
    if (write->fresh != NULL) {
        storage->buffer = write->fresh;
    }
    if (write->kind != WRITE_RECIPE) {
        storage_note_write(storage);
    }
}

void write_commit(Write *write, Operand *operand, Task *task, bool suspect) {
    switch_buffer(write);
    Buffer *buffer = write->storage->buffer;
    task_write_buffer(task, buffer, write_covers_storage(write), suspect);
    *operand = (Operand){buffer, write->storage->dtype, write->layout};
}

void write_end(Write *write, bool committed) {
    if (committed && write->fresh != NULL && is_capturing()) {
        capture_exchange(write->storage);
    }
    if (committed) {
        storage_drop_recipe(write->storage);
    } else {
        pool_give_back(write->fresh);
    }
    storage_release(write->old_value);
}

bool write_by_exchange(Array *target, Array *source) {
    Write write = write_to(target, WRITE_VALUES);
    if (!begin_write(target->storage) || !write_reserve_old_value(&write)) {
        return false;
    }
    if (write.old_value == NULL) {
        pool_give_back(target->storage->buffer);
    }
    write.fresh = source->storage->buffer;
    source->storage->buffer = NULL;
    switch_buffer(&write);
    write_end(&write, true);
    return true;
}

void write_by_stacking(Write *write, Array *rows, Level level) {
    Storage *storage = write->storage;
    switch_buffer(write);
    pool_give_back(storage->buffer);
    storage->buffer = NULL;
    write_end(write, true);
    storage_make_stack(storage, rows, level);
}

bool write_discard(Array *target) {
    Write write = write_to(target, WRITE_VALUES);
    if (!write_covers_storage(&write)) {
        return true;
    }
    bool reserved = write_reserve(&write);
    if (reserved) {
        switch_buffer(&write);
        target->storage->buffer->fresh = true;
    }
    write_end(&write, reserved);
    return reserved;
}
