/* One node's turn in backward: apply its primitive's rule, and hand each input its share. */
#include "dispatch/anomaly.h"
#include "dispatch/examples.h"
#include "ndarray/fusion/stack.h"
#include "ndarray/interop/transfer.h"
#include "ops/math/math.h"
#include "transforms/transforms.h"

bool gradient_check_signature(const Array *gradient, const Edge *of, const char *what) {
    if (!shape_equal(&of->layout.shape, array_shape(gradient))) {
        return FAIL(ND_ERROR_SHAPE, "%s has shape %s, but its gradient has %s", what,
                    SHAPE_TEXT(&of->layout.shape), SHAPE_TEXT(array_shape(gradient)));
    }
    if (of->dtype != array_dtype(gradient)) {
        return FAIL(ND_ERROR_DTYPE, "%s is %s, but its gradient is %s", what,
                    nd_dtype_name(of->dtype), nd_dtype_name(array_dtype(gradient)));
    }
    return of->device == array_device(gradient) ||
           FAIL(ND_ERROR_CONTEXT, "%s is on %s, but its gradient is on %s", what, of->device->name,
                array_device(gradient)->name);
}

static bool revive_saved(TapeNode *node, ArrayList *values) {
    bool is_dropped = node->recomputer != NULL;
    bool revived = (!is_dropped || recompute_saved(node)) &&
                   array_list_resize(values, (size_t)node->saved_count);
    for (int slot = 0; slot < node->saved_count && revived; slot++) {
        if (node->saved[slot] != NULL) {
            values->items[slot] = tape_revive(node, slot);
            revived = values->items[slot] != NULL;
        }
    }
    if (is_dropped) {
        node_drop_saved(node);
    }
    return revived;
}

/* Records the formula that a fused primitive equals, and runs backward over just that. */
static void differentiate_unfused(const Backward *step) {
    Call call = {step->op, step->parameters, step->inputs, step->input_count};
    Composition self = composition_of(&call);
    Array *result = step->op->primitive->unfused(&self);
    GradientTarget targets[MOST_SAVED_INPUTS];
    Replay replay = {&tape_arithmetic, targets};
    for (int input = 0; input < step->input_count; input++) {
        if (backward_wants(step, input)) {
            targets[replay.target_count++] =
                (GradientTarget){tape_node_of(step->inputs[input]), step->inputs[input]->layout};
        }
    }
    if (result != NULL && replay_collect(&replay, &result, 1) &&
        replay_seed(&replay, result, step->gradients[0])) {
        replay_propagate(&replay, true);
    }
    replay_end(&replay);
    for (int input = 0, target = 0; input < step->input_count; input++) {
        SHARE(step, input, temporary(targets[target++].gradient));
    }
}

/* Undoes a broadcast, a cast and a move between devices. */
static Array *suit_input(Array *share, const Edge *input) {
    if (!shape_equal(array_shape(share), &input->layout.shape)) {
        share = sum_to_shape(share, &input->layout.shape);
    }
    if (share == NULL || array_device(share) == input->device) {
        return as_dtype(share, input->dtype);
    }
    Array *moved = op_zeros(input->layout.shape, input->dtype, input->device->context);
    return op_assign(moved, share) ? moved : NULL;
}

/* The rule's other temporaries are gone before any share is added up. */
static bool find_shares(const Backward *step) {
    TEMPORARIES;
    const Primitive *primitive = step->op->primitive;
    bool is_unfused = primitive->unfused != NULL && caller->mode.recording;
    (is_unfused ? differentiate_unfused : primitive->backward)(step);
    for (int input = 0; input < step->input_count; input++) {
        Array *share = step->shares[input];
        step->shares[input] =
            share != NULL ? array_retain(suit_input(share, &step->edges[input])) : NULL;
    }
    return caller->fault->status == ND_OK;
}

static bool is_any_input_wanted(const Flow *flow) {
    for (int input = 0; input < flow->node->edge_count; input++) {
        if (flow_wants(flow, input)) {
            return true;
        }
    }
    return false;
}

static bool differentiate(const Flow *flow) {
    TapeNode *node = flow->node;
    if (!is_any_input_wanted(flow)) {
        return true;
    }
    bool detects = caller_detects_anomalies();
    Health incoming = detects ? anomaly_measure(flow->gradients, node->result_count) : HEALTH_NAN;
    OWNED_LIST ArrayList values = {0};
    OWNED_LIST ArrayList shares = {0};
    if (!revive_saved(node, &values) || !node_check_not_released(node) ||
        !array_list_resize(&shares, (size_t)node->edge_count)) {
        return false;
    }
    Backward step = {
        .op = node->rule,
        .parameters = node->parameters,
        .edges = node->edges,
        .input_count = node->edge_count,
        .gradients = flow->gradients,
        .inputs = values.items,
        .results = values.items + node->edge_count,
        .extras = values.items + node->edge_count + node->result_count,
        .shares = shares.items,
        .flow = flow,
        .lends_totals = !detects && !caller->mode.recording,
    };
    bool flows = find_shares(&step);
    for (int input = 0; input < step.input_count && flows; input++) {
        Array *share = shares.items[input];
        flows =
            share == NULL || ((!detects || anomaly_check_gradient(node, input, share, incoming)) &&
                              flow_give(flow, input, share));
    }
    return flows;
}

static Array *unscale(Array *gradient, Array *scale) {
    TEMPORARIES;
    NDDType wide = dtype_widened(array_dtype(gradient));
    Array *divisor = as_dtype(temporary(array_on_device(scale, array_device(gradient))), wide);
    return array_retain(
        as_dtype(op_divide(as_dtype(gradient, wide), divisor), array_dtype(gradient)));
}

static Array *sum_examples(Array *value, Level level) {
    TEMPORARIES;
    bool has_level = false;
    if (!array_has_level(value, level, &has_level) || !has_level) {
        return call_status() == ND_OK ? array_retain(value) : NULL;
    }
    Array *examples = show_examples(value, level);
    AT_LEVELS(caller->levels);
    return levels_remove(&caller->levels, level)
               ? array_retain(reshape_exactly(op_sum(examples, .axis = 0), array_shape(value)))
               : NULL;
}

const Arithmetic tape_arithmetic = {recorded_add, recorded_copy, reshape_array, recorded_cast,
                                    unscale,      sum_examples,  differentiate};
