/* Operators of the user's own. One node stands for the call, and each result has a node that leads
 * to it. Its edges are the inputs and then the results, all saved, since backward may use any. */
#include "autograd/replay.h"
#include "dispatch/anomaly.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/fusion/write.h"
#include "ops/families.h"
#include "transforms/callback.h"
#include <string.h>

enum {
    LONGEST_NAME = 64
};

/* The node's parameters. */
typedef struct Custom {
    NDCustomCallback backward;
    void *user_data;
    char name[LONGEST_NAME];
} Custom;

/* The handles that a callback sees, in one block. */
typedef struct Frame {
    NDCustomCall call;
    NDArray **inputs;
    NDArray **output_grads;
    bool *needs_grad;
} Frame;

static bool frame_create(Frame *frame, void *user_data, int input_count, int output_count) {
    NDArray **block =
        allocate_zeroed(3 * (size_t)input_count + 2 * (size_t)output_count, sizeof(NDArray *));
    if (block == NULL) {
        return false;
    }
    NDArray **outputs = block + input_count;
    NDArray **output_grads = outputs + output_count;
    NDArray **input_grads = output_grads + output_count;
    bool *needs_grad = (bool *)(input_grads + input_count);
    *frame = (Frame){{user_data, input_count, output_count, block, outputs, output_grads,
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

static NDArray *revived_result(TapeNode *node, int slot) {
    const Array *saved = node->edges[node->edge_count - node->result_count + slot].saved;
    OWNED Array *view = array_view(saved, &saved->layout);
    bool is_tracked = view != NULL && nd_is_recording() && dtype_is_float(array_dtype(view));
    return !is_tracked || tape_add_result(node, (size_t)slot, view)
               ? array_into_handle(array_retain(view))
               : NULL;
}

/* Copies throughout, so that a backward which works in place harms nothing. */
static void fill_backward_frame(const Frame *frame, TapeNode *node, const Flow *flow) {
    for (int item = 0; item < frame->call.input_count; item++) {
        const Edge *edge = &node->edges[item];
        frame->inputs[item] = nd_identity(array_into_handle(tape_revive(edge->saved, edge)));
        frame->needs_grad[item] = flow_wants(flow, item);
        frame->call.input_grads[item] = ND_ABSENT;
    }
    for (int slot = 0; slot < node->result_count; slot++) {
        NDArray *result = revived_result(node, slot);
        Array *gradient = flow->gradients[slot];
        frame->call.outputs[slot] = nd_identity(result);
        frame->output_grads[slot] = gradient != NULL
                                        ? nd_identity(array_into_handle(array_retain(gradient)))
                                        : nd_zeros_like(result);
    }
}

static bool give_gradient(const TapeNode *node, const Flow *flow, int input, NDArray *given,
                          Health incoming) {
    if (given == ND_ABSENT || !flow_wants(flow, input)) {
        return true;
    }
    char what[LONGEST_NAME + 32];
    snprintf(what, sizeof what, "input %d of %s", input, node->name);
    OWNED Array *share = array_from_handle(given != NULL ? nd_identity(given) : NULL);
    return share != NULL && gradient_check_signature(share, &node->edges[input], what) &&
           (incoming == HEALTH_NAN || anomaly_check_gradient(node, input, share, incoming)) &&
           flow_give(flow, input, share);
}

static bool differentiate(TapeNode *node, const Flow *flow) {
    const Custom *custom = node->parameters;
    Frame frame;
    if (!frame_create(&frame, custom->user_data, node->edge_count - node->result_count,
                      node->result_count)) {
        return false;
    }
    ND_SCOPE;
    Health incoming = nd_is_detecting_anomalies()
                          ? anomaly_measure(flow->gradients, node->result_count)
                          : HEALTH_NAN;
    fill_backward_frame(&frame, node, flow);
    bool flows = run_callback(custom->backward, &frame);
    for (int item = 0; item < frame.call.input_count && flows; item++) {
        flows = give_gradient(node, flow, item, frame.call.input_grads[item], incoming);
    }
    free(frame.inputs);
    return flows;
}

static bool add_edge(TapeNode *node, const Array *array) {
    Edge *edge = &node->edges[node->edge_count++];
    *edge = tape_edge_to(array);
    edge->saved = array_hold(array, HELD_BY_TAPE);
    return edge->saved != NULL;
}

/* The user's bytes, if they are to be copied, follow the parameters at the strictest alignment. */
static TapeNode *create_node(NDCustomCallback backward, int input_count,
                             const NDCustomOptions *options) {
    size_t size = sizeof(Custom) + _Alignof(max_align_t) + options->user_data_size;
    TapeNode *node = node_create(NODE_OPERATION, input_count + options->output_count, size);
    if (node == NULL) {
        return NULL;
    }
    Custom *custom = (Custom *)(node->edges + input_count + options->output_count);
    *custom = (Custom){backward, options->user_data};
    snprintf(custom->name, sizeof custom->name, "%s",
             options->name != NULL ? options->name : "function");
    node->parameters = custom;
    node->name = custom->name;
    node->differentiate = differentiate;
    node->result_count = options->output_count;
    return node;
}

/* After forward, so that backward sees whatever forward noted there. */
static void copy_user_data(const TapeNode *node, const NDCustomOptions *options) {
    Custom *custom = (Custom *)node->parameters;
    if (options->user_data_size > 0) {
        char *bytes = (char *)(custom + 1);
        bytes += -(uintptr_t)bytes % _Alignof(max_align_t);
        custom->user_data = memcpy(bytes, options->user_data, options->user_data_size);
    }
}

static bool run_forward(NDCustomCallback forward, const Results *inputs,
                        const NDCustomOptions *options, Results *results) {
    Frame frame;
    if (!frame_create(&frame, options->user_data, (int)inputs->count, options->output_count)) {
        return false;
    }
    ND_SCOPE;
    ND_DETAIL_MODE(false, nd_is_training());
    for (size_t item = 0; item < inputs->count; item++) {
        frame.inputs[item] = array_into_handle(array_snapshot(inputs->items[item]));
    }
    bool ran = run_callback(forward, &frame);
    for (int slot = 0; slot < options->output_count && ran; slot++) {
        NDArray *output = frame.call.outputs[slot];
        ran = (output != NULL ||
               fault_from_failed_call(ND_ERROR_ARGUMENT, "forward left an output unset")) &&
              results_add(results, array_from_handle(nd_identity(output)));
    }
    free(frame.inputs);
    return ran;
}

static bool record(TapeNode *node, const Results *inputs, const Results *results) {
    bool recorded = true;
    for (size_t item = 0; item < inputs->count && recorded; item++) {
        recorded = add_edge(node, inputs->items[item]);
    }
    for (size_t slot = 0; slot < results->count && recorded; slot++) {
        Array *result = results->items[slot];
        recorded = add_edge(node, result) &&
                   (!dtype_is_float(array_dtype(result)) || tape_add_result(node, slot, result));
    }
    return recorded;
}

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

static void apply_custom(NDCustomCallback forward, NDCustomCallback backward, NDList list,
                         const NDCustomOptions *options, Results *results) {
    Results inputs = {0};
    bool is_tracked = false;
    bool ran = list_check(list);
    for (size_t item = 0; item < list.count && ran; item++) {
        ran = results_add(&inputs, array_from_handle(list.arrays[item]));
        is_tracked =
            is_tracked || (ran && nd_is_recording() && tape_node_of(inputs.items[item]) != NULL);
    }
    ran = ran && run_forward(forward, &inputs, options, results);
    TapeNode *node = ran && is_tracked ? create_node(backward, (int)inputs.count, options) : NULL;
    if (node != NULL) {
        copy_user_data(node, options);
        record(node, &inputs, results);
        node_release(node);
    }
    results_clear(&inputs);
}

NDArray *(nd_autograd_function)(NDCustomCallback forward, NDCustomCallback backward, NDList inputs,
                                const NDCustomOptions *options) {
    PUBLIC_CALL(options);
    NDCustomOptions chosen = {ND_DEFAULTS(NDCustomOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options) ||
        !check_arguments(forward, backward, &chosen)) {
        return NULL;
    }
    Results results = {0};
    apply_custom(forward, backward, inputs, &chosen, &results);
    NDArray *only = NULL;
    NDArray **outputs = chosen.outputs != NULL ? chosen.outputs : &only;
    results_hand_over(&results, outputs, (size_t)chosen.output_count);
    return outputs[0];
}
