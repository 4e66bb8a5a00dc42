/* Arithmetic, comparisons and casts. */
#include "models/rules/rules.h"

typedef NDArray *Unary(NDArray *x, const NDOptions *options);
typedef NDArray *Binary(NDArray *a, NDArray *b, const NDOptions *options);

/* clang-format off */
#define UNARY_OPERATORS(X) \
    X(Abs, abs) X(Acos, arccos) X(Acosh, arccosh) X(Asin, arcsin) \
    X(Asinh, arcsinh) X(Atan, arctan) X(Atanh, arctanh) X(Ceil, ceil) \
    X(Cos, cos) X(Cosh, cosh) X(Erf, erf) X(Exp, exp) \
    X(Expm1, expm1) X(Floor, floor) X(Log, log) X(Log1p, log1p) \
    X(Neg, negative) X(Not, logical_not) X(Reciprocal, reciprocal) X(Relu, relu) \
    X(Sigmoid, sigmoid) X(Sin, sin) X(Sinh, sinh) X(Softplus, softrelu) \
    X(Softsign, softsign) X(Sqrt, sqrt) X(Tan, tan) X(Tanh, tanh)
#define BINARY_OPERATORS(X) \
    X(Add, add) X(And, logical_and) X(Div, divide) X(Mul, multiply) \
    X(Or, logical_or) X(Sub, subtract) X(Xor, logical_xor)
#define CHAINED_OPERATORS(X) \
    X(Max, maximum) X(Min, minimum) X(Sum, add)
#define COMPARISONS(X) \
    X(Equal, equal) X(Greater, greater) X(GreaterOrEqual, greater_equal) X(Less, lesser) \
    X(LessOrEqual, lesser_equal)
/* clang-format on */

static NDArray *unary(NodeCall *self, Unary *function) {
    return function(input_at(self, 0), NULL);
}

static NDArray *chained(NodeCall *self, Binary *function) {
    NDArray *result = input_at(self, 0);
    for (size_t item = 1; item < self->node->inputs.count; item++) {
        result = function(result, input_at(self, item), NULL);
    }
    return result;
}

static NDArray *comparison(NodeCall *self, Binary *function) {
    return converted(chained(self, function), ND_BOOL);
}

#define DEFINE(type, kind, function)                                                               \
    static NDArray *run_##type(NodeCall *self) {                                                   \
        return kind(self, nd_##function);                                                          \
    }
#define DEFINE_UNARY(type, function) DEFINE(type, unary, function)
#define DEFINE_CHAINED(type, function) DEFINE(type, chained, function)
#define DEFINE_COMPARISON(type, function) DEFINE(type, comparison, function)

UNARY_OPERATORS(DEFINE_UNARY)
BINARY_OPERATORS(DEFINE_CHAINED)
CHAINED_OPERATORS(DEFINE_CHAINED)
COMPARISONS(DEFINE_COMPARISON)

static NDArray *mean(NodeCall *self) {
    return nd_divide(run_Sum(self), nd_scalar((double)self->node->inputs.count));
}

static NDArray *sign(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    return selected(nd_isnan(x), x, nd_sign(x));
}

static NDArray *round_to_even(NodeCall *self) {
    return rounded_to_even(input_at(self, 0));
}

static bool is_float(NDArray *x) {
    NDDType dtype = nd_dtype(x);
    return dtype != ND_DTYPE_INVALID && dtype_is_float(dtype);
}

/* The result has the base's dtype, whatever the exponent's. */
static NDArray *power(NodeCall *self) {
    NDArray *base = input_at(self, 0);
    NDArray *exponent = input_at(self, 1);
    Number number = 0;
    if (value_is_number(node_input(self->node, 1), &number) && number == 2 &&
        rank_of(exponent) <= rank_of(base)) {
        return nd_square(base);
    }
    NDDType dtype = !is_float(base) && is_float(exponent) ? ND_FLOAT64 : nd_dtype(base);
    return converted(nd_power(converted(base, dtype), converted(exponent, dtype)), nd_dtype(base));
}

