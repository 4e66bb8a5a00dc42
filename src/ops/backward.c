/* Joins the operators to the tape: their gradient functions, and nd_backward. */
#include "autograd/replay.h"
#include "ndarray/recipe.h"
#include "ops/families.h"

/* A fresh view, so that nothing a gradient function does can attach itself to the held array. */
static NDArray *saved_handle(const Array *saved) {
    return saved != NULL ? array_into_handle(array_view(saved, &saved->layout)) : NULL;
}

Array *operator_differentiate(const TapeNode *node, int input, Array *gradient) {
    ND_SCOPE;
    const Operator *op = node->rule;
    Backward step = {op,    node->parameters, input, node->edges, node->edge_count, NULL, NULL,
                     {NULL}};
    step.gradient = array_into_handle(array_retain(gradient));
    step.output = saved_handle(node->saved_output);
    for (int item = 0; item < node->edge_count && item < MOST_SAVED_INPUTS; item++) {
        step.inputs[item] = saved_handle(node->edges[item].saved);
    }
    if ((op->traits & MAY_FAIL) != 0) {
        step.gradient = depend_on(step.gradient, step.output);
    }
    if (call_status() != ND_OK) {
        return NULL;
    }
    return array_from_handle(sum_to_shape(op->gradient(&step), input_shape(&step, input)));
}

static Array *add_arrays(Array *left, Array *right, Array *out) {
    return operator_apply_to(&add_operator, left, right, out);
}

static Array *copy_array(Array *value, Array *out) {
    return operator_apply_to(&identity_operator, value, NULL, out);
}

static const Arithmetic arithmetic = {add_arrays, copy_array, reshape_array};

static bool check_seed(const Array *head, const Array *seed) {
    if (!shape_equal(array_shape(head), array_shape(seed))) {
        return FAIL(ND_ERROR_SHAPE, "the head has shape %s, but its gradient has %s",
                    SHAPE_TEXT(array_shape(head)), SHAPE_TEXT(array_shape(seed)));
    }
    if (array_dtype(head) != array_dtype(seed)) {
        return FAIL(ND_ERROR_DTYPE, "the head is %s, but its gradient is %s",
                    nd_dtype_name(array_dtype(head)), nd_dtype_name(array_dtype(seed)));
    }
    return array_device(head) == array_device(seed) ||
           FAIL(ND_ERROR_CONTEXT, "the head is on %s, but its gradient is on %s",
                array_device(head)->name, array_device(seed)->name);
}

static Array *seed_for(const Array *head, NDArray *given) {
    double number = 1;
    if (given == ND_ABSENT || handle_is_number(given, &number)) {
        return array_constant(array_shape(head), array_dtype(head), array_device(head), number);
    }
    /* A copy, since the seed may be one of the gradients that this backward overwrites. */
    OWNED Array *seed = array_from_handle(given);
    return seed != NULL && check_seed(head, seed) ? copy_array(seed, NULL) : NULL;
}

static bool run_backward(Replay *replay, Array *head, const NDBackwardOptions *options) {
    if (!replay_collect(replay, &head, 1)) {
        return false;
    }
    ND_DETAIL_MODE(false, options->train_mode);
    OWNED Array *seed = seed_for(head, options->out_grad);
    return seed != NULL && replay_seed(replay, head, seed) &&
           replay_propagate(replay, options->retain_graph) && replay_deliver(replay);
}

NDStatus(nd_backward)(NDArray *head, const NDBackwardOptions *options) {
    PUBLIC_CALL(options);
    NDBackwardOptions chosen = {ND_DEFAULTS(NDBackwardOptions)};
    OWNED Array *self = array_from_handle(head);
    if (self != NULL && call_read_options(&chosen, sizeof chosen, options)) {
        Replay replay = {.arithmetic = &arithmetic};
        run_backward(&replay, self, &chosen);
        replay_end(&replay);
    }
    return call_status();
}
