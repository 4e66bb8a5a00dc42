/* Reductions that are one kernel each. */
#include "ops/math/reduce.h"

#include "dispatch/composite.h"
#include "dispatch/masks.h"
#include "ndarray/array_handle.h"
#include "ndarray/fusion/fusion.h"
#include "ops/math/chain.h"
#include "transforms/recompute.h"

typedef enum Reduction {
    SUM,
    MEAN,
    PRODUCT,
    MAX,
    MIN,
    NORM,
    MEAN_SQUARE,
    ROOT_MEAN_SQUARE,
    ARGMAX,
    ARGMIN
} Reduction;

typedef struct MeanSquare {
    NDReduceOptions options;
    int ddof;
} MeanSquare;

/* What the three options structs have in common. */
typedef struct Choice {
    int axis;
    NDAxes axes;
    bool keepdims;
    bool exclude;
} Choice;

static Choice choice_of(const Operator *op, const void *parameters) {
    if (op->variant == NORM) {
        const NDNormOptions *options = parameters;
        return (Choice){options->axis, options->axes, options->keepdims, false};
    }
    if (op->variant == ARGMAX || op->variant == ARGMIN) {
        const NDArgmaxOptions *options = parameters;
        return (Choice){options->axis, {0}, options->keepdims, false};
    }
    const NDReduceOptions *options = parameters;
    return (Choice){options->axis, options->axes, options->keepdims, options->exclude};
}

typedef struct Axes {
    AxisSet reduced;
    NDShape with_ones; /* the result's shape if reduced axes are kept */
    NDShape result;
    int64_t length;
} Axes;

static bool resolve_choice(Choice choice, int ndim, AxisSet *reduced) {
    if (!axes_choose(choice.axis, &choice.axes, ndim, reduced)) {
        return false;
    }
    *reduced = *reduced == 0 || choice.exclude ? ~*reduced : *reduced;
    return true;
}

static bool find_axes(const Operator *op, const void *parameters, const NDShape *shape,
                      Axes *axes) {
    Choice choice = choice_of(op, parameters);
    *axes = (Axes){.with_ones = *shape, .length = 1};
    if (!resolve_choice(choice, shape->ndim, &axes->reduced)) {
        return false;
    }
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (axis_set_has(axes->reduced, axis)) {
            axes->length *= shape->dims[axis];
            axes->with_ones.dims[axis] = 1;
        } else {
            axes->result.dims[axes->result.ndim++] = shape->dims[axis];
        }
    }
    if (choice.keepdims) {
        axes->result = axes->with_ones;
    } else if (axes->result.ndim == 0) {
        axes->result = ND_SHAPE(1);
    }
    return true;
}

static bool choose_position_dtype(const Call *call, int64_t length, Signature *result) {
    const NDArgmaxOptions *options = call->parameters;
    if (nd_dtype_size(result->dtype) == 2 || result->dtype == ND_BOOL) {
        result->dtype = ND_FLOAT32;
    }
    return signature_place(call, options->dtype, result->device->context, result) &&
           check_positions_fit(result->dtype, length);
}

NDDType total_dtype(const Call *call, NDDType option, NDDType for_integers) {
    NDDType given = array_dtype(call->inputs[0]);
    if (option != ND_DTYPE_DEFAULT || dtype_is_float(given)) {
        return option != ND_DTYPE_DEFAULT ? option : given;
    }
    return call->out != NULL ? array_dtype(call->out) : for_integers;
}

static bool choose_value_dtype(const Call *call, Signature *result) {
    NDDType option = ((const NDReduceOptions *)call->parameters)->dtype;
    Reduction reduction = (Reduction)call->op->variant;
    if (reduction == MAX || reduction == MIN) {
        result->dtype = option != ND_DTYPE_DEFAULT ? option : result->dtype;
        return dtype_check(result->dtype);
    }
    result->dtype = total_dtype(call, option, reduction == MEAN ? ND_FLOAT32 : ND_INT64);
    return dtype_check(result->dtype) &&
           (result->dtype != ND_BOOL ||
            FAIL(ND_ERROR_DTYPE, "the result cannot be bool; use nd_any or nd_all"));
}

static bool reduce_infer(const Call *call, Signature *result) {
    Axes axes;
    const NDShape *shape = array_shape(call->inputs[0]);
    if (!find_axes(call->op, call->parameters, shape, &axes)) {
        return false;
    }
    result->shape = axes.result;
    Reduction reduction = (Reduction)call->op->variant;
    if (reduction == NORM) {
        int order = ((const NDNormOptions *)call->parameters)->ord;
        return order == 1 || order == 2 || FAIL(ND_ERROR_ARGUMENT, "ord is %d, not 1 or 2", order);
    }
    if (reduction == MEAN_SQUARE || reduction == ROOT_MEAN_SQUARE) {
        return true;
    }
    if (axes.length == 0 && reduction != SUM && reduction != MEAN && reduction != PRODUCT) {
        return FAIL(ND_ERROR_SHAPE, "shape %s has no elements along the reduced axes",
                    SHAPE_TEXT(shape));
    }
    return reduction == ARGMAX || reduction == ARGMIN
               ? choose_position_dtype(call, axes.length, result)
               : choose_value_dtype(call, result);
}

