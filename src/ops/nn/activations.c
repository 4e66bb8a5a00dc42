/* Activation functions that are formulas of other operators. The first four are primitives, so that
 * they make one entry on the tape, and save only their input. */
#include "ops/nn/layer.h"
#include <math.h>

static Array *normal_distribution(Array *x) {
    return times(op_erfc(times(x, -M_SQRT1_2)), 0.5);
}

static Array *normal_density(Array *x) {
    return times(op_exp(times(op_square(x), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
}

static Array *silu_slope(Array *x) {
    Array *gate = op_sigmoid(x);
    return product_or_zero(gate, plus(product_or_zero(x, one_minus(gate)), 1));
}

static Array *soft_sign(Array *x) {
    return choose(op_isinf(x), op_sign(x), op_divide(x, plus(op_abs(x), 1)));
}

/* In its formulas, x has at least 32 bits. */
#define ACTIVATION(name, aliases, help, value, slope)                                              \
    static Array *name##_produce(const Call *call, const Signature *result) {                      \
        TEMPORARIES;                                                                               \
        UNRECORDED;                                                                                \
        Array *x = as_dtype(call->inputs[0], dtype_widened(result->dtype));                        \
        return array_retain(as_dtype(value, result->dtype));                                       \
    }                                                                                              \
    static void name##_backward(const Backward *step) {                                            \
        NDDType dtype = step->edges[0].dtype;                                                      \
        Array *x = as_dtype(step->inputs[0], dtype_widened(dtype));                                \
        step->shares[0] = chain(step->gradients[0], as_dtype(slope, dtype));                       \
    }                                                                                              \
    OPERATOR(name, aliases, "data", help, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,             \
             PRIMITIVE(.produce = name##_produce, .backward = name##_backward,                     \
                       .saves = {SAVES_FIRST}));                                                   \
    UnaryFunction op_##name;                                                                       \
    Array *op_##name(Array *x) {                                                                   \
        return op_apply(&name##_operator, INPUTS(x), NULL);                                        \
    }                                                                                              \
    PUBLIC_UNARY(name, NDOptions)

ACTIVATION(softsign, "", "x / (1 + |x|).", soft_sign(x),
           op_reciprocal(op_square(plus(op_abs(x), 1))))
ACTIVATION(softrelu, "softplus", "log(1 + exp(x)), without overflow.",
           op_add(op_relu(x), op_log1p(op_exp(op_negative(op_abs(x))))), op_sigmoid(x))
ACTIVATION(gelu, "", "x times the normal distribution function at x.",
           product_or_zero(x, normal_distribution(x)),
           op_add(normal_distribution(x), product_or_zero(x, normal_density(x))))
ACTIVATION(silu, "", "x * sigmoid(x).", product_or_zero(x, op_sigmoid(x)), silu_slope(x))

/* As in MXNet, the gradient is 0 at the corners, where that of clip is not. */
static Array *hard_sigmoid_compose(const Composition *self) {
    const NDHardSigmoidOptions *options = self->parameters;
    Array *line = plus(times(self->data, options->alpha), options->beta);
    Array *is_top = op_greater_equal(line, op_scalar(1));
    return choose(is_top, is_top, op_relu(line));
}

OPTIONS_SCHEMA(hard_sigmoid_schema, NDHardSigmoidOptions,
               KEYWORD(NDHardSigmoidOptions, alpha, "The slope."),
               KEYWORD(NDHardSigmoidOptions, beta, "The value at 0."));
COMPOSITE(hard_sigmoid, "", "data", "alpha * x + beta, held within [0, 1].",
          .schema = &hard_sigmoid_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS);
PUBLIC_UNARY(hard_sigmoid, NDHardSigmoidOptions)

typedef struct Activation {
    NDOptions options;
    NDActivationType type;
} Activation;

static Array *activation_compose(const Composition *self) {
    static UnaryFunction *const functions[] = {op_relu, op_sigmoid, op_tanh, op_softrelu,
                                               op_softsign};
    return functions[((const Activation *)self->parameters)->type](self->data);
}

PARAMETERS_SCHEMA(activation_schema, NDOptions, Activation,
                  KEYWORD(Activation, type, "The function.", NAMED("act_type"),
                          CHOICES("relu sigmoid tanh softrelu softsign"), REQUIRED));

NAMED_OPERATOR(activation, "Activation", "", "data", "An activation function, chosen by name.",
               .schema = &activation_schema, .accepts = ACCEPTS_FLOATS,
               .compose = activation_compose,
               EXAMPLE("x, act_type='tanh'", "x, ND_ACTIVATION_TANH"));

NDArray *(nd_activation)(NDArray *x, NDActivationType act_type, const NDOptions *options) {
    return operator_call(&activation_operator, ND_LIST(x), options,
                         &(Activation){.type = act_type});
}

static Array *learned_slope(const Composition *self) {
    NDShape shape = shape_of(self->inputs[1]);
    for (int axis = 2; axis < self->shape.ndim && shape_of(self->inputs[1]).ndim == 1; axis++) {
        shape_append(&shape, 1);
    }
    if (!shape_broadcasts_to(&shape, &self->shape)) {
        NDShape given = shape_of(self->inputs[1]);
        return REFUSE(ND_ERROR_SHAPE, "gamma of shape %s does not fit data of shape %s",
                      SHAPE_TEXT(&given), SHAPE_TEXT(&self->shape));
    }
    return reshape_exactly(self->inputs[1], &shape);
}

/* Held at 0 above, where exp could overflow and leave a NaN in the gradient. */
static Array *exponential_side(Array *x, double scale) {
    return times(op_expm1(op_minimum(x, op_scalar(0))), scale);
}

static Array *randomly_sloped(Array *x, double lower, double upper) {
    if (!nd_is_training()) {
        return times(x, (lower + upper) / 2);
    }
    Key key = random_key_for_rank((NDRandomKey){.is_given = false});
    return op_multiply(
        x, random_uniform_array(key, lower, upper, array_shape(x), array_dtype(x), context_of(x)));
}

static Array *negative_side(const Composition *self, const NDLeakyReluOptions *options) {
    static const double selu_alpha = 1.6732632423543772;
    Array *x = self->data;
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
        return product_or_zero(x, op_scalar(options->slope));
    }
}

