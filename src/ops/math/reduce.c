/* Reductions that are one kernel each. */
#include "ops/math/reduce.h"

#include "dispatch/masks.h"
#include "dispatch/trace.h"
#include "ndarray/fusion/fusion.h"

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

AxisSet reduced_axes(const Call *call) {
    Axes axes;
    find_axes(call->op, call->parameters, array_shape(call->inputs[0]), &axes);
    return axes.reduced;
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
    kernel.axes = reduced_axes(call);
    trace_note_bytes(&kernel.axes, sizeof kernel.axes);
    OWNED Array *terms = read_terms(&kernel, call->inputs[0], target);
    return terms != NULL && fusion_reduce(&kernel, terms, target);
}

static Axes axes_of(const Backward *step) {
    Axes axes;
    find_axes(step->op, step->parameters, input_shape(step, 0), &axes);
    return axes;
}

/* Something of the result's shape and dtype, made to broadcast against the input. */
static Array *lined_up(const Backward *step, Array *reduced) {
    Axes axes = axes_of(step);
    return reshape_exactly(as_dtype(reduced, step->edges[0].dtype), &axes.with_ones);
}

static void sum_backward(const Backward *step) {
    step->shares[0] = broadcast_exactly(lined_up(step, step->gradients[0]), input_shape(step, 0));
}

/* The usual gradient is a constant, whose shares need no kernel. */
static Array *share_of(Array *gradient, double length, NDDType dtype) {
    if (!array_is_constant(gradient) || nd_is_recording() || length == 0) {
        return op_divide(gradient, op_scalar(length));
    }
    const Ingredient *whole = &gradient->storage->recipe.ingredients[0];
    double share = scalar_to_double(whole->dtype, whole->constant) / length;
    return temporary(array_constant(array_shape(gradient), dtype, array_device(gradient), share));
}

static void mean_backward(const Backward *step) {
    Array *share = share_of(step->gradients[0], (double)axes_of(step).length, step->edges[0].dtype);
    step->shares[0] = broadcast_exactly(lined_up(step, share), input_shape(step, 0));
}

/* For each element of (rows, length), the product of the others in its row. Pairs are multiplied in
 * a tree, with no division, so zeros are exact in every order. It recurses as deep as that tree. */
static Array *product_of_others(Array *terms, int64_t rows, int64_t length) {
    if (length <= 1) {
        return op_full_like(terms, 1);
    }
    int64_t half = divide_up(length, 2);
    Array *even = length % 2 == 0
                      ? terms
                      : op_concat(INPUTS(terms, op_full_like(view_slice(terms, 1, 0, 1), 1)), 1);
    Array *pairs = reshape_exactly(even, &ND_SHAPE(rows, half, 2));
    Array *beyond = product_of_others(op_prod(pairs, .axis = 2), rows, half);
    Array *others = op_multiply(view_with_new_axis(beyond, 2), view_reversed(pairs, 2));
    return view_slice(reshape_exactly(others, &ND_SHAPE(rows, 2 * half)), 1, 0, length);
}

static void prod_backward(const Backward *step) {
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
    Array *reduced_last = view_permuted(step->inputs[0], order);
    NDShape shape = layout_of(reduced_last).shape;
    int64_t rows = shape_size(&axes.with_ones);
    Array *terms = reshape_exactly(reduced_last, &ND_SHAPE(rows, axes.length));
    Array *others =
        axes.length == 2 ? view_reversed(terms, 1) : product_of_others(terms, rows, axes.length);
    step->shares[0] = chain(lined_up(step, step->gradients[0]),
                            view_permuted(reshape_exactly(others, &shape), inverse));
}

/* As in MXNet, every element that ties for the extreme gets the whole gradient. */
static void extreme_backward(const Backward *step) {
    Axes axes = axes_of(step);
    Array *is_extreme = op_equal(as_dtype(step->inputs[0], dtype_of(step->results[0])),
                                 reshape_exactly(step->results[0], &axes.with_ones));
    step->shares[0] = choose(is_extreme, lined_up(step, step->gradients[0]), op_scalar(0));
}

static void norm_backward(const Backward *step) {
    Array *data = step->inputs[0];
    Array *slope = ((const NDNormOptions *)step->parameters)->ord == 1
                       ? op_sign(data)
                       : share_of_length(data, lined_up(step, step->results[0]));
    step->shares[0] = chain(lined_up(step, step->gradients[0]), slope);
}

/* Where the root is 0 so is every element, and the gradient is 0 too. */
static void mean_square_backward(const Backward *step) {
    ReduceKernel kernel = {.ddof = ((const MeanSquare *)step->parameters)->ddof};
    double divisor = (double)reduce_divisor(&kernel, axes_of(step).length);
    bool is_root = step->op->variant == ROOT_MEAN_SQUARE;
    Array *data = step->inputs[0];
    Array *share = op_divide(step->gradients[0], op_scalar(is_root ? divisor : divisor / 2));
    step->shares[0] = chain(lined_up(step, share),
                            is_root ? chain_over(data, lined_up(step, step->results[0])) : data);
}

Array *sum_to_shape(Array *array, const NDShape *shape) {
    NDShape from = shape_of(array);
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
    return reshape_exactly(axes.count > 0 ? op_sum(array, .axes = axes) : array, shape);
}