/* Kernels keep a total of integers in int64, whatever they store it as. Where the result is a
 * float, integers become the widest float that the device has, so that they are rounded once. */
static NDDType term_dtype(const Array *input, const Array *target) {
    if (dtype_is_float(array_dtype(input))) {
        return array_dtype(target);
    }
    if (!dtype_is_float(array_dtype(target))) {
        return array_dtype(input);
    }
    bool needs_float64 = nd_dtype_size(array_dtype(input)) > 1 || array_dtype(target) == ND_FLOAT64;
    return needs_float64 && array_device(input)->has_float64 ? ND_FLOAT64 : ND_FLOAT32;
}

static Array *read_terms(const ReduceKernel *kernel, Array *input, const Array *target) {
    NDDType dtype =
        kernel->result == REDUCE_POSITION ? array_dtype(input) : term_dtype(input, target);
    Formula conversion = {OP_COPY, array_dtype(input), {input}};
    return dtype == array_dtype(input) ? array_retain(input)
                                       : array_defer(&conversion, array_shape(input), dtype);
}

static bool reduce_write(const Call *call, Array *target) {
    static const ReduceKernel kernels[] = {
        [SUM] = {FOLD_SUM, REDUCE_VALUE, 0},
        [MEAN] = {FOLD_SUM, REDUCE_MEAN, 0},
        [MAX] = {FOLD_MAX, REDUCE_VALUE, 0},
        [MIN] = {FOLD_MIN, REDUCE_VALUE, 0},
        [NORM] = {FOLD_SUM_SQUARES, REDUCE_ROOT, 0},
        [ARGMAX] = {FOLD_MAX, REDUCE_POSITION, 0},
        [ARGMIN] = {FOLD_MIN, REDUCE_POSITION, 0},
        [PRODUCT] = {FOLD_PRODUCT, REDUCE_VALUE, 0},
        [MEAN_SQUARE] = {FOLD_SUM_SQUARES, REDUCE_MEAN, 0},
        [ROOT_MEAN_SQUARE] = {FOLD_SUM_SQUARES, REDUCE_ROOT_MEAN, 0},
    };
    ReduceKernel kernel = kernels[call->op->variant];
    if (call->op->variant == NORM && ((const NDNormOptions *)call->parameters)->ord == 1) {
        kernel = (ReduceKernel){FOLD_SUM_ABS, REDUCE_VALUE, 0};
    }
    if (call->op->variant == MEAN_SQUARE || call->op->variant == ROOT_MEAN_SQUARE) {
        kernel.ddof = ((const MeanSquare *)call->parameters)->ddof;
    }
    Axes axes;
    find_axes(call->op, call->parameters, array_shape(call->inputs[0]), &axes);
    kernel.axes = axes.reduced;
    checkpoint_note_bytes(&kernel.axes, sizeof kernel.axes);
    OWNED Array *terms = read_terms(&kernel, call->inputs[0], target);
    return terms != NULL && fusion_reduce(&kernel, terms, target);
}

static Axes axes_of(const Backward *step) {
    Axes axes;
    find_axes(step->op, step->parameters, input_shape(step, 0), &axes);
    return axes;
}

/* Something of the result's shape and dtype, made to broadcast against the input. */
static NDArray *lined_up(const Backward *step, NDArray *reduced) {
    Axes axes = axes_of(step);
    return reshape_exactly(as_dtype(reduced, step->edges[0].dtype), &axes.with_ones);
}

static NDArray *sum_gradient(const Backward *step) {
    return broadcast_exactly(lined_up(step, step->gradient), input_shape(step, 0));
}

/* The usual gradient is a constant, whose shares need no kernel. */
static NDArray *share_of(NDArray *gradient, double length, NDDType dtype) {
    OWNED Array *array = array_if_handle_is_one(gradient);
    if (array == NULL || !array_is_constant(array) || nd_is_recording() || length == 0) {
        return nd_divide(gradient, nd_scalar(length));
    }
    const Ingredient *whole = &array->storage->recipe.ingredients[0];
    double share = scalar_to_double(whole->dtype, whole->constant) / length;
    return array_into_handle(array_constant(array_shape(array), dtype, array_device(array), share));
}

