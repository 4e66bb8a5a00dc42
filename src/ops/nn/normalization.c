/* The normalisation layers that treat each sample alone. */
#include "ops/nn/normalization.h"

#include <inttypes.h>
#include <math.h>

bool check_has_channels(const Composition *self) {
    return self->shape.ndim >= 2 ||
           FAIL(ND_ERROR_SHAPE, "data must be (batch, channels, ...), not %s",
                SHAPE_TEXT(&self->shape));
}

typedef struct LayerNorm {
    NDLayerNormOptions options;
    bool output_mean_var;
} LayerNorm;

static Array *layer_norm_compose(const Composition *self) {
    const LayerNorm *given = self->parameters;
    int axis = 0;
    if (!axis_resolve(given->options.axis, self->shape.ndim, &axis)) {
        return NULL;
    }
    Array *gamma = per_channel("gamma", self->inputs[1], &self->shape, axis);
    Array *beta = per_channel("beta", self->inputs[2], &self->shape, axis);
    double eps = given->options.eps;
    Array *result = normalise(self->data, gamma, beta, axis, (NormaliseKernel){eps, true});
    if (given->output_mean_var) {
        Centred centred = centre(self->data, axis, false, eps);
        add_result(self, centred.mean);
        add_result(self, centred.spread);
    }
    return result;
}

PARAMETERS_SCHEMA(layer_norm_schema, NDLayerNormOptions, LayerNorm,
                  KEYWORD(NDLayerNormOptions, axis, "The axis to normalise."),
                  EPS_KEYWORD(NDLayerNormOptions),
                  STATISTICS_KEYWORD(LayerNorm, "sqrt(variance + eps)"));
COMPOSITE(layer_norm, "LayerNorm", "data gamma beta",
          "gamma * (x - mean) / sqrt(variance + eps) + beta, along one axis.",
          .schema = &layer_norm_schema, .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS,
          EXAMPLE("x, nd.ones(3), nd.zeros(3)", "x, nd_ones(ND_SHAPE(3)), nd_zeros(ND_SHAPE(3))"));
PUBLIC_TERNARY(layer_norm, NDLayerNormOptions)

static Array *rms_norm_compose(const Composition *self) {
    const NDRmsNormOptions *options = self->parameters;
    int axis = 0;
    if (!axis_resolve(options->axis, self->shape.ndim, &axis)) {
        return NULL;
    }
    Array *gamma = per_channel("gamma", self->inputs[1], &self->shape, axis);
    return normalise(self->data, gamma, op_scalar(0), axis, (NormaliseKernel){options->eps, false});
}

OPTIONS_SCHEMA(rms_norm_schema, NDRmsNormOptions,
               KEYWORD(NDRmsNormOptions, axis, "The axis to normalise."),
               EPS_KEYWORD(NDRmsNormOptions));
COMPOSITE(rms_norm, "", "data gamma", "gamma * x / sqrt(mean(x^2) + eps), along one axis.",
          .schema = &rms_norm_schema, .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS,
          EXAMPLE("x, nd.ones(3)", "x, nd_ones(ND_SHAPE(3))"));
PUBLIC_BINARY(rms_norm, NDRmsNormOptions)

typedef struct GroupNorm {
    NDGroupNormOptions options;
    int64_t groups;
} GroupNorm;

static Array *per_channel_or_group(const Composition *self, int input, const NormKernel *norm) {
    Array *values = self->inputs[input];
    if (norm->members != 1 && nd_shape_equal(shape_of(values), ND_SHAPE(norm->groups))) {
        values = broadcast_exactly(view_with_new_axis(values, 1),
                                   &ND_SHAPE(norm->groups, norm->members));
        values = reshape_exactly(values, &ND_SHAPE(self->shape.dims[1]));
    }
    return per_channel(input == 1 ? "gamma" : "beta", values, &self->shape, 1);
}

/* Gamma and beta are applied by a deferred formula, which fuses with the activation that follows.
 */
static Array *group_formula(const NormKernel *norm, Array *const *inputs) {
    NDShape shape = shape_of(inputs[0]);
    NDShape rows = ND_SHAPE(norm->samples, norm->groups, norm->members * norm->run);
    Array *standard =
        normalise(reshape_exactly(inputs[0], &rows), op_scalar(1), op_scalar(0), 2, norm->formula);
    return op_add(op_multiply(reshape_exactly(standard, &shape), inputs[1]), inputs[2]);
}

static Array *groups_unfused(const Composition *self) {
    return group_formula(self->parameters, self->inputs);
}

static Array *groups_produce(const Call *call, const Signature *result) {
    (void)result;
    TEMPORARIES;
    UNRECORDED;
    return array_retain(group_formula(call->parameters, call->inputs));
}

static void groups_backward(const Backward *step) {
    NDShape channels = line_along(input_shape(step, 0), 1);
    norm_passes_backward(step, step->parameters, &channels);
}

