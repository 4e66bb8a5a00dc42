/* Applying a primitive: check the call, record it on the tape, and queue its kernel. */
#include "dispatch/masks.h"
#include "dispatch/trace.h"
#include "ndarray/interop/transfer.h"

static Array *run_into_new(const Call *call, const Signature *result) {
    const Primitive *primitive = call->op->primitive;
    if (primitive->produce != NULL) {
        return primitive->produce(call, result);
    }
    OWNED Array *target = array_create(&result->shape, result->dtype, result->device);
    bool written = target != NULL && (array_size(target) == 0 || primitive->write(call, target));
    return written ? array_retain(target) : NULL;
}

static bool can_write_directly(const Call *call) {
    const Primitive *primitive = call->op->primitive;
    if (primitive->write == NULL || primitive->writes_anywhere) {
        return primitive->write != NULL;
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
        return call->op->primitive->write(call, call->out) ? array_retain(call->out) : NULL;
    }
    OWNED Array *value = run_into_new(call, result);
    return value != NULL && array_assign_last_use(call->out, value) ? array_retain(call->out)
                                                                    : NULL;
}

static unsigned inputs_without_gradient(const Call *call) {
    unsigned inputs = 0;
    for (int item = 0; item < call->input_count && item < MOST_SAVED_INPUTS; item++) {
        inputs |= (unsigned)!input_is_value(call, item) << item;
    }
    return inputs;
}

static bool begin_recording(const Call *call, const Signature *result, TapeNode **node) {
    const Operator *op = call->op;
    if (!caller->mode.recording || !dtype_is_float(result->dtype) ||
        (op->traits & NO_HISTORY) != 0) {
        return true;
    }
    const Primitive *primitive = op->primitive;
    TapeEntry entry = {
        .name = op->info.name,
        .rule = primitive->backward != NULL ? op : NULL,
        .parameters = call->parameters,
        .parameters_size = op->schema != NULL ? op->schema->size : 0,
        .state_size = result->state_size,
        .inputs = call->inputs,
        .input_count = call->input_count,
        .constant_inputs = inputs_without_gradient(call),
        .saves = primitive->saves,
        .always_saves = primitive->always_saves,
        .result_count = result->result_count,
        .extra_count = primitive->extra_count,
    };
    return tape_begin(&entry, node);
}

static bool finish_recording(const Call *call, const Signature *signature, Array *first,
                             TapeNode *node) {
    if (node == NULL && LIST_EMPTY(&first->storage->histories)) {
        return true;
    }
    if (node == NULL || signature->result_count == 1) {
        return tape_note_write(first, dtype_is_float(array_dtype(first)) ? node : NULL);
    }
    bool noted = tape_note_result(node, 0, first);
    for (int slot = 1; slot < signature->result_count && noted; slot++) {
        const ArrayList *more = call->more_results;
        noted = tape_note_result(
            node, slot, more->items[more->count - (size_t)(signature->result_count - slot)]);
    }
    return noted;
}

bool call_save_extra(const Call *call, int extra, const Array *value) {
    return tape_save_extra(call->node, call->op->primitive->extra_count, extra, value);
}

static bool check_call(Call *call, ArrayList *bound, Signature *result) {
    const Primitive *primitive = call->op->primitive;
    return call_check_inputs(call, bound, result) &&
           (primitive->infer == NULL || primitive->infer(call, result)) &&
           (call->out == NULL ||
            (shape_check(&result->shape) && operator_check_out(call->out, result)));
}

static Array *apply(Call *call) {
    profile_note_work();
    OWNED_LIST ArrayList bound = {0};
    Signature signature;
    TapeNode *node = NULL;
    if (!check_call(call, &bound, &signature) || !begin_recording(call, &signature, &node)) {
        return NULL;
    }
    call->node = node != NULL && !node->released ? node : NULL;
    bool is_mask =
        (call->op->primitive->gives_mask != NULL || call->out != NULL) && call_leaves_mask(call);
    Array *result =
        caller->trace == NULL || trace_note_primitive(call) ? run(call, &signature) : NULL;
    if (result != NULL) {
        result->storage->truths = is_mask ? TRUTHS_MASK : truths_of_constant(result);
    }
    if (result != NULL && !finish_recording(call, &signature, result, node)) {
        array_release(result);
        result = NULL;
    }
    if (node != NULL) {
        node_release(node);
    }
    return result;
}

Array *primitive_apply(Call *call) {
    return caller->tracer != NULL ? caller->tracer->follow(call, apply) : apply(call);
}
