/* Which results are masks. */
#include "dispatch/masks.h"

Truths truths_of_number(const Ingredient *constant) {
    double value = scalar_to_double(constant->dtype, constant->constant);
    return value == 0 ? TRUTHS_ZEROS : value == 1 ? TRUTHS_ONES : TRUTHS_NONE;
}

static bool is_filled_with(const Array *array, Truths truths) {
    return array->storage->truths == truths || truths_of_constant(array) == truths;
}

static bool is_constant_truth(const Array *array) {
    return is_filled_with(array, TRUTHS_ZEROS) || is_filled_with(array, TRUTHS_ONES);
}

bool is_always_mask(const Call *call) {
    (void)call;
    return true;
}

bool combines_masks(const Call *call) {
    return array_is_mask(call->inputs[0]) && array_is_mask(call->inputs[call->input_count - 1]);
}

bool negates_mask(const Call *call) {
    return array_is_mask(call->inputs[1]) && is_filled_with(call->inputs[0], TRUTHS_ONES);
}

bool moves_masks(const Call *call) {
    bool has_mask = false;
    for (int item = 0; item < call->input_count; item++) {
        const Array *input = call->inputs[item];
        if (!input_is_value(call, item)) {
            continue;
        }
        if (!array_is_mask(input) && !is_constant_truth(input)) {
            return false;
        }
        has_mask = has_mask || array_is_mask(input);
    }
    return has_mask;
}

static bool keeps_mask(const Array *target, const Array *mask) {
    return array_dtype(target) == array_dtype(mask) || dtype_is_float(array_dtype(target));
}

bool assigns_mask(const Call *call) {
    const Array *value = call->inputs[0];
    return array_is_mask(value) ? keeps_mask(call->out, value)
                                : array_is_mask(call->out) && is_constant_truth(value);
}

void inherit_mask(Array *target, const Array *value) {
    if (array_is_mask(value) && keeps_mask(target, value) &&
        array_size(target) == target->storage->count) {
        target->storage->truths = TRUTHS_MASK;
    }
}

bool call_leaves_mask(const Call *call) {
    const Array *out = call->out;
    const Primitive *primitive = call->op->primitive;
    bool gives = primitive->gives_mask != NULL && primitive->gives_mask(call);
    if (out == NULL || array_size(out) == out->storage->count) {
        return gives;
    }
    return array_size(out) == 0 ? array_is_mask(out)
                                : gives && (array_is_mask(out) || is_constant_truth(out));
}

Array *as_mask(Array *array) {
    if (array != NULL) {
        array->storage->truths = TRUTHS_MASK;
    }
    return array;
}