PRIVATE_OPERATOR(groups, "group_norm", "data gamma beta", .schema = PRIVATE_SCHEMA(NormKernel),
                 PRIMITIVE(.produce = groups_produce, .backward = groups_backward,
                           .always_saves = SAVES_EVERY_INPUT, .unfused = groups_unfused));

static Array *normalise_groups(const Composition *self, int64_t groups) {
    const int64_t *dims = self->shape.dims;
    if (!check_has_channels(self)) {
        return NULL;
    }
    if (groups < 1 || dims[1] % groups != 0) {
        return REFUSE(ND_ERROR_SHAPE, "the channels of %s cannot be split into %" PRId64 " groups",
                      SHAPE_TEXT(&self->shape), groups);
    }
    NormKernel norm = {{((const GroupNorm *)self->parameters)->options.eps, true},
                       dims[0],
                       groups,
                       dims[1] / groups,
                       shape_product(&self->shape, 2, self->shape.ndim)};
    Array *inputs[] = {self->data, per_channel_or_group(self, 1, &norm),
                       per_channel_or_group(self, 2, &norm)};
    return has_norm_passes(self->data) ? op_apply(&groups_operator, (Inputs){inputs, 3}, &norm)
                                       : group_formula(&norm, inputs);
}

static Array *group_norm_compose(const Composition *self) {
    return normalise_groups(self, ((const GroupNorm *)self->parameters)->groups);
}

static Array *instance_norm_compose(const Composition *self) {
    return normalise_groups(self, max_int64(self->shape.dims[1], 1));
}

SCHEMA(group_norm_schema, NDGroupNormOptions, GroupNorm,
       (.options = {ND_DEFAULTS(NDGroupNormOptions)}, .groups = 1),
       KEYWORD(GroupNorm, groups, "It must divide the channels.", NAMED("num_groups")),
       EPS_KEYWORD(NDGroupNormOptions));
PARAMETERS_SCHEMA(instance_norm_schema, NDGroupNormOptions, GroupNorm,
                  EPS_KEYWORD(NDGroupNormOptions));
SCHEMA(mxnet_instance_norm_schema, NDGroupNormOptions, GroupNorm,
       (.options = {ND_DEFAULTS(NDGroupNormOptions).eps = 1e-3}), EPS_KEYWORD(NDGroupNormOptions));

COMPOSITE(group_norm, "GroupNorm", "data gamma beta",
          "Normalises each group of channels of each sample. Gamma and beta have a number "
          "for each channel, or for each group.",
          .schema = &group_norm_schema, .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS,
          EXAMPLE("image, i, i, num_groups=1", "image, 1, i, i"));
COMPOSITE(instance_norm, "", "data gamma beta", "Normalises each channel of each sample.",
          .schema = &instance_norm_schema, .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS,
          EXAMPLE("image, i, i", "image, i, i"));

ALIAS_OF(instance_norm, InstanceNorm, "data gamma beta", "instance_norm, with MXNet's eps.",
         .schema = &mxnet_instance_norm_schema, .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS,
         .compose = instance_norm_compose, EXAMPLE("image, i, i", "image, i, i, .eps = 1e-3"));

NDArray *(nd_group_norm)(NDArray *data, int64_t num_groups, NDArray *gamma, NDArray *beta,
                         const NDGroupNormOptions *options) {
    return operator_call(&group_norm_operator, ND_LIST(data, gamma, beta), options,
                         &(GroupNorm){.groups = num_groups});
}

PUBLIC_TERNARY(instance_norm, NDGroupNormOptions)

static Array *l2_normalization_compose(const Composition *self) {
    const NDL2NormalizationOptions *options = self->parameters;
    if (!check_has_channels(self)) {
        return NULL;
    }
    int first = options->mode == ND_L2_SPATIAL ? 2 : 1;
    int end = options->mode == ND_L2_CHANNEL ? 2 : self->shape.ndim;
    NDShape rows =
        ND_SHAPE(shape_product(&self->shape, 0, first), shape_product(&self->shape, first, end),
                 shape_product(&self->shape, end, self->shape.ndim));
    Array *data = reshape_exactly(self->data, &rows);
    if (!check_not_negative("eps", options->eps)) {
        return NULL;
    }
    /* Neither step squares in float32, which would overflow from 2e19 on. */
    Array *length = op_norm(data, .axis = 1, .keepdims = true);
    length = op_hypot(length, op_scalar(sqrt(options->eps)));
    return reshape_exactly(op_divide(data, length), &self->shape);
}

OPTIONS_SCHEMA(l2_schema, NDL2NormalizationOptions,
               KEYWORD(NDL2NormalizationOptions, eps, "Is added under the root."),
               KEYWORD(NDL2NormalizationOptions, mode,
                       "Sum over all axes but the first, along axis 1, or over those after.",
                       CHOICES("instance channel spatial")));
COMPOSITE(l2_normalization, "L2Normalization", "data", "x / sqrt(sum(x^2) + eps).",
          .schema = &l2_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE);
PUBLIC_UNARY(l2_normalization, NDL2NormalizationOptions)
