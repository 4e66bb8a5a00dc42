/* Giving users an array's memory, and making arrays over theirs. */
#include "ndarray/interop/wrapping.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include <ndarray/interchange.h>

/* No address space is larger, and no sum of eight of these overflows when counted in bytes. */
static const int64_t furthest_reach = (int64_t)1 << 56;

/* A write that changes nothing, but moves every held value out. */
bool array_share(Array *array) {
    if (!call_check_not_in_jit("sharing memory") || !storage_compute_single(array->storage)) {
        return false;
    }
    if (array_is_shared(array)) {
        return true;
    }
    Storage *storage = array->storage;
    Write write = {storage, layout_dense(&ND_SHAPE(storage->count)), WRITE_MAYBE};
    Kernel kernel = {.kind = KERNEL_USER, .output_count = 1};
    if (!launch_request(&(Request){.kernel = &kernel, .outputs = &write})) {
        return false;
    }
    storage->buffer->is_shared = true;
    return true;
}

bool layout_from_foreign(Layout *layout, const NDShape *shape, const int64_t *strides) {
    if (!shape_check(shape)) {
        return false;
    }
    *layout = layout_dense(shape);
    for (int axis = 0; axis < shape->ndim && strides != NULL && shape_size(shape) > 0; axis++) {
        int64_t steps = shape->dims[axis] - 1;
        if (steps == 0) {
            continue;
        }
        if (strides[axis] > furthest_reach / steps || strides[axis] < -furthest_reach / steps) {
            return FAIL(ND_ERROR_SHAPE, "the stride of axis %d, %lld, is too large", axis,
                        (long long)strides[axis]);
        }
        layout->strides[axis] = strides[axis];
    }
    return true;
}

/* Sure to be false only if each axis steps over all that the finer ones reach. */
static bool may_repeat_elements(const Layout *layout) {
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        int64_t step = llabs(layout->strides[axis]);
        int64_t reach = 0;
        for (int other = 0; other < layout->shape.ndim; other++) {
            int64_t finer = llabs(layout->strides[other]);
            reach += other != axis && finer <= step ? finer * (layout->shape.dims[other] - 1) : 0;
        }
        if (layout->shape.dims[axis] > 1 && step <= reach) {
            return true;
        }
    }
    return false;
}

static bool adopt_host_memory(Storage *storage, void *memory) {
    size_t size = nd_dtype_size(storage->dtype);
    if (storage->count > 0 && (uintptr_t)memory % size != 0) {
        return FAIL(ND_ERROR_ARGUMENT, "the memory is not aligned to the %zu bytes of a %s", size,
                    nd_dtype_name(storage->dtype));
    }
    static max_align_t nothing;
    storage->buffer->memory = storage->count > 0 ? memory : &nothing;
    return true;
}

/* On the host the storage starts at the lowest element, and on a device where the buffer does. */
static Array *view_foreign(const Foreign *foreign) {
    Layout layout = foreign->layout;
    bool is_empty = shape_size(&layout.shape) == 0;
    Range range = is_empty ? (Range){layout.offset, layout.offset} : layout_range(&layout);
    int64_t start = foreign->device->is_host ? range.first : 0;
    if (range.first < start) {
        return REFUSE(ND_ERROR_SHAPE, "the strides reach before the buffer's start");
    }
    OWNED Array *whole =
        array_create(&ND_SHAPE(range.end - start), foreign->dtype, foreign->device);
    if (whole == NULL) {
        return NULL;
    }
    lifecycle_watch_thread();
    Storage *storage = whole->storage;
    int64_t size = (int64_t)nd_dtype_size(foreign->dtype);
    storage->buffer = pool_adopt(foreign->device, (size_t)(storage->count * size));
    char *first = start != 0 ? (char *)foreign->memory + start * size : foreign->memory;
    bool is_read_only = false;
    bool is_adopted =
        storage->buffer != NULL &&
        (foreign->device->is_host
             ? adopt_host_memory(storage, first)
             : foreign->device->backend->adopt(storage->buffer, first, &is_read_only));
    storage->is_frozen =
        foreign->is_frozen || is_read_only || (!is_empty && may_repeat_elements(&layout));
    layout.offset -= start;
    return is_adopted ? array_view(whole, &layout) : NULL;
}

