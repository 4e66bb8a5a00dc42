/* Activation functions that are formulas of other operators. Those with a gradient of their own
 * make one entry on the tape, and save only their input. */
#include "dispatch/composite.h"
#include "ops/math/chain.h"
#include <math.h>

static NDArray *normal_distribution(NDArray *x) {
    return times(nd_erfc(times(x, -M_SQRT1_2)), 0.5);
}

static NDArray *normal_density(NDArray *x) {
    return times(nd_exp(times(nd_square(x), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
}

static NDArray *silu_slope(NDArray *x) {
    NDArray *gate = nd_sigmoid(x);
    return product_or_zero(gate, plus(product_or_zero(x, one_minus(gate)), 1));
}

static NDArray *soft_sign(NDArray *x) {
    return choose(nd_isinf(x), nd_sign(x), nd_divide(x, plus(nd_abs(x), 1)));
}

/* ROW(name, aliases, help, value, slope) */
/* clang-format off */
#define ACTIVATIONS(ROW)                                                                           \
    ROW(softsign, "", "x / (1 + |x|).", soft_sign(x),                                              \
        nd_reciprocal(nd_square(plus(nd_abs(x), 1))))                                              \
    ROW(softrelu, "softplus", "log(1 + exp(x)), without overflow.",                                \
        nd_add(nd_relu(x), nd_log1p(nd_exp(nd_negative(nd_abs(x))))), nd_sigmoid(x))               \
    ROW(gelu, "", "x times the normal distribution function at x.",                                \
        product_or_zero(x, normal_distribution(x)),                                                \
        nd_add(normal_distribution(x), product_or_zero(x, normal_density(x))))                     \
    ROW(silu, "", "x * sigmoid(x).", product_or_zero(x, nd_sigmoid(x)), silu_slope(x))
/* clang-format on */

#define DEFINE_ACTIVATION(name, aliases, help, value, slope)                                       \
    static NDArray *name##_compose(const Composition *self) {                                      \
        NDArray *x = self->data;                                                                   \
        return value;                                                                              \
    }                                                                                              \
    static NDArray *name##_gradient(const Backward *step) {                                        \
        NDDType dtype = step->edges[0].dtype;                                                      \
        NDArray *x = as_dtype(step->inputs[0], dtype_widened(dtype));                              \
        return chain(step->gradient, as_dtype(slope, dtype));                                      \
    }                                                                                              \
    COMPOSED_OPERATOR(name, aliases, "data", help, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,    \
                      .gradient = name##_gradient, .saves = {SAVES_FIRST});                        \
    NDArray *(nd_##name)(NDArray * x, const NDOptions *options) {                                  \
        return operator_call(&name##_operator, ND_LIST(x), options, NULL);                         \
    }

ACTIVATIONS(DEFINE_ACTIVATION)

/* As in MXNet, the gradient is 0 at the corners, where that of clip is not. */
static NDArray *hard_sigmoid_compose(const Composition *self) {
    const NDHardSigmoidOptions *options = self->parameters;
    NDArray *line = plus(times(self->data, options->alpha), options->beta);
    NDArray *is_top = nd_greater_equal(line, nd_scalar(1));
    return choose(is_top, is_top, nd_relu(line));
}

OPTIONS_SCHEMA(hard_sigmoid_schema, NDHardSigmoidOptions,
               KEYWORD("alpha", DOUBLE, NDHardSigmoidOptions, alpha, "0.2", "The slope."),
               KEYWORD("beta", DOUBLE, NDHardSigmoidOptions, beta, "0.5", "The value at 0."));
COMPOSED_OPERATOR(hard_sigmoid, "", "data", "alpha * x + beta, held within [0, 1].",
                  .schema = &hard_sigmoid_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS);

NDArray *(nd_hard_sigmoid)(NDArray *x, const NDHardSigmoidOptions *options) {
    return operator_call(&hard_sigmoid_operator, ND_LIST(x), options, NULL);
}

typedef struct Activation {
    NDOptions options;
    NDActivationType type;
} Activation;

static NDArray *activation_compose(const Composition *self) {
    static NDArray *(*const functions[])(NDArray *, const NDOptions *) = {
        nd_relu, nd_sigmoid, nd_tanh, nd_softrelu, nd_softsign};
    return functions[((const Activation *)self->parameters)->type](self->data, NULL);
}

PARAMETERS_SCHEMA(activation_schema, NDOptions, Activation,
                  CHOICE_KEYWORD("act_type", "relu sigmoid tanh softrelu softsign", Activation,
                                 type, REQUIRED, "The function."));

static const Operator activation_operator = {
    {"Activation", "nd_activation", "", "data", "An activation function, chosen by name."},
    &activation_schema,
    .accepts = ACCEPTS_FLOATS,
    .compose = activation_compose,
};

NDArray *(nd_activation)(NDArray *x, NDActivationType act_type, const NDOptions *options) {
    return operator_call(&activation_operator, ND_LIST(x), options,
                         &(Activation){.type = act_type});
}

static NDArray *learned_slope(const Composition *self) {
    NDShape shape = nd_shape(self->inputs[1]);
    for (int axis = 2; axis < self->shape.ndim && nd_shape(self->inputs[1]).ndim == 1; axis++) {
        shape_append(&shape, 1);
    }
    if (!shape_broadcasts_to(&shape, &self->shape)) {
        NDShape given = nd_shape(self->inputs[1]);
        return REFUSE(ND_ERROR_SHAPE, "gamma of shape %s does not fit data of shape %s",
                      SHAPE_TEXT(&given), SHAPE_TEXT(&self->shape));
    }
    return reshape_exactly(self->inputs[1], &shape);
}

/* Held at 0 above, where exp could overflow and leave a NaN in the gradient. */
static NDArray *exponential_side(NDArray *x, double scale) {
    return times(nd_expm1(nd_minimum(x, nd_scalar(0))), scale);
}

static NDArray *randomly_sloped(NDArray *x, double lower, double upper) {
    if (!nd_is_training()) {
        return times(x, (lower + upper) / 2);
    }
    NDRandomKey key = random_key_for_rank((NDRandomKey){.is_given = false});
    return nd_multiply(x, nd_random_uniform_like(x, lower, upper, .key = key));
}

static NDArray *negative_side(const Composition *self, const NDLeakyReluOptions *options) {
    static const double selu_alpha = 1.6732632423543772;
    NDArray *x = self->data;
    switch (options->act_type) {
    case ND_LEAKY_PRELU:
        return product_or_zero(x, learned_slope(self));
    case ND_LEAKY_RRELU:
        return randomly_sloped(x, options->lower_bound, options->upper_bound);
    case ND_LEAKY_ELU:
        return exponential_side(x, options->slope);
    case ND_LEAKY_SELU:
        return exponential_side(x, selu_alpha);
    default:
        return product_or_zero(x, nd_scalar(options->slope));
    }
}

static NDArray *leaky_relu_compose(const Composition *self) {
    static const double selu_scale = 1.0507009873554805;
    const NDLeakyReluOptions *options = self->parameters;
    if ((options->act_type == ND_LEAKY_PRELU) != (self->input_count > 1)) {
        return REFUSE(ND_ERROR_ARGUMENT, "gamma and the act_type prelu go together");
    }
    if (options->act_type == ND_LEAKY_GELU) {
        return nd_gelu(self->data);
    }
    NDArray *y =
        choose(nd_greater(self->data, nd_scalar(0)), self->data, negative_side(self, options));
    return options->act_type == ND_LEAKY_SELU ? times(y, selu_scale) : y;
}

OPTIONS_SCHEMA(leaky_schema, NDLeakyReluOptions,
               KEYWORD("gamma", ARRAY, NDLeakyReluOptions, gamma, "None",
                       "The slopes of prelu. A vector lines up with axis 1."),
               CHOICE_KEYWORD("act_type", "leaky prelu rrelu elu selu gelu", NDLeakyReluOptions,
                              act_type, "'leaky'", "The function."),
               KEYWORD("slope", DOUBLE, NDLeakyReluOptions, slope, "0.25",
                       "The slope of leaky, or the scale of elu."),
               KEYWORD("lower_bound", DOUBLE, NDLeakyReluOptions, lower_bound, "0.125",
                       "The least slope of rrelu."),
               KEYWORD("upper_bound", DOUBLE, NDLeakyReluOptions, upper_bound, "0.334",
                       "The greatest."));

static const Operator leaky_relu_operator = {
    {"LeakyReLU", "nd_leaky_relu", "", "data", "A rectifier that lets something through below 0."},
    &leaky_schema,
    .accepts = ACCEPTS_FLOATS,
    .traits = WIDENS,
    .compose = leaky_relu_compose,
};

NDArray *(nd_leaky_relu)(NDArray *x, const NDLeakyReluOptions *options) {
    return operator_call(&leaky_relu_operator, ND_LIST(x), options, NULL);
}

const Operator *const activation_operators[] = {
    ACTIVATIONS(LIST_OPERATOR) & hard_sigmoid_operator,
    &activation_operator,
    &leaky_relu_operator,
    NULL,
};
