/* Where each value is during a run, and moving it between the host and the device. */
#include "models/core/run.h"

#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/interop/transfer.h"
#include <ndarray.h>

static Array *known(const Run *run, const Value *value) {
    Array *array = run->slots[value->number].on_host;
    return array != NULL ? array : value->on_host;
}

bool slot_is_known(const Run *run, const Value *value) {
    return known(run, value) != NULL;
}

static void *read_aside(Array *array) {
    ASIDE(nd_cpu(0));
    return array_read_new(array);
}

/* It goes by way of an operator, so that a plan or an export keeps the elements. A single number
 * becomes a constant, which kernels take as an argument. */
static Array *upload(const Run *run, const Value *value) {
    ND_SCOPE;
    Array *source = known(run, value);
    NDContext ctx = run->model->device->context;
    NDDType dtype = array_dtype(source);
    Number number = 0;
    if (value_is_number(value, &number)) {
        return array_from_handle(nd_full(value->shape, number, .dtype = dtype, .ctx = ctx));
    }
    void *elements = read_aside(source);
    NDArray *copy = elements != NULL
                        ? nd_from_host(elements, array_bytes(source), *array_shape(source),
                                       .dtype = dtype, .ctx = ctx)
                        : NULL;
    free(elements);
    return array_from_handle(copy);
}

Array *slot_on_device(Run *run, const Value *value) {
    Slot *slot = &run->slots[value->number];
    if (slot->array != NULL) {
        return slot->array;
    }
    if (value->is_weight) {
        slot->array = array_retain(dict_find(run->model->weights, value->name));
    } else if (value->on_device != NULL) {
        slot->array = array_retain(value->on_device);
    } else if (slot_is_known(run, value)) {
        slot->array = upload(run, value);
    }
    return slot->array != NULL ? slot->array
                               : REFUSE(ND_ERROR_FORMAT, "nothing has given '%s'", value->name);
}

Array *slot_on_host(Run *run, const Value *value) {
    if (slot_is_known(run, value)) {
        return known(run, value);
    }
    Array *array = slot_on_device(run, value);
    void *elements = array != NULL ? array_read_new(array) : NULL;
    if (elements == NULL) {
        return NULL;
    }
    ASIDE(nd_cpu(0));
    ND_SCOPE;
    NDArray *copy = nd_from_host(elements, array_bytes(array), *array_shape(array),
                                 .dtype = array_dtype(array));
    free(elements);
    run->slots[value->number].on_host = array_from_handle(copy);
    return known(run, value);
}

void slot_set(Run *run, const Value *value, Slot slot) {
    if (value == NULL) {
        return;
    }
    Slot former = run->slots[value->number];
    run->slots[value->number] = (Slot){array_retain(slot.array), array_retain(slot.on_host)};
    array_release(former.array);
    array_release(former.on_host);
}

Slot slot_get(Run *run, const Value *value) {
    Array *on_host = known(run, value);
    return (Slot){on_host != NULL ? run->slots[value->number].array : slot_on_device(run, value),
                  on_host};
}