static Array *wrap(const Foreign *foreign, Callback **callback) {
    if (foreign->memory == NULL && shape_size(&foreign->layout.shape) > 0) {
        fault_from_failed_call(ND_ERROR_ARGUMENT, "the memory is NULL");
        return NULL;
    }
    *callback = call_check_not_in_jit("wrapping memory") ? allocate(sizeof **callback) : NULL;
    return *callback != NULL ? view_foreign(foreign) : NULL;
}

/* The buffer is NULL after a failure. */
static void hand_over(const Foreign *foreign, Buffer *buffer, Callback *callback) {
    if (buffer == NULL || callback == NULL || foreign->release == NULL) {
        free(callback);
        return;
    }
    *callback = (Callback){foreign->release, foreign->argument};
    buffer->on_release = callback;
}

Array *array_over_foreign(const Foreign *foreign) {
    Callback *callback = NULL;
    Array *array = wrap(foreign, &callback);
    hand_over(foreign, array != NULL ? array->storage->buffer : NULL, callback);
    return array;
}

NDArray *wrap_foreign(const Foreign *foreign) {
    Callback *callback = NULL;
    Array *array = wrap(foreign, &callback);
    Buffer *buffer = array != NULL ? array->storage->buffer : NULL;
    NDArray *handle = array_into_handle(array);
    hand_over(foreign, handle != NULL ? buffer : NULL, callback);
    return handle;
}

static bool check_strides(NDIntegers strides, const NDShape *shape) {
    return strides.count == 0 || (strides.count == (size_t)shape->ndim && strides.values != NULL) ||
           FAIL(ND_ERROR_SHAPE, "there are %zu strides for %d axes", strides.count, shape->ndim);
}

/* With no dtype given, bytes to spare more likely mean that the elements are doubles. */
static bool check_reach(const Foreign *foreign, size_t bytes, bool knows_dtype) {
    if (shape_size(&foreign->layout.shape) == 0) {
        return true;
    }
    Range range = layout_range(&foreign->layout);
    size_t needed = (size_t)range.end * nd_dtype_size(foreign->dtype);
    if (range.first < 0) {
        return FAIL(ND_ERROR_SHAPE, "a stride is negative; wrap the memory, then take a view");
    }
    return needed == bytes || (needed < bytes && knows_dtype) ||
           FAIL(ND_ERROR_SHAPE, "a %s array of shape %s needs %zu bytes, but there are %zu%s",
                nd_dtype_name(foreign->dtype), SHAPE_TEXT(&foreign->layout.shape), needed, bytes,
                knows_dtype ? "" : "; give .dtype");
}

NDArray *(nd_wrap_host)(void *memory, size_t bytes, NDShape shape,
                        const NDWrapHostOptions *options) {
    PUBLIC_CALL(options);
    NDWrapHostOptions chosen = {ND_DEFAULTS(NDWrapHostOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    Foreign foreign = {.device = host_device(),
                       .memory = memory,
                       .dtype = chosen.dtype == ND_DTYPE_DEFAULT ? ND_FLOAT32 : chosen.dtype,
                       .is_frozen = chosen.frozen,
                       .release = chosen.release,
                       .argument = chosen.user_data != NULL ? chosen.user_data : memory};
    const int64_t *strides = chosen.strides.count > 0 ? chosen.strides.values : NULL;
    bool is_valid = foreign.device != NULL && dtype_check(foreign.dtype) &&
                    check_strides(chosen.strides, &shape) &&
                    layout_from_foreign(&foreign.layout, &shape, strides) &&
                    check_reach(&foreign, bytes, chosen.dtype != ND_DTYPE_DEFAULT);
    return is_valid ? wrap_foreign(&foreign) : NULL;
}
