/* Operators of the user's own: a primitive whose kernel and backward rule are callbacks. It saves
 * every input and result, since backward may use any. */
#include "ndarray/fusion/recipe.h"
#include "ops/shape/shape.h"
#include "transforms/callback.h"
#include "transforms/transforms.h"
#include <string.h>

enum {
    LONGEST_NAME = 64
};

/* The node's copy is followed by its copy of the user's data. */
typedef struct Custom {
    _Alignas(max_align_t) NDCustomCallback forward;
    NDCustomCallback backward;
    void *user_data;
    size_t user_data_size;
    int output_count;
    TapeNode **recorded; /* receives a reference to the node */
    char name[LONGEST_NAME];
} Custom;

/* The handles that a callback sees, in one block. */
typedef struct Frame {
    NDCustomCall call;
    NDArray **inputs;
    NDArray **output_grads;
    bool *needs_grad;
} Frame;

static bool frame_create(Frame *frame, const Custom *custom, int input_count) {
    int output_count = custom->output_count;
    NDArray **block =
        allocate_zeroed(3 * (size_t)input_count + 2 * (size_t)output_count, sizeof(NDArray *));
    if (block == NULL) {
        return false;
    }
    NDArray **outputs = block + input_count;
    NDArray **output_grads = outputs + output_count;
    NDArray **input_grads = output_grads + output_count;
    bool *needs_grad = (bool *)(input_grads + input_count);
    *frame = (Frame){{custom->user_data, input_count, output_count, block, outputs, output_grads,
                      needs_grad, input_grads},
                     block,
                     output_grads,
                     needs_grad};
    return true;
}

/* The callback gets a copy, so that it cannot change the counts under us. */
static bool run_callback(NDCustomCallback callback, const Frame *frame) {
    if (call_status() != ND_OK) {
        return false;
    }
    NDCustomCall call = frame->call;
    Suspension suspension = call_suspend();
    callback(&call);
    call_resume(suspension);
    return true;
}

/* Copies pass both ways, so that a callback which works in place harms nothing. */
static NDArray *lend(Array *array) {
    return array_into_handle(recorded_copy(array, NULL));
}

static Array *take_back(NDArray *handle) {
    OWNED Array *array = array_from_handle(handle);
    return recorded_copy(array, NULL);
}

static Array *zeros_like(const Array *result) {
    return op_zeros(*array_shape(result), array_dtype(result), context_of(result));
}

static void fill_backward_frame(const Frame *frame, const Backward *step) {
    for (int item = 0; item < step->input_count; item++) {
        frame->inputs[item] = lend(step->inputs[item]);
        frame->needs_grad[item] = backward_wants(step, item);
        frame->call.input_grads[item] = ND_ABSENT;
    }
    for (int slot = 0; slot < frame->call.output_count; slot++) {
        Array *gradient = step->gradients[slot];
        frame->call.outputs[slot] = lend(step->results[slot]);
        frame->output_grads[slot] =
            lend(gradient != NULL ? gradient : zeros_like(step->results[slot]));
    }
}

static Array *checked_share(const Backward *step, int input, NDArray *given) {
    if (given == ND_ABSENT) {
        return NULL;
    }
    char what[LONGEST_NAME + 32];
    snprintf(what, sizeof what, "input %d of %s", input, ((const Custom *)step->parameters)->name);
    Array *share = temporary(take_back(given));
    if (share != NULL && caller->is_transposing && tape_node_of(share) == NULL &&
        !array_is_constant(share)) {
        return REFUSE(ND_ERROR_AUTOGRAD,
                      "the gradient of %s is not computed from its output's by operators, so it "
                      "has no derivative in a direction",
                      what);
    }
    return share != NULL && gradient_check_signature(share, &step->edges[input], what) ? share
                                                                                       : NULL;
}

static void custom_backward(const Backward *step) {
    const Custom *custom = step->parameters;
    Frame frame;
    if (!frame_create(&frame, custom, step->input_count)) {
        return;
    }
    ND_SCOPE;
    fill_backward_frame(&frame, step);
    bool ran = run_callback(custom->backward, &frame) && node_check_not_released(step->flow->node);
    for (int item = 0; item < step->input_count && ran; item++) {
        SHARE(step, item, checked_share(step, item, frame.call.input_grads[item]));
    }
    free(frame.inputs);
}

/* Only forward can tell the results' shapes and dtypes. */
static bool custom_infer(const Call *call, Signature *result) {
    const Custom *custom = call->parameters;
    *result = (Signature){.dtype = ND_FLOAT32,
                          .result_count = custom->output_count,
                          .state_size = custom->user_data_size};
    return true;
}

