/* Reductions that are formulas of other reductions, and running sums. */
#include "dispatch/composite.h"
#include "ndarray/fusion/launch.h"
#include "ops/math/chain.h"
#include "ops/math/reduce.h"
#include <math.h>

static NDReduceOptions reduction_of(const Composition *self) {
    NDReduceOptions options = *(const NDReduceOptions *)self->parameters;
    options.out = ND_ABSENT;
    return options;
}

static NDReduceOptions total_of(const Composition *self) {
    NDReduceOptions options = reduction_of(self);
    options.dtype = total_dtype(self->call, options.dtype, ND_INT64);
    return options;
}

static NDArray *nansum_compose(const Composition *self) {
    NDReduceOptions options = total_of(self);
    return (nd_sum)(choose(nd_isnan(self->data), nd_scalar(0), self->data), &options);
}

static NDArray *nanprod_compose(const Composition *self) {
    NDReduceOptions options = total_of(self);
    return (nd_prod)(choose(nd_isnan(self->data), nd_scalar(1), self->data), &options);
}

/* Unlike the maximum, this is 0 where there are no elements. */
static NDArray *greatest_or_zero(NDArray *data, NDReduceOptions options) {
    NDDType dtype = options.dtype != ND_DTYPE_DEFAULT ? options.dtype : nd_dtype(data);
    if (nd_size(data) > 0) {
        return (nd_max)(data, &options);
    }
    options.dtype = ND_INT32;
    return as_dtype((nd_sum)(data, &options), dtype);
}

static NDArray *any_compose(const Composition *self) {
    return greatest_or_zero(nd_not_equal(nd_detach(self->data), nd_scalar(0)), reduction_of(self));
}

static NDArray *all_compose(const Composition *self) {
    NDArray *is_zero = nd_logical_not(nd_detach(self->data));
    return nd_logical_not(greatest_or_zero(is_zero, reduction_of(self)));
}

/* The shift is a constant, since the result does not depend on it. Where every element is -inf, the
 * result does not depend on those either. */
static NDArray *logsumexp_compose(const Composition *self) {
    NDReduceOptions options = reduction_of(self);
    NDArray *data =
        options.dtype != ND_DTYPE_DEFAULT ? as_dtype(self->data, options.dtype) : self->data;
    NDReduceOptions kept = options;
    kept.keepdims = true;
    NDArray *shift = greatest_or_zero(nd_detach(data), kept);
    shift = choose(nd_greater(shift, nd_scalar(-INFINITY)), shift, nd_scalar(0));
    NDArray *total = (nd_sum)(nd_exp(gap_from(data, shift)), &options);
    NDArray *logarithm = choose(total, nd_log(total), nd_scalar(-INFINITY));
    return nd_add(logarithm, nd_reshape_like(shift, logarithm));
}

