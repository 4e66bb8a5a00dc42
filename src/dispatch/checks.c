/* The checks that every operator shares. They all come before anything changes. */
#include "dispatch/operator.h"
#include "ndarray/devices.h"
#include <math.h>

const Schema plain_schema = {sizeof(NDOptions), sizeof(NDOptions),
                             &(const NDOptions){ND_DEFAULTS(NDOptions)}, NULL};

const Schema several_schema = {sizeof(NDOutsOptions), sizeof(NDOutsOptions),
                               &(const NDOutsOptions){ND_DEFAULTS(NDOutsOptions)}, NULL};

int call_leading_input(const Call *call) {
    for (int item = 0; item < call->input_count; item++) {
        if (input_is_value(call, item)) {
            return item;
        }
    }
    return 0;
}

/* A scalar operand takes the dtype of the first array that is a value, or else that of `out`. */
static Array *bind_scalar(const Call *call, int input) {
    const Array *value = call->out;
    const Array *neighbour = call->out;
    for (int item = call->input_count - 1; item >= 0; item--) {
        if (!array_is_unbound(call->inputs[item])) {
            neighbour = call->inputs[item];
            bool has_dtype = input_is_value(call, item) && !array_is_quantised(neighbour);
            value = has_dtype ? neighbour : value;
        }
    }
    Number number = call->inputs[input]->storage->number;
    NDDType dtype = value != NULL ? array_dtype(value) : ND_FLOAT32;
    if (!input_is_value(call, input)) {
        bool is_whole = number == truncl(number) && fabsl(number) < 0x1p63;
        dtype = is_whole && input_role(call, input) == ND_ROLE_INDEX ? ND_INT64 : ND_FLOAT32;
    }
    Device *device =
        neighbour != NULL ? array_device(neighbour) : device_for_context((NDContext){0});
    Array *array = array_from_number(number, dtype, device);
    if (array != NULL && (call->op->traits & WIDENS) != 0) {
        number_keep_digits(array);
    }
    return array;
}

bool call_bind_scalars(Call *call, ArrayList *bound) {
    bool has_scalars = false;
    for (int item = 0; item < call->input_count; item++) {
        if (call->inputs[item] == NULL) {
            return FAIL(ND_ERROR_STATE, "an input of %s is missing", call->op->info.name);
        }
        has_scalars |= array_is_unbound(call->inputs[item]);
    }
    if (!has_scalars) {
        return true;
    }
    for (int item = 0; item < call->input_count; item++) {
        Array *input = call->inputs[item];
        if (!array_list_add(bound, array_is_unbound(input) ? bind_scalar(call, item)
                                                           : array_retain(input))) {
            return false;
        }
    }
    call->inputs = bound->items;
    return true;
}

static bool check_accepted(const Operator *op, NDDType dtype) {
    if (op->accepts == ACCEPTS_FLOATS && !dtype_is_float(dtype)) {
        return FAIL(ND_ERROR_DTYPE, "works on floats, not on %s; nd_cast the array first",
                    nd_dtype_name(dtype));
    }
    return op->accepts != ACCEPTS_NUMBERS || dtype != ND_BOOL ||
           FAIL(ND_ERROR_DTYPE, "works on numbers, not on bool; nd_cast the array first");
}

static bool check_quantised_are_weights(const Call *call) {
    for (int item = 0; item < call->input_count; item++) {
        if (!input_is_weight(call, item) &&
            !dtype_check_unquantised(array_dtype(call->inputs[item]))) {
            return false;
        }
    }
    return true;
}

static bool weight_suits(NDDType weight, NDDType data) {
    return dtype_is_quantised(weight) ? dtype_widened(data) == ND_FLOAT32
                                      : dtype_is_narrow_float(weight) && data == ND_FLOAT32;
}

static bool check_inputs_agree(const Call *call, NDDType dtype) {
    const Device *device = array_device(call->inputs[0]);
    for (int item = 1; item < call->input_count; item++) {
        const Array *input = call->inputs[item];
        if (array_device(input) != device) {
            return FAIL(ND_ERROR_CONTEXT,
                        "the operands are on %s and %s; move one with nd_as_in_context",
                        device->name, array_device(input)->name);
        }
        if (array_dtype(input) != dtype && input_is_value(call, item) &&
            !(input_is_weight(call, item) && weight_suits(array_dtype(input), dtype))) {
            return FAIL(ND_ERROR_DTYPE, "the operands are %s and %s; nd_cast one to the other",
                        nd_dtype_name(dtype), nd_dtype_name(array_dtype(input)));
        }
    }
    return true;
}

/* The usual call, which needs no closer look: arrays of one dtype on one device. */
static inline bool inputs_are_alike(const Call *call) {
    const Array *first = call->inputs[0];
    if (first == NULL || array_is_unbound(first) || array_is_quantised(first)) {
        return false;
    }
    for (int item = 1; item < call->input_count; item++) {
        const Array *input = call->inputs[item];
        if (input == NULL || array_device(input) != array_device(first) ||
            array_dtype(input) != array_dtype(first)) {
            return false;
        }
    }
    return true;
}

bool call_check_inputs(Call *call, ArrayList *bound, Signature *result) {
    if (call->input_count == 0) {
        *result = (Signature){.dtype = ND_FLOAT32, .result_count = 1};
        return true;
    }
    bool are_alike = inputs_are_alike(call);
    if (!are_alike && !(call_bind_scalars(call, bound) && check_quantised_are_weights(call))) {
        return false;
    }
    const Array *leading = call->inputs[call_leading_input(call)];
    result->shape = *array_shape(leading);
    result->dtype = array_dtype(leading);
    result->device = array_device(leading);
    result->result_count = 1;
    result->state_size = 0;
    return (are_alike || (call->op->traits & MIXES_INPUTS) != 0 ||
            check_inputs_agree(call, result->dtype)) &&
           (dtype_is_float(result->dtype) || check_accepted(call->op, result->dtype));
}

bool signature_place(const Call *call, NDDType dtype, NDContext ctx, Signature *result) {
    if (call->out != NULL) {
        result->dtype = array_dtype(call->out);
        result->device = array_device(call->out);
    }
    if (ctx.type != ND_DEVICE_DEFAULT || result->device == NULL) {
        result->device = device_for_context(ctx);
    }
    result->dtype = dtype != ND_DTYPE_DEFAULT ? dtype : result->dtype;
    return result->device != NULL && dtype_check(result->dtype) &&
           check_accepted(call->op, result->dtype);
}

bool operator_check_out(const Array *out, const Signature *result) {
    if (!shape_equal(array_shape(out), &result->shape)) {
        return FAIL(ND_ERROR_SHAPE, "the result has shape %s, but out has %s",
                    SHAPE_TEXT(&result->shape), SHAPE_TEXT(array_shape(out)));
    }
    if (array_dtype(out) != result->dtype) {
        return FAIL(ND_ERROR_DTYPE, "the result is %s, but out is %s", nd_dtype_name(result->dtype),
                    nd_dtype_name(array_dtype(out)));
    }
    if (array_device(out) != result->device) {
        return FAIL(ND_ERROR_CONTEXT, "the result is on %s, but out is on %s", result->device->name,
                    array_device(out)->name);
    }
    return tape_check_write(out);
}