/* After forward, so that backward sees whatever forward noted in the user's data. */
static void complete_node(TapeNode *node) {
    Custom *custom = node->parameters;
    *custom->recorded = node_retain(node);
    node->name = custom->name;
    if (custom->user_data_size > 0) {
        custom->user_data = memcpy(custom + 1, custom->user_data, custom->user_data_size);
    }
}

static Array *take_output(const Frame *frame, int slot) {
    NDArray *output = frame->call.outputs[slot];
    if (output == NULL) {
        fault_from_failed_call(ND_ERROR_ARGUMENT, "forward left an output unset");
        return NULL;
    }
    return take_back(output);
}

static Array *custom_produce(const Call *call, const Signature *result) {
    const Custom *custom = call->parameters;
    Frame frame;
    if (!frame_create(&frame, custom, call->input_count)) {
        return NULL;
    }
    ND_SCOPE;
    ND_DETAIL_MODE(false, nd_is_training());
    for (int item = 0; item < call->input_count; item++) {
        frame.inputs[item] = array_into_handle(recorded_copy(call->inputs[item], NULL));
    }
    OWNED Array *first = run_callback(custom->forward, &frame) ? take_output(&frame, 0) : NULL;
    bool ran = first != NULL;
    for (int slot = 1; slot < result->result_count && ran; slot++) {
        ran = array_list_add(call->more_results, take_output(&frame, slot));
    }
    free(frame.inputs);
    if (call->node != NULL) {
        complete_node(call->node);
    }
    return ran ? array_retain(first) : NULL;
}

PRIVATE_OPERATOR(custom, "function", "arrays...", .schema = PRIVATE_SCHEMA(Custom),
                 .traits = MIXES_INPUTS,
                 PRIMITIVE(.infer = custom_infer, .produce = custom_produce,
                           .backward = custom_backward,
                           .always_saves = SAVES_EVERY_INPUT | SAVES_OUTPUT));

static bool check_arguments(NDCustomCallback forward, NDCustomCallback backward,
                            const NDCustomOptions *options) {
    if (forward == NULL || backward == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "%s is NULL", forward == NULL ? "forward" : "backward");
    }
    if (options->user_data_size > 0 &&
        (options->user_data == NULL || options->user_data_size > INT32_MAX)) {
        return FAIL(ND_ERROR_ARGUMENT, "user_data cannot be copied: it is NULL, or too large");
    }
    if (options->output_count < 1 || options->output_count > INT32_MAX / 4) {
        return FAIL(ND_ERROR_ARGUMENT, "output_count cannot be %d", options->output_count);
    }
    return options->output_count == 1 || options->outputs != NULL ||
           FAIL(ND_ERROR_ARGUMENT, "%d outputs need .outputs, a place for them",
                options->output_count);
}

/* With no node, backward can never run. */
static void release_with(TapeNode *node, Callback *release, const NDCustomOptions *options) {
    *release = (Callback){options->release, options->user_data};
    if (node != NULL && !node->released) {
        node->release = release;
    } else {
        call_afterwards(release);
    }
}

NDArray *(nd_autograd_function)(NDCustomCallback forward, NDCustomCallback backward, NDList inputs,
                                const NDCustomOptions *options) {
    PUBLIC_CALL(options);
    NDCustomOptions chosen = {ND_DEFAULTS(NDCustomOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !check_arguments(forward, backward, &chosen)) {
        return NULL;
    }
    TapeNode *node = NULL;
    Callback *release = chosen.release != NULL ? allocate(sizeof *release) : NULL;
    Custom custom = {
        forward, backward, chosen.user_data, chosen.user_data_size, chosen.output_count, &node};
    snprintf(custom.name, sizeof custom.name, "%s", chosen.name != NULL ? chosen.name : "function");
    OWNED_LIST ArrayList arrays = {0};
    OWNED_LIST ArrayList results = {0};
    if (call_status() == ND_OK && array_list_from_handles(&arrays, inputs) &&
        array_list_resize(&results, 1)) {
        Array *first = primitive_apply(
            &(Call){&custom_operator, &custom, arrays.items, (int)arrays.count, NULL, &results});
        results.items[0] = first;
    }
    NDArray *only = NULL;
    NDArray **outputs = chosen.outputs != NULL ? chosen.outputs : &only;
    array_list_hand_over(&results, outputs, (size_t)chosen.output_count);
    if (release != NULL && outputs[0] != NULL) {
        release_with(node, release, &chosen);
    } else {
        free(release);
    }
    node_release(node);
    return outputs[0];
}
