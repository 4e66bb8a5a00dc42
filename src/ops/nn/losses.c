/* The losses. */
#include "ops/nn/layer.h"
#include <math.h>

#define REDUCTION_KEYWORD(Options)                                                                 \
    KEYWORD(Options, reduction, "A loss for each, or one for all.", CHOICES("none mean sum"))

static Array *reduce_losses(Array *losses, NDReduction reduction) {
    if (reduction == ND_REDUCTION_NONE) {
        return losses;
    }
    return reduction == ND_REDUCTION_MEAN ? op_mean(losses) : op_sum(losses);
}

/* A label with a fraction is never the ignored one, and so fails like any other. */
static Array *is_not(Array *labels, int64_t ignored) {
    Array *differs = op_not_equal(op_cast(labels, ND_INT64), op_scalar(ignored));
    if (labels == NULL || !dtype_is_float(dtype_of(labels))) {
        return differs;
    }
    Array *plain = op_detach(labels);
    return op_logical_or(differs, op_cast(op_not_equal(plain, op_trunc(plain)), ND_INT64));
}

/* Gives the loss of each label, whichever are ignored. */
typedef Array *LabelLosses(const Composition *self, Array *labels);

static Array *reduce_label_losses(const Composition *self, LabelLosses *losses_of, Array *labels,
                                  const NDCrossEntropyOptions *options) {
    if (!check_probability("label_smoothing", options->label_smoothing)) {
        return NULL;
    }
    if (options->ignore_label == ND_NONE) {
        return reduce_losses(losses_of(self, labels), options->reduction);
    }
    Array *counts = is_not(labels, options->ignore_label);
    Array *losses = losses_of(self, choose(counts, labels, op_scalar(0)));
    losses = choose(counts, losses, op_scalar(0));
    if (options->reduction != ND_REDUCTION_MEAN) {
        return reduce_losses(losses, options->reduction);
    }
    return op_divide(op_sum(losses),
                     op_maximum(op_sum(op_cast(counts, self->dtype)), op_scalar(1)));
}

static Array *losses_of_scores(const Composition *self, Array *labels) {
    const NDCrossEntropyOptions *options = self->parameters;
    return smoothed_cross_entropy(self->data, labels, options->axis, options->label_smoothing);
}

static Array *cross_entropy_compose(const Composition *self) {
    return reduce_label_losses(self, losses_of_scores, self->inputs[1], self->parameters);
}

#define LABEL_KEYWORDS(Options)                                                                    \
    KEYWORD(Options, label_smoothing,                                                              \
            "The share of each target that is spread over all classes."),                          \
        KEYWORD(Options, ignore_label, "Has loss 0, and does not count in the mean."),             \
        REDUCTION_KEYWORD(Options)

OPTIONS_SCHEMA(cross_entropy_schema, NDCrossEntropyOptions,
               KEYWORD(NDCrossEntropyOptions, axis, "The axis of the classes."),
               LABEL_KEYWORDS(NDCrossEntropyOptions));
COMPOSITE(cross_entropy, "", "scores labels",
          "-log_softmax(scores)[label], for each label. A label out of range fails the result.",
          .schema = &cross_entropy_schema, .accepts = ACCEPTS_FLOATS,
          .traits = WIDENS | AUTOCAST_WIDE, ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
          EXAMPLE("x, i", "x, i"));
PUBLIC_BINARY(cross_entropy, NDCrossEntropyOptions)

static Array *losses_of_dense_layer(const Composition *self, Array *labels) {
    const NDLinearCrossEntropyOptions *options = self->parameters;
    return dense_cross_entropy(self->data, self->inputs[1],
                               self->input_count > 3 ? self->inputs[3] : NULL, labels,
                               options->label_smoothing);
}

static Array *linear_cross_entropy_compose(const Composition *self) {
    const NDLinearCrossEntropyOptions *given = self->parameters;
    NDCrossEntropyOptions options = {.reduction = given->reduction,
                                     .label_smoothing = given->label_smoothing,
                                     .ignore_label = given->ignore_label};
    return reduce_label_losses(self, losses_of_dense_layer, self->inputs[2], &options);
}

OPTIONS_SCHEMA(linear_schema, NDLinearCrossEntropyOptions,
               KEYWORD(NDLinearCrossEntropyOptions, bias, "Shape (classes,)."),
               LABEL_KEYWORDS(NDLinearCrossEntropyOptions));
COMPOSITE(linear_cross_entropy, "", "data weight labels",
          "The cross_entropy of a dense layer's scores, which are never all in memory at once.",
          .schema = &linear_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE,
          .weights = 1U << 1, ROLES([2] = ND_ROLE_INDEX), EXAMPLE("x, x, i", "x, x, i"));
PUBLIC_TERNARY(linear_cross_entropy, NDLinearCrossEntropyOptions)

static Array *softmax_cross_entropy_compose(const Composition *self) {
    return self->shape.ndim == 2 ? op_sum(plain_cross_entropy(self->data, self->inputs[1], 1))
                                 : REFUSE(ND_ERROR_SHAPE, "data must be (batch, classes), not %s",
                                          SHAPE_TEXT(&self->shape));
}

COMPOSITE(softmax_cross_entropy, "", "data label", "The sum of cross_entropy over rows.",
          .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE,
          ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX), EXAMPLE("x, i", "x, i"));
PUBLIC_BINARY(softmax_cross_entropy, NDOptions)

