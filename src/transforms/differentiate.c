/* The tape's gradient function for every registered operator. */
#include "autograd/replay.h"
#include "dispatch/anomaly.h"
#include "ops/families.h"
#include "transforms/recompute.h"

static NDArray *revived(const Array *saved, const Edge *edge) {
    return saved != NULL ? array_into_handle(tape_revive(saved, edge)) : NULL;
}

static bool begin_step(Backward *step, TapeNode *node, Array *gradient) {
    const Operator *op = node->rule;
    *step = (Backward){op, node->parameters, 0, node->edges, node->edge_count};
    SavedValues saved;
    if (saved_values_of(node, &saved)) {
        step->gradient = array_into_handle(array_retain(gradient));
        if (saved.output != NULL) {
            step->output =
                revived(saved.output, &(Edge){node, node->region, node->dtype, node->device});
        }
        for (int item = 0; item < node->edge_count && item < MOST_SAVED_INPUTS; item++) {
            step->inputs[item] = revived(saved.inputs[item], &node->edges[item]);
        }
    }
    saved_values_release(&saved);
    return call_status() == ND_OK;
}

/* In a scope of its own, so that one share's temporaries are gone before the next is made. */
static bool find_share(const Backward *step, Array **share) {
    ND_SCOPE;
    NDArray *gradient = step->op->gradient(step);
    const NDShape *shape = input_shape(step, step->input);
    *share = gradient != ND_ABSENT ? array_from_handle(gradient) : NULL;
    if (*share != NULL && !shape_equal(array_shape(*share), shape)) {
        array_release(*share);
        *share = array_from_handle(sum_to_shape(gradient, shape));
    }
    return call_status() == ND_OK;
}

bool operator_differentiate(TapeNode *node, const Flow *flow) {
    ND_SCOPE;
    bool detects = nd_is_detecting_anomalies();
    Health incoming = detects ? anomaly_measure(flow->gradients, 1) : HEALTH_NAN;
    Backward step;
    bool flows = begin_step(&step, node, flow->gradients[0]);
    step.flow = detects || nd_is_recording() ? NULL : flow;
    for (; flows && step.input < step.input_count; step.input++) {
        OWNED Array *share = NULL;
        if (flow_wants(flow, step.input)) {
            flows = find_share(&step, &share) &&
                    (!detects || anomaly_check_gradient(node, step.input, share, incoming)) &&
                    (share == NULL || flow_give(flow, step.input, share));
        }
        step.elements_before += shape_size(input_shape(&step, step.input));
    }
    return flows;
}
