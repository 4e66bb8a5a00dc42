/* The normalisation layers that treat each sample alone. */
#include "ops/nn/normalization.h"

#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ops/math/chain.h"
#include "ops/math/reduce.h"
#include <inttypes.h>
#include <math.h>

/* Two passes, since the mean of squares less the squared mean cancels. */
Centred centre(NDArray *data, int axis, bool exclude, double eps) {
    NDReduceOptions along = {ND_DEFAULTS(NDReduceOptions)};
    along.axis = axis;
    along.exclude = exclude;
    along.keepdims = true;
    Centred result = {.mean = (nd_mean)(data, &along)};
    result.deviations = nd_subtract(data, result.mean);
    result.root = root_mean_square(result.deviations, &along, 0);
    result.variance = nd_square(result.root);
    result.spread = nd_hypot(result.root, nd_scalar(sqrt(eps)));
    return result;
}

bool check_has_channels(const Composition *self) {
    return self->shape.ndim >= 2 ||
           FAIL(ND_ERROR_SHAPE, "data must be (batch, channels, ...), not %s",
                SHAPE_TEXT(&self->shape));
}

NDArray *with_statistics(const Composition *self, NDArray *result, NDArray *mean, NDArray *spread) {
    return compose_yield(self, result) && compose_yield(self, mean) ? spread : NULL;
}

typedef struct LayerNorm {
    NDLayerNormOptions options;
    bool gives_statistics;
} LayerNorm;

/* Of float32 or float64, with a gamma and a beta that broadcast against the data. */
typedef struct Normalise {
    NDOptions options;
    int axis;
    double eps;
} Normalise;

static NDArray *normalise(NDArray *data, NDArray *gamma, NDArray *beta, const Normalise *settings);

static Array *read_rows(Array *array, const NDShape *shape, int axis) {
    OWNED Array *whole = array_read_broadcast(array, shape);
    return whole != NULL ? array_read_around(whole, axis) : NULL;
}

static bool normalise_write(const Call *call, Array *target) {
    const Normalise *settings = call->parameters;
    const NDShape *shape = array_shape(target);
    OWNED Array *data = read_rows(call->inputs[0], shape, settings->axis);
    OWNED Array *gamma = data != NULL ? read_rows(call->inputs[1], shape, settings->axis) : NULL;
    OWNED Array *beta = gamma != NULL ? read_rows(call->inputs[2], shape, settings->axis) : NULL;
    OWNED Array *rows = beta != NULL ? array_read_around(target, settings->axis) : NULL;
    Kernel kernel = {.kind = KERNEL_NORMALISE, .normalise = {settings->eps}};
    return rows != NULL && launch_kernel(&kernel, (Array *[]){data, gamma, beta}, 3, rows);
}

/* The statistics are found again, so the tape keeps only the input, and higher orders follow. */
static NDArray *normalise_gradient(const Backward *step) {
    const Normalise *settings = step->parameters;
    if (step->input == 2) {
        return step->gradient;
    }
    if (step->input == 1) {
        return chain(step->gradient,
                     normalise(step->inputs[0], nd_scalar(1), nd_scalar(0), settings));
    }
    int axis = settings->axis;
    Centred centred = centre(step->inputs[0], axis, false, settings->eps);
    NDArray *inverse = nd_reciprocal(centred.spread);
    NDArray *standard = nd_multiply(centred.deviations, inverse);
    NDArray *pull = chain(step->gradient, step->inputs[1]);
    NDArray *along = nd_mean(chain(pull, standard), .axis = axis, .keepdims = true);
    NDArray *stretch = chain(along, standard);
    NDArray *level = nd_subtract(pull, nd_mean(pull, .axis = axis, .keepdims = true));
    return chain(nd_subtract(level, stretch), inverse);
}

PARAMETERS_SCHEMA(normalise_schema, NDOptions, Normalise, NO_KEYWORDS);

static NDArray *normalise(NDArray *data, NDArray *gamma, NDArray *beta, const Normalise *settings) {
    static const Operator normalise_operator = {{"layer_norm", "", "", "data gamma beta", ""},
                                                &normalise_schema,
                                                .write = normalise_write,
                                                .gradient = normalise_gradient,
                                                .saves = {SAVES_BOTH, SAVES_FIRST}};
    return operator_call(&normalise_operator, ND_LIST(data, gamma, beta), NULL,
                         &(Normalise){.axis = settings->axis, .eps = settings->eps});
}

