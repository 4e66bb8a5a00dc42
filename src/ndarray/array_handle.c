/* The two kinds of NDArray handle: arrays, and numbers that wait for an operand's dtype. */
#include "ndarray/array_handle.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/devices.h"
#include "ndarray/handle.h"
#include <ndarray/creation.h>

static void release_array(void *array) {
    array_release(array);
}

static const HandleType array_type = {"an array", release_array};
static const HandleType number_type = {"a number from nd_scalar", free};

NDArray *array_into_handle(Array *array) {
    return handle_create(&array_type, array);
}

NDArray *(nd_scalar)(double value, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    double *number = allocate(sizeof *number);
    if (number != NULL) {
        *number = value;
    }
    return handle_create(&number_type, number);
}

bool handle_is_number(NDArray *handle, double *number) {
    const double *found = handle_object_if(handle, &number_type);
    if (found != NULL) {
        *number = *found;
    }
    return found != NULL;
}

Array *array_from_number(double number, NDDType dtype, Device *device) {
    bool suits = device != NULL && dtype_check_number(dtype, number);
    return suits ? array_constant(&ND_SHAPE_0D, dtype, device, number) : NULL;
}

Array *array_from_target_handle(NDArray *handle) {
    return array_retain(handle_object(handle, &array_type));
}

Array *array_if_handle_is_one(NDArray *handle) {
    return array_retain(handle_object_if(handle, &array_type));
}

Array *array_from_handle(NDArray *handle) {
    Array *array = array_if_handle_is_one(handle);
    if (array != NULL) {
        return array;
    }
    double number = 0;
    if (handle_is_number(handle, &number)) {
        return array_from_number(number, ND_FLOAT32, device_for_context((NDContext){0}));
    }
    return array_from_target_handle(handle);
}
