/* Single matrix products, and the GEMM kernel behind every product. */
#include "dispatch/examples.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "ops/linalg/linalg.h"

Factor factor_of(const NDShape *shape, int split, bool transposed) {
    return (Factor){
        ND_SHAPE(shape_product(shape, 0, split), shape_product(shape, split, shape->ndim)),
        transposed};
}

static int64_t rows_of(const Factor *factor) {
    return factor->stored.dims[factor->transposed];
}

static int64_t columns_of(const Factor *factor) {
    return factor->stored.dims[!factor->transposed];
}

Array *product_read_factor(Array *array, const NDShape *stored, bool transposed) {
    OWNED Array *matrices = array_read_as(array, stored);
    if (matrices == NULL) {
        return NULL;
    }
    Layout layout = layout_permute(&matrices->layout, (int[]){0, 1 + transposed, 2 - transposed});
    OWNED Array *factor = array_view(matrices, &layout);
    MatrixForm form;
    return factor == NULL || matrix_form(&layout, &form) ? array_retain(factor)
                                                         : array_copy(factor, array_dtype(array));
}

static Array *read_addend(Array *addend, const Array *target) {
    NDDType dtype = array_dtype(target);
    OWNED Array *alike =
        array_dtype(addend) == dtype ? array_retain(addend) : array_copy(addend, dtype);
    return alike != NULL ? array_read_broadcast(alike, array_shape(target)) : NULL;
}

static bool add_product(Array *target, Array *a, Array *b, Array *addend) {
    OWNED Array *third = addend != NULL ? read_addend(addend, target) : NULL;
    return (addend == NULL || third != NULL) &&
           launch_kernel(&(Kernel){.kind = KERNEL_GEMM}, (Array *[]){a, b, third},
                         addend != NULL ? 3 : 2, target);
}

bool product_write(Array *target, Array *a, Array *b, Array *addend) {
    NDDType wide = dtype_widened(array_dtype(target));
    const int64_t *a_dims = array_shape(a)->dims;
    if (a_dims[2] == 0) {
        OWNED Array *zero = array_constant(&ND_SHAPE_0D, wide, array_device(target), 0);
        return zero != NULL && array_assign(target, addend != NULL ? addend : zero);
    }
    Layout layout = layout_dense(&ND_SHAPE(a_dims[0], a_dims[1], array_shape(b)->dims[2]));
    layout.offset = target->layout.offset;
    OWNED Array *matrices = array_view(target, &layout);
    if (matrices == NULL || wide == array_dtype(target)) {
        return matrices != NULL && add_product(matrices, a, b, addend);
    }
    OWNED Array *sums = array_create(&layout.shape, wide, array_device(target));
    return sums != NULL && add_product(sums, a, b, addend) && array_assign(matrices, sums);
}

static Array *read_factor(Array *array, const Factor *factor) {
    const int64_t *dims = factor->stored.dims;
    return product_read_factor(array, &ND_SHAPE(1, dims[0], dims[1]), factor->transposed);
}

bool factors_write(Array *target, Array *const *inputs, const Factor *factors, Array *addend) {
    OWNED Array *a = read_factor(inputs[0], &factors[0]);
    OWNED Array *b = a != NULL ? read_factor(inputs[1], &factors[1]) : NULL;
    return b != NULL && product_write(target, a, b, addend);
}

/* A weight that is used again and again gets each share added by the product that computes it. */
static Array *add_to_total(Array *total, Array *a, Array *b, const NDDotOptions *options) {
    if (a == NULL || b == NULL) {
        return NULL;
    }
    Factor factors[] = {{*array_shape(a), options->transpose_a},
                        {*array_shape(b), options->transpose_b}};
    NDShape shape = ND_SHAPE(rows_of(&factors[0]), columns_of(&factors[1]));
    bool is_in_place = array_is_spare(total);
    Array *addend = temporary(array_read_as(total, &shape));
    Array *sum =
        is_in_place ? addend : temporary(array_create(&shape, array_dtype(a), array_device(a)));
    bool added =
        addend != NULL && sum != NULL && factors_write(sum, (Array *[]){a, b}, factors, addend);
    return added ? sum : NULL;
}

static const Operator weighted_dot_operator;

/* The matrices of all the examples as one, which is joined along the axis that is summed over. */
static Array *join_examples(Array *factor, Level level, bool sums_rows) {
    Array *all = show_examples(factor, level);
    NDShape shape = layout_of(all).shape;
    if (sums_rows) {
        return reshape_exactly(all, &ND_SHAPE(shape.dims[0] * shape.dims[1], shape.dims[2]));
    }
    return reshape_exactly(view_permuted(all, (int[]){1, 0, 2}),
                           &ND_SHAPE(shape.dims[1], shape.dims[0] * shape.dims[2]));
}

/* A weight that the examples of an nd_vmap share gets their total from one product. */
static Array *sum_of_products(Array *left, Array *right, const NDDotOptions *options, Level level) {
    Array *all_left = join_examples(left, level, options->transpose_a);
    Array *all_right = join_examples(right, level, !options->transpose_b);
    return op_apply(&weighted_dot_operator, INPUTS(all_left, all_right), options);
}

