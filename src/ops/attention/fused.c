/* The fused primitive of attention, whose memory grows with the queries and keys, and not with
 * their product. */
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "ops/attention/attention.h"

static AttentionInputs inputs_of(const AttentionKernel *settings, Array *const *arrays) {
    return (AttentionInputs){settings,
                             arrays[0],
                             arrays[1],
                             arrays[2],
                             settings->has_mask ? arrays[3] : NULL,
                             settings->has_bias ? arrays[3 + settings->has_mask] : NULL};
}

NDShape set_shape(const AttentionInputs *inputs, const Array *key_or_value) {
    NDShape shape = *array_shape(key_or_value);
    for (int axis = 0; axis < shape.ndim - 2; axis++) {
        shape.dims[axis] =
            max_int64(array_shape(inputs->key)->dims[axis], array_shape(inputs->value)->dims[axis]);
    }
    return shape;
}

static bool has_tiled_kernel(const AttentionInputs *inputs) {
    if (array_dtype(inputs->query) == ND_FLOAT64) {
        return false;
    }
    int64_t results = array_size(inputs->query) / extent_from_end(inputs->query, 1) *
                      extent_from_end(inputs->value, 1);
    int64_t largest = max_int64(results, array_size(inputs->query));
    largest = max_int64(largest, max_int64(array_size(inputs->key), array_size(inputs->value)));
    largest = max_int64(largest, inputs->mask != NULL ? array_size(inputs->mask) : 0);
    largest = max_int64(largest, inputs->bias != NULL ? array_size(inputs->bias) : 0);
    return array_device(inputs->query)->is_host || largest <= INT32_MAX;
}

/* In the shape, and as AttentionKernel wants it on its device. */
static Array *read_operand(Array *array, const NDShape *shape, bool needs_dense_rows) {
    const Layout *layout = &array_source(array)->layout;
    bool has_dense_rows =
        extent_from_end(array, 1) == 1 || layout->strides[layout->shape.ndim - 1] == 1;
    bool suits = array_device(array)->is_host ||
                 (layout_range(layout).end <= INT32_MAX && (has_dense_rows || !needs_dense_rows));
    OWNED Array *suited = suits ? array_retain(array) : array_copy(array, array_dtype(array));
    return suited != NULL ? array_read_broadcast(suited, shape) : NULL;
}

static bool add_operands(ArrayList *operands, const AttentionInputs *inputs) {
    NDShape keys = set_shape(inputs, inputs->key);
    NDShape values = set_shape(inputs, inputs->value);
    NDShape scores = scores_shape(inputs);
    return array_list_add(operands,
                          read_operand(inputs->query, array_shape(inputs->query), true)) &&
           array_list_add(operands, read_operand(inputs->key, &keys, true)) &&
           array_list_add(operands, read_operand(inputs->value, &values, true)) &&
           (inputs->mask == NULL ||
            array_list_add(operands, read_operand(inputs->mask, &scores, false))) &&
           (inputs->bias == NULL ||
            array_list_add(operands, read_operand(inputs->bias, &scores, false)));
}

static bool launch_tiles(const AttentionKernel *settings, const ArrayList *operands,
                         Array *const *outputs, int output_count) {
    Kernel kernel = {KERNEL_ATTENTION, (int)operands->count, output_count, .attention = *settings};
    Write writes[ATTENTION_GRADIENTS];
    for (int item = 0; item < output_count; item++) {
        writes[item] = write_to(outputs[item], WRITE_VALUES);
    }
    return launch_request(&(Request){&kernel, operands->items, writes});
}

static bool fused_infer(const Call *call, Signature *result) {
    result->shape.dims[result->shape.ndim - 1] = extent_from_end(call->inputs[2], 1);
    result->dtype = dtype_widened(result->dtype);
    return true;
}

