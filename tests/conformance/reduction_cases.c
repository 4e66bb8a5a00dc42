/* References for reductions, and for the softmax family. */
#include "conformance/conformance.h"

/* Each reduction is a function of one output's terms, in row-major order. */
typedef double (*Summary)(const Problem *problem, const double *terms, int64_t count);

static bool is_reduced(const Problem *problem, int axis) {
    NDShape listed = integers_of(problem, is_op(problem, "moments") ? "axes" : "axis");
    bool is_listed = false;
    for (int item = 0; item < listed.ndim; item++) {
        is_listed = is_listed || (listed.dims[item] - axis) % problem->inputs[0].shape.ndim == 0;
    }
    return listed.ndim == 0 || is_listed != (number_or(problem, "exclude", false) != 0);
}

static void reduce(const Problem *problem, Tensor *result, Summary summarise) {
    const Tensor *input = &problem->inputs[0];
    NDShape kept = input->shape;
    NDShape terms_shape = input->shape;
    NDShape squeezed = {0};
    for (int axis = 0; axis < kept.ndim; axis++) {
        (is_reduced(problem, axis) ? &kept : &terms_shape)->dims[axis] = 1;
        if (!is_reduced(problem, axis)) {
            shape_append(&squeezed, kept.dims[axis]);
        }
    }
    result->shape = kept;
    EACH_ELEMENT(item, result) {
        static double terms[MOST_ELEMENTS];
        for (int64_t term = 0; term < shape_size(&terms_shape); term++) {
            NDShape at = coordinates_of(&kept, item);
            NDShape within = coordinates_of(&terms_shape, term);
            for (int axis = 0; axis < kept.ndim; axis++) {
                at.dims[axis] += within.dims[axis];
            }
            terms[term] = value_at(input, &at);
        }
        result->values[item] = summarise(problem, terms, shape_size(&terms_shape));
    }
    if (number_or(problem, "keepdims", false) == 0) {
        result->shape = squeezed.ndim > 0 ? squeezed : ND_SHAPE(1);
    }
}

static double sum_of(const Problem *problem, const double *terms, int64_t count) {
    double total = 0;
    for (int64_t item = 0; item < count; item++) {
        total += terms[item];
    }
    return is_op(problem, "mean") || is_op(problem, "moments") ? total / (double)count : total;
}

static double norm_of(const Problem *problem, const double *terms, int64_t count) {
    double order = number_or(problem, "ord", 2);
    double total = 0;
    for (int64_t item = 0; item < count; item++) {
        total += pow(fabs(terms[item]), order);
    }
    return pow(total, 1 / order);
}

static double extreme_of(const Problem *problem, const double *terms, int64_t count) {
    double sign = strstr(problem->source->op, "max") != NULL ? 1 : -1;
    int64_t best = 0;
    for (int64_t item = 1; item < count; item++) {
        best = sign * terms[item] > sign * terms[best] ? item : best;
    }
    return strncmp(problem->source->op, "arg", 3) == 0 ? (double)best : terms[best];
}

static double product_of(const Problem *problem, const double *terms, int64_t count) {
    double product = 1;
    for (int64_t item = 0; item < count; item++) {
        product *= is_op(problem, "any") ? terms[item] == 0 : terms[item];
    }
    if (is_op(problem, "any") || is_op(problem, "all")) {
        return (product != 0) == is_op(problem, "all");
    }
    return product;
}

static double logsumexp_of(const Problem *problem, const double *terms, int64_t count) {
    (void)problem;
    double total = 0;
    for (int64_t item = 0; item < count; item++) {
        total += exp(terms[item]);
    }
    return log(total);
}

/* From the differences of all pairs, which needs no mean. */
static double spread_of(const Problem *problem, const double *terms, int64_t count) {
    double total = 0;
    for (int64_t pair = 0; pair < count * count; pair++) {
        total += pow(terms[pair / count] - terms[pair % count], 2);
    }
    double variance = total / (2 * (double)count) / ((double)count - number_or(problem, "ddof", 0));
    return is_op(problem, "std") ? sqrt(variance) : variance;
}

static void widen_integers(const Problem *problem, Tensor *result) {
    if (!dtype_is_float(result->dtype) && !is_op(problem, "any") && !is_op(problem, "all")) {
        result->dtype = is_op(problem, "mean") ? ND_FLOAT32 : ND_INT64;
    }
}

static void product(const Problem *problem, Tensor *result) {
    widen_integers(problem, result);
    reduce(problem, result, product_of);
}

static void logsumexp(const Problem *problem, Tensor *result) {
    reduce(problem, result, logsumexp_of);
}

static void spread(const Problem *problem, Tensor *result) {
    reduce(problem, result, spread_of);
}

static void cumsum(const Problem *problem, Tensor *result) {
    widen_integers(problem, result);
    if (keyword(problem, "axis") == NULL) {
        result->shape = ND_SHAPE(shape_size(&result->shape));
    }
    int axis = axis_or(problem, "axis", 0, result->shape.ndim);
    int64_t step = shape_product(&result->shape, axis + 1, result->shape.ndim);
    EACH_ELEMENT(item, result) {
        bool is_first = coordinates_of(&result->shape, item).dims[axis] == 0;
        result->values[item] =
            problem->inputs[0].values[item] + (is_first ? 0 : result->values[item - step]);
    }
}

static void sum(const Problem *problem, Tensor *result) {
    widen_integers(problem, result);
    reduce(problem, result, sum_of);
}

static void norm(const Problem *problem, Tensor *result) {
    reduce(problem, result, norm_of);
}

static void extreme(const Problem *problem, Tensor *result) {
    reduce(problem, result, extreme_of);
}

