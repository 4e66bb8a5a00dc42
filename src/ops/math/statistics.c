/* Reductions that are formulas of other reductions, and running sums. */
#include "ndarray/fusion/launch.h"
#include "ops/math/reduce.h"
#include <math.h>

static NDReduceOptions reduction_of(const Composition *self) {
    return *(const NDReduceOptions *)self->parameters;
}

static Array *add_n_compose(const Composition *self) {
    Array *total = self->inputs[0];
    for (int item = 1; item < self->input_count; item++) {
        total = op_add(total, self->inputs[item]);
    }
    return total;
}

COMPOSITE(add_n, "ElementWiseSum", "arrays...", "The sum of one or more arrays.", .traits = WIDENS,
          EXAMPLE("x, x, x", "ND_LIST(x, x, x)"));

NDArray *(nd_add_n)(NDList arrays, const NDOptions *options) {
    return operator_call(&add_n_operator, arrays, options, NULL);
}

static NDReduceOptions total_of(const Composition *self) {
    NDReduceOptions options = reduction_of(self);
    options.dtype = total_dtype(self->call, options.dtype, ND_INT64);
    return options;
}

static Array *nansum_compose(const Composition *self) {
    NDReduceOptions options = total_of(self);
    return (op_sum)(choose(op_isnan(self->data), op_scalar(0), self->data), &options);
}

static Array *nanprod_compose(const Composition *self) {
    NDReduceOptions options = total_of(self);
    return (op_prod)(choose(op_isnan(self->data), op_scalar(1), self->data), &options);
}

/* Unlike the maximum, this is 0 where there are no elements. */
static Array *greatest_or_zero(Array *data, NDReduceOptions options) {
    NDDType dtype = options.dtype != ND_DTYPE_DEFAULT ? options.dtype : dtype_of(data);
    if (size_of(data) > 0) {
        return (op_max)(data, &options);
    }
    options.dtype = ND_INT32;
    return as_dtype((op_sum)(data, &options), dtype);
}

static Array *any_compose(const Composition *self) {
    return greatest_or_zero(op_not_equal(op_detach(self->data), op_scalar(0)), reduction_of(self));
}

static Array *all_compose(const Composition *self) {
    Array *is_zero = op_logical_not(op_detach(self->data));
    return op_logical_not(greatest_or_zero(is_zero, reduction_of(self)));
}

static Array *in_shape_of(const Array *model, Array *array) {
    return model != NULL ? reshape_exactly(array, array_shape(model)) : NULL;
}

/* The shift is a constant, since the result does not depend on it. Where every element is -inf, the
 * result does not depend on those either. */
static Array *logsumexp_compose(const Composition *self) {
    NDReduceOptions options = reduction_of(self);
    Array *data =
        options.dtype != ND_DTYPE_DEFAULT ? as_dtype(self->data, options.dtype) : self->data;
    NDReduceOptions kept = options;
    kept.keepdims = true;
    Array *shift = greatest_or_zero(op_detach(data), kept);
    shift = choose(op_greater(shift, op_scalar(-INFINITY)), shift, op_scalar(0));
    Array *total = (op_sum)(op_exp(gap_from(data, shift)), &options);
    Array *logarithm = choose(total, op_log(total), op_scalar(-INFINITY));
    return op_add(logarithm, in_shape_of(logarithm, shift));
}

#define REDUCTION(name, help, ...)                                                                 \
    COMPOSITE(name, "", "data", help, __VA_ARGS__);                                                \
    PUBLIC_UNARY(name, NDReduceOptions)

OPTIONS_SCHEMA(reduce_schema, NDReduceOptions, REDUCE_KEYWORDS);
OPTIONS_SCHEMA(total_schema, NDReduceOptions, TOTAL_KEYWORDS);
REDUCTION(nansum, "The sum, taking NaN as 0.", .schema = &total_schema, .traits = AUTOCAST_WIDE)
REDUCTION(nanprod, "The product, taking NaN as 1.", .schema = &total_schema,
          .traits = AUTOCAST_WIDE)
REDUCTION(any, "1 if any element is not 0, and otherwise 0.", .schema = &reduce_schema)
REDUCTION(all, "1 if no element is 0, and otherwise 0.", .schema = &reduce_schema)
REDUCTION(logsumexp, "log(sum(exp(x))), without overflow.", .schema = &reduce_schema,
          .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE, ALONG_ROWS)

Array *(op_any)(Array *data, const NDReduceOptions *options) {
    return op_apply(&any_operator, INPUTS(data), options);
}

Array *(op_all)(Array *data, const NDReduceOptions *options) {
    return op_apply(&all_operator, INPUTS(data), options);
}

Array *(op_logsumexp)(Array *data, const NDReduceOptions *options) {
    return op_apply(&logsumexp_operator, INPUTS(data), options);
}

static Array *all_finite_compose(const Composition *self) {
    UNRECORDED;
    Array *verdict = op_cast(op_all(op_isfinite(self->data)), ND_FLOAT32);
    if (((const NDAllFiniteOptions *)self->parameters)->init_output) {
        return verdict;
    }
    return self->out != NULL
               ? op_logical_and(verdict, self->out)
               : REFUSE(ND_ERROR_ARGUMENT, "without init_output, it needs an out to go on from");
}

OPTIONS_SCHEMA(all_finite_schema, NDAllFiniteOptions,
               KEYWORD(NDAllFiniteOptions, init_output, "If false, out stays 0 once it is."));
