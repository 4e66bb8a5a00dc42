/* From arrays to a routine's kernel. */
#include "ops/math/routine.h"

#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"

Array *blank_like(const Array *model, NDShape shape) {
    return model != NULL ? temporary(array_create(&shape, array_dtype(model), array_device(model)))
                         : NULL;
}

Array *blank_positions(const Array *model, NDShape shape) {
    return model != NULL ? temporary(array_create(&shape, ND_INT64, array_device(model))) : NULL;
}

bool routine_check_shape(const NDShape *shape) {
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (shape->dims[axis] > INT32_MAX) {
            return FAIL(ND_ERROR_SHAPE, "shape %s has an extent of more than %d", SHAPE_TEXT(shape),
                        INT32_MAX);
        }
    }
    return true;
}

static Array *with_dense_items(Array *input) {
    Layout item = layout_select_axes(&array_source(input)->layout, ~1U);
    return layout_is_dense(&item) ? input : temporary(array_copy(input, array_dtype(input)));
}

bool run_routine(const RoutineKernel *routine, Inputs inputs, Inputs outputs) {
    Array *operands[MOST_ROUTINE_OPERANDS] = {NULL};
    Write writes[MOST_ROUTINE_OPERANDS];
    for (int item = 0; item < inputs.count && call_status() == ND_OK; item++) {
        operands[item] = with_dense_items(inputs.arrays[item]);
    }
    if (call_status() != ND_OK) {
        return false;
    }
    for (int item = 0; item < outputs.count; item++) {
        writes[item] = write_to(outputs.arrays[item], WRITE_VALUES);
    }
    Kernel kernel = {KERNEL_ROUTINE, inputs.count, outputs.count, .routine = *routine};
    return launch_request(&(Request){&kernel, operands, writes});
}
