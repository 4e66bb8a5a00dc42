/* Copies. Only dense runs cross between devices; anything else is made dense where it lives. */
#include "ndarray/interop/transfer.h"

#include "base/memory.h"
#include "ndarray/capture.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"

Array *array_create_on_host(const NDShape *shape, NDDType dtype) {
    Device *host = host_device();
    return host != NULL ? array_create(shape, dtype, host) : NULL;
}

Array *array_dense(Array *array) {
    Array *source = array_source(array);
    return layout_is_dense(&source->layout) ? array_retain(source)
                                            : array_copy(array, array_dtype(array));
}

/* One of the two is on the host and the other is not. The target is dense. */
static bool cross_once(Array *target, Array *value) {
    OWNED Array *dense = array_dense(value);
    bool to_device = array_device(value)->is_host;
    Kernel kernel = {.kind = KERNEL_TRANSFER,
                     .input_count = 1,
                     .output_count = 1,
                     .transfer = {to_device, NULL}};
    Write write = write_to(target, WRITE_VALUES);
    write.wants_idle_buffer = to_device;
    Device *device = array_device(to_device ? target : value);
    return dense != NULL && launch_request(&(Request){&kernel, &dense, &write, device, NULL, NULL});
}

/* Devices of different vendors share no memory, so a copy between two goes through the host. */
static bool cross(Array *target, Array *value) {
    if (array_device(target)->is_host || array_device(value)->is_host) {
        return cross_once(target, value);
    }
    OWNED Array *staged = array_create_on_host(array_shape(value), array_dtype(value));
    return staged != NULL && cross_once(staged, value) && cross_once(target, staged);
}

Array *array_on_device(Array *array, Device *device) {
    if (array_device(array) == device) {
        return array_retain(array);
    }
    OWNED Array *copy = array_create(array_shape(array), array_dtype(array), device);
    if (copy == NULL || !cross(copy, array)) {
        return NULL;
    }
    copy->storage->truths = array->storage->truths;
    return array_retain(copy);
}

static bool assign_across(Array *target, Array *value) {
    bool target_lacks_dtype =
        array_dtype(value) == ND_FLOAT64 && !array_device(target)->has_float64;
    OWNED Array *portable =
        target_lacks_dtype ? array_copy(value, array_dtype(target)) : array_retain(value);
    if (portable == NULL) {
        return false;
    }
    if (array_dtype(portable) == array_dtype(target) &&
        array_size(portable) == array_size(target) && layout_is_dense(&target->layout)) {
        return cross(target, portable);
    }
    OWNED Array *moved = array_on_device(portable, array_device(target));
    return moved != NULL &&
           array_compute_into(target, &(Formula){OP_COPY, array_dtype(moved), {moved}});
}

bool array_assign(Array *target, Array *value) {
    if (array_device(target) != array_device(value)) {
        return assign_across(target, value);
    }
    return array_compute_into(target, &(Formula){OP_COPY, array_dtype(value), {value}});
}

static bool is_whole_and_dense(const Array *array) {
    return array_size(array) == array->storage->count && layout_is_dense(&array->layout);
}

bool array_is_spare(const Array *array) {
    const Storage *storage = array->storage;
    return array->references == 1 && storage->references == 1 && storage->buffer != NULL &&
           is_whole_and_dense(array) && !array_is_shared(array);
}

bool array_assign_last_use(Array *target, Array *value) {
    const Storage *from = value->storage;
    const Storage *to = target->storage;
    bool is_alike =
        from->device == to->device && from->dtype == to->dtype && from->count == to->count;
    if (array_is_spare(value) && is_alike && is_whole_and_dense(target) &&
        !array_is_shared(target)) {
        return write_by_exchange(target, value);
    }
    return array_assign(target, value);
}

static bool ensure_memory(void *payload) {
    return pool_ensure_memory(*(Buffer **)payload);
}

Array *array_for_filling(const NDShape *shape, NDDType dtype, void **memory) {
    OWNED Array *array = array_create_on_host(shape, dtype);
    if (array == NULL) {
        return NULL;
    }
    Buffer *buffer = pool_take_idle(array_device(array), array_bytes(array));
    array->storage->buffer = buffer;
    capture_new_buffer(buffer, array_bytes(array), true);
    Task *task = buffer != NULL ? task_create(NULL, ensure_memory, sizeof(Buffer *), 1) : NULL;
    if (task == NULL) {
        return NULL;
    }
    *(Buffer **)task_payload(task) = buffer;
    buffer->fresh = false;
    buffer->suspect = false;
    task_access(task, &buffer->variable, ACCESS_OVERWRITE);
    if (!engine_run(task)) {
        return NULL;
    }
    *memory = buffer->memory;
    return array_retain(array);
}

Array *array_from_values(const void *values, size_t count, NDDType dtype) {
    void *memory = NULL;
    Array *array = array_for_filling(&ND_SHAPE((int64_t)count), dtype, &memory);
    if (array != NULL) {
        memcpy(memory, values, array_bytes(array));
    }
    return array;
}

bool array_read(Array *array, void *destination) {
    if (array_size(array) == 0) {
        return true;
    }
    OWNED Array *dense = array_dense(array);
    Kernel kernel = {.kind = KERNEL_TRANSFER, .transfer = {false, destination}};
    return dense != NULL && launch_and_wait(&kernel, dense);
}

void *array_read_new(Array *array) {
    void *elements = allocate(array_bytes(array));
    if (elements != NULL && !array_read(array, elements)) {
        free(elements);
        return NULL;
    }
    return elements;
}

bool array_wait(Array *array) {
    return launch_and_wait(&(Kernel){.kind = KERNEL_FINISH}, array);
}