/* Each case is arranged to come out in the input's own order, with no transposed copy. */
static Array *share_of_factor(const Backward *step, const Factor *factors, int input, Array *g) {
    const Factor *other_factor = &factors[1 - input];
    Array *other = reshape_exactly(step->inputs[1 - input], &other_factor->stored);
    bool own = factors[input].transposed;
    bool flip = own == other_factor->transposed;
    bool g_goes_first = own == (input == 1);
    Array *left = g_goes_first ? g : other;
    Array *right = g_goes_first ? other : g;
    NDDotOptions options = {.transpose_a = g_goes_first ? own : flip,
                            .transpose_b = g_goes_first ? flip : own};
    const Level *level = flow_summed_level(step->flow, input);
    if (level != NULL && !nd_is_recording() && other != NULL && !array_is_quantised(other)) {
        return reshape_exactly(sum_of_products(left, right, &options, *level),
                               input_shape(step, input));
    }
    Array *total = backward_take_total(step, input);
    Array *share = total != NULL ? add_to_total(total, left, right, &options)
                                 : op_apply(&weighted_dot_operator, INPUTS(left, right), &options);
    return reshape_exactly(share, input_shape(step, input));
}

void factors_backward(const Backward *step, const Factor *factors) {
    Array *g = reshape_exactly(step->gradients[0],
                               &ND_SHAPE(rows_of(&factors[0]), columns_of(&factors[1])));
    SHARE(step, 0, share_of_factor(step, factors, 0, g));
    SHARE(step, 1, share_of_factor(step, factors, 1, g));
    if (step->input_count > 2) {
        SHARE(step, 2, op_sum(g, .axis = 0));
    }
}

static void dot_factors(const NDDotOptions *options, const NDShape *a, const NDShape *b,
                        Factor *factors) {
    factors[0] = factor_of(a, options->transpose_a ? 1 : a->ndim - 1, options->transpose_a);
    factors[1] = factor_of(b, options->transpose_b ? b->ndim - 1 : 1, options->transpose_b);
}

static bool dot_infer(const Call *call, Signature *result) {
    const NDDotOptions *options = call->parameters;
    const NDShape *a = array_shape(call->inputs[0]);
    const NDShape *b = array_shape(call->inputs[1]);
    int a_axis = options->transpose_a ? 0 : a->ndim - 1;
    int b_axis = options->transpose_b ? b->ndim - 1 : 0;
    if (a->ndim == 0 || b->ndim == 0 || a->dims[a_axis] != b->dims[b_axis]) {
        return FAIL(ND_ERROR_SHAPE, "the %s axis of %s does not match the %s axis of %s",
                    options->transpose_a ? "first" : "last", SHAPE_TEXT(a),
                    options->transpose_b ? "last" : "first", SHAPE_TEXT(b));
    }
    result->shape = shape_without_axis(a, a_axis);
    for (int axis = 0; axis < b->ndim; axis++) {
        if (axis != b_axis && !shape_append(&result->shape, b->dims[axis])) {
            return false;
        }
    }
    return result->shape.ndim > 0 || shape_append(&result->shape, 1);
}

static bool dot_write(const Call *call, Array *target) {
    Factor factors[2];
    dot_factors(call->parameters, array_shape(call->inputs[0]), array_shape(call->inputs[1]),
                factors);
    return factors_write(target, call->inputs, factors, NULL);
}

static void dot_backward(const Backward *step) {
    Factor factors[2];
    dot_factors(step->parameters, input_shape(step, 0), input_shape(step, 1), factors);
    factors_backward(step, factors);
}

OPTIONS_SCHEMA(dot_schema, NDDotOptions,
               KEYWORD(NDDotOptions, transpose_a, "Contract the first axis of lhs instead."),
               KEYWORD(NDDotOptions, transpose_b, "Contract the last axis of rhs instead."));

OPERATOR(dot, "", "lhs rhs", "Contracts the last axis of lhs with the first axis of rhs.",
         .schema = &dot_schema, .accepts = ACCEPTS_FLOATS, .traits = AUTOCAST_NARROW,
         EXAMPLE("x, x, transpose_b=True", "x, x, .transpose_b = true"),
         PRIMITIVE(.infer = dot_infer, .write = dot_write, .backward = dot_backward,
                   .saves = {SAVES_SECOND, SAVES_FIRST}));

/* The same for gradients, whose right factor may be a dense layer's weight. */
PRIVATE_OPERATOR(weighted_dot, "dot", "lhs rhs", .schema = &dot_schema, .weights = 1U << 1,
                 PRIMITIVE(.infer = dot_infer, .write = dot_write, .backward = dot_backward,
                           .saves = {SAVES_SECOND, SAVES_FIRST}));

Array *op_times_weight(Array *data, Array *weight) {
    return op_apply(&weighted_dot_operator, INPUTS(data, weight), NULL);
}

Array *op_dot(Array *out, Array *a, Array *b, const NDDotOptions *options) {
    return op_apply_into(out, &dot_operator, INPUTS(a, b), options);
}

PUBLIC_BINARY(dot, NDDotOptions)
