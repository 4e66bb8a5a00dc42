/* Checking, recording and running one call. Every check comes before anything changes. */
#include "dispatch/composite.h"
#include "dispatch/masks.h"
#include "ndarray/devices.h"
#include "ndarray/interop/transfer.h"
#include "transforms/recompute.h"

static const Schema plain = {sizeof(NDOptions), sizeof(NDOptions),
                             &(const NDOptions){ND_DEFAULTS(NDOptions)},
                             (const Parameter[]){{{0}, 0, 0}}};

const Schema *operator_schema(const Operator *op) {
    return op->schema != NULL ? op->schema : &plain;
}

static bool check_accepted(const Operator *op, NDDType dtype) {
    if (op->accepts == ACCEPTS_FLOATS && !dtype_is_float(dtype)) {
        return FAIL(ND_ERROR_DTYPE, "works on floats, not on %s; nd_cast the array first",
                    nd_dtype_name(dtype));
    }
    return op->accepts != ACCEPTS_NUMBERS || dtype != ND_BOOL ||
           FAIL(ND_ERROR_DTYPE, "works on numbers, not on bool; nd_cast the array first");
}

static bool check_inputs_agree(const Call *call, Signature *result) {
    const Array *model = NULL;
    int count = (call->op->traits & MIXES_INPUTS) != 0 ? 1 : call->input_count;
    for (int item = 0; item < count; item++) {
        const Array *input = call->inputs[item];
        const Device *device = array_device(call->inputs[0]);
        if (array_device(input) != device) {
            return FAIL(ND_ERROR_CONTEXT,
                        "the operands are on %s and %s; move one with nd_as_in_context",
                        device->name, array_device(input)->name);
        }
        if (input_set_has(call->op->index_inputs, item)) {
            continue;
        }
        if (model == NULL) {
            model = input;
            *result = (Signature){*array_shape(model), array_dtype(model), array_device(model)};
        } else if (array_dtype(input) != array_dtype(model)) {
            return FAIL(ND_ERROR_DTYPE, "the operands are %s and %s; nd_cast one to the other",
                        nd_dtype_name(array_dtype(model)), nd_dtype_name(array_dtype(input)));
        }
    }
    return model == NULL || check_accepted(call->op, result->dtype);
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

/* A composite leaves `out` to the operator that writes it. */
static bool check_call(const Call *call, Signature *result) {
    *result = (Signature){.dtype = ND_FLOAT32};
    return check_inputs_agree(call, result) &&
           (call->op->infer == NULL || call->op->infer(call, result)) &&
           shape_check(&result->shape) &&
           (call->out == NULL || operator_is_composite(call->op) ||
            operator_check_out(call->out, result));
}

static Array *run_into_new(const Call *call, const Signature *result) {
    if (call->op->compose != NULL) {
        ND_DETAIL_MODE(false, nd_is_training());
        return compose_run(call);
    }
    if (call->op->produce != NULL) {
        return call->op->produce(call, result);
    }
    OWNED Array *target = array_create(&result->shape, result->dtype, result->device);
    bool written = target != NULL && (array_size(target) == 0 || call->op->write(call, target));
    return written ? array_retain(target) : NULL;
}

static bool can_write_directly(const Call *call) {
    if (call->op->write == NULL || (call->op->traits & WRITES_ANYWHERE) != 0) {
        return call->op->write != NULL;
    }
    for (int item = 0; item < call->input_count; item++) {
        Array *input = call->inputs[item];
        if (arrays_overlap(input, call->out) || arrays_overlap(array_source(input), call->out)) {
            return false;
        }
    }
    return layout_is_dense(&call->out->layout) && array_size(call->out) > 0;
}

static Array *run(const Call *call, const Signature *result) {
    if (call->out == NULL) {
        return run_into_new(call, result);
    }
    if (can_write_directly(call)) {
        return call->op->write(call, call->out) ? array_retain(call->out) : NULL;
    }
    OWNED Array *value = run_into_new(call, result);
    return value != NULL && array_assign_last_use(call->out, value) ? array_retain(call->out)
                                                                    : NULL;
}

static bool begin_recording(const Call *call, const Signature *result, TapeNode **node) {
    const Operator *op = call->op;
    if (!nd_is_recording() || !dtype_is_float(result->dtype) ||
        (op->traits & IGNORES_VALUES) != 0) {
        return true;
    }
    TapeEntry entry = {
        .name = op->info.name,
        .differentiate = op->gradient != NULL ? operator_differentiate : NULL,
        .rule = op,
        .parameters = call->parameters,
        .parameters_size = operator_schema(op)->size,
        .inputs = call->inputs,
        .input_count = call->input_count,
        .constant_inputs = op->index_inputs,
        .saves = op->saves,
    };
    return tape_begin(&entry, node);
}

static Array *apply_composite(const Call *call, const Signature *result) {
    OWNED Array *value =
        call->op->compose != NULL ? compose_run(call) : call->op->produce(call, result);
    if (value == NULL || call->out == NULL || value == call->out) {
        return array_retain(value);
    }
    return operator_apply_to(&identity_operator, value, NULL, call->out);
}

Array *operator_apply(const Call *call) {
    profile_note_work();
    Signature signature;
    if (!check_call(call, &signature)) {
        return NULL;
    }
    checkpoint_note_call(call);
    if (operator_is_composite(call->op)) {
        return apply_composite(call, &signature);
    }
    TapeNode *node = NULL;
    if (!begin_recording(call, &signature, &node)) {
        return NULL;
    }
    bool is_mask = call_leaves_mask(call);
    OWNED Array *result = checkpoint_note(call, node) ? run(call, &signature) : NULL;
    if (result != NULL) {
        result->storage->truths = is_mask ? TRUTHS_MASK : truths_of_constant(result);
    }
    bool noted = result != NULL && tape_note_write(result, node);
    node_release(node);
    return noted ? array_retain(result) : NULL;
}

Array *operator_apply_to(const Operator *op, Array *first, Array *second, Array *out) {
    Array *const inputs[] = {first, second};
    return operator_apply(
        &(Call){op, operator_schema(op)->defaults, inputs, second != NULL ? 2 : 1, out});
}