static Array *leaky_relu_compose(const Composition *self) {
    static const double selu_scale = 1.0507009873554805;
    const NDLeakyReluOptions *options = self->parameters;
    if ((options->act_type == ND_LEAKY_PRELU) != (self->input_count > 1)) {
        return REFUSE(ND_ERROR_ARGUMENT, "gamma and the act_type prelu go together");
    }
    if (options->act_type == ND_LEAKY_GELU) {
        return op_gelu(self->data);
    }
    Array *y =
        choose(op_greater(self->data, op_scalar(0)), self->data, negative_side(self, options));
    return options->act_type == ND_LEAKY_SELU ? times(y, selu_scale) : y;
}

OPTIONS_SCHEMA(leaky_schema, NDLeakyReluOptions,
               KEYWORD(NDLeakyReluOptions, gamma,
                       "The slopes of prelu. A vector lines up with axis 1."),
               KEYWORD(NDLeakyReluOptions, act_type, "The function.",
                       CHOICES("leaky prelu rrelu elu selu gelu")),
               KEYWORD(NDLeakyReluOptions, slope, "The slope of leaky, or the scale of elu."),
               KEYWORD(NDLeakyReluOptions, lower_bound, "The least slope of rrelu."),
               KEYWORD(NDLeakyReluOptions, upper_bound, "The greatest."));

NAMED_OPERATOR(leaky_relu, "LeakyReLU", "", "data",
               "A rectifier that lets something through below 0.", .schema = &leaky_schema,
               .accepts = ACCEPTS_FLOATS, .traits = WIDENS, .compose = leaky_relu_compose,
               EXAMPLE("-x, slope=0.1", "nd_negative(x), .slope = 0.1"));
PUBLIC_UNARY(leaky_relu, NDLeakyReluOptions)
