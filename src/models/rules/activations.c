/* Activation functions, softmax and dropout. */
#include "models/rules/rules.h"

static double alpha_of(const NodeCall *self, double fallback) {
    return attribute_number(self->node, "alpha", fallback);
}

static NDArray *exponential_unit(NDArray *x, double alpha) {
    return nd_leaky_relu(x, .act_type = ND_LEAKY_ELU, .slope = alpha);
}

static NDArray *elu(NodeCall *self) {
    return exponential_unit(input_at(self, 0), alpha_of(self, 1));
}

static NDArray *selu(NodeCall *self) {
    return scaled(exponential_unit(input_at(self, 0), alpha_of(self, 1.67326319217681884765625)),
                  attribute_number(self->node, "gamma", 1.05070102214813232421875));
}

static NDArray *celu(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    double alpha = alpha_of(self, 1);
    NDArray *below = scaled(nd_expm1(scaled(nd_minimum(x, nd_scalar(0)), 1 / alpha)), alpha);
    return nd_add(nd_relu(x), below);
}

static NDArray *leaky_relu(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *slope = has_input(self, 1) ? input_at(self, 1) : nd_scalar(alpha_of(self, 0.01F));
    return selected(nd_lesser(x, nd_scalar(0)), nd_multiply(x, slope), x);
}

static NDArray *thresholded_relu(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    return selected(nd_greater(x, nd_scalar(alpha_of(self, 1))), x, nd_scalar(0));
}

static NDArray *shrink(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *is_kept = nd_greater(nd_abs(x), nd_scalar(attribute_number(self->node, "lambd", 0.5)));
    NDArray *bias = nd_multiply(nd_sign(x), nd_scalar(attribute_number(self->node, "bias", 0)));
    return selected(is_kept, nd_subtract(x, bias), nd_scalar(0));
}

static NDArray *hard_sigmoid(NodeCall *self) {
    return nd_hard_sigmoid(input_at(self, 0), .alpha = alpha_of(self, 0.2F),
                           .beta = attribute_number(self->node, "beta", 0.5));
}

static NDArray *hard_swish(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    return nd_multiply(x, nd_hard_sigmoid(x, .alpha = 1.0 / 6));
}

static NDArray *mish(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    return nd_multiply(x, nd_tanh(nd_softrelu(x)));
}

/* With a second input, the activation is a gate for that. */
static NDArray *gated(NodeCall *self, NDArray *gate) {
    gate = has_input(self, 1) ? nd_multiply(gate, widened(input_at(self, 1))) : gate;
    return converted(gate, nd_dtype(input_at(self, 0)));
}

static NDArray *swish(NodeCall *self) {
    NDArray *x = widened(input_at(self, 0));
    return gated(self, nd_multiply(x, nd_sigmoid(scaled(x, alpha_of(self, 1)))));
}

/* (1 + tanh(y)) / 2 is sigmoid(2 y), which keeps its digits in the tail. */
static NDArray *gelu(NodeCall *self) {
    NDArray *x = widened(input_at(self, 0));
    if (!attribute_is(self->node, "approximate", "tanh")) {
        return gated(self, nd_gelu(x));
    }
    NDArray *cubic = nd_multiply(x, shifted(scaled(nd_square(x), 0.044715), 1));
    return gated(self, nd_multiply(x, nd_sigmoid(scaled(cubic, 2 * sqrt(M_2_PI)))));
}

enum {
    SOFTMAX,
    LOG_SOFTMAX,
    HARDMAX
};

static NDArray *along_one_axis(const NodeCall *self, NDArray *x, int axis) {
    if (self->node->rule->variant != HARDMAX) {
        return self->node->rule->variant == SOFTMAX ? nd_softmax(x, .axis = axis)
                                                    : nd_log_softmax(x, .axis = axis);
    }
    NDArray *best = nd_argmax(x, .axis = axis, .keepdims = true, .dtype = ND_INT64);
    return nd_cast(nd_equal(nd_iota(nd_shape(x), axis, .dtype = ND_INT64), best), nd_dtype(x));
}

/* Before opset 13, it is over every axis from that one on. */
static NDArray *softmax(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    bool is_old = self->node->opset < 13;
    int axis = axis_attribute(self, x, is_old ? 1 : -1);
    return is_old ? reshaped(along_one_axis(self, as_matrix(x, axis), 1), nd_shape(x))
                  : along_one_axis(self, x, axis);
}

/* The file says whether it trains, and the thread's mode does not. */
static NDArray *dropout(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    double ratio = input_integer(self, 2, 0) != 0 ? (double)input_number(self, 1, 0.5) : 0;
    NDArray *factors = nd_ones_like(x);
    if (ratio != 0) {
        factors = nd_dropout(factors, ratio, .mode = ND_DROPOUT_ALWAYS);
    }
    if (wants_output(self, 1)) {
        give_output(self, 1, self->node->opset < 10 ? factors : nd_cast(factors, ND_BOOL));
    }
    return ratio != 0 ? nd_multiply(x, factors) : x;
}

const Rule activation_rules[] = {
    {"Elu", elu, 1, 1, "alpha"},
    {"Selu", selu, 1, 1, "alpha gamma"},
    {"Celu", celu, 1, 1, "alpha"},
    {"LeakyRelu", leaky_relu, 1, 1, "alpha"},
    {"PRelu", leaky_relu, 2, 2, ""},
    {"ThresholdedRelu", thresholded_relu, 1, 1, "alpha"},
    {"Shrink", shrink, 1, 1, "bias lambd"},
    {"HardSigmoid", hard_sigmoid, 1, 1, "alpha beta"},
    {"HardSwish", hard_swish, 1, 1, ""},
    {"Mish", mish, 1, 1, ""},
    {"Swish", swish, 1, 1, "alpha"},
    {"SwiGLU", swish, 2, 2, "alpha"},
    {"Gelu", gelu, 1, 1, "approximate=none|tanh"},
    {"GeGLU", gelu, 2, 2, "approximate=none|tanh"},
    {"Softmax", softmax, 1, 1, "axis", .variant = SOFTMAX},
    {"LogSoftmax", softmax, 1, 1, "axis", .variant = LOG_SOFTMAX},
    {"Hardmax", softmax, 1, 1, "axis", .variant = HARDMAX},
    {"Dropout", dropout, 1, 3, "ratio seed", INPUT(1) | INPUT(2), .more_outputs = 1,
     .is_impure = true},
    {0},
};