/* With fmod the sign is the dividend's. A float divided by 0 gives NaN, where ours gives 0. */
static NDArray *modulo(NodeCall *self) {
    NDArray *a = input_at(self, 0);
    NDArray *b = input_at(self, 1);
    NDArray *rest = NULL;
    if (attribute_integer(self->node, "fmod", 0) == 0) {
        rest = nd_modulo(a, b);
    } else {
        NDArray *is_negative = nd_lesser(a, nd_scalar(0));
        rest = nd_modulo(a, selected(is_negative, nd_negative(nd_abs(b)), nd_abs(b)));
    }
    return is_float(a) ? selected(b, rest, nd_scalar(NAN)) : rest;
}

static NDArray *is_nan(NodeCall *self) {
    return converted(unary(self, nd_isnan), ND_BOOL);
}

static NDArray *is_infinite(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *is_wanted =
        selected(nd_lesser(x, nd_scalar(0)),
                 nd_full(ND_SHAPE_0D, attribute_integer(self->node, "detect_negative", 1) != 0,
                         .dtype = ND_BOOL),
                 nd_scalar(attribute_integer(self->node, "detect_positive", 1) != 0));
    return nd_logical_and(converted(nd_isinf(x), ND_BOOL), is_wanted);
}

static NDArray *where(NodeCall *self) {
    return selected(input_at(self, 0), input_at(self, 1), input_at(self, 2));
}

static NDArray *bounded(NodeCall *self, NDArray *x, size_t position, const char *name,
                        Binary *function) {
    if (has_input(self, position)) {
        return function(x, reshaped(input_at(self, position), ND_SHAPE_0D), NULL);
    }
    double bound = attribute_number(self->node, name, NAN);
    return isnan(bound) ? x : function(x, nd_scalar(bound), NULL);
}

static NDArray *clip(NodeCall *self) {
    return bounded(self, bounded(self, input_at(self, 0), 1, "min", nd_maximum), 2, "max",
                   nd_minimum);
}

static NDArray *cast(NodeCall *self) {
    NDDType dtype = has_input(self, 1) ? nd_dtype(input_at(self, 1))
                                       : attribute_dtype(self->node, "to", ND_DTYPE_INVALID);
    return converted(input_at(self, 0), dtype);
}

static NDArray *identity(NodeCall *self) {
    return input_at(self, 0);
}

#define UNARY_RULE(type, function) {#type, run_##type, 1, 1, ""},
#define BINARY_RULE(type, function) {#type, run_##type, 2, 2, ""},
#define CHAINED_RULE(type, function) {#type, run_##type, 1, ANY_NUMBER, ""},

/* clang-format off */
const Rule elementwise_rules[] = {
    UNARY_OPERATORS(UNARY_RULE)
    BINARY_OPERATORS(BINARY_RULE)
    CHAINED_OPERATORS(CHAINED_RULE)
    COMPARISONS(BINARY_RULE)
    {"Mean", mean, 1, ANY_NUMBER, ""},
    {"Sign", sign, 1, 1, ""},
    {"Round", round_to_even, 1, 1, ""},
    {"Pow", power, 2, 2, ""},
    {"Mod", modulo, 2, 2, "fmod"},
    {"IsNaN", is_nan, 1, 1, ""},
    {"IsInf", is_infinite, 1, 1, "detect_negative detect_positive"},
    {"Where", where, 3, 3, ""},
    {"Clip", clip, 1, 3, "min max"},
    /* Saturation and the mode of rounding are only for floats of 8 bits or fewer. */
    {"Cast", cast, 1, 1, "to:dtype saturate round_mode"},
    {"CastLike", cast, 2, 2, "saturate round_mode", .shape_inputs = INPUT(1)},
    {"Identity", identity, 1, 1, ""},
    {0},
};
/* clang-format on */
