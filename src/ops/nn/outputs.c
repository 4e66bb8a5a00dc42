/* MXNet's output layers, which give predictions and have a loss's gradient. That ignores the
 * gradient that comes in, so it is an error where the latter matters: in a scaled backward pass,
 * and in a derivative in a direction. */
#include "ops/nn/layer.h"

/* The inputs are the result, the data, and the data's gradient. The parameter says whether the
 * incoming gradient multiplies that. */
static void output_backward(const Backward *step) {
    bool is_weighted = *(const bool *)step->parameters;
    if (!is_weighted && (caller->is_transposing || flow_is_scaled(step->flow))) {
        fault_record(ND_ERROR_AUTOGRAD,
                     "an output layer ignores the gradient that comes in, so it suits neither "
                     "nd_scaled_backward nor nd_jvp; write its loss with operators");
        return;
    }
    step->shares[1] =
        is_weighted ? op_multiply(step->gradients[0], step->inputs[2]) : step->inputs[2];
}

PRIVATE_OPERATOR(output, "output", "result data gradient", .schema = PRIVATE_SCHEMA(bool),
                 ROLES(ND_ROLE_SHAPE),
                 PRIMITIVE(.produce = copy_produce, .backward = output_backward,
                           .saves = {0, 1 << 2}));

static Array *with_own_gradient(const Composition *self, Array *result, Array *gradient,
                                bool is_weighted) {
    return op_apply(&output_operator,
                    INPUTS(reshape_exactly(op_detach(result), &self->shape), self->data,
                           reshape_exactly(gradient, &self->shape)),
                    &is_weighted);
}

static double examples_in(const Composition *self) {
    return self->shape.ndim > 0 ? (double)max_int64(self->shape.dims[0], 1) : 1;
}

static Array *over_count(Array *gradient, Array *counts) {
    return op_divide(gradient,
                     op_maximum(op_sum(counts, .dtype = dtype_of(gradient)), op_scalar(1)));
}

static Array *make_loss_compose(const Composition *self) {
    const NDMakeLossOptions *options = self->parameters;
    bool is_by_batch = options->normalization == ND_NORMALIZATION_BATCH;
    Array *gradient =
        op_full_like(self->data, options->grad_scale / (is_by_batch ? examples_in(self) : 1));
    if (options->normalization == ND_NORMALIZATION_VALID) {
        gradient = over_count(gradient,
                              op_greater(op_detach(self->data), op_scalar(options->valid_thresh)));
    }
    return with_own_gradient(self, self->data, gradient, false);
}

#define SCALE_KEYWORD(Options) KEYWORD(Options, grad_scale, "Multiplies the gradient.")
#define NORMALIZATION_KEYWORD(Options)                                                             \
    KEYWORD(Options, normalization,                                                                \
            "Divide the gradient by nothing, by the examples, or by the valid elements.",          \
            CHOICES("null batch valid"))
#define OUTPUT_LAYER .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE

OPTIONS_SCHEMA(make_loss_schema, NDMakeLossOptions, SCALE_KEYWORD(NDMakeLossOptions),
               KEYWORD(NDMakeLossOptions, valid_thresh, "Elements above it are valid."),
               NORMALIZATION_KEYWORD(NDMakeLossOptions));
COMPOSITE(make_loss, "MakeLoss", "data", "A copy whose gradient is 1, whatever comes in.",
          .schema = &make_loss_schema, OUTPUT_LAYER);
PUBLIC_UNARY(make_loss, NDMakeLossOptions)

typedef enum Regression {
    LINEAR,
    LOGISTIC,
    ABSOLUTE
} Regression;

static Array *regression_compose(const Composition *self) {
    Regression kind = (Regression)self->call->op->variant;
    NDShape labels = shape_of(self->inputs[1]);
    if (shape_size(&labels) != shape_size(&self->shape)) {
        return REFUSE(ND_ERROR_SHAPE, "labels of shape %s do not fit data of shape %s",
                      SHAPE_TEXT(&labels), SHAPE_TEXT(&self->shape));
    }
    Array *result = kind == LOGISTIC ? op_sigmoid(self->data) : self->data;
    Array *error = op_subtract(
        result, reshape_exactly(as_dtype(op_detach(self->inputs[1]), self->dtype), &self->shape));
    double outputs = (double)max_int64(shape_size(&self->shape), 1) / examples_in(self);
    double scale = ((const NDRegressionOptions *)self->parameters)->grad_scale / outputs;
    return with_own_gradient(self, result, times(kind == ABSOLUTE ? op_sign(error) : error, scale),
                             false);
}

OPTIONS_SCHEMA(regression_schema, NDRegressionOptions, SCALE_KEYWORD(NDRegressionOptions));

#define REGRESSION(name, alias, kind, help)                                                        \
    OPERATOR(name, alias, "data label", help, .schema = &regression_schema, OUTPUT_LAYER,          \
             ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX), .variant = (kind),                               \
             .compose = regression_compose);                                                       \
    PUBLIC_BINARY(name, NDRegressionOptions)

