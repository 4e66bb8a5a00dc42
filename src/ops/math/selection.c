/* Element-wise operators that compare their inputs, and choose among them. */
#include "ops/math/elementwise.h"

#include <math.h>

static NDArray *select_gradient(const Backward *step) {
    NDArray *condition = step->inputs[0];
    NDArray *zero = nd_scalar(0);
    return step->input == 1 ? choose(condition, step->gradient, zero)
                            : choose(condition, zero, step->gradient);
}

/* nd_where with plain broadcasting. */
static const Operator select_operator = {
    {"where", "nd_where", "", "condition x y", ""},
    .index_inputs = FIRST_INPUT,
    .infer = elementwise_infer,
    ELEMENTWISE(OP_WHERE),
    .gives_mask = moves_masks,
    .gradient = select_gradient,
    .saves = {0, SAVES_FIRST, SAVES_FIRST},
};

NDArray *choose(NDArray *condition, NDArray *x, NDArray *y) {
    return operator_call(&select_operator, ND_LIST(condition, x, y), NULL, NULL);
}

/* MXNet lines a 1-D condition up with the first axis, where broadcasting would take the last. */
static NDShape condition_shape(const Call *call) {
    NDShape shape = *array_shape(call->inputs[0]);
    const NDShape *values = array_shape(call->inputs[1]);
    if (shape.ndim == 1 && values->ndim > 1 && shape.dims[0] == values->dims[0] &&
        shape_equal(values, array_shape(call->inputs[2]))) {
        while (shape.ndim < values->ndim) {
            shape.dims[shape.ndim++] = 1;
        }
    }
    return shape;
}

static bool where_infer(const Call *call, Signature *result) {
    NDShape condition = condition_shape(call);
    return shape_broadcast(&result->shape, array_shape(call->inputs[2]), &result->shape) &&
           shape_broadcast(&condition, &result->shape, &result->shape);
}

static Array *where_compose(const Call *call, const Signature *result) {
    (void)result;
    NDShape shape = condition_shape(call);
    OWNED Array *condition = reshape_array(call->inputs[0], &shape);
    Array *const inputs[] = {condition, call->inputs[1], call->inputs[2]};
    Call select = {&select_operator, call->parameters, inputs, 3, call->out};
    return condition != NULL ? operator_apply(&select) : NULL;
}

static const Operator where_operator = {
    {"where", "nd_where", "", "condition x y",
     "x where the condition is not 0, and y elsewhere. A 1-D condition as long as the first axis "
     "of x and y selects along that axis; any other broadcasts."},
    .traits = COMPOSITE,
    .index_inputs = FIRST_INPUT,
    .infer = where_infer,
    .produce = where_compose,
};

NDArray *(nd_where)(NDArray *condition, NDArray *x, NDArray *y, const NDOptions *options) {
    return operator_call(&where_operator, ND_LIST(condition, x, y), options, NULL);
}

static NDArray *pass_gradient(const Backward *step) {
    return step->gradient;
}

static const Operator first_operator = {
    {"depend_on", "nd_backward", "", "value witness", ""},
    .index_inputs = SECOND_INPUT,
    ELEMENTWISE(OP_FIRST),
    .gradient = pass_gradient,
};

NDArray *depend_on(NDArray *value, NDArray *witness) {
    return operator_call(&first_operator, ND_LIST(value, witness), NULL, NULL);
}

typedef struct Clip {
    NDOptions options;
    Number least;
    Number greatest;
} Clip;

/* A bound that no element can pass is left out, so that integers may have infinite ones. */
static NDArray *clip_compose(const Composition *self) {
    const Clip *clip = self->parameters;
    if (!(clip->least <= clip->greatest)) {
        return REFUSE(ND_ERROR_ARGUMENT, "cannot clip from %Lg up to %Lg", clip->least,
                      clip->greatest);
    }
    Number top = dtype_is_float(self->dtype) ? INFINITY : (Number)dtype_exact_limit(self->dtype);
    Number bottom = self->dtype == ND_UINT8 ? 0 : -top - 1;
    NDArray *raised =
        clip->least > bottom ? nd_maximum(self->data, nd_scalar(clip->least)) : self->data;
    return clip->greatest < top ? nd_minimum(raised, nd_scalar(clip->greatest)) : raised;
}