static NDArray *layer_norm_compose(const Composition *self) {
    const LayerNorm *given = self->parameters;
    int axis = 0;
    if (!axis_resolve(given->options.axis, self->shape.ndim, &axis)) {
        return NULL;
    }
    NDArray *gamma = per_channel("gamma", self->inputs[1], &self->shape, axis);
    NDArray *beta = per_channel("beta", self->inputs[2], &self->shape, axis);
    double eps = given->options.eps;
    NDArray *result =
        check_not_negative("eps", eps)
            ? normalise(self->data, gamma, beta, &(Normalise){.axis = axis, .eps = eps})
            : NULL;
    if (!given->gives_statistics) {
        return result;
    }
    Centred centred = centre(self->data, axis, false, eps);
    return with_statistics(self, result, centred.mean, centred.spread);
}

PARAMETERS_SCHEMA(layer_norm_schema, NDLayerNormOptions, LayerNorm,
                  KEYWORD("axis", INT, LayerNorm, options.axis, "-1", "The axis to normalise."),
                  EPS_KEYWORD(LayerNorm, "1e-5"),
                  STATISTICS_KEYWORD(LayerNorm, "sqrt(variance + eps)"));
COMPOSED_OPERATOR(layer_norm, "LayerNorm", "data gamma beta",
                  "gamma * (x - mean) / sqrt(variance + eps) + beta, along one axis.",
                  .schema = &layer_norm_schema, .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS);

NDArray *(nd_layer_norm)(NDArray *data, NDArray *gamma, NDArray *beta,
                         const NDLayerNormOptions *options) {
    return operator_call(&layer_norm_operator, ND_LIST(data, gamma, beta), options, NULL);
}

typedef struct GroupNorm {
    NDGroupNormOptions options;
    int64_t groups;
} GroupNorm;

/* In a shape that broadcasts against (batch, groups, channels of a group, the rest). */
static NDArray *per_channel_or_group(const Composition *self, int input, const NDShape *grouped) {
    NDArray *values = self->inputs[input];
    int64_t groups = grouped->dims[1];
    if (nd_shape_equal(nd_shape(values), ND_SHAPE(groups))) {
        return reshape_exactly(values, &ND_SHAPE(groups, 1, 1));
    }
    values = per_channel(input == 1 ? "gamma" : "beta", values, &self->shape, 1);
    return nd_shape(values).ndim > 0
               ? reshape_exactly(values, &ND_SHAPE(groups, grouped->dims[2], 1))
               : values;
}

static NDArray *normalise_groups(const Composition *self, int64_t groups) {
    const int64_t *dims = self->shape.dims;
    if (!check_has_channels(self)) {
        return NULL;
    }
    if (groups < 1 || dims[1] % groups != 0) {
        return REFUSE(ND_ERROR_SHAPE, "the channels of %s cannot be split into %" PRId64 " groups",
                      SHAPE_TEXT(&self->shape), groups);
    }
    int64_t rest = shape_product(&self->shape, 2, self->shape.ndim);
    NDShape grouped = ND_SHAPE(dims[0], groups, dims[1] / groups, rest);
    NDShape rows = ND_SHAPE(dims[0], groups, 1, grouped.dims[2] * rest);
    NDArray *gamma = per_channel_or_group(self, 1, &grouped);
    NDArray *beta = per_channel_or_group(self, 2, &grouped);
    double eps = ((const GroupNorm *)self->parameters)->options.eps;
    if (!check_not_negative("eps", eps)) {
        return NULL;
    }
    NDArray *standard = normalise(reshape_exactly(self->data, &rows), nd_scalar(1), nd_scalar(0),
                                  &(Normalise){.axis = 3, .eps = eps});
    NDArray *scaled = nd_multiply(reshape_exactly(standard, &grouped), gamma);
    return reshape_exactly(nd_add(scaled, beta), &self->shape);
}

static NDArray *group_norm_compose(const Composition *self) {
    return normalise_groups(self, ((const GroupNorm *)self->parameters)->groups);
}

static NDArray *instance_norm_compose(const Composition *self) {
    return normalise_groups(self, max_int64(self->shape.dims[1], 1));
}

