/* While the engine is idle, nothing else can touch a buffer, so no task is needed. */
#include "ndarray/fusion/immediate.h"

static bool is_repeated(const Array *array) {
    for (int axis = 0; axis < array->layout.shape.ndim; axis++) {
        if (array->layout.shape.dims[axis] > 1 && array->layout.strides[axis] != 0) {
            return false;
        }
    }
    return true;
}

static bool lines_up(const Array *operand, const Storage *result) {
    const Storage *storage = operand->storage;
    if (storage->dtype != result->dtype || array_is_constant(operand)) {
        return storage->dtype == result->dtype;
    }
    return (storage->buffer != NULL || storage->count <= MOST_IMMEDIATE_ELEMENTS) &&
           ((array_size(operand) == result->count && layout_is_dense(&operand->layout)) ||
            is_repeated(operand));
}

static bool suits(const Storage *result, const Formula *formula) {
    bool suits = result->count <= MOST_IMMEDIATE_ELEMENTS && result->count > 0 &&
                 result->device->backend->apply != NULL && formula->dtype == result->dtype &&
                 dtype_widened(result->dtype) == result->dtype;
    for (int item = 0; formula_has(formula, item) && suits; item++) {
        suits = lines_up(array_source(formula->operands[item]), result);
    }
    return suits;
}

static bool find_argument(const Array *operand, Argument *argument) {
    const Storage *storage = operand->storage;
    if (array_is_constant(operand)) {
        *argument = (Argument){&storage->recipe.ingredients[0].constant, true};
        return true;
    }
    size_t offset = (size_t)operand->layout.offset * nd_dtype_size(storage->dtype);
    *argument = (Argument){(const char *)storage->buffer->memory + offset, is_repeated(operand)};
    return storage->buffer->variable.poison == NULL;
}

Immediacy immediate_compute(Array *result, const Formula *formula) {
    Storage *storage = result->storage;
    if (!suits(storage, formula)) {
        return IMMEDIATE_UNSUITED;
    }
    for (int item = 0; formula_has(formula, item); item++) {
        const Array *operand = array_source(formula->operands[item]);
        if (operand->storage->buffer == NULL && !array_is_constant(operand) &&
            !storage_compute(operand->storage)) {
            return IMMEDIATE_FAILED;
        }
    }
    Argument arguments[MOST_ARGUMENTS];
    bool is_free = engine_is_idle();
    for (int item = 0; formula_has(formula, item) && is_free; item++) {
        is_free = find_argument(array_source(formula->operands[item]), &arguments[item]);
    }
    if (!is_free) {
        return IMMEDIATE_BLOCKED;
    }
    if (!storage_compute(storage)) {
        return IMMEDIATE_FAILED;
    }
    device_apply(storage->buffer, formula->opcode, formula->dtype, arguments, (int)storage->count);
    return IMMEDIATE_DONE;
}
