/* The public questions about an array, and reads of its values. */
#include "base/call.h"
#include "ndarray/array_handle.h"
#include "ndarray/interop/transfer.h"
#include <math.h>
#include <ndarray/reading.h>
#include <ndarray/views.h>

NDShape(nd_shape)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    return self != NULL ? *array_shape(self) : (NDShape){.ndim = -1};
}

int64_t(nd_size)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    return self != NULL ? array_size(self) : -1;
}

NDDType(nd_dtype)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    return self != NULL ? array_dtype(self) : ND_DTYPE_INVALID;
}

NDContext(nd_context)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    return self != NULL ? array_device(self)->context : (NDContext){ND_DEVICE_INVALID, 0};
}

NDStatus(nd_freeze)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_target_handle(array);
    if (self != NULL && call_check_not_in_jit("freezing an array")) {
        self->storage->is_frozen = true;
    }
    return call_status();
}

bool(nd_is_frozen)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    return self != NULL && (self->storage->is_frozen || array_is_quantised(self));
}

NDStatus(nd_wait)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    return self != NULL && array_wait(self) ? ND_OK : call_status();
}

static bool check_destination(const Array *array, const void *destination, size_t capacity) {
    size_t bytes = array_bytes(array);
    if (capacity < bytes) {
        return FAIL(ND_ERROR_ARGUMENT, "%s %s takes %zu bytes, but the destination has %zu",
                    nd_dtype_name(array_dtype(array)), SHAPE_TEXT(array_shape(array)), bytes,
                    capacity);
    }
    return destination != NULL || bytes == 0 || FAIL(ND_ERROR_ARGUMENT, "the destination is NULL");
}

NDStatus(nd_to_host)(NDArray *array, void *destination, size_t capacity,
                     const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_handle(array);
    bool copied = self != NULL && check_destination(self, destination, capacity) &&
                  array_read(self, destination);
    return copied ? ND_OK : call_status();
}

double(nd_asscalar)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_handle(array);
    if (self == NULL) {
        return NAN;
    }
    if (array_size(self) != 1) {
        fault_record(ND_ERROR_SHAPE, "needs exactly one element, but the shape is %s",
                     SHAPE_TEXT(array_shape(self)));
        return NAN;
    }
    Scalar stored = {0};
    NDDType dtype = array_dtype(self);
    return array_read(self, &stored) ? scalar_to_double(dtype, element_read(dtype, &stored, 0))
                                     : NAN;
}
