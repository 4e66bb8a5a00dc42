/* While the engine is idle, nothing else can touch a buffer, so no task is needed. */
#include "ndarray/fusion/immediate.h"

#include "ndarray/capture.h"

/* The operands as one loop reads them. */
typedef struct Operands {
    Argument arguments[MOST_ARGUMENTS];
    const Array *sources[MOST_ARGUMENTS];
    int count;
    Storage *deferred; /* one that must be computed first, or NULL */
} Operands;

/* Whether it is one element throughout, or else one dense run of `count`. */
static inline bool lines_up(const Layout *layout, int64_t count, bool *is_repeated) {
    int64_t size = 1;
    bool is_dense = true;
    *is_repeated = true;
    for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
        if (layout->shape.dims[axis] != 1) {
            is_dense &= layout->strides[axis] == size;
            *is_repeated &= layout->strides[axis] == 0;
            size *= layout->shape.dims[axis];
        }
    }
    return *is_repeated || (is_dense && size == count);
}

static inline bool add_operand(Operands *operands, const Array *operand, const Storage *result) {
    Storage *storage = operand->storage;
    Argument *argument = &operands->arguments[operands->count];
    operands->sources[operands->count++] = operand;
    if (storage->dtype != result->dtype) {
        return false;
    }
    if (array_is_constant(operand)) {
        *argument = (Argument){&storage->recipe.ingredients[0].constant, true};
        return true;
    }
    if (storage->buffer == NULL &&
        (storage->count > MOST_IMMEDIATE_ELEMENTS || storage_is_stack(storage))) {
        return false;
    }
    if (storage->buffer == NULL && operands->deferred == NULL) {
        operands->deferred = storage;
    }
    return lines_up(&operand->layout, result->count, &argument->is_repeated);
}

static inline bool find_operands(Operands *operands, const Formula *formula,
                                 const Storage *result) {
    operands->count = 0;
    operands->deferred = NULL;
    for (int item = 0; formula_has(formula, item); item++) {
        if (!add_operand(operands, array_source(formula->operands[item]), result)) {
            return false;
        }
    }
    return true;
}

static inline bool suits(const Storage *result, const Formula *formula) {
    return result->count <= MOST_IMMEDIATE_ELEMENTS && result->count > 0 &&
           result->device->backend->apply != NULL && formula->dtype == result->dtype &&
           dtype_widened(result->dtype) == result->dtype;
}

/* False if an operand is poisoned. The engine must be idle. */
static inline bool find_addresses(Operands *operands) {
    for (int item = 0; item < operands->count; item++) {
        const Array *source = operands->sources[item];
        const Buffer *buffer = source->storage->buffer;
        if (buffer == NULL) {
            continue;
        }
        if (buffer->variable.poison != NULL) {
            return false;
        }
        size_t offset = (size_t)source->layout.offset * dtype_size(array_dtype(source));
        operands->arguments[item].elements = (const char *)buffer->memory + offset;
    }
    return true;
}

Immediacy immediate_compute(Array *result, const Formula *formula) {
    Storage *storage = result->storage;
    if (!suits(storage, formula)) {
        return IMMEDIATE_UNSUITED;
    }
    Operands operands;
    do {
        if (!find_operands(&operands, formula, storage)) {
            return IMMEDIATE_UNSUITED;
        }
    } while (operands.deferred != NULL && storage_compute(operands.deferred));
    if (operands.deferred != NULL) {
        return IMMEDIATE_FAILED;
    }
    if (!engine_is_idle() || is_capturing() || !find_addresses(&operands)) {
        return IMMEDIATE_BLOCKED;
    }
    if (storage->buffer == NULL) {
        storage->buffer =
            pool_take(storage->device, (size_t)storage->count * dtype_size(storage->dtype));
        if (storage->buffer == NULL) {
            return IMMEDIATE_FAILED;
        }
    }
    device_apply(storage->buffer, formula->opcode, formula->dtype, operands.arguments,
                 (int)storage->count);
    return IMMEDIATE_DONE;
}
