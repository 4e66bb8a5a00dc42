/* Element-wise operators that compare their inputs, and choose among them. */
#include "ops/math/math.h"

#include <math.h>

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

static Array *where_compose(const Composition *self) {
    NDShape shape = condition_shape(self->call);
    return choose_into(self->out, reshape_exactly(self->inputs[0], &shape), self->inputs[1],
                       self->inputs[2]);
}

COMPOSITE(
    where, "", "condition x y",
    "x where the condition is not 0, and y elsewhere. A 1-D condition as long as the first axis "
    "of x and y selects along that axis; any other broadcasts.",
    ROLES(ND_ROLE_CONDITION),
    EXAMPLE("x > 2, x, -x", "nd_greater(x, nd_scalar(2)), x, nd_negative(x)"));
PUBLIC_TERNARY(where, NDOptions)

typedef struct Clip {
    NDOptions options;
    Number least;
    Number greatest;
} Clip;

/* A bound that no element can pass is left out, so that integers may have infinite ones. */
static Array *clip_compose(const Composition *self) {
    const Clip *clip = self->parameters;
    if (!(clip->least <= clip->greatest)) {
        return REFUSE(ND_ERROR_ARGUMENT, "cannot clip from %Lg up to %Lg", clip->least,
                      clip->greatest);
    }
    Number top = dtype_is_float(self->dtype) ? INFINITY : (Number)dtype_exact_limit(self->dtype);
    Number bottom = self->dtype == ND_UINT8 ? 0 : -top - 1;
    Array *raised =
        clip->least > bottom ? op_maximum(self->data, op_scalar(clip->least)) : self->data;
    return clip->greatest < top ? op_minimum(raised, op_scalar(clip->greatest)) : raised;
}

PARAMETERS_SCHEMA(clip_schema, NDOptions, Clip,
                  KEYWORD(Clip, least, "The least value.", NAMED("a_min"), REQUIRED),
                  KEYWORD(Clip, greatest, "The greatest value.", NAMED("a_max"), REQUIRED));
COMPOSITE(clip, "", "data", "The elements, held within two bounds.", .schema = &clip_schema,
          .accepts = ACCEPTS_NUMBERS, EXAMPLE("x, 2, 5", "x, 2, 5"));

Array *op_clip(Array *x, double least, double greatest) {
    return op_apply(&clip_operator, INPUTS(x), &(Clip){.least = least, .greatest = greatest});
}

NDArray *(nd_clip)(NDArray *x, double a_min, double a_max, const NDOptions *options) {
    return nd_clip_exact(x, a_min, a_max, options);
}

NDArray *nd_clip_exact(NDArray *x, long double a_min, long double a_max, const NDOptions *options) {
    return operator_call(&clip_operator, ND_LIST(x), options,
                         &(Clip){.least = a_min, .greatest = a_max});
}

/* Integers are subtracted before they are rounded, so that neighbours differ however large. */
static Array *distance_between(Array *a, Array *b) {
    NDDType dtype = dtype_widened(array_dtype(a));
    if (dtype_is_float(dtype)) {
        return op_abs(op_subtract(as_dtype(a, dtype), as_dtype(b, dtype)));
    }
    return op_abs(op_cast(op_subtract(as_dtype(a, ND_INT64), as_dtype(b, ND_INT64)), ND_FLOAT32));
}

static Array *isclose_compose(const Composition *self) {
    const NDCloseOptions *options = self->parameters;
    Array *a = op_detach(self->inputs[0]);
    Array *b = op_detach(self->inputs[1]);
    Array *distance = call_status() == ND_OK ? distance_between(a, b) : NULL;
    Array *allowed =
        plus(times(op_abs(as_dtype(b, dtype_of(distance))), options->rtol), options->atol);
    Array *is_near = op_logical_and(op_lesser_equal(distance, allowed), op_isfinite(distance));
    Array *is_close = op_logical_or(as_dtype(is_near, self->dtype), op_equal(a, b));
    return options->equal_nan ? op_logical_or(is_close, op_logical_and(op_isnan(a), op_isnan(b)))
                              : is_close;
}

static Array *allclose_compose(const Composition *self) {
    return op_all(isclose_compose(self));
}

OPTIONS_SCHEMA(close_schema, NDCloseOptions,
               KEYWORD(NDCloseOptions, rtol, "The tolerance, as a share of |b|."),
               KEYWORD(NDCloseOptions, atol, "The tolerance that is added to that."),
               KEYWORD(NDCloseOptions, equal_nan, "Take NaN as close to NaN."));
COMPOSITE(isclose, "", "a b",
          "1 where |a - b| <= atol + rtol * |b|, or the two are equal, and 0 elsewhere.",
          .schema = &close_schema);
COMPOSITE(allclose, "", "a b",
          "1 if every pair of elements is close, and otherwise 0. The C function waits, "
          "and returns a bool.",
          .schema = &close_schema);
PUBLIC_BINARY(isclose, NDCloseOptions)

bool(nd_allclose)(NDArray *a, NDArray *b, const NDCloseOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    return nd_asscalar(operator_call(&allclose_operator, ND_LIST(a, b), options, NULL)) == 1;
}
