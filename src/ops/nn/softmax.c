/* Softmax, its logarithm, and cross-entropy. */
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ops/nn/layer.h"
#include <math.h>

static int positive_axis(int axis, const NDShape *shape) {
    return axis < 0 ? axis + shape->ndim : axis;
}

/* The kernel sees every operand as (outer, classes or 1, inner). */
static bool launch_softmax(const Call *call, int axis, SoftmaxKernel softmax, Array *target) {
    OWNED Array *scores =
        array_read_around(call->inputs[0], positive_axis(axis, array_shape(call->inputs[0])));
    if (scores == NULL) {
        return false;
    }
    NDShape shape = *array_shape(scores);
    bool has_labels = call->input_count > 1;
    shape.dims[1] = has_labels ? 1 : shape.dims[1];
    OWNED Array *labels = has_labels ? array_read_as(call->inputs[1], &shape) : NULL;
    Layout layout = layout_dense(&shape);
    layout.offset = target->layout.offset;
    OWNED Array *output = array_view(target, &layout);
    return output != NULL && (labels != NULL || !has_labels) &&
           launch_kernel(&(Kernel){.kind = KERNEL_SOFTMAX, .softmax = softmax},
                         (Array *[]){scores, labels}, call->input_count, output);
}

static bool softmax_infer(const Call *call, Signature *result) {
    const NDSoftmaxOptions *options = call->parameters;
    int axis = 0;
    if (!(options->temperature > 0) || isinf(options->temperature)) {
        return FAIL(ND_ERROR_ARGUMENT, "the temperature must be positive, not %g",
                    options->temperature);
    }
    return axis_resolve(options->axis, result->shape.ndim, &axis);
}

static bool softmax_write(const Call *call, Array *target) {
    const NDSoftmaxOptions *options = call->parameters;
    SoftmaxKernel softmax = {(SoftmaxResult)call->op->variant, 1 / options->temperature};
    return launch_softmax(call, options->axis, softmax, target);
}

static void softmax_backward(const Backward *step) {
    const NDSoftmaxOptions *options = step->parameters;
    Array *g = step->gradients[0];
    Array *y = step->results[0];
    Array *gradient = NULL;
    if (step->op->variant == SOFTMAX_PROBABILITIES) {
        Array *expected = op_sum(chain(g, y), .axis = options->axis, .keepdims = true);
        gradient = chain(op_subtract(g, expected), y);
    } else {
        Array *total = op_sum(g, .axis = options->axis, .keepdims = true);
        gradient = op_subtract(g, chain(total, op_exp(y)));
    }
    step->shares[0] =
        options->temperature == 1 ? gradient : op_divide(gradient, op_scalar(options->temperature));
}

#define PLAIN_SOFTMAX(name, result)                                                                \
    PRIVATE_OPERATOR(plain_##name, #name, "data", .schema = PRIVATE_SCHEMA(NDSoftmaxOptions),      \
                     .variant = (result),                                                          \
                     PRIMITIVE(.infer = softmax_infer, .write = softmax_write,                     \
                               .backward = softmax_backward, .saves = {SAVES_OUTPUT}));            \
    Array *op_##name(Array *scores, int axis) {                                                    \
        return op_apply(&plain_##name##_operator, INPUTS(scores),                                  \
                        &(NDSoftmaxOptions){.axis = axis, .temperature = 1});                      \
    }

PLAIN_SOFTMAX(softmax, SOFTMAX_PROBABILITIES)
PLAIN_SOFTMAX(log_softmax, SOFTMAX_LOGARITHMS)

typedef struct Softmax {
    NDSoftmaxOptions options;
    bool uses_length; /* MXNet's switch; the length alone is enough here */
} Softmax;

static Array *within_length(const Composition *self, int given_axis) {
    int axis = 0;
    if (!axis_resolve(given_axis, self->shape.ndim, &axis)) {
        return NULL;
    }
    NDShape given = shape_of(self->inputs[1]);
    NDShape rows = shape_without_axis(&self->shape, axis);
    NDShape column = self->shape;
    column.dims[axis] = 1;
    if (!shape_equal(&given, &rows) && !shape_equal(&given, &column)) {
        return REFUSE(ND_ERROR_SHAPE, "data of shape %s needs a length of shape %s, not %s",
                      SHAPE_TEXT(&self->shape), SHAPE_TEXT(&rows), SHAPE_TEXT(&given));
    }
    return op_lesser(counting_along(&self->shape, axis, self->ctx),
                     reshape_exactly(whole_numbers(self->inputs[1]), &column));
}

static Array *normalise(const Composition *self, Array *scores, const Operator *plain) {
    const Softmax *softmax = self->parameters;
    NDSoftmaxOptions options = softmax->options;
    NDDType dtype = options.dtype != ND_DTYPE_DEFAULT ? options.dtype : self->dtype;
    bool is_masked = self->input_count > 1;
    if (softmax->uses_length && !is_masked) {
        return REFUSE(ND_ERROR_ARGUMENT, "use_length needs a length");
    }
    if (!dtype_check(dtype) || !dtype_is_float(dtype)) {
        return REFUSE(ND_ERROR_DTYPE, "the result must be a float, not %s", nd_dtype_name(dtype));
    }
    if (!is_masked && dtype == self->dtype) {
        return op_apply_into(self->out, plain, INPUTS(scores), &options);
    }
    Array *is_inside = is_masked ? within_length(self, options.axis) : NULL;
    scores = as_dtype(scores, dtype == ND_FLOAT64 ? dtype : dtype_widened(self->dtype));
    scores = is_masked ? choose(is_inside, scores, op_scalar(-INFINITY)) : scores;
    Array *y = op_apply(plain, INPUTS(scores), &options);
    return as_dtype(is_masked ? choose(is_inside, y, op_scalar(0)) : y, dtype);
}

