/* Making stacks, and seeing their examples. Recursion goes no deeper than levels nest. */
#include "ndarray/fusion/stack.h"

#include "ndarray/fusion/recipe.h"
#include "ndarray/fusion/write.h"

static bool is_stack_of(const Storage *storage, Level level) {
    return storage_is_stack(storage) && storage->recipe.level.serial == level.serial;
}

static Array *rows_of(const Storage *storage) {
    return storage->recipe.ingredients[0].held;
}

static Array *view_with_first_axis(const Array *base, const Layout *layout, int64_t extent,
                                   int64_t stride) {
    if (layout->shape.ndim == ND_MAX_AXES) {
        return REFUSE(ND_ERROR_SHAPE, "shape %s leaves no axis for the examples",
                      SHAPE_TEXT(&layout->shape));
    }
    Layout lifted = {{layout->shape.ndim + 1, {extent}}, {stride}, layout->offset};
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        lifted.shape.dims[axis + 1] = layout->shape.dims[axis];
        lifted.strides[axis + 1] = layout->strides[axis];
    }
    return array_view(base, &lifted);
}

Array *rows_view_all(const Array *rows, const Layout *layout) {
    Layout moved = *layout;
    moved.offset += rows->layout.offset;
    const int64_t *dims = array_shape(rows)->dims;
    return view_with_first_axis(rows, &moved, dims[0], dims[1]);
}

Array *rows_view_one(const Array *rows, const Layout *layout, int64_t example) {
    Layout moved = *layout;
    moved.offset += rows->layout.offset + example * array_shape(rows)->dims[1];
    return array_view(rows, &moved);
}

Array *stack_read_all(Array *array, Level level) {
    const Array *source = array_source(array);
    return is_stack_of(source->storage, level)
               ? rows_view_all(array_source(rows_of(source->storage)), &source->layout)
               : view_with_first_axis(source, &source->layout, level.size, 0);
}

Array *stack_read_one(Array *array, Level level, int64_t example) {
    Array *source = array_source(array);
    return is_stack_of(source->storage, level)
               ? rows_view_one(array_source(rows_of(source->storage)), &source->layout, example)
               : array_retain(source);
}

Array *stack_new_rows(const Storage *storage, Level level) {
    if (storage->serial < level.serial) {
        return REFUSE(ND_ERROR_STATE,
                      "each example of an nd_vmap would write its own values to one array from "
                      "outside; return them, or pass the array as a mapped input. For gradients, "
                      "use nd_value_and_grad");
    }
    if (storage->buffer != NULL && storage->buffer->is_shared) {
        return REFUSE(ND_ERROR_STATE, "shared memory cannot hold a value for each example");
    }
    return array_create(&ND_SHAPE(level.size, storage->count), storage->dtype, storage->device);
}

/* A fresh buffer has no values yet. */
static bool repeat_in_rows(Storage *storage, Array *rows) {
    if (storage->buffer != NULL && storage->buffer->fresh) {
        return true;
    }
    Array whole = {
        .references = 1, .storage = storage, .layout = layout_dense(&ND_SHAPE(storage->count))};
    return array_compute_into(rows, &(Formula){OP_COPY, storage->dtype, {&whole}});
}

Array *stack_promote(Storage *storage, Level level) {
    if (!is_stack_of(storage, level)) {
        OWNED Array *rows = stack_new_rows(storage, level);
        if (rows == NULL || !repeat_in_rows(storage, rows)) {
            return NULL;
        }
        write_by_stacking(&(Write){storage, .kind = WRITE_RECIPE}, rows, level);
    }
    return storage_compute(rows_of(storage)->storage) ? rows_of(storage) : NULL;
}

static const Level *level_newer_than(Array *array, Level level) {
    const Level *own = storage_level(array_source(array)->storage);
    return own != NULL && own->serial > level.serial ? own : NULL;
}

static Array *with_first_axes_swapped(Array *array) {
    if (array == NULL) {
        return NULL;
    }
    const Array *source = array_source(array);
    Layout layout = layout_permute(&source->layout, (int[]){1, 0, 2, 3, 4, 5, 6, 7});
    return array_view(source, &layout);
}

static Array *hide_newest(Array *examples, Level level) {
    NDShape shape = shape_without_axis(array_shape(examples), 0);
    OWNED Array *array = array_create(&shape, array_dtype(examples), array_device(examples));
    if (array == NULL || array_size(array) == 0) {
        return array_retain(array);
    }
    Array *source = array_source(examples);
    OWNED Array *dense = layout_is_dense(&source->layout) ? array_retain(source)
                                                          : array_copy(source, array_dtype(source));
    Layout layout = layout_dense(&ND_SHAPE(level.size, array_size(array)));
    layout.offset = dense != NULL ? dense->layout.offset : 0;
    OWNED Array *rows = dense != NULL ? array_alias(dense, &layout) : NULL;
    if (rows != NULL) {
        storage_make_stack(array->storage, rows, level);
    }
    return rows != NULL ? array_retain(array) : NULL;
}

Array *array_hide_examples(Array *examples, Level level) {
    if (!storage_compute(array_source(examples)->storage)) {
        return NULL;
    }
    if (level_newer_than(examples, level) == NULL) {
        return hide_newest(examples, level);
    }
    Level newer = *level_newer_than(examples, level);
    OWNED Array *both = array_show_examples(examples, newer);
    OWNED Array *swapped = with_first_axes_swapped(both);
    OWNED Array *hidden = swapped != NULL ? array_hide_examples(swapped, level) : NULL;
    return hidden != NULL ? array_hide_examples(hidden, newer) : NULL;
}

Array *array_show_examples(Array *array, Level level) {
    if (!storage_compute(array_source(array)->storage)) {
        return NULL;
    }
    if (level_newer_than(array, level) == NULL) {
        OWNED Array *all = stack_read_all(array, level);
        return all != NULL ? array_snapshot(all) : NULL;
    }
    Level newer = *level_newer_than(array, level);
    OWNED Array *of_newer = array_show_examples(array, newer);
    OWNED Array *both = of_newer != NULL ? array_show_examples(of_newer, level) : NULL;
    OWNED Array *swapped = with_first_axes_swapped(both);
    return swapped != NULL ? array_hide_examples(swapped, newer) : NULL;
}

bool array_has_level(Array *array, Level level, bool *has_level) {
    if (!storage_compute(array_source(array)->storage)) {
        return false;
    }
    const Storage *storage = array_source(array)->storage;
    while (storage_is_stack(storage) && !is_stack_of(storage, level)) {
        storage = array_source(rows_of(storage))->storage;
    }
    *has_level = storage_is_stack(storage);
    return true;
}