SCHEMA(group_norm_schema, NDGroupNormOptions, GroupNorm,
       (.options = {ND_DEFAULTS(NDGroupNormOptions)}, .groups = 1),
       KEYWORD("num_groups", INT64, GroupNorm, groups, "1", "It must divide the channels."),
       EPS_KEYWORD(GroupNorm, "1e-5"));
PARAMETERS_SCHEMA(instance_norm_schema, NDGroupNormOptions, GroupNorm,
                  EPS_KEYWORD(GroupNorm, "1e-5"));
SCHEMA(mxnet_instance_norm_schema, NDGroupNormOptions, GroupNorm,
       (.options = {sizeof(NDGroupNormOptions), ND_HERE, ND_ABSENT, 1e-3}),
       EPS_KEYWORD(GroupNorm, "1e-3"));

COMPOSED_OPERATOR(group_norm, "GroupNorm", "data gamma beta",
                  "Normalises each group of channels of each sample. Gamma and beta have a number "
                  "for each channel, or for each group.",
                  .schema = &group_norm_schema, .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS);
COMPOSED_OPERATOR(instance_norm, "", "data gamma beta", "Normalises each channel of each sample.",
                  .schema = &instance_norm_schema, .accepts = ACCEPTS_FLOATS,
                  .traits = NORM_TRAITS);

static const Operator mxnet_instance_norm_operator = {
    {"InstanceNorm", "nd_instance_norm", "", "data gamma beta", "instance_norm, with MXNet's eps."},
    &mxnet_instance_norm_schema,
    .accepts = ACCEPTS_FLOATS,
    .traits = NORM_TRAITS,
    .compose = instance_norm_compose,
};

NDArray *(nd_group_norm)(NDArray *data, int64_t num_groups, NDArray *gamma, NDArray *beta,
                         const NDGroupNormOptions *options) {
    return operator_call(&group_norm_operator, ND_LIST(data, gamma, beta), options,
                         &(GroupNorm){.groups = num_groups});
}

NDArray *(nd_instance_norm)(NDArray *data, NDArray *gamma, NDArray *beta,
                            const NDGroupNormOptions *options) {
    return operator_call(&instance_norm_operator, ND_LIST(data, gamma, beta), options, NULL);
}

static NDArray *l2_normalization_compose(const Composition *self) {
    const NDL2NormalizationOptions *options = self->parameters;
    if (!check_has_channels(self)) {
        return NULL;
    }
    int first = options->mode == ND_L2_SPATIAL ? 2 : 1;
    int end = options->mode == ND_L2_CHANNEL ? 2 : self->shape.ndim;
    NDShape rows =
        ND_SHAPE(shape_product(&self->shape, 0, first), shape_product(&self->shape, first, end),
                 shape_product(&self->shape, end, self->shape.ndim));
    NDArray *data = reshape_exactly(self->data, &rows);
    if (!check_not_negative("eps", options->eps)) {
        return NULL;
    }
    /* Neither step squares in float32, which would overflow from 2e19 on. */
    NDArray *length = nd_norm(data, .axis = 1, .keepdims = true);
    length = nd_hypot(length, nd_scalar(sqrt(options->eps)));
    return reshape_exactly(nd_divide(data, length), &self->shape);
}

OPTIONS_SCHEMA(
    l2_schema, NDL2NormalizationOptions,
    KEYWORD("eps", DOUBLE, NDL2NormalizationOptions, eps, "1e-10", "Is added under the root."),
    CHOICE_KEYWORD("mode", "instance channel spatial", NDL2NormalizationOptions, mode, "'instance'",
                   "Sum over all axes but the first, along axis 1, or over those after."));
COMPOSED_OPERATOR(l2_normalization, "L2Normalization", "data", "x / sqrt(sum(x^2) + eps).",
                  .schema = &l2_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS);

NDArray *(nd_l2_normalization)(NDArray *data, const NDL2NormalizationOptions *options) {
    return operator_call(&l2_normalization_operator, ND_LIST(data), options, NULL);
}

const Operator *const normalization_operators[] = {
    &layer_norm_operator,          &group_norm_operator,       &instance_norm_operator,
    &mxnet_instance_norm_operator, &l2_normalization_operator, NULL,
};