#define REDUCTION(name, help, ...)                                                                 \
    COMPOSED_OPERATOR(name, "", "data", help, __VA_ARGS__);                                        \
    NDArray *(nd_##name)(NDArray * data, const NDReduceOptions *options) {                         \
        return operator_call(&name##_operator, ND_LIST(data), options, NULL);                      \
    }

OPTIONS_SCHEMA(reduce_schema, NDReduceOptions, REDUCE_KEYWORDS);
OPTIONS_SCHEMA(total_schema, NDReduceOptions, TOTAL_KEYWORDS);
REDUCTION(nansum, "The sum, taking NaN as 0.", .schema = &total_schema)
REDUCTION(nanprod, "The product, taking NaN as 1.", .schema = &total_schema)
REDUCTION(any, "1 if any element is not 0, and otherwise 0.", .schema = &reduce_schema)
REDUCTION(all, "1 if no element is 0, and otherwise 0.", .schema = &reduce_schema)
REDUCTION(logsumexp, "log(sum(exp(x))), without overflow.", .schema = &reduce_schema,
          .accepts = ACCEPTS_FLOATS, .traits = WIDENS)

/* Two passes, since the mean of squares less the squared mean cancels. */
static NDArray *deviations(NDArray *data, int axis, NDAxes axes) {
    return nd_subtract(data, nd_mean(data, .axis = axis, .axes = axes, .keepdims = true));
}

static NDReduceOptions reduction_along(int axis, NDAxes axes, bool keepdims) {
    NDReduceOptions options = {ND_DEFAULTS(NDReduceOptions)};
    options.axis = axis;
    options.axes = axes;
    options.keepdims = keepdims;
    return options;
}

static NDArray *var_compose(const Composition *self) {
    const NDVarOptions *options = self->parameters;
    NDReduceOptions along = reduction_along(options->axis, options->axes, options->keepdims);
    return mean_square(deviations(self->data, options->axis, options->axes), &along, options->ddof);
}

static NDArray *std_compose(const Composition *self) {
    const NDVarOptions *options = self->parameters;
    NDReduceOptions along = reduction_along(options->axis, options->axes, options->keepdims);
    NDArray *mean =
        nd_mean(self->data, .axis = options->axis, .axes = options->axes, .keepdims = true);
    /* A whole deviation can overflow where the result does not. */
    NDArray *halves = nd_subtract(times(self->data, 0.5), times(mean, 0.5));
    return times(root_mean_square(halves, &along, options->ddof), 2);
}

OPTIONS_SCHEMA(var_schema, NDVarOptions, AXES_KEYWORD(NDVarOptions), KEEPDIMS_KEYWORD(NDVarOptions),
               KEYWORD("ddof", INT, NDVarOptions, ddof, "0",
                       "The divisor is the count less this."));
COMPOSED_OPERATOR(var, "", "data", "The variance.", .schema = &var_schema,
                  .accepts = ACCEPTS_FLOATS, .traits = WIDENS);
COMPOSED_OPERATOR(std, "", "data", "The standard deviation.", .schema = &var_schema,
                  .accepts = ACCEPTS_FLOATS, .traits = WIDENS);

NDArray *(nd_var)(NDArray *data, const NDVarOptions *options) {
    return operator_call(&var_operator, ND_LIST(data), options, NULL);
}

NDArray *(nd_std)(NDArray *data, const NDVarOptions *options) {
    return operator_call(&std_operator, ND_LIST(data), options, NULL);
}

static NDArray *moments_compose(const Composition *self) {
    const NDMomentsOptions *options = self->parameters;
    NDArray *mean =
        nd_mean(self->data, .axis = options->axis, .axes = options->axes, .keepdims = true);
    NDReduceOptions along = reduction_along(options->axis, options->axes, options->keepdims);
    NDArray *variance = mean_square(nd_subtract(self->data, mean), &along, 0);
    return compose_yield(self, nd_reshape_like(mean, variance)) ? variance : NULL;
}

OPTIONS_SCHEMA(moments_schema, NDMomentsOptions,
               KEYWORD("axes", AXES, NDMomentsOptions, axes, "None",
                       "The axes to reduce; by default all."),
               KEEPDIMS_KEYWORD(NDMomentsOptions));
COMPOSED_OPERATOR(moments, "", "data", "The mean, and the variance.", .schema = &moments_schema,
                  .accepts = ACCEPTS_FLOATS, .traits = WIDENS | SEVERAL_RESULTS);

NDMoments(nd_moments)(NDArray *data, const NDMomentsOptions *options) {
    NDArray *results[2];
    operator_call_several(&moments_operator, ND_LIST(data), options, NULL, results, 2);
    return (NDMoments){results[0], results[1]};
}

static bool scan_write(const Call *call, Array *target) {
    return launch_kernel(&(Kernel){.kind = KERNEL_SCAN}, call->inputs, 1, target);
}

static NDArray *scan_gradient(const Backward *step) {
    return view_reversed(nd_cumsum(view_reversed(step->gradient, 1), .axis = 1), 1);
}

/* Along the middle of three axes. */
static const Operator scan_operator = {
    {"cumsum", "", "", "data", ""},
    .accepts = ACCEPTS_NUMBERS,
    .write = scan_write,
    .gradient = scan_gradient,
};

static NDArray *cumsum_compose(const Composition *self) {
    const NDCumsumOptions *options = self->parameters;
    Along along;
    if (!along_axis(self, options->axis, &along)) {
        return NULL;
    }
    NDArray *terms = as_dtype(along.data, total_dtype(self->call, options->dtype, ND_INT64));
    return reshape_exactly(
        operator_call(&scan_operator, ND_LIST(reshape_around(terms, along.axis)), NULL, NULL),
        &along.shape);
}

OPTIONS_SCHEMA(cumsum_schema, NDCumsumOptions,
               KEYWORD("axis", INT, NDCumsumOptions, axis, "None",
                       "The axis to sum along; by default the flattened array."),
               KEYWORD("dtype", DTYPE, NDCumsumOptions, dtype, "None",
                       "The result's dtype. Integers sum to int64."));
COMPOSED_OPERATOR(cumsum, "", "a", "Running sums.", .schema = &cumsum_schema);

NDArray *(nd_cumsum)(NDArray *data, const NDCumsumOptions *options) {
    return operator_call(&cumsum_operator, ND_LIST(data), options, NULL);
}

const Operator *const statistics_operators[] = {
    &nansum_operator, &nanprod_operator, &any_operator,     &all_operator,    &logsumexp_operator,
    &var_operator,    &std_operator,     &moments_operator, &cumsum_operator, NULL,
};