static NDArray *mean_gradient(const Backward *step) {
    NDArray *share = share_of(step->gradient, (double)axes_of(step).length, step->edges[0].dtype);
    return broadcast_exactly(lined_up(step, share), input_shape(step, 0));
}

/* For each element of (rows, length), the product of the others in its row. Pairs are multiplied in
 * a tree, with no division, so zeros are exact in every order. It recurses as deep as that tree. */
static NDArray *product_of_others(NDArray *terms, int64_t rows, int64_t length) {
    if (length <= 1) {
        return nd_ones_like(terms);
    }
    int64_t half = divide_up(length, 2);
    NDArray *even = nd_pad(terms, ND_INTEGERS(0, 0, 0, length % 2), .constant_value = 1);
    NDArray *pairs = reshape_exactly(even, &ND_SHAPE(rows, half, 2));
    NDArray *beyond = product_of_others(nd_prod(pairs, .axis = 2), rows, half);
    NDArray *others = nd_multiply(view_with_new_axis(beyond, 2), view_reversed(pairs, 2));
    return view_slice(reshape_exactly(others, &ND_SHAPE(rows, 2 * half)), 1, 0, length);
}

static NDArray *prod_gradient(const Backward *step) {
    Axes axes = axes_of(step);
    int ndim = input_shape(step, 0)->ndim;
    int order[ND_MAX_AXES] = {0};
    int inverse[ND_MAX_AXES] = {0};
    for (int turn = 0, place = 0; turn < 2 * ndim; turn++) {
        int axis = turn < ndim ? turn : turn - ndim;
        if (axis_set_has(axes.reduced, axis) == (turn >= ndim)) {
            order[place] = axis;
            inverse[axis] = place++;
        }
    }
    NDArray *reduced_last = view_permuted(step->inputs[0], order);
    NDShape shape = layout_of(reduced_last).shape;
    int64_t rows = shape_size(&axes.with_ones);
    NDArray *terms = reshape_exactly(reduced_last, &ND_SHAPE(rows, axes.length));
    NDArray *others =
        axes.length == 2 ? view_reversed(terms, 1) : product_of_others(terms, rows, axes.length);
    return chain(lined_up(step, step->gradient),
                 view_permuted(reshape_exactly(others, &shape), inverse));
}

/* As in MXNet, every element that ties for the extreme gets the whole gradient. */
static NDArray *extreme_gradient(const Backward *step) {
    Axes axes = axes_of(step);
    NDArray *is_extreme = nd_equal(as_dtype(step->inputs[0], nd_dtype(step->output)),
                                   reshape_exactly(step->output, &axes.with_ones));
    return nd_where(is_extreme, lined_up(step, step->gradient), nd_scalar(0));
}

static NDArray *norm_gradient(const Backward *step) {
    NDArray *gradient = lined_up(step, step->gradient);
    if (((const NDNormOptions *)step->parameters)->ord == 1) {
        return chain(gradient, nd_sign(step->inputs[0]));
    }
    return chain(gradient, share_of_length(step->inputs[0], lined_up(step, step->output)));
}

/* Where the root is 0 so is every element, and the gradient is 0 too. */
static NDArray *mean_square_gradient(const Backward *step) {
    ReduceKernel kernel = {.ddof = ((const MeanSquare *)step->parameters)->ddof};
    double divisor = (double)reduce_divisor(&kernel, axes_of(step).length);
    bool is_root = step->op->variant == ROOT_MEAN_SQUARE;
    NDArray *data = step->inputs[0];
    NDArray *share = nd_divide(step->gradient, nd_scalar(is_root ? divisor : divisor / 2));
    return chain(lined_up(step, share),
                 is_root ? chain_over(data, lined_up(step, step->output)) : data);
}

NDArray *sum_to_shape(NDArray *array, const NDShape *shape) {
    NDShape from = nd_shape(array);
    if (from.ndim < 0 || shape_equal(&from, shape)) {
        return array;
    }
    NDAxes axes = {0};
    for (int axis = 0; axis < from.ndim; axis++) {
        int own_axis = axis - (from.ndim - shape->ndim);
        if (from.dims[axis] != (own_axis >= 0 ? shape->dims[own_axis] : 1)) {
            axes.axes[axes.count++] = axis;
        }
    }
    return reshape_exactly(axes.count > 0 ? nd_sum(array, .axes = axes) : array, shape);
}