static bool fused_write(const Call *call, Array *target) {
    AttentionInputs inputs = inputs_of(call->parameters, call->inputs);
    if (!has_tiled_kernel(&inputs)) {
        UNRECORDED;
        return attention_by_slices(&inputs, target);
    }
    OWNED_LIST ArrayList operands = {0};
    if (!add_operands(&operands, &inputs)) {
        return false;
    }
    if (call->node == NULL) {
        return launch_tiles(inputs.settings, &operands, &target, 1);
    }
    NDShape shape = with_matrix(target, extent_from_end(target, 2), ATTENTION_STATISTICS);
    OWNED Array *statistics = array_create(&shape, ND_FLOAT32, array_device(target));
    return statistics != NULL &&
           launch_tiles(inputs.settings, &operands, (Array *[]){target, statistics}, 2) &&
           call_save_extra(call, 0, statistics);
}

static bool run_tiles_backward(const Backward *step, const AttentionInputs *inputs,
                               Array *const *gradients, int count) {
    AttentionKernel settings = *inputs->settings;
    settings.is_backward = true;
    OWNED_LIST ArrayList operands = {0};
    return add_operands(&operands, inputs) &&
           array_list_add(&operands, array_dense(step->results[0])) &&
           array_list_add(&operands, array_dense(step->extras[0])) &&
           array_list_add(&operands, read_operand(step->gradients[0],
                                                  array_shape(step->gradients[0]), true)) &&
           launch_tiles(&settings, &operands, gradients, count);
}

static void fused_backward(const Backward *step) {
    AttentionInputs inputs = inputs_of(step->parameters, step->inputs);
    int bias = step->input_count - 1;
    int count = inputs.bias != NULL && backward_wants(step, bias) ? 4 : 3;
    const NDShape shapes[] = {*array_shape(inputs.query), set_shape(&inputs, inputs.key),
                              set_shape(&inputs, inputs.value), scores_shape(&inputs)};
    bool is_tiled = has_tiled_kernel(&inputs);
    NDDType dtype = dtype_widened(array_dtype(inputs.query));
    Device *device = array_device(inputs.query);
    Array *gradients[ATTENTION_GRADIENTS] = {NULL};
    for (int item = 0; item < count && call_status() == ND_OK; item++) {
        gradients[item] = is_tiled ? temporary(array_create(&shapes[item], dtype, device))
                                   : op_zeros(shapes[item], dtype, device->context);
    }
    bool is_done =
        call_status() == ND_OK &&
        (is_tiled ? run_tiles_backward(step, &inputs, gradients, count)
                  : attention_gradients_by_slices(&inputs, step->gradients[0], gradients));
    for (int item = 0; item < count && is_done; item++) {
        int input = item < 3 ? item : bias;
        SHARE(step, input, gradients[item]);
    }
}

static Array *fused_unfused(const Composition *self) {
    AttentionInputs inputs = inputs_of(self->parameters, self->inputs);
    return attention_formula(&inputs);
}

/* A mask has no history, so it needs no role to keep a gradient from it. */
PRIVATE_OPERATOR(fused, "attention", "query key value", .schema = PRIVATE_SCHEMA(AttentionKernel),
                 .traits = MIXES_INPUTS,
                 PRIMITIVE(.infer = fused_infer, .write = fused_write, .backward = fused_backward,
                           .always_saves = SAVES_EVERY_INPUT | SAVES_OUTPUT, .extra_count = 1,
                           .unfused = fused_unfused));

Array *attention_fused(const AttentionInputs *inputs) {
    if (!has_tiled_kernel(inputs) && !attention_needs_slices(inputs)) {
        return attention_formula(inputs); /* the tape can then keep the weights */
    }
    Array *arrays[] = {inputs->query, inputs->key, inputs->value,
                       inputs->mask != NULL ? inputs->mask : inputs->bias, inputs->bias};
    int count = 3 + (inputs->mask != NULL) + (inputs->bias != NULL);
    return op_apply(&fused_operator, (Inputs){arrays, count}, inputs->settings);
}