static Array *targets_of(const Composition *self) {
    NDShape shape = shape_of(self->inputs[1]);
    return shape.ndim == 0 || shape_equal(&shape, &self->shape)
               ? self->inputs[1]
               : REFUSE(ND_ERROR_SHAPE, "the predictions have shape %s, but the targets have %s",
                        SHAPE_TEXT(&self->shape), SHAPE_TEXT(&shape));
}

/* Two terms that are never negative, so that nothing cancels when a prediction is sure. */
static Array *binary_cross_entropy_compose(const Composition *self) {
    const NDBinaryCrossEntropyOptions *options = self->parameters;
    Array *targets = targets_of(self);
    Array *positive = product_or_zero(targets, op_softrelu(op_negative(self->data)));
    Array *negative = product_or_zero(one_minus(targets), op_softrelu(self->data));
    if (self->input_count > 2) {
        NDShape shape = shape_of(self->inputs[2]);
        if (!shape_broadcasts_to(&shape, &self->shape)) {
            return REFUSE(ND_ERROR_SHAPE, "pos_weight of shape %s does not broadcast to %s",
                          SHAPE_TEXT(&shape), SHAPE_TEXT(&self->shape));
        }
        positive = product_or_zero(positive, self->inputs[2]);
    }
    return reduce_losses(op_add(positive, negative), options->reduction);
}

static Array *errors_of(const Composition *self) {
    return op_subtract(self->data, targets_of(self));
}

static Array *l1_loss_compose(const Composition *self) {
    const NDLossOptions *options = self->parameters;
    return reduce_losses(op_abs(errors_of(self)), options->reduction);
}

static Array *l2_loss_compose(const Composition *self) {
    const NDLossOptions *options = self->parameters;
    return reduce_losses(op_square(errors_of(self)), options->reduction);
}

static Array *huber(Array *errors, double delta) {
    Array *slope = op_clip(errors, -delta, delta);
    return op_multiply(slope, op_subtract(errors, times(slope, 0.5)));
}

static Array *huber_loss_compose(const Composition *self) {
    const NDHuberOptions *options = self->parameters;
    return options->delta > 0
               ? reduce_losses(huber(errors_of(self), options->delta), options->reduction)
               : REFUSE(ND_ERROR_ARGUMENT, "delta must be positive, not %g", options->delta);
}

OPTIONS_SCHEMA(binary_schema, NDBinaryCrossEntropyOptions,
               KEYWORD(NDBinaryCrossEntropyOptions, pos_weight,
                       "Multiplies the loss of the positive class."),
               REDUCTION_KEYWORD(NDBinaryCrossEntropyOptions));
OPTIONS_SCHEMA(loss_schema, NDLossOptions, REDUCTION_KEYWORD(NDLossOptions));
OPTIONS_SCHEMA(huber_schema, NDHuberOptions,
               KEYWORD(NDHuberOptions, delta, "Where it turns linear."),
               REDUCTION_KEYWORD(NDHuberOptions));

#define TWO_ARRAYS EXAMPLE("x, x + 1", "x, nd_add(x, nd_scalar(1))")
#define LOSS(name, aliases, Options, keywords, inputs, help, example)                              \
    COMPOSITE(name, aliases, inputs, help, example, .schema = &(keywords),                         \
              .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE);                        \
    PUBLIC_BINARY(name, Options)

LOSS(binary_cross_entropy, "", NDBinaryCrossEntropyOptions, binary_schema, "logits targets",
     "The cross-entropy of sigmoid(logits) with targets from 0 to 1, without overflow.",
     EXAMPLE("-i, i, reduction='mean'", "nd_negative(i), i, .reduction = ND_REDUCTION_MEAN"))
LOSS(l1_loss, "", NDLossOptions, loss_schema, "predictions targets", "The absolute error.",
     TWO_ARRAYS)
LOSS(l2_loss, "mse_loss", NDLossOptions, loss_schema, "predictions targets",
     "The squared error, not halved.", TWO_ARRAYS)
LOSS(huber_loss, "", NDHuberOptions, huber_schema, "predictions targets",
     "Half the squared error up to delta, and delta * (|error| - delta / 2) beyond.", TWO_ARRAYS)

typedef struct SmoothL1 {
    NDOptions options;
    double scalar;
} SmoothL1;

static Array *smooth_l1_compose(const Composition *self) {
    double scalar = ((const SmoothL1 *)self->parameters)->scalar;
    double squared = scalar * scalar;
    return isnormal(squared)
               ? times(huber(self->data, 1 / squared), squared)
               : REFUSE(ND_ERROR_ARGUMENT, "scalar must be finite and not 0, but is %g", scalar);
}

SCHEMA(smooth_l1_schema, NDOptions, SmoothL1, (.options = {ND_DEFAULTS(NDOptions)}, .scalar = 1),
       KEYWORD(SmoothL1, scalar, "The larger, the sharper."));
COMPOSITE(smooth_l1, "", "data",
          "(scalar * x)^2 / 2 up to |x| = 1 / scalar^2, and with slope 1 beyond.",
          .schema = &smooth_l1_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE,
          EXAMPLE("x, scalar=0.5", "x, 0.5"));

NDArray *(nd_smooth_l1)(NDArray *data, double scalar, const NDOptions *options) {
    return operator_call(&smooth_l1_operator, ND_LIST(data), options,
                         &(SmoothL1){.scalar = scalar});
}
