/* Applying a composite. The operators in its formula check and record themselves. */
#include "dispatch/composite.h"

#include "dispatch/trace.h"

/* The dtype that the results must return to, if the inputs are widened. */
static NDDType narrow_dtype(const Call *call) {
    if ((call->op->traits & WIDENS) == 0) {
        return ND_DTYPE_DEFAULT;
    }
    NDDType dtype = array_dtype(call->inputs[call_leading_input(call)]);
    return dtype_is_narrow_float(dtype) ? dtype : ND_DTYPE_DEFAULT;
}

static bool has_memory_of_its_own(const Call *call, const Array *result) {
    for (int item = 0; item < call->input_count; item++) {
        if (call->inputs[item]->storage == result->storage) {
            return false;
        }
    }
    return layout_is_dense(&result->layout) && array_size(result) == result->storage->count;
}

/* A float result stays on the tape even where it is flat, so that its gradient is 0, not an error.
 * Returns the input to tie it to, or NULL. */
static Array *missing_history(const Call *call, const Array *result) {
    if (!caller->mode.recording || tape_node_of(result) != NULL || call->input_count == 0 ||
        !dtype_is_float(array_dtype(result)) || (call->op->traits & NO_HISTORY) != 0) {
        return NULL;
    }
    Array *leading = call->inputs[call_leading_input(call)];
    return tape_node_of(leading) != NULL ? leading : NULL;
}

/* Users get a dense array of their own, whatever views it was made from. */
static Array *finish_result(const Call *call, Array *result) {
    NDDType narrow = narrow_dtype(call);
    if (narrow != ND_DTYPE_DEFAULT && dtype_of(result) == ND_FLOAT32) {
        result = op_cast(result, narrow);
    }
    if (result == NULL || result == call->out || (call->op->traits & GIVES_VIEW) != 0) {
        return array_retain(result);
    }
    Array *anchor = missing_history(call, result);
    if (anchor != NULL) {
        return tie_to_tape(result, anchor);
    }
    return has_memory_of_its_own(call, result) ? array_retain(result) : recorded_copy(result, NULL);
}

bool add_result(const Composition *self, Array *result) {
    const Call *call = self->call;
    if (call->more_results == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "there are several results; call it with nd_invoke_all");
    }
    if (call->out != NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "there are several results, so give outs, not out");
    }
    return array_list_add(call->more_results, finish_result(call, result));
}

Composition composition_of(const Call *call) {
    Composition self = {call, call->parameters, call->inputs, call->input_count, call->out};
    if (call->input_count > 0) {
        self.data = call->inputs[call_leading_input(call)];
        self.shape = *array_shape(self.data);
        self.dtype = array_dtype(self.data);
        self.ctx = array_device(self.data)->context;
    }
    return self;
}

static bool widen_inputs(Composition *self, ArrayList *wide) {
    const Call *call = self->call;
    for (int item = 0; item < call->input_count; item++) {
        Array *input = call->inputs[item];
        bool is_widened = input_is_value(call, item) && !input_is_weight(call, item);
        if (!array_list_add(wide,
                            is_widened ? recorded_cast(input, ND_FLOAT32) : array_retain(input))) {
            return false;
        }
    }
    self->inputs = wide->items;
    self->out = NULL;
    self->data = wide->items[call_leading_input(call)];
    self->dtype = ND_FLOAT32;
    return true;
}

static Array *compose(const Call *call) {
    TEMPORARIES;
    OWNED_LIST ArrayList wide = {0};
    Composition self = composition_of(call);
    if (narrow_dtype(call) != ND_DTYPE_DEFAULT && !widen_inputs(&self, &wide)) {
        return NULL;
    }
    Array *result = call->op->compose(&self);
    return call_status() == ND_OK ? finish_result(call, result) : NULL;
}

static Array *apply(Call *call) {
    profile_note_work();
    if (call->input_count == 0 && call->op->info.inputs[0] != '\0') {
        return REFUSE(ND_ERROR_ARGUMENT, "needs at least one array");
    }
    OWNED_LIST ArrayList bound = {0};
    Signature unused;
    if (!call_check_inputs(call, &bound, &unused)) {
        return NULL;
    }
    trace_note_call(call);
    OWNED Array *result = compose(call);
    bool is_in_place = result == NULL || call->out == NULL || result == call->out;
    return is_in_place ? array_retain(result) : recorded_copy(result, call->out);
}

Array *composite_apply(Call *call) {
    return caller->tracer != NULL ? caller->tracer->follow(call, apply) : apply(call);
}

Array *op_apply_into(Array *out, const Operator *op, Inputs inputs, const void *parameters) {
    parameters = parameters != NULL ? parameters : operator_schema(op)->defaults;
    return temporary(operator_apply(&(Call){op, parameters, inputs.arrays, inputs.count, out}));
}

NDDType chosen_dtype(const Composition *self, NDDType option, NDDType fallback) {
    if (option != ND_DTYPE_DEFAULT) {
        return option;
    }
    return self->call->out != NULL ? array_dtype(self->call->out) : fallback;
}

bool along_axis(const Composition *self, int axis, Along *along) {
    *along = (Along){self->data, self->shape, 0};
    if (axis != ND_NO_AXIS) {
        return axis_resolve(axis, self->shape.ndim, &along->axis);
    }
    along->shape = ND_SHAPE(shape_size(&self->shape));
    along->data = reshape_exactly(self->data, &along->shape);
    return along->data != NULL;
}
