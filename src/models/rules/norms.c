/* Normalisation layers. */
#include "models/rules/rules.h"

static double epsilon_of(const NodeCall *self) {
    return attribute_number(self->node, "epsilon", 1e-5F);
}

static NDArray *as_statistic(NodeCall *self, size_t position, NDArray *x) {
    return converted(input_at(self, position), nd_dtype(widened(x)));
}

/* The file says whether it uses the batch's statistics. The moved averages are then outputs. */
static NDArray *batch_norm(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *mean = as_statistic(self, 3, x);
    NDArray *variance = as_statistic(self, 4, x);
    bool trains = self->node->opset < 14 ? self->node->outputs.count > 1
                                         : attribute_integer(self->node, "training_mode", 0) != 0;
    if (trains) {
        mean = nd_identity(nd_detach(mean));
        variance = nd_identity(nd_detach(variance));
    }
    ND_DETAIL_MODE(nd_is_recording(), trains);
    NDArray *y = nd_batch_norm(rank_of(x) == 1 ? with_axis(x, 1) : x, as_statistic(self, 1, x),
                               as_statistic(self, 2, x), mean, variance, .eps = epsilon_of(self),
                               .momentum = attribute_number(self->node, "momentum", 0.9F));
    give_output(self, 1, mean);
    give_output(self, 2, variance);
    return reshaped(y, nd_shape(x));
}

static NDArray *instance_norm(NodeCall *self) {
    return nd_instance_norm(input_at(self, 0), input_at(self, 1), input_at(self, 2),
                            .eps = epsilon_of(self));
}

static NDArray *group_norm(NodeCall *self) {
    return nd_group_norm(input_at(self, 0), attribute_integer(self->node, "num_groups", 0),
                         input_at(self, 1), input_at(self, 2), .eps = epsilon_of(self));
}

static void give_statistics(NodeCall *self, NDArray *x, int axis) {
    NDShape shape = nd_shape(x);
    for (int later = axis; later < shape.ndim; later++) {
        shape.dims[later] = 1;
    }
    NDDType dtype = attribute_dtype(self->node, "stash_type", ND_FLOAT32);
    NDMoments moments = nd_moments(widened(as_matrix(x, axis)), .axis = 1);
    NDArray *inverse = nd_rsqrt(shifted(moments.variance, epsilon_of(self)));
    give_output(self, 1, reshaped(converted(moments.mean, dtype), shape));
    give_output(self, 2, reshaped(converted(inverse, dtype), shape));
}

static NDArray *normalised_rows(const NodeCall *self, NDArray *x, NDArray *gamma, NDArray *beta) {
    return self->node->rule->variant != 0 ? nd_rms_norm(x, gamma, .eps = epsilon_of(self))
                                          : nd_layer_norm(x, gamma, beta, .eps = epsilon_of(self));
}

/* It is over every axis from that one on, and its scale and its bias may broadcast in any way. */
static NDArray *layer_norm(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *gamma = input_at(self, 1);
    NDArray *beta = has_input(self, 2) ? input_at(self, 2) : nd_scalar(0);
    NDShape shape = nd_shape(x);
    int axis = axis_attribute(self, x, -1);
    if (wants_output(self, 1) || wants_output(self, 2)) {
        give_statistics(self, x, axis);
    }
    NDShape row = ND_SHAPE(shape.dims[axis]);
    if (axis == shape.ndim - 1 && nd_dtype(gamma) == nd_dtype(x) &&
        nd_shape_equal(nd_shape(gamma), row) &&
        (!has_input(self, 2) || nd_shape_equal(nd_shape(beta), row))) {
        return normalised_rows(self, x, gamma, beta);
    }
    NDArray *plain = normalised_rows(self, as_matrix(x, axis), nd_scalar(1), nd_scalar(0));
    return nd_add(nd_multiply(converted(reshaped(plain, shape), nd_dtype(gamma)), gamma), beta);
}

static NDArray *lp_norm(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int64_t order = attribute_integer(self->node, "p", 2);
    NDArray *norm = nd_norm(x, .axis = axis_attribute(self, x, -1), .keepdims = true,
                            .ord = order == 1 || order == 2 ? (int)order : 0);
    return nd_divide(x, selected(norm, norm, nd_scalar(1)));
}

static NDArray *mean_variance_norm(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    const Attribute *given = attribute_find(self->node, "axes");
    NDAxes axes = given != NULL ? axes_from(given->integers, rank_of(x)) : ND_AXES(0, 2, 3);
    NDMoments moments = nd_moments(widened(x), .axes = axes, .keepdims = true);
    NDArray *spread =
        shifted(nd_sqrt(moments.variance), attribute_number(self->node, "epsilon", 1e-9));
    return converted(nd_divide(nd_subtract(widened(x), moments.mean), spread), nd_dtype(x));
}

/* An even window reaches one channel further ahead than back. */
static NDArray *response_norm(NodeCall *self) {
    const Node *node = self->node;
    NDArray *x = input_at(self, 0);
    int64_t size = attribute_integer(node, "size", 1);
    int64_t channels = nd_shape(x).dims[1];
    if (size < 1 || !check_rank("the input", x, 2, ND_MAX_AXES)) {
        return REFUSE(ND_ERROR_ARGUMENT, "the size must be positive");
    }
    int64_t back = min_int64((size - 1) / 2, channels);
    int64_t ahead = min_int64(size / 2, channels);
    NDArray *squares = padded(nd_square(widened(x)), 1, back, ahead, 0);
    NDArray *sums = sliced(squares, 1, 0, channels, 1);
    for (int64_t tap = 1; tap <= back + ahead && sums != NULL && nd_size(x) > 0; tap++) {
        sums = nd_add(sums, sliced(squares, 1, tap, tap + channels, 1));
    }
    NDArray *base = shifted(scaled(sums, attribute_number(node, "alpha", 1e-4F) / (double)size),
                            attribute_number(node, "bias", 1));
    NDArray *divisor = nd_power(base, nd_scalar(attribute_number(node, "beta", 0.75)));
    return converted(nd_divide(widened(x), divisor), nd_dtype(x));
}

const Rule norm_rules[] = {
    {"BatchNormalization", batch_norm, 5, 5, "epsilon momentum training_mode", .more_outputs = 2},
    {"InstanceNormalization", instance_norm, 3, 3, "epsilon"},
    {"GroupNormalization", group_norm, 3, 3, "epsilon num_groups stash_type"},
    {"LayerNormalization", layer_norm, 2, 3, "axis epsilon stash_type:dtype", .more_outputs = 2},
    {"RMSNormalization", layer_norm, 2, 2, "axis epsilon stash_type", .variant = 1},
    {"LpNormalization", lp_norm, 1, 1, "axis p"},
    {"MeanVarianceNormalization", mean_variance_norm, 1, 1, "axes epsilon"},
    {"LRN", response_norm, 1, 1, "alpha beta bias size"},
    {0},
};
