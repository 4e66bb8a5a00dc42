/* Arrays that the function makes from numbers of its own. */
#include "models/export/emit.h"

#include "ndarray/interop/transfer.h"
#include <math.h>

/* If the elements are the same all along the axis, keeps only the first of them. */
static void drop_repeats(char *elements, size_t item_size, NDShape *shape, int axis) {
    NDShape around = shape_around(shape, axis);
    size_t row = (size_t)around.dims[2] * item_size;
    size_t block = (size_t)around.dims[1] * row;
    for (size_t outer = 0; outer < (size_t)around.dims[0]; outer++) {
        if (memcmp(elements + outer * block, elements + outer * block + row, block - row) != 0) {
            return;
        }
    }
    for (size_t outer = 0; outer < (size_t)around.dims[0]; outer++) {
        memmove(elements + outer * row, elements + outer * block, row);
    }
    shape->dims[axis] = 1;
}

/* 0 unless the elements are whole numbers with one step between them. */
static int64_t common_step(const void *elements, NDDType dtype, int64_t count) {
    Number start = count > 2 ? element_number(dtype, elements, 0) : NAN;
    Number step = count > 2 ? element_number(dtype, elements, 1) - start : NAN;
    bool is_range = start == truncl(start) && step == truncl(step) &&
                    fabsl(start) + fabsl(step) * (Number)count < 0x1p62;
    for (int64_t item = 2; item < count && is_range; item++) {
        is_range = element_number(dtype, elements, item) == start + step * (Number)item;
    }
    return is_range ? (int64_t)step : 0;
}

static Value *emit_distinct(Model *model, const void *elements, NDDType dtype,
                            const NDShape *shape) {
    int64_t count = shape_size(shape);
    int64_t step = common_step(elements, dtype, count);
    if (step == 0) {
        return emit_constant(model, model_copy(model, elements, (size_t)count, dtype_size(dtype)),
                             dtype, shape);
    }
    Value *range = emit_range(model, (int64_t)element_number(dtype, elements, 0), count, step);
    return emit_reshape(model, emit_cast(model, range, dtype), shape);
}

Value *emit_literal(Model *model, Array *array) {
    NDDType dtype = array_dtype(array);
    NDShape shape = *array_shape(array);
    if (array_size(array) == 0) {
        return emit_constant(model, "", dtype, &shape);
    }
    if (array_is_constant(array)) {
        const Ingredient *fill = &array->storage->recipe.ingredients[0];
        return emit_expand(model,
                           emit_scalar(model, scalar_to_number(fill->dtype, fill->constant), dtype),
                           &shape);
    }
    char *elements = array_read_new(array);
    for (int axis = 0; axis < shape.ndim && elements != NULL; axis++) {
        drop_repeats(elements, dtype_size(dtype), &shape, axis);
    }
    Value *distinct = elements != NULL ? emit_distinct(model, elements, dtype, &shape) : NULL;
    free(elements);
    return emit_expand(model, distinct, array_shape(array));
}
