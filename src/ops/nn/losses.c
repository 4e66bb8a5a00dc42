/* The losses. */
#include "ops/math/chain.h"
#include "ops/nn/layer.h"
#include <math.h>

#define REDUCTION_KEYWORD(Options)                                                                 \
    CHOICE_KEYWORD("reduction", "none mean sum", Options, reduction, "'none'",                     \
                   "A loss for each, or one for all.")

static NDArray *reduce_losses(NDArray *losses, NDReduction reduction) {
    if (reduction == ND_REDUCTION_NONE) {
        return losses;
    }
    return reduction == ND_REDUCTION_MEAN ? nd_mean(losses) : nd_sum(losses);
}

static NDArray *smoothed_losses(NDArray *scores, NDArray *labels,
                                const NDCrossEntropyOptions *options) {
    NDArray *losses = plain_cross_entropy(scores, labels, options->axis);
    double smoothing = options->label_smoothing;
    if (smoothing == 0 || losses == NULL) {
        return losses;
    }
    NDArray *typical =
        nd_mean(nd_log_softmax(scores, .axis = options->axis), .axis = options->axis);
    NDShape shape = nd_shape(losses);
    return nd_subtract(product_or_zero(losses, nd_scalar(1 - smoothing)),
                       times(reshape_exactly(typical, &shape), smoothing));
}

/* A label with a fraction is never the ignored one, and so fails like any other. */
static NDArray *is_not(NDArray *labels, int64_t ignored) {
    NDArray *differs = nd_not_equal(nd_cast(labels, ND_INT64), nd_scalar(ignored));
    if (labels == NULL || !dtype_is_float(nd_dtype(labels))) {
        return differs;
    }
    NDArray *plain = nd_detach(labels);
    return nd_logical_or(differs, nd_cast(nd_not_equal(plain, nd_trunc(plain)), ND_INT64));
}

static NDArray *cross_entropy_compose(const Composition *self) {
    const NDCrossEntropyOptions *options = self->parameters;
    NDArray *labels = self->inputs[1];
    if (!check_probability("label_smoothing", options->label_smoothing)) {
        return NULL;
    }
    if (options->ignore_label == ND_NONE) {
        return reduce_losses(smoothed_losses(self->data, labels, options), options->reduction);
    }
    NDArray *counts = is_not(labels, options->ignore_label);
    NDArray *losses = smoothed_losses(self->data, choose(counts, labels, nd_scalar(0)), options);
    losses = choose(counts, losses, nd_scalar(0));
    if (options->reduction != ND_REDUCTION_MEAN) {
        return reduce_losses(losses, options->reduction);
    }
    return nd_divide(nd_sum(losses),
                     nd_maximum(nd_sum(nd_cast(counts, self->dtype)), nd_scalar(1)));
}

OPTIONS_SCHEMA(cross_entropy_schema, NDCrossEntropyOptions,
               KEYWORD("axis", INT, NDCrossEntropyOptions, axis, "-1", "The axis of the classes."),
               KEYWORD("label_smoothing", DOUBLE, NDCrossEntropyOptions, label_smoothing, "0",
                       "The share of each target that is spread over all classes."),
               KEYWORD("ignore_label", INT64, NDCrossEntropyOptions, ignore_label, "None",
                       "Has loss 0, and does not count in the mean."),
               REDUCTION_KEYWORD(NDCrossEntropyOptions));
COMPOSED_OPERATOR(
    cross_entropy, "", "scores labels",
    "-log_softmax(scores)[label], for each label. A label out of range fails the result.",
    .schema = &cross_entropy_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
    .index_inputs = SECOND_INPUT);

NDArray *(nd_cross_entropy)(NDArray *scores, NDArray *labels,
                            const NDCrossEntropyOptions *options) {
    return operator_call(&cross_entropy_operator, ND_LIST(scores, labels), options, NULL);
}

static NDArray *softmax_cross_entropy_compose(const Composition *self) {
    return self->shape.ndim == 2 ? nd_sum(plain_cross_entropy(self->data, self->inputs[1], 1))
                                 : REFUSE(ND_ERROR_SHAPE, "data must be (batch, classes), not %s",
                                          SHAPE_TEXT(&self->shape));
}

COMPOSED_OPERATOR(softmax_cross_entropy, "", "data label", "The sum of cross_entropy over rows.",
                  .accepts = ACCEPTS_FLOATS, .traits = WIDENS, .index_inputs = SECOND_INPUT);

NDArray *(nd_softmax_cross_entropy)(NDArray *data, NDArray *label, const NDOptions *options) {
    return operator_call(&softmax_cross_entropy_operator, ND_LIST(data, label), options, NULL);
}

static NDArray *targets_of(const Composition *self) {
    NDShape shape = nd_shape(self->inputs[1]);
    return shape.ndim == 0 || shape_equal(&shape, &self->shape)
               ? self->inputs[1]
               : REFUSE(ND_ERROR_SHAPE, "the predictions have shape %s, but the targets have %s",
                        SHAPE_TEXT(&self->shape), SHAPE_TEXT(&shape));
}

