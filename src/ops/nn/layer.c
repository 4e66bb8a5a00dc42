/* Checks that several layers make. */
#include "ops/nn/layer.h"

#include <inttypes.h>

bool check_stated_size(const char *name, int64_t stated, int64_t actual) {
    return stated == 0 || stated == actual ||
           FAIL(ND_ERROR_SHAPE, "%s is %" PRId64 ", but the arrays make it %" PRId64, name, stated,
                actual);
}

bool check_no_bias(bool no_bias, bool has_bias) {
    return !no_bias || !has_bias || FAIL(ND_ERROR_ARGUMENT, "no_bias is set, but there is a bias");
}

Array *per_channel(const char *name, Array *values, const NDShape *data, int axis) {
    NDShape given = layout_of(values).shape;
    NDShape line = line_along(data, axis);
    if (given.ndim == 0) {
        return values;
    }
    if (!shape_equal(&given, &ND_SHAPE(line.dims[0]))) {
        return REFUSE(ND_ERROR_SHAPE, "%s has shape %s, but axis %d of %s needs (%" PRId64 ",)",
                      name, SHAPE_TEXT(&given), axis, SHAPE_TEXT(data), line.dims[0]);
    }
    return reshape_exactly(values, &line);
}

bool check_probability(const char *name, double probability) {
    return (probability >= 0 && probability <= 1) ||
           FAIL(ND_ERROR_ARGUMENT, "%s is %g, but must be from 0 to 1", name, probability);
}

bool check_has_shape(const char *name, Array *array, NDShape expected) {
    NDShape given = shape_of(array);
    return shape_equal(&given, &expected) || FAIL(ND_ERROR_SHAPE, "%s has shape %s, but needs %s",
                                                  name, SHAPE_TEXT(&given), SHAPE_TEXT(&expected));
}

bool check_state(const Call *call, int input, const char *name, const NDShape *shape) {
    const Array *state = call->inputs[input];
    if (!shape_equal(array_shape(state), shape)) {
        return FAIL(ND_ERROR_SHAPE, "%s has shape %s, but needs %s", name,
                    SHAPE_TEXT(array_shape(state)), SHAPE_TEXT(shape));
    }
    if (!dtype_is_float(array_dtype(state))) {
        return FAIL(ND_ERROR_DTYPE, "%s must hold floats, not %s", name,
                    nd_dtype_name(array_dtype(state)));
    }
    if (array_device(state) != array_device(call->inputs[0])) {
        return FAIL(ND_ERROR_CONTEXT, "%s is on %s, but the data is on %s", name,
                    array_device(state)->name, array_device(call->inputs[0])->name);
    }
    return array_check_writable(state);
}

bool check_average(const Call *call, int input, const char *name, const NDShape *shape) {
    NDDType dtype = array_dtype(call->inputs[input]);
    return check_state(call, input, name, shape) &&
           (dtype == dtype_widened(dtype) ||
            FAIL(ND_ERROR_DTYPE,
                 "%s is %s, which cannot hold a moving average; make it float32, and leave the "
                 "other arrays as they are",
                 name, nd_dtype_name(dtype)));
}