OPTIONS_SCHEMA(reduce_schema, NDReduceOptions, REDUCE_KEYWORDS);
OPTIONS_SCHEMA(total_schema, NDReduceOptions, TOTAL_KEYWORDS);
OPTIONS_SCHEMA(norm_schema, NDNormOptions, KEYWORD(NDNormOptions, ord, "1 or 2."),
               AXES_KEYWORD(NDNormOptions),
               KEYWORD(NDNormOptions, out_dtype, "The input is cast to it first.", DTYPE),
               KEEPDIMS_KEYWORD(NDNormOptions));
OPTIONS_SCHEMA(argmax_schema, NDArgmaxOptions,
               KEYWORD(NDArgmaxOptions, axis,
                       "The axis to search; by default the flattened array."),
               KEEPDIMS_KEYWORD(NDArgmaxOptions),
               KEYWORD(NDArgmaxOptions, dtype, "The result's dtype.", DTYPE));

#define REDUCE(reduction, ...)                                                                     \
    .variant = (reduction), PRIMITIVE(.infer = reduce_infer, .write = reduce_write, __VA_ARGS__)

#define REDUCTION(name, own_schema, help, ...)                                                     \
    OPERATOR(name, "", "data", help, .schema = &(own_schema), __VA_ARGS__);                        \
    Array *(op_##name)(Array * data, const NDReduceOptions *options) {                             \
        return op_apply(&name##_operator, INPUTS(data), options);                                  \
    }                                                                                              \
    PUBLIC_UNARY(name, NDReduceOptions)
#define EXTREME(reduction)                                                                         \
    REDUCE(reduction, .backward = extreme_backward, .saves = {SAVES_FIRST | SAVES_OUTPUT},         \
           .gives_mask = combines_masks)

REDUCTION(sum, total_schema, "The sum.",
          EXAMPLE("x, axis=1, keepdims=True", "x, .axis = 1, .keepdims = true"),
          .traits = AUTOCAST_WIDE, REDUCE(SUM, .backward = sum_backward))
REDUCTION(mean, total_schema, "The mean.", EXAMPLE("x, axis=(0, 1)", "x, .axes = ND_AXES(0, 1)"),
          .traits = AUTOCAST_WIDE, REDUCE(MEAN, .backward = mean_backward))
REDUCTION(prod, total_schema, "The product.", ALONG_ROWS, .traits = AUTOCAST_WIDE,
          REDUCE(PRODUCT, .backward = prod_backward, .saves = {SAVES_FIRST}))
REDUCTION(max, reduce_schema, "The greatest element; NaN if there is one.", ALONG_ROWS,
          EXTREME(MAX))
REDUCTION(min, reduce_schema, "The least element; NaN if there is one.", ALONG_ROWS, EXTREME(MIN))

#define POSITION_OF(name, reduction, help)                                                         \
    OPERATOR(name, "", "data", help, .schema = &argmax_schema, ALONG_ROWS,                         \
             REDUCE(reduction, .backward = NULL));                                                 \
    PUBLIC_UNARY(name, NDArgmaxOptions)

POSITION_OF(argmax, ARGMAX, "The position of the first greatest element, or of the first NaN.")
POSITION_OF(argmin, ARGMIN, "The position of the first least element, or of the first NaN.")

Array *op_argmax(Array *data, int axis) {
    return op_apply(&argmax_operator, INPUTS(data),
                    &(NDArgmaxOptions){.axis = axis, .keepdims = true, .dtype = ND_INT64});
}

PRIVATE_OPERATOR(plain_norm, "norm", "data", .schema = &norm_schema, .accepts = ACCEPTS_FLOATS,
                 REDUCE(NORM, .backward = norm_backward, .saves = {SAVES_FIRST | SAVES_OUTPUT}));

Array *(op_norm)(Array *data, const NDNormOptions *options) {
    return op_apply(&plain_norm_operator, INPUTS(data), options);
}

static Array *norm_compose(const Composition *self) {
    const NDNormOptions *options = self->parameters;
    NDDType dtype = options->out_dtype != ND_DTYPE_DEFAULT ? options->out_dtype : self->dtype;
    return op_apply_into(self->out, &plain_norm_operator, INPUTS(as_dtype(self->data, dtype)),
                         options);
}

COMPOSITE(norm, "", "data", "The L2 or L1 norm.", .schema = &norm_schema, .traits = AUTOCAST_WIDE,
          EXAMPLE("x, ord=1", "x, .ord = 1"));
PUBLIC_UNARY(norm, NDNormOptions)

#define MEAN_OF_SQUARES(name, reduction, saved)                                                    \
    PRIVATE_OPERATOR(name, #name, "data", .schema = PRIVATE_SCHEMA(MeanSquare),                    \
                     .accepts = ACCEPTS_FLOATS,                                                    \
                     REDUCE(reduction, .backward = mean_square_backward, .saves = {saved}));       \
    Array *name(Array *data, const NDReduceOptions *options, int ddof) {                           \
        return op_apply(&name##_operator, INPUTS(data), &(MeanSquare){*options, ddof});            \
    }

MEAN_OF_SQUARES(mean_square, MEAN_SQUARE, SAVES_FIRST)
MEAN_OF_SQUARES(root_mean_square, ROOT_MEAN_SQUARE, SAVES_FIRST | SAVES_OUTPUT)
