/* Element-wise operators that choose among their inputs. */
#include "ops/elementwise.h"

static NDArray *select_gradient(const Backward *step) {
    NDArray *condition = step->inputs[0];
    NDArray *zero = nd_scalar(0);
    return operator_call(step->op,
                         step->input == 1 ? ND_LIST(condition, step->gradient, zero)
                                          : ND_LIST(condition, zero, step->gradient),
                         NULL, NULL);
}

/* nd_where with plain broadcasting. */
static const Operator select_operator = {
    {"where", "nd_where", "", "condition x y", ""},
    .index_inputs = FIRST_INPUT,
    .infer = elementwise_infer,
    ELEMENTWISE(OP_WHERE),
    .gradient = select_gradient,
    .saves = {0, SAVES_FIRST, SAVES_FIRST},
};

/* MXNet lines a 1-D condition up with the first axis, where broadcasting would take the last. */
static NDShape condition_shape(const Call *call) {
    NDShape shape = *array_shape(call->inputs[0]);
    const NDShape *values = array_shape(call->inputs[1]);
    if (shape.ndim == 1 && values->ndim > 1 && shape.dims[0] == values->dims[0] &&
        shape_equal(values, array_shape(call->inputs[2]))) {
        while (shape.ndim < values->ndim) {
            shape.dims[shape.ndim++] = 1;
        }
    }
    return shape;
}

static bool where_infer(const Call *call, Signature *result) {
    NDShape condition = condition_shape(call);
    return shape_broadcast(&result->shape, array_shape(call->inputs[2]), &result->shape) &&
           shape_broadcast(&condition, &result->shape, &result->shape);
}

static Array *where_compose(const Call *call, const Signature *result) {
    (void)result;
    NDShape shape = condition_shape(call);
    OWNED Array *condition = reshape_array(call->inputs[0], &shape);
    Array *const inputs[] = {condition, call->inputs[1], call->inputs[2]};
    Call select = {&select_operator, call->parameters, inputs, 3, call->out};
    return condition != NULL ? operator_apply(&select) : NULL;
}

static const Operator where_operator = {
    {"where", "nd_where", "", "condition x y",
     "x where the condition is not 0, and y elsewhere. A 1-D condition as long as the first axis "
     "of x and y selects along that axis; any other broadcasts."},
    .traits = COMPOSITE,
    .index_inputs = FIRST_INPUT,
    .infer = where_infer,
    .produce = where_compose,
};

NDArray *(nd_where)(NDArray *condition, NDArray *x, NDArray *y, const NDOptions *options) {
    return operator_call(&where_operator, ND_LIST(condition, x, y), options, NULL);
}

static NDArray *pass_gradient(const Backward *step) {
    return step->gradient;
}

static const Operator first_operator = {
    {"depend_on", "nd_backward", "", "value witness", ""},
    .index_inputs = SECOND_INPUT,
    ELEMENTWISE(OP_FIRST),
    .gradient = pass_gradient,
};

NDArray *depend_on(NDArray *value, NDArray *witness) {
    return operator_call(&first_operator, ND_LIST(value, witness), NULL, NULL);
}

const Operator *const selection_operators[] = {&where_operator, NULL};