COMPOSITE(all_finite, "", "data",
          "1 if no element is NaN or infinite, and otherwise 0, as float32.",
          .schema = &all_finite_schema, .traits = NO_HISTORY);
PUBLIC_UNARY(all_finite, NDAllFiniteOptions)

static Array *argmax_channel_compose(const Composition *self) {
    if (self->shape.ndim < 2) {
        return REFUSE(ND_ERROR_SHAPE, "shape %s has no second axis", SHAPE_TEXT(&self->shape));
    }
    NDDType dtype = chosen_dtype(self, ND_DTYPE_DEFAULT, ND_FLOAT32);
    return check_positions_fit(dtype, self->shape.dims[1])
               ? op_cast(view_at(op_argmax(self->data, 1), 1, 0), dtype)
               : NULL;
}

COMPOSITE(argmax_channel, "", "data", "argmax along the second axis.");
PUBLIC_UNARY(argmax_channel, NDOptions)

/* Two passes, since the mean of squares less the squared mean cancels. */
static Array *deviations(Array *data, int axis, NDAxes axes) {
    return op_subtract(data, op_mean(data, .axis = axis, .axes = axes, .keepdims = true));
}

static NDReduceOptions reduction_along(int axis, NDAxes axes, bool keepdims) {
    NDReduceOptions options = {ND_DEFAULTS(NDReduceOptions)};
    options.axis = axis;
    options.axes = axes;
    options.keepdims = keepdims;
    return options;
}

static Array *var_compose(const Composition *self) {
    const NDVarOptions *options = self->parameters;
    NDReduceOptions along = reduction_along(options->axis, options->axes, options->keepdims);
    return mean_square(deviations(self->data, options->axis, options->axes), &along, options->ddof);
}

static Array *std_compose(const Composition *self) {
    const NDVarOptions *options = self->parameters;
    NDReduceOptions along = reduction_along(options->axis, options->axes, options->keepdims);
    Array *mean =
        op_mean(self->data, .axis = options->axis, .axes = options->axes, .keepdims = true);
    /* A whole deviation can overflow where the result does not. */
    Array *halves = op_subtract(times(self->data, 0.5), times(mean, 0.5));
    return times(root_mean_square(halves, &along, options->ddof), 2);
}

OPTIONS_SCHEMA(var_schema, NDVarOptions, AXES_KEYWORD(NDVarOptions), KEEPDIMS_KEYWORD(NDVarOptions),
               KEYWORD(NDVarOptions, ddof, "The divisor is the count less this."));
COMPOSITE(var, "", "data", "The variance.", .schema = &var_schema, .accepts = ACCEPTS_FLOATS,
          .traits = WIDENS | AUTOCAST_WIDE, ALONG_ROWS);
COMPOSITE(std, "", "data", "The standard deviation.", .schema = &var_schema,
          .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE, ALONG_ROWS);
PUBLIC_UNARY(var, NDVarOptions)
PUBLIC_UNARY(std, NDVarOptions)

static Array *moments_compose(const Composition *self) {
    const NDMomentsOptions *options = self->parameters;
    Array *mean =
        op_mean(self->data, .axis = options->axis, .axes = options->axes, .keepdims = true);
    NDReduceOptions along = reduction_along(options->axis, options->axes, options->keepdims);
    Array *variance = mean_square(op_subtract(self->data, mean), &along, 0);
    return add_result(self, variance) ? in_shape_of(variance, mean) : NULL;
}

OPTIONS_SCHEMA(moments_schema, NDMomentsOptions,
               KEYWORD(NDMomentsOptions, axes, "The axes to reduce; by default all."),
               KEEPDIMS_KEYWORD(NDMomentsOptions));
COMPOSITE(moments, "", "data", "The mean, and the variance.", .schema = &moments_schema,
          .accepts = ACCEPTS_FLOATS, .traits = WIDENS | SEVERAL_RESULTS | AUTOCAST_WIDE,
          EXAMPLE("x, axes=1", "x, .axis = 1"));

PUBLIC_PAIR(NDMoments, moments, NDMomentsOptions)

static bool scan_write(const Call *call, Array *target) {
    return launch_kernel(&(Kernel){.kind = KERNEL_SCAN}, call->inputs, 1, target);
}

static void scan_backward(const Backward *step) {
    step->shares[0] = view_reversed(running_sums(view_reversed(step->gradients[0], 1)), 1);
}

PRIVATE_OPERATOR(scan, "cumsum", "data", .accepts = ACCEPTS_NUMBERS,
                 PRIMITIVE(.write = scan_write, .backward = scan_backward));

Array *running_sums(Array *rows) {
    return op_apply(&scan_operator, INPUTS(rows), NULL);
}

static Array *cumsum_compose(const Composition *self) {
    const NDCumsumOptions *options = self->parameters;
    Along along;
    if (!along_axis(self, options->axis, &along)) {
        return NULL;
    }
    Array *terms = as_dtype(along.data, total_dtype(self->call, options->dtype, ND_INT64));
    return reshape_exactly(running_sums(reshape_around(terms, along.axis)), &along.shape);
}

OPTIONS_SCHEMA(cumsum_schema, NDCumsumOptions,
               KEYWORD(NDCumsumOptions, axis,
                       "The axis to sum along; by default the flattened array."),
               KEYWORD(NDCumsumOptions, dtype, "The result's dtype. Integers sum to int64.",
                       DTYPE));
COMPOSITE(cumsum, "", "a", "Running sums.", .schema = &cumsum_schema, .traits = AUTOCAST_WIDE,
          ALONG_ROWS);
PUBLIC_UNARY(cumsum, NDCumsumOptions)
