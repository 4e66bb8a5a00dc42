/* Reductions and running totals. Unlike ours, they keep an integer's dtype. */
#include "models/rules/rules.h"

typedef enum Reduction {
    SUM,
    MEAN,
    PRODUCT,
    MAXIMUM,
    MINIMUM,
    L1,
    L2,
    SUM_OF_SQUARES,
    LOG_SUM,
    LOG_SUM_EXP
} Reduction;

typedef NDArray *Reduce(NDArray *x, const NDReduceOptions *options);

/* The axes stay, with an extent of 1. With no axes, nothing is reduced. */
static NDArray *over(Reduce *reduce, NDArray *x, NDAxes axes) {
    NDReduceOptions options = {ND_DEFAULTS(NDReduceOptions).axes = axes, .keepdims = true};
    return axes.count > 0 ? reduce(x, &options) : x;
}

/* Of no elements, it is the value that any element would replace. */
static NDArray *extreme(NDArray *x, NDAxes axes, bool is_greatest) {
    NDDType dtype = nd_dtype(x);
    if (nd_size(x) != 0 || axes.count == 0) {
        return over(is_greatest ? nd_max : nd_min, x, axes);
    }
    Number highest = dtype_is_float(dtype) ? INFINITY : (Number)dtype_exact_limit(dtype);
    return nd_full(nd_shape(over(nd_sum, x, axes)), is_greatest ? lowest_of(dtype) : highest,
                   .dtype = dtype);
}

static NDArray *as_float(NDArray *x) {
    NDDType dtype = nd_dtype(x);
    return dtype == ND_DTYPE_INVALID || dtype_is_float(dtype) ? widened(x) : nd_cast(x, ND_FLOAT64);
}

static NDArray *reduced(Reduction kind, NDArray *x, NDAxes axes) {
    switch (kind) {
    case SUM:
        return over(nd_sum, x, axes);
    case MEAN:
        return over(nd_mean, as_float(x), axes);
    case PRODUCT:
        return over(nd_prod, x, axes);
    case MAXIMUM:
    case MINIMUM:
        return extreme(x, axes, kind == MAXIMUM);
    case L1:
        return over(nd_sum, nd_abs(x), axes);
    case L2:
        return axes.count > 0 ? nd_norm(as_float(x), .axes = axes, .keepdims = true) : nd_abs(x);
    case SUM_OF_SQUARES:
        return over(nd_sum, nd_square(widened(x)), axes);
    case LOG_SUM:
        return nd_log(over(nd_sum, as_float(x), axes));
    default:
        return nd_size(x) != 0 ? over(nd_logsumexp, as_float(x), axes) : extreme(x, axes, true);
    }
}

static NDArray *unless_kept(const NodeCall *self, NDArray *result, NDAxes axes) {
    AxisSet set = 0;
    NDShape shape = nd_shape(result);
    if (attribute_integer(self->node, "keepdims", 1) != 0 || result == NULL ||
        !axes_resolve(&axes, shape.ndim, &set)) {
        return result;
    }
    for (int axis = shape.ndim - 1; axis >= 0; axis--) {
        shape = axis_set_has(set, axis) ? shape_without_axis(&shape, axis) : shape;
    }
    return reshaped(result, shape);
}

static NDArray *reduce(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDAxes axes = axes_from(listed(self, "axes", 1), rank_of(x));
    if (axes.count == 0 && attribute_integer(self->node, "noop_with_empty_axes", 0) == 0) {
        axes = (NDAxes){rank_of(x), {0, 1, 2, 3, 4, 5, 6, 7}};
    }
    NDArray *result = reduced((Reduction)self->node->rule->variant, x, axes);
    return unless_kept(self, converted(result, nd_dtype(x)), axes);
}

static NDArray *reversed(NDArray *x, int axis) {
    return sliced(x, axis, ND_NONE, ND_NONE, -1);
}

static NDArray *position_of_extreme(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int axis = axis_attribute(self, x, 0);
    bool takes_last = attribute_integer(self->node, "select_last_index", 0) != 0;
    NDArgmaxOptions options = {ND_DEFAULTS(NDArgmaxOptions).axis = axis, .keepdims = true,
                               .dtype = ND_INT64};
    NDArray *position = (self->node->rule->variant == MAXIMUM ? nd_argmax : nd_argmin)(
        takes_last ? reversed(x, axis) : x, &options);
    position = takes_last ? nd_subtract(nd_scalar(nd_shape(x).dims[axis] - 1), position) : position;
    return unless_kept(self, position, ND_AXES(axis));
}

static NDArray *running_total(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int axis = axis_within(input_integer(self, 1, 0), rank_of(x));
    bool is_product = self->node->rule->variant == PRODUCT;
    bool is_reversed = attribute_integer(self->node, "reverse", 0) != 0;
    x = is_reversed ? reversed(x, axis) : x;
    if (attribute_integer(self->node, "exclusive", 0) != 0 && nd_size(x) > 0) {
        x = padded(x, axis, 1, -1, is_product);
    }
    NDCumsumOptions options = {ND_DEFAULTS(NDCumsumOptions).axis = axis, .dtype = nd_dtype(x)};
    NDArray *totals = (is_product ? nd_cumprod : nd_cumsum)(x, &options);
    return is_reversed ? reversed(totals, axis) : totals;
}

/* Each round joins every prefix to the one that ends so far before it. */
static NDArray *running_log_sum_exp(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int axis = axis_attribute(self, x, 0);
    NDArray *totals = widened(x);
    for (int64_t span = 1; span < nd_shape(totals).dims[axis] && nd_size(x) > 0; span *= 2) {
        NDArray *earlier = padded(totals, axis, span, -span, -INFINITY);
        totals = nd_logsumexp(nd_stack(ND_LIST(totals, earlier), 0), .axis = 0);
    }
    return converted(totals, nd_dtype(x));
}

#define REDUCE(type, kind)                                                                         \
    { type, reduce, 1, 2, "axes keepdims noop_with_empty_axes", INPUT(1), .variant = (kind) }

const Rule reduction_rules[] = {
    REDUCE("ReduceSum", SUM),
    REDUCE("ReduceMean", MEAN),
    REDUCE("ReduceProd", PRODUCT),
    REDUCE("ReduceMax", MAXIMUM),
    REDUCE("ReduceMin", MINIMUM),
    REDUCE("ReduceL1", L1),
    REDUCE("ReduceL2", L2),
    REDUCE("ReduceSumSquare", SUM_OF_SQUARES),
    REDUCE("ReduceLogSum", LOG_SUM),
    REDUCE("ReduceLogSumExp", LOG_SUM_EXP),
    {"ArgMax", position_of_extreme, 1, 1, "axis keepdims select_last_index", .variant = MAXIMUM},
    {"ArgMin", position_of_extreme, 1, 1, "axis keepdims select_last_index", .variant = MINIMUM},
    {"CumSum", running_total, 2, 2, "exclusive reverse", INPUT(1), .variant = SUM},
    {"CumProd", running_total, 2, 2, "exclusive reverse", INPUT(1), .variant = PRODUCT},
    {"LogCumSumExp", running_log_sum_exp, 1, 1, "axis"},
    {0},
};