static void position(const Problem *problem, Tensor *result) {
    bool is_narrow = nd_dtype_size(result->dtype) == 2 || result->dtype == ND_BOOL;
    result->dtype = is_narrow ? ND_FLOAT32 : result->dtype;
    extreme(problem, result);
}

static double log_softmax_at(const Problem *problem, NDShape at, int axis) {
    const Tensor *input = &problem->inputs[0];
    double temperature =
        number_or(problem, "temperature", 1) * (is_op(problem, "softmin") ? -1 : 1);
    int64_t length = input->shape.dims[axis];
    if (keyword(problem, "length") != NULL) {
        NDShape row = shape_without_axis(&at, axis);
        length = (int64_t)value_at(&problem->inputs[1], &row);
    }
    if (at.dims[axis] >= length) {
        return is_op(problem, "log_softmax") ? 0 : -INFINITY;
    }
    double own = value_at(input, &at) / temperature;
    double total = 0;
    for (at.dims[axis] = 0; at.dims[axis] < length; at.dims[axis]++) {
        total += exp(value_at(input, &at) / temperature);
    }
    return own - log(total);
}

static void softmax(const Problem *problem, Tensor *result) {
    int axis = axis_or(problem, "axis", -1, result->shape.ndim);
    EACH_ELEMENT(item, result) {
        double logarithm = log_softmax_at(problem, coordinates_of(&result->shape, item), axis);
        result->values[item] =
            strcmp(problem->source->op, "log_softmax") == 0 ? logarithm : exp(logarithm);
    }
}

/* clang-format off */
#define REDUCTION(op, dtypes, reference)                                                           \
    {op, dtypes, "3x40", "axis=(1)", reference},                                                   \
    {op, dtypes, "9x6", "axis=(0) keepdims=True", reference},                                      \
    {op, dtypes, "2x3x4", "axis=(0,-1)", reference},                                               \
    {op, dtypes, "2x3x4", "", reference},                                                          \
    {op, dtypes, "0d", "", reference},                                                             \
    {op, dtypes, "0x3", "axis=(1)", reference}
/* Few terms, so that no product overflows. */
#define PRODUCT(op, dtypes)                                                                        \
    {op, dtypes, "8x3:small", "axis=(1)", product},                                                \
    {op, dtypes, "7x2x3", "axis=(0,-1) keepdims=True", product},                                   \
    {op, dtypes, "0d", "", product},                                                               \
    {op, dtypes, "0x3", "axis=(0)", product}
#define POSITION(op)                                                                               \
    {op, ANY_DTYPE, "3x40", "axis=1", position},                                                   \
    {op, ANY_DTYPE, "9x6", "axis=0 keepdims=True dtype=int64", position},                          \
    {op, ANY_DTYPE, "2x3x4", "", position},                                                        \
    {op, ANY_DTYPE, "0d", "", position},                                                           \
    {op, ANY_DTYPE, "0x3", "axis=-1", position}
#define SOFTMAX(op)                                                                                \
    {op, FLOATS, "3x20", "", softmax},                                                             \
    {op, FLOATS, "2x5x3", "axis=1 temperature=0.5", softmax},                                      \
    {op, FLOATS, "6x4 6:index5", "length=@1", softmax},                                            \
    {op, FLOATS, "4", "dtype=float64", softmax},                                                   \
    {op, FLOATS, "0d", "", refused},                                                               \
    {op, FLOATS, "2x0", "", softmax}
/* clang-format on */

const Case reduction_cases[] = {
    REDUCTION("sum", ANY_DTYPE, sum),
    {"sum", ANY_DTYPE, "2x3x4", "axis=(1) exclude=True", sum},
    {"sum", ANY_DTYPE, "0x3", "axis=(0)", sum},
    {"sum", ANY_DTYPE, "3x4", "axis=(1) dtype=float64", sum},
    REDUCTION("mean", ANY_DTYPE, sum),
    {"mean", ANY_DTYPE, "3x4", "axis=(0) dtype=float64", sum},
    REDUCTION("max", ANY_DTYPE, extreme),
    REDUCTION("min", ANY_DTYPE, extreme),
    REDUCTION("norm", FLOATS, norm),
    {"norm", FLOATS, "4x5", "ord=1 axis=(1)", norm},
    POSITION("argmax"),
    POSITION("argmin"),
    REDUCTION("nansum", ANY_DTYPE, sum),
    PRODUCT("prod", ANY_DTYPE),
    PRODUCT("nanprod", ANY_DTYPE),
    PRODUCT("any", ANY_DTYPE),
    PRODUCT("all", ANY_DTYPE),
    REDUCTION("logsumexp", FLOATS, logsumexp),
    REDUCTION("var", FLOATS, spread),
    {"var", FLOATS, "3x4", "axis=(0) ddof=1", spread},
    REDUCTION("std", FLOATS, spread),
    {"std", FLOATS, "3x4", "ddof=1", spread},
    {"moments", FLOATS, "3x4x2", "axes=(0,2) #1", spread},
    {"moments", FLOATS, "3x4", "axes=(1) keepdims=True #0", sum},
    {"moments", FLOATS, "0d", "#0", sum},
    {"moments", FLOATS, "0x2", "axes=(1) #1", spread},
    {"cumsum", ANY_DTYPE, "3x20", "axis=-1", cumsum},
    {"cumsum", ANY_DTYPE, "2x11x3", "axis=1", cumsum},
    {"cumsum", ANY_DTYPE, "2x3", "dtype=float64", cumsum},
    {"cumsum", ANY_DTYPE, "0d", "", cumsum},
    {"cumsum", ANY_DTYPE, "0x3", "axis=0", cumsum},
    SOFTMAX("softmin"),
    SOFTMAX("softmax"),
    SOFTMAX("log_softmax"),
    {NULL},
};