/* Two terms that are never negative, so that nothing cancels when a prediction is sure. */
static NDArray *binary_cross_entropy_compose(const Composition *self) {
    const NDBinaryCrossEntropyOptions *options = self->parameters;
    NDArray *targets = targets_of(self);
    NDArray *positive = product_or_zero(targets, nd_softrelu(nd_negative(self->data)));
    NDArray *negative = product_or_zero(one_minus(targets), nd_softrelu(self->data));
    if (self->input_count > 2) {
        NDShape shape = nd_shape(self->inputs[2]);
        if (!shape_broadcasts_to(&shape, &self->shape)) {
            return REFUSE(ND_ERROR_SHAPE, "pos_weight of shape %s does not broadcast to %s",
                          SHAPE_TEXT(&shape), SHAPE_TEXT(&self->shape));
        }
        positive = product_or_zero(positive, self->inputs[2]);
    }
    return reduce_losses(nd_add(positive, negative), options->reduction);
}

static NDArray *errors_of(const Composition *self) {
    return nd_subtract(self->data, targets_of(self));
}

static NDArray *l1_loss_compose(const Composition *self) {
    const NDLossOptions *options = self->parameters;
    return reduce_losses(nd_abs(errors_of(self)), options->reduction);
}

static NDArray *l2_loss_compose(const Composition *self) {
    const NDLossOptions *options = self->parameters;
    return reduce_losses(nd_square(errors_of(self)), options->reduction);
}

static NDArray *huber(NDArray *errors, double delta) {
    NDArray *slope = nd_clip(errors, -delta, delta);
    return nd_multiply(slope, nd_subtract(errors, times(slope, 0.5)));
}

static NDArray *huber_loss_compose(const Composition *self) {
    const NDHuberOptions *options = self->parameters;
    return options->delta > 0
               ? reduce_losses(huber(errors_of(self), options->delta), options->reduction)
               : REFUSE(ND_ERROR_ARGUMENT, "delta must be positive, not %g", options->delta);
}

OPTIONS_SCHEMA(binary_schema, NDBinaryCrossEntropyOptions,
               KEYWORD("pos_weight", ARRAY, NDBinaryCrossEntropyOptions, pos_weight, "None",
                       "Multiplies the loss of the positive class."),
               REDUCTION_KEYWORD(NDBinaryCrossEntropyOptions));
OPTIONS_SCHEMA(loss_schema, NDLossOptions, REDUCTION_KEYWORD(NDLossOptions));
OPTIONS_SCHEMA(huber_schema, NDHuberOptions,
               KEYWORD("delta", DOUBLE, NDHuberOptions, delta, "1", "Where it turns linear."),
               REDUCTION_KEYWORD(NDHuberOptions));

#define LOSS(name, aliases, Options, keywords, inputs, help)                                       \
    COMPOSED_OPERATOR(name, aliases, inputs, help, .schema = &(keywords),                          \
                      .accepts = ACCEPTS_FLOATS, .traits = WIDENS);                                \
    NDArray *(nd_##name)(NDArray * predictions, NDArray * targets, const Options *options) {       \
        return operator_call(&name##_operator, ND_LIST(predictions, targets), options, NULL);      \
    }

LOSS(binary_cross_entropy, "", NDBinaryCrossEntropyOptions, binary_schema, "logits targets",
     "The cross-entropy of sigmoid(logits) with targets from 0 to 1, without overflow.")
LOSS(l1_loss, "", NDLossOptions, loss_schema, "predictions targets", "The absolute error.")
LOSS(l2_loss, "mse_loss", NDLossOptions, loss_schema, "predictions targets",
     "The squared error, not halved.")
LOSS(huber_loss, "", NDHuberOptions, huber_schema, "predictions targets",
     "Half the squared error up to delta, and delta * (|error| - delta / 2) beyond.")

typedef struct SmoothL1 {
    NDOptions options;
    double scalar;
} SmoothL1;

static NDArray *smooth_l1_compose(const Composition *self) {
    double scalar = ((const SmoothL1 *)self->parameters)->scalar;
    double squared = scalar * scalar;
    return isnormal(squared)
               ? times(huber(self->data, 1 / squared), squared)
               : REFUSE(ND_ERROR_ARGUMENT, "scalar must be finite and not 0, but is %g", scalar);
}

SCHEMA(smooth_l1_schema, NDOptions, SmoothL1, (.options = {ND_DEFAULTS(NDOptions)}, .scalar = 1),
       KEYWORD("scalar", DOUBLE, SmoothL1, scalar, "1", "The larger, the sharper."));
COMPOSED_OPERATOR(smooth_l1, "", "data",
                  "(scalar * x)^2 / 2 up to |x| = 1 / scalar^2, and with slope 1 beyond.",
                  .schema = &smooth_l1_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS);

NDArray *(nd_smooth_l1)(NDArray *data, double scalar, const NDOptions *options) {
    return operator_call(&smooth_l1_operator, ND_LIST(data), options,
                         &(SmoothL1){.scalar = scalar});
}

const Operator *const loss_operators[] = {
    &cross_entropy_operator,
    &softmax_cross_entropy_operator,
    &binary_cross_entropy_operator,
    &l1_loss_operator,
    &l2_loss_operator,
    &huber_loss_operator,
    &smooth_l1_operator,
    NULL,
};
