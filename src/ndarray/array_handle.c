/* The two kinds of NDArray handle: arrays, and numbers that wait for an operand's dtype. */
#include "ndarray/array_handle.h"

#include "base/call.h"
#include "base/fingerprint.h"
#include "ndarray/capture.h"
#include "ndarray/devices.h"
#include "ndarray/handle.h"
#include <ndarray/ops/creation.h>

static void release_array(void *array) {
    array_release(array);
}

static const HandleType array_type = {"an array", release_array};
static const HandleType number_type = {"a number from nd_scalar", release_array};

/* The usual cause is a loop with no scope. */
static void name_live_arrays(void) {
    LineCount busiest;
    size_t alive = handle_census(&array_type, &busiest);
    if (busiest.count > 1) {
        fault_append(". The program has %zu arrays alive, and %s made %zu of them; if that is in "
                     "a loop, put an ND_SCOPE in its body",
                     alive, busiest.where, busiest.count);
    }
}

NDArray *array_into_handle(Array *array) {
    call_explain_memory_faults = name_live_arrays;
    return handle_create(&array_type, array);
}

NDArray *(nd_scalar)(double value, const NDCallOptions *options) {
    return nd_scalar_exact(value, options);
}

NDArray *nd_scalar_exact(long double value, const NDCallOptions *options) {
    PUBLIC_CALL_AS("nd_scalar", options);
    return handle_create(&number_type, array_unbound(value));
}

bool handle_is_number(NDArray *handle, Number *number) {
    const Array *found = handle_object_if(handle, &number_type);
    if (found != NULL) {
        *number = found->storage->number;
    }
    return found != NULL;
}

static Array *array_if_any(NDArray *handle) {
    Array *array = handle_object_if(handle, &array_type);
    if (array != NULL && is_capturing() && handle_is_from_outside(handle)) {
        capture_reach(array->storage);
    }
    return array;
}

Array *operand_from_handle(NDArray *handle) {
    Array *array = array_if_any(handle);
    array = array != NULL ? array : handle_object_if(handle, &number_type);
    return array != NULL ? array_retain(array) : array_from_target_handle(handle);
}

Array *array_from_number(Number number, NDDType dtype, Device *device) {
    bool suits = device != NULL && dtype_check_number(dtype, number);
    Array *array = suits ? array_constant(&ND_SHAPE_0D, dtype, device, number) : NULL;
    if (array != NULL) {
        array->storage->is_number = true;
        array->storage->number = number;
    }
    if (is_capturing()) {
        capture_mark(fingerprint_of_bytes(&(double){(double)number}, sizeof(double)));
    }
    return array;
}

/* Kernels take a constant in the type that they compute in, and round only their results. */
void number_keep_digits(Array *number) {
    Ingredient *value = &number->storage->recipe.ingredients[0];
    if (dtype_compute(value->dtype) == COMPUTE_FLOAT) {
        value->constant = scalar_from_number(ND_FLOAT32, number->storage->number);
    }
}

Array *array_from_target_handle(NDArray *handle) {
    Array *array = array_if_any(handle);
    array = array != NULL ? array : handle_object(handle, &array_type);
    return array != NULL && dtype_check_unquantised(array_dtype(array)) ? array_retain(array)
                                                                        : NULL;
}

Array *array_if_handle_is_one(NDArray *handle) {
    Array *array = array_if_any(handle);
    return array != NULL && !array_is_quantised(array) ? array_retain(array) : NULL;
}

Array *any_array_from_handle(NDArray *handle) {
    Array *array = array_if_any(handle);
    return array != NULL ? array_retain(array) : array_from_handle(handle);
}

Array *array_from_handle(NDArray *handle) {
    Array *array = array_if_handle_is_one(handle);
    if (array != NULL) {
        return array;
    }
    Number number = 0;
    if (handle_is_number(handle, &number)) {
        return array_from_number(number, ND_FLOAT32, device_for_context((NDContext){0}));
    }
    return array_from_target_handle(handle);
}