REGRESSION(linear_regression_output, "LinearRegressionOutput", LINEAR,
           "A copy, with the gradient of half of each example's mean squared error.")
REGRESSION(logistic_regression_output, "LogisticRegressionOutput", LOGISTIC,
           "The sigmoid, with the gradient of each example's mean cross-entropy.")
REGRESSION(mae_regression_output, "MAERegressionOutput", ABSOLUTE,
           "A copy, with the gradient of each example's mean absolute error.")

/* Both are (outer, classes, inner), but the labels have one class. */
static Array *error_of_labels(Array *probabilities, Array *labels,
                              const NDSoftmaxOutputOptions *options) {
    NDShape shape = layout_of(probabilities).shape;
    Array *counts = options->use_ignore ? op_not_equal(labels, op_scalar(options->ignore_label))
                                        : op_full_like(labels, 1);
    Array *classes =
        resolve_or_complain(choose(counts, labels, op_scalar(0)), shape.dims[1],
                            "a label is not a whole number below the number of classes");
    Array *is_label = op_equal(counting_along(&shape, 1, context_of(labels)), classes);
    double spread = options->smooth_alpha / (double)max_int64(shape.dims[1] - 1, 1);
    Array *error = choose(is_label, plus(probabilities, options->smooth_alpha - 1),
                          plus(probabilities, -spread));
    error = choose(counts, error, op_scalar(0));
    if (options->normalization == ND_NORMALIZATION_VALID) {
        return over_count(error, counts);
    }
    int64_t examples = options->normalization == ND_NORMALIZATION_BATCH ? shape.dims[0] : 1;
    return times(error, 1 / (double)max_int64(examples * shape.dims[2], 1));
}

static Array *softmax_output_compose(const Composition *self) {
    const NDSoftmaxOutputOptions *options = self->parameters;
    int ndim = self->shape.ndim;
    if (ndim < 2) {
        return REFUSE(ND_ERROR_SHAPE, "data must be (batch, classes, ...), not %s",
                      SHAPE_TEXT(&self->shape));
    }
    NDShape rows = options->multi_output ? shape_around(&self->shape, 1)
                   : options->preserve_shape
                       ? shape_around(&self->shape, ndim - 1)
                       : ND_SHAPE(self->shape.dims[0], shape_product(&self->shape, 1, ndim), 1);
    Array *probabilities = op_softmax(reshape_exactly(self->data, &rows), 1);
    Array *labels = op_detach(self->inputs[1]);
    NDShape given = shape_of(labels);
    bool are_probabilities = shape_equal(&given, &self->shape);
    if (!are_probabilities && shape_size(&given) != rows.dims[0] * rows.dims[2]) {
        return REFUSE(ND_ERROR_SHAPE, "labels of shape %s do not fit data of shape %s",
                      SHAPE_TEXT(&given), SHAPE_TEXT(&self->shape));
    }
    if (!nd_is_recording() || !check_probability("smooth_alpha", options->smooth_alpha)) {
        return reshape_exactly(probabilities, &self->shape);
    }
    Array *error =
        are_probabilities
            ? op_subtract(probabilities, reshape_exactly(as_dtype(labels, self->dtype), &rows))
            : error_of_labels(probabilities,
                              reshape_exactly(op_cast(labels, ND_FLOAT32),
                                              &ND_SHAPE(rows.dims[0], 1, rows.dims[2])),
                              options);
    return with_own_gradient(self, probabilities, times(error, options->grad_scale),
                             options->out_grad);
}

#define SOFTMAX_KEYWORD(...) KEYWORD(NDSoftmaxOutputOptions, __VA_ARGS__)
OPTIONS_SCHEMA(softmax_output_schema, NDSoftmaxOutputOptions, SCALE_KEYWORD(NDSoftmaxOutputOptions),
               SOFTMAX_KEYWORD(ignore_label, "The label that use_ignore leaves out."),
               SOFTMAX_KEYWORD(multi_output, "The classes are the second axis."),
               SOFTMAX_KEYWORD(use_ignore, "Give ignore_label no gradient."),
               SOFTMAX_KEYWORD(preserve_shape,
                               "The classes are the last axis, and not all but the first."),
               NORMALIZATION_KEYWORD(NDSoftmaxOutputOptions),
               SOFTMAX_KEYWORD(out_grad, "Multiply by the gradient that comes in."),
               SOFTMAX_KEYWORD(smooth_alpha,
                               "The share of each target that goes to the other classes."));
COMPOSITE(softmax_output, "SoftmaxOutput", "data label",
          "The softmax, with the gradient of the cross-entropy.", .schema = &softmax_output_schema,
          OUTPUT_LAYER, ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX), EXAMPLE("x, i", "x, i"));
PUBLIC_BINARY(softmax_output, NDSoftmaxOutputOptions)