PARAMETERS_SCHEMA(softmax_schema, NDSoftmaxOptions, Softmax,
                  KEYWORD(NDSoftmaxOptions, length,
                          "The data's shape without the axis. Each row is 0 from its length on.",
                          ROLE(INDEX)),
                  KEYWORD(NDSoftmaxOptions, axis, "The axis that sums to 1."),
                  KEYWORD(NDSoftmaxOptions, temperature, "Divides the input."),
                  KEYWORD(NDSoftmaxOptions, dtype, "The result's dtype.", DTYPE),
                  KEYWORD(Softmax, uses_length, "Insist on a length.", NAMED("use_length")));

#define SOFTMAX(name, scores, plain, help)                                                         \
    static Array *name##_compose(const Composition *self) {                                        \
        return normalise(self, scores, &(plain));                                                  \
    }                                                                                              \
    COMPOSITE(name, "", "data", help, .schema = &softmax_schema, .accepts = ACCEPTS_FLOATS,        \
              .traits = AUTOCAST_WIDE);                                                            \
    PUBLIC_UNARY(name, NDSoftmaxOptions)

SOFTMAX(softmax, self->data, plain_softmax_operator, "exp(x) / sum(exp(x)) along an axis.")
SOFTMAX(log_softmax, self->data, plain_log_softmax_operator,
        "The logarithm of the softmax, without underflow.")
SOFTMAX(softmin, op_negative(self->data), plain_softmax_operator, "The softmax of -x.")

static bool cross_entropy_infer(const Call *call, Signature *result) {
    const NDShape *scores = array_shape(call->inputs[0]);
    const NDShape *labels = array_shape(call->inputs[1]);
    int axis = 0;
    if (!axis_resolve(((const AxisParameters *)call->parameters)->axis, scores->ndim, &axis)) {
        return false;
    }
    NDShape expected = shape_without_axis(scores, axis);
    bool is_single = expected.ndim == 0 && shape_equal(labels, &ND_SHAPE(1));
    if (!is_single && !shape_equal(labels, &expected)) {
        return FAIL(
            ND_ERROR_SHAPE,
            "scores of shape %s, with the classes on axis %d, need labels of shape %s, not %s",
            SHAPE_TEXT(scores), axis, SHAPE_TEXT(&expected), SHAPE_TEXT(labels));
    }
    result->shape = *labels;
    return true;
}

static bool cross_entropy_write(const Call *call, Array *target) {
    int axis = ((const AxisParameters *)call->parameters)->axis;
    return launch_softmax(call, axis, (SoftmaxKernel){SOFTMAX_CROSS_ENTROPY, 1}, target);
}

/* (softmax - one_hot(label)) * g, which fuses into one pass after the softmax. It depends on the
 * output so that a bad label fails the gradient too. */
static void cross_entropy_backward(const Backward *step) {
    const NDShape *shape = input_shape(step, 0);
    const Edge *scores = &step->edges[0];
    int axis = positive_axis(((const AxisParameters *)step->parameters)->axis, shape);
    NDShape per_label = *shape;
    NDShape per_class = *shape;
    for (int other = 0; other < shape->ndim; other++) {
        (other == axis ? &per_label : &per_class)->dims[other] = 1;
    }
    Array *classes = op_arange(shape->dims[axis], ND_INT32, scores->device->context);
    Array *labels = broadcast_exactly(reshape_exactly(step->inputs[1], &per_label), shape);
    Array *is_label = op_equal(op_cast(labels, ND_INT32), reshape_exactly(classes, &per_class));
    Array *error = op_subtract(op_softmax(step->inputs[0], axis), op_cast(is_label, scores->dtype));
    step->shares[0] = depend_on(chain(reshape_exactly(step->gradients[0], &per_label), error),
                                reshape_exactly(step->results[0], &per_label));
}

PRIVATE_OPERATOR(cross_entropy, "cross_entropy", "scores labels",
                 .schema = PRIVATE_SCHEMA(AxisParameters), .accepts = ACCEPTS_FLOATS,
                 ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
                 PRIMITIVE(.infer = cross_entropy_infer, .write = cross_entropy_write,
                           .backward = cross_entropy_backward,
                           .saves = {SAVES_BOTH | SAVES_OUTPUT}));

Array *plain_cross_entropy(Array *scores, Array *labels, int axis) {
    return op_apply(&cross_entropy_operator, INPUTS(scores, labels),
                    &(AxisParameters){.axis = axis});
}

Array *smoothed_cross_entropy(Array *scores, Array *labels, int axis, double smoothing) {
    Array *losses = plain_cross_entropy(scores, labels, axis);
    if (smoothing == 0 || losses == NULL) {
        return losses;
    }
    Array *typical = op_mean(op_log_softmax(scores, axis), .axis = axis);
    NDShape shape = shape_of(losses);
    return op_subtract(product_or_zero(losses, op_scalar(1 - smoothing)),
                       times(reshape_exactly(typical, &shape), smoothing));
}
