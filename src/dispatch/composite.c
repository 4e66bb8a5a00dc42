/* Running a composed operator, and the helpers that such operators share. */
#include "dispatch/composite.h"

#include <inttypes.h>

static int model_input(const Call *call) {
    for (int item = 0; item < call->input_count; item++) {
        if (!input_set_has(call->op->index_inputs, item)) {
            return item;
        }
    }
    return 0;
}

/* The dtype that the results must return to, if the inputs were widened. */
static NDDType narrow_dtype(const Call *call) {
    NDDType dtype = array_dtype(call->inputs[model_input(call)]);
    return (call->op->traits & WIDENS) != 0 && dtype_is_narrow_float(dtype) ? dtype
                                                                            : ND_DTYPE_DEFAULT;
}

static bool shares_memory_with_an_input(const Call *call, const Array *value) {
    for (int item = 0; item < call->input_count; item++) {
        if (call->inputs[item]->storage == value->storage) {
            return true;
        }
    }
    return false;
}

/* A float result stays on the tape even where it is flat, so that its gradient is 0, not an error.
 */
static bool lacks_history(const Call *call, const Array *value) {
    return nd_is_recording() && dtype_is_float(array_dtype(value)) && tape_node_of(value) == NULL &&
           (call->op->traits & IGNORES_VALUES) == 0 &&
           !input_set_has(call->op->index_inputs, model_input(call));
}

/* Users get a dense array of their own, whatever views it was made from. */
static Array *finish_result(const Call *call, NDArray *result) {
    NDDType narrow = narrow_dtype(call);
    bool narrows = narrow != ND_DTYPE_DEFAULT && nd_dtype(result) == ND_FLOAT32;
    OWNED Array *value = array_from_handle(narrows ? nd_cast(result, narrow) : result);
    if (value == NULL || value == call->out) {
        return array_retain(value);
    }
    if (lacks_history(call, value)) {
        return tie_to_tape(value, call->inputs[model_input(call)]);
    }
    bool is_own = layout_is_dense(&value->layout) && array_size(value) == value->storage->count &&
                  !shares_memory_with_an_input(call, value);
    return is_own ? array_retain(value) : operator_apply_to(&identity_operator, value, NULL, NULL);
}

bool compose_yield(const Composition *self, NDArray *result) {
    const Call *call = self->call;
    if (call->results == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "there are several results; call it with nd_invoke_all");
    }
    if (call->out != NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "there are several results, so give outs, not out");
    }
    return results_add(call->results, finish_result(call, result));
}

static NDArray *compose_with(const Call *call, NDArray **inputs) {
    bool widens = narrow_dtype(call) != ND_DTYPE_DEFAULT;
    for (int item = 0; item < call->input_count; item++) {
        inputs[item] = array_into_handle(array_retain(call->inputs[item]));
        if (widens && !input_set_has(call->op->index_inputs, item)) {
            inputs[item] = nd_cast(inputs[item], ND_FLOAT32);
        }
    }
    bool lends_out = call->out != NULL && !widens && operator_is_composite(call->op);
    NDArray *out = lends_out ? array_into_handle(array_retain(call->out)) : ND_ABSENT;
    NDArray *data = inputs[model_input(call)];
    Composition self = {call, call->parameters, inputs,         call->input_count, out,
                        data, nd_shape(data),   nd_dtype(data), nd_context(data)};
    return call_status() == ND_OK ? call->op->compose(&self) : NULL;
}

Array *compose_run(const Call *call) {
    if (call->input_count < 1) {
        return REFUSE(ND_ERROR_ARGUMENT, "needs at least one array");
    }
    ND_SCOPE;
    NDArray *usual[USUAL_INPUTS] = {NULL};
    NDArray **inputs = call->input_count > USUAL_INPUTS
                           ? allocate_zeroed((size_t)call->input_count, sizeof(NDArray *))
                           : usual;
    NDArray *result = inputs != NULL ? compose_with(call, inputs) : NULL;
    if (inputs != usual) {
        free(inputs);
    }
    return call_status() == ND_OK ? finish_result(call, result) : NULL;
}

Layout layout_of(NDArray *array) {
    OWNED Array *self = array_from_handle(array);
    return self != NULL ? self->layout : (Layout){.offset = 0};
}

NDArray *view_through(NDArray *array, const Layout *layout) {
    OWNED Array *self = array_from_handle(array);
    return self != NULL ? array_into_handle(array_view_with_history(self, layout)) : NULL;
}

NDArray *view_slice(NDArray *array, int axis, int64_t start, int64_t count) {
    Layout layout = layout_of(array);
    layout = layout_slice(&layout, axis, start, count);
    return view_through(array, &layout);
}

NDArray *view_reversed(NDArray *array, int axis) {
    Layout layout = layout_of(array);
    layout.offset += max_int64(layout.shape.dims[axis] - 1, 0) * layout.strides[axis];
    layout.strides[axis] = -layout.strides[axis];
    return view_through(array, &layout);
}

NDArray *view_permuted(NDArray *array, const int *order) {
    Layout layout = layout_of(array);
    layout = layout_permute(&layout, order);
    return view_through(array, &layout);
}

NDArray *reshape_around(NDArray *array, int axis) {
    NDShape shape = layout_of(array).shape;
    shape = shape_around(&shape, axis);
    return reshape_exactly(array, &shape);
}

NDArray *as_dtype(NDArray *array, NDDType dtype) {
    return nd_dtype(array) == dtype ? array : nd_cast(array, dtype);
}

NDShape line_along(const NDShape *shape, int axis) {
    return (NDShape){shape->ndim - axis, {shape->dims[axis], 1, 1, 1, 1, 1, 1, 1}};
}

NDArray *counting_along(const NDShape *shape, int axis, NDContext ctx) {
    NDShape line = line_along(shape, axis);
    return reshape_exactly(nd_arange(0, (double)shape->dims[axis], .dtype = ND_INT64, .ctx = ctx),
                           &line);
}

NDDType chosen_dtype(const Composition *self, NDDType option, NDDType fallback) {
    if (option != ND_DTYPE_DEFAULT) {
        return option;
    }
    return self->call->out != NULL ? array_dtype(self->call->out) : fallback;
}

bool check_positions_fit(NDDType dtype, int64_t extent) {
    return dtype_check(dtype) &&
           (extent - 1 <= dtype_exact_limit(dtype) ||
            FAIL(ND_ERROR_DTYPE,
                 "%s cannot hold positions up to %" PRId64 "; choose the dtype int64",
                 nd_dtype_name(dtype), extent - 1));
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
