/* Single matrix products: dot, and the dense layer. */
#include "ops/linalg/dot.h"

#include "autograd/replay.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "ops/nn/layer.h"

/* How one side of a product is read as a matrix. */
typedef struct Factor {
    NDShape stored; /* two axes, in the array's own order */
    bool transposed;
} Factor;

/* The axes before `split` become the rows, and the rest the columns. */
static Factor factor_of(const NDShape *shape, int split, bool transposed) {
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
    NDDType wide = dtype_widened(array_dtype(array));
    MatrixForm form;
    bool is_usable = wide == array_dtype(array) && matrix_form(&layout, &form);
    return factor == NULL || is_usable ? array_retain(factor) : array_copy(factor, wide);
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

static bool write_product(Array *target, Array *const *inputs, const Factor *factors,
                          Array *addend) {
    OWNED Array *a = read_factor(inputs[0], &factors[0]);
    OWNED Array *b = a != NULL ? read_factor(inputs[1], &factors[1]) : NULL;
    return b != NULL && product_write(target, a, b, addend);
}

/* A weight that is used again and again gets each share added by the product that computes it. */
static NDArray *add_to_total(Array *total, NDArray *left, NDArray *right, const bool *transposes) {
    OWNED Array *a = array_from_handle(left);
    OWNED Array *b = a != NULL ? array_from_handle(right) : NULL;
    if (b == NULL) {
        return NULL;
    }
    Factor factors[] = {{*array_shape(a), transposes[0]}, {*array_shape(b), transposes[1]}};
    NDShape shape = ND_SHAPE(rows_of(&factors[0]), columns_of(&factors[1]));
    bool is_in_place = array_is_spare(total);
    OWNED Array *addend = array_read_as(total, &shape);
    OWNED Array *sum =
        is_in_place ? array_retain(addend) : array_create(&shape, array_dtype(a), array_device(a));
    bool added =
        addend != NULL && sum != NULL && write_product(sum, (Array *[]){a, b}, factors, addend);
    return added ? array_into_handle(array_retain(sum)) : NULL;
}

static NDArray *product_gradient(const Backward *step, const Factor *factors) {
    NDShape result = ND_SHAPE(rows_of(&factors[0]), columns_of(&factors[1]));
    NDArray *g = reshape_exactly(step->gradient, &result);
    if (step->input == 2) {
        return nd_sum(g, .axis = 0);
    }
    const Factor *other_factor = &factors[1 - step->input];
    NDArray *other = reshape_exactly(step->inputs[1 - step->input], &other_factor->stored);
    /* Each case is arranged to come out in the input's own order, with no transposed copy. */
    bool own = factors[step->input].transposed;
    bool flip = own == other_factor->transposed;
    bool g_goes_first = own == (step->input == 1);
    NDArray *left = g_goes_first ? g : other;
    NDArray *right = g_goes_first ? other : g;
    const bool transposes[] = {g_goes_first ? own : flip, g_goes_first ? flip : own};
    OWNED Array *total = step->flow != NULL ? flow_take_total(step->flow, step->input) : NULL;
    NDArray *gradient = total != NULL ? add_to_total(total, left, right, transposes)
                                      : nd_dot(left, right, .transpose_a = transposes[0],
                                               .transpose_b = transposes[1]);
    return reshape_exactly(gradient, input_shape(step, step->input));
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
    return write_product(target, call->inputs, factors, NULL);
}

static NDArray *dot_gradient(const Backward *step) {
    Factor factors[2];
    dot_factors(step->parameters, input_shape(step, 0), input_shape(step, 1), factors);
    return product_gradient(step, factors);
}

OPTIONS_SCHEMA(dot_schema, NDDotOptions,
               KEYWORD("transpose_a", BOOL, NDDotOptions, transpose_a, "False",
                       "Contract the first axis of lhs instead."),
               KEYWORD("transpose_b", BOOL, NDDotOptions, transpose_b, "False",
                       "Contract the last axis of rhs instead."));

static const Operator dot_operator = {
    {"dot", "nd_dot", "", "lhs rhs", "Contracts the last axis of lhs with the first axis of rhs."},
    &dot_schema,
    .accepts = ACCEPTS_FLOATS,
    .infer = dot_infer,
    .write = dot_write,
    .gradient = dot_gradient,
    .saves = {SAVES_SECOND, SAVES_FIRST},
};

NDArray *(nd_dot)(NDArray *a, NDArray *b, const NDDotOptions *options) {
    return operator_call(&dot_operator, ND_LIST(a, b), options, NULL);
}

typedef struct Dense {
    NDFullyConnectedOptions options;
    int64_t num_hidden;
    bool no_bias;
} Dense;

static int batch_axes(const NDFullyConnectedOptions *options, const NDShape *data) {
    return options->flatten ? 1 : data->ndim - 1;
}

static void dense_factors(const void *options, const NDShape *data, const NDShape *weight,
                          Factor *factors) {
    factors[0] = factor_of(data, batch_axes(options, data), false);
    factors[1] = factor_of(weight, 1, true);
}

static bool dense_infer(const Call *call, Signature *result) {
    const NDShape *data = array_shape(call->inputs[0]);
    const NDShape *weight = array_shape(call->inputs[1]);
    int batch = batch_axes(call->parameters, data);
    if (data->ndim == 0 || weight->ndim != 2 ||
        shape_product(data, batch, data->ndim) != weight->dims[1]) {
        return FAIL(ND_ERROR_SHAPE,
                    "data of shape %s does not fit a weight of shape %s: they must be "
                    "(batch, inputs) and (outputs, inputs)%s",
                    SHAPE_TEXT(data), SHAPE_TEXT(weight),
                    batch < data->ndim - 1 ? "; the data is flattened unless flatten is false"
                                           : "");
    }
    if (call->input_count > 2 &&
        !shape_equal(array_shape(call->inputs[2]), &ND_SHAPE(weight->dims[0]))) {
        return FAIL(ND_ERROR_SHAPE, "a bias of shape %s does not fit a weight of shape %s",
                    SHAPE_TEXT(array_shape(call->inputs[2])), SHAPE_TEXT(weight));
    }
    const Dense *stated = call->parameters;
    result->shape.ndim = batch;
    return check_no_bias(stated->no_bias, call->input_count > 2) &&
           check_stated_size("num_hidden", stated->num_hidden, weight->dims[0]) &&
           shape_append(&result->shape, weight->dims[0]);
}

static bool dense_write(const Call *call, Array *target) {
    Factor factors[2];
    dense_factors(call->parameters, array_shape(call->inputs[0]), array_shape(call->inputs[1]),
                  factors);
    return write_product(target, call->inputs, factors,
                         call->input_count > 2 ? call->inputs[2] : NULL);
}

static NDArray *dense_gradient(const Backward *step) {
    Factor factors[2];
    dense_factors(step->parameters, input_shape(step, 0), input_shape(step, 1), factors);
    return product_gradient(step, factors);
}

PARAMETERS_SCHEMA(dense_schema, NDFullyConnectedOptions, Dense,
                  KEYWORD("bias", ARRAY, Dense, options.bias, "None", "Shape (outputs,)."),
                  SIZE_KEYWORD("num_hidden", Dense, num_hidden), NO_BIAS_KEYWORD(Dense),
                  KEYWORD("flatten", BOOL, Dense, options.flatten, "True",
                          "Take every axis but the first as input, not only the last."));

static const Operator dense_operator = {
    {"fully_connected", "nd_fully_connected", "FullyConnected", "data weight",
     "A dense layer: data times the transpose of weight, plus the bias."},
    &dense_schema,
    .accepts = ACCEPTS_FLOATS,
    .infer = dense_infer,
    .write = dense_write,
    .gradient = dense_gradient,
    .saves = {SAVES_SECOND, SAVES_FIRST},
};

NDArray *(nd_fully_connected)(NDArray *data, NDArray *weight,
                              const NDFullyConnectedOptions *options) {
    return operator_call(&dense_operator, ND_LIST(data, weight), options, NULL);
}

const Operator *const product_operators[] = {&dot_operator, &dense_operator, NULL};
