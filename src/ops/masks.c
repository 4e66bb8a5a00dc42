/* Which results are masks. */
#include "ops/masks.h"

static bool is_mask(const Array *array) {
    return array->storage->is_mask;
}

static bool is_constant(const Array *array, double value) {
    const Ingredient *constant = &array->storage->recipe.ingredients[0];
    return array_is_constant(array) &&
           scalar_to_double(constant->dtype, constant->constant) == value;
}

static bool is_constant_truth(const Array *array) {
    return is_constant(array, 0) || is_constant(array, 1);
}

bool is_always_mask(const Call *call) {
    (void)call;
    return true;
}

bool combines_masks(const Call *call) {
    return is_mask(call->inputs[0]) && is_mask(call->inputs[call->input_count - 1]);
}

bool negates_mask(const Call *call) {
    return is_mask(call->inputs[1]) && is_constant(call->inputs[0], 1);
}

bool moves_masks(const Call *call) {
    bool has_mask = false;
    for (int item = 0; item < call->input_count; item++) {
        const Array *input = call->inputs[item];
        if (input_set_has(call->op->index_inputs, item)) {
            continue;
        }
        if (!is_mask(input) && !is_constant_truth(input)) {
            return false;
        }
        has_mask = has_mask || is_mask(input);
    }
    return has_mask;
}

bool converts_mask(const Call *call, NDDType dtype) {
    const Array *value = call->inputs[0];
    if (is_mask(value)) {
        return dtype == array_dtype(value) || dtype_is_float(dtype);
    }
    return call->out != NULL && is_mask(call->out) && is_constant_truth(value);
}

bool call_leaves_mask(const Call *call) {
    const Array *out = call->out;
    bool gives = call->op->gives_mask != NULL && call->op->gives_mask(call);
    if (out == NULL || array_size(out) == out->storage->count) {
        return gives;
    }
    return is_mask(out) && (gives || array_size(out) == 0);
}

NDArray *as_mask(NDArray *array) {
    OWNED Array *self = array_from_handle(array);
    if (self != NULL) {
        self->storage->is_mask = true;
    }
    return array;
}