OPTIONS_SCHEMA(reduce_schema, NDReduceOptions, REDUCE_KEYWORDS);
OPTIONS_SCHEMA(total_schema, NDReduceOptions, TOTAL_KEYWORDS);
OPTIONS_SCHEMA(norm_schema, NDNormOptions, KEYWORD("ord", INT, NDNormOptions, ord, "2", "1 or 2."),
               AXES_KEYWORD(NDNormOptions),
               KEYWORD("out_dtype", DTYPE, NDNormOptions, out_dtype, "None",
                       "The input is cast to it first."),
               KEEPDIMS_KEYWORD(NDNormOptions));
OPTIONS_SCHEMA(argmax_schema, NDArgmaxOptions,
               KEYWORD("axis", INT, NDArgmaxOptions, axis, "None",
                       "The axis to search; by default the flattened array."),
               KEEPDIMS_KEYWORD(NDArgmaxOptions),
               KEYWORD("dtype", DTYPE, NDArgmaxOptions, dtype, "None", "The result's dtype."));

#define REDUCTION(name, reduction, Options, own_schema, help, ...)                                 \
    static const Operator name##_operator = {{#name, "nd_" #name, "", "data", help},               \
                                             &(own_schema),                                        \
                                             .variant = (reduction),                               \
                                             .infer = reduce_infer,                                \
                                             .write = reduce_write,                                \
                                             __VA_ARGS__};                                         \
    NDArray *(nd_##name)(NDArray * data, const Options *options) {                                 \
        return operator_call(&name##_operator, ND_LIST(data), options, NULL);                      \
    }

REDUCTION(sum, SUM, NDReduceOptions, total_schema, "The sum.", .gradient = sum_gradient)
REDUCTION(mean, MEAN, NDReduceOptions, total_schema, "The mean.", .gradient = mean_gradient)
REDUCTION(prod, PRODUCT, NDReduceOptions, total_schema, "The product.", .gradient = prod_gradient,
          .saves = {SAVES_FIRST})
REDUCTION(max, MAX, NDReduceOptions, reduce_schema, "The greatest element; NaN if there is one.",
          .gives_mask = combines_masks, .gradient = extreme_gradient,
          .saves = {SAVES_FIRST | SAVES_OUTPUT})
REDUCTION(min, MIN, NDReduceOptions, reduce_schema, "The least element; NaN if there is one.",
          .gives_mask = combines_masks, .gradient = extreme_gradient,
          .saves = {SAVES_FIRST | SAVES_OUTPUT})
REDUCTION(argmax, ARGMAX, NDArgmaxOptions, argmax_schema,
          "The position of the first greatest element, or of the first NaN.", .gradient = NULL)
REDUCTION(argmin, ARGMIN, NDArgmaxOptions, argmax_schema,
          "The position of the first least element, or of the first NaN.", .gradient = NULL)

static const Operator plain_norm_operator = {
    {"norm", "", "", "data", ""}, &norm_schema,
    .accepts = ACCEPTS_FLOATS,    .variant = NORM,
    .infer = reduce_infer,        .write = reduce_write,
    .gradient = norm_gradient,    .saves = {SAVES_FIRST | SAVES_OUTPUT},
};

static NDArray *norm_compose(const Composition *self) {
    const NDNormOptions *options = self->parameters;
    NDDType dtype = options->out_dtype != ND_DTYPE_DEFAULT ? options->out_dtype : self->dtype;
    return operator_call(&plain_norm_operator, ND_LIST(as_dtype(self->data, dtype)), options, NULL);
}

COMPOSED_OPERATOR(norm, "", "data", "The L2 or L1 norm.", .schema = &norm_schema);

NDArray *(nd_norm)(NDArray *data, const NDNormOptions *options) {
    return operator_call(&norm_operator, ND_LIST(data), options, NULL);
}

PARAMETERS_SCHEMA(mean_square_schema, NDReduceOptions, MeanSquare, NO_KEYWORDS);

#define MEAN_OF_SQUARES(name, reduction, saved)                                                    \
    NDArray *name(NDArray *data, const NDReduceOptions *options, int ddof) {                       \
        static const Operator op = {                                                               \
            {#name, "", "", "data", ""},      &mean_square_schema,   .accepts = ACCEPTS_FLOATS,    \
            .variant = (reduction),           .infer = reduce_infer, .write = reduce_write,        \
            .gradient = mean_square_gradient, .saves = {saved}};                                   \
        return operator_call(&op, ND_LIST(data), options, &(MeanSquare){.ddof = ddof});            \
    }

MEAN_OF_SQUARES(mean_square, MEAN_SQUARE, SAVES_FIRST)
MEAN_OF_SQUARES(root_mean_square, ROOT_MEAN_SQUARE, SAVES_FIRST | SAVES_OUTPUT)

const Operator *const reduce_operators[] = {
    &sum_operator,  &mean_operator,   &prod_operator,   &max_operator, &min_operator,
    &norm_operator, &argmax_operator, &argmin_operator, NULL,
};