PARAMETERS_SCHEMA(clip_schema, NDOptions, Clip,
                  KEYWORD("a_min", NUMBER, Clip, least, REQUIRED, "The least value."),
                  KEYWORD("a_max", NUMBER, Clip, greatest, REQUIRED, "The greatest value."));
COMPOSED_OPERATOR(clip, "", "data", "The elements, held within two bounds.", .schema = &clip_schema,
                  .accepts = ACCEPTS_NUMBERS);

NDArray *(nd_clip)(NDArray *x, double a_min, double a_max, const NDOptions *options) {
    return nd_clip_exact(x, a_min, a_max, options);
}

NDArray *nd_clip_exact(NDArray *x, long double a_min, long double a_max, const NDOptions *options) {
    return operator_call(&clip_operator, ND_LIST(x), options,
                         &(Clip){.least = a_min, .greatest = a_max});
}

/* Integers are subtracted before they are rounded, so that neighbours differ however large. */
static NDArray *distance_between(NDArray *a, NDArray *b) {
    NDDType dtype = dtype_widened(nd_dtype(a));
    if (dtype_is_float(dtype)) {
        return nd_abs(nd_subtract(as_dtype(a, dtype), as_dtype(b, dtype)));
    }
    return nd_abs(nd_cast(nd_subtract(as_dtype(a, ND_INT64), as_dtype(b, ND_INT64)), ND_FLOAT32));
}

static NDArray *isclose_compose(const Composition *self) {
    const NDCloseOptions *options = self->parameters;
    NDArray *a = nd_detach(self->inputs[0]);
    NDArray *b = nd_detach(self->inputs[1]);
    NDArray *distance = call_status() == ND_OK ? distance_between(a, b) : NULL;
    NDArray *allowed =
        plus(times(nd_abs(as_dtype(b, nd_dtype(distance))), options->rtol), options->atol);
    NDArray *is_near = nd_logical_and(nd_lesser_equal(distance, allowed), nd_isfinite(distance));
    NDArray *is_close = nd_logical_or(as_dtype(is_near, self->dtype), nd_equal(a, b));
    return options->equal_nan ? nd_logical_or(is_close, nd_logical_and(nd_isnan(a), nd_isnan(b)))
                              : is_close;
}

static NDArray *allclose_compose(const Composition *self) {
    return nd_all(isclose_compose(self));
}

OPTIONS_SCHEMA(
    close_schema, NDCloseOptions,
    KEYWORD("rtol", DOUBLE, NDCloseOptions, rtol, "1e-05", "The tolerance, as a share of |b|."),
    KEYWORD("atol", DOUBLE, NDCloseOptions, atol, "1e-08", "The tolerance that is added to that."),
    KEYWORD("equal_nan", BOOL, NDCloseOptions, equal_nan, "False", "Take NaN as close to NaN."));
COMPOSED_OPERATOR(isclose, "", "a b",
                  "1 where |a - b| <= atol + rtol * |b|, or the two are equal, and 0 elsewhere.",
                  .schema = &close_schema);
COMPOSED_OPERATOR(allclose, "", "a b",
                  "1 if every pair of elements is close, and otherwise 0. The C function waits, "
                  "and returns a bool.",
                  .schema = &close_schema);

NDArray *(nd_isclose)(NDArray *a, NDArray *b, const NDCloseOptions *options) {
    return operator_call(&isclose_operator, ND_LIST(a, b), options, NULL);
}

bool(nd_allclose)(NDArray *a, NDArray *b, const NDCloseOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    return nd_asscalar(operator_call(&allclose_operator, ND_LIST(a, b), options, NULL)) == 1;
}

const Operator *const selection_operators[] = {&where_operator, &clip_operator, &isclose_operator,
                                               &allclose_operator, NULL};
