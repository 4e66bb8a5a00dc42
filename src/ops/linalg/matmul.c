/* Products of many matrices at once. */
#include "dispatch/composite.h"
#include "ndarray/fusion/recipe.h"
#include "ops/linalg/dot.h"
#include "ops/linalg/matmul_stacking.h"

static NDShape batch_of(const NDShape *shape) {
    NDShape batch = *shape;
    batch.ndim -= 2;
    return batch;
}

/* An operand's rows, or its columns, once it is transposed as asked. */
static int64_t side_of(const NDShape *shape, bool transposed, bool wants_columns) {
    return shape->dims[shape->ndim - (transposed == wants_columns ? 2 : 1)];
}

static bool product_shape(const NDShape *a, const NDShape *b, const NDDotOptions *options,
                          NDShape *result) {
    NDShape a_batch = batch_of(a);
    NDShape b_batch = batch_of(b);
    if (side_of(a, options->transpose_a, true) != side_of(b, options->transpose_b, false)) {
        return FAIL(ND_ERROR_SHAPE, "the matrices' inner extents differ");
    }
    return shape_broadcast(&a_batch, &b_batch, result) &&
           shape_append(result, side_of(a, options->transpose_a, false)) &&
           shape_append(result, side_of(b, options->transpose_b, true));
}

static bool batched_infer(const Call *call, Signature *result) {
    return product_shape(array_shape(call->inputs[0]), array_shape(call->inputs[1]),
                         call->parameters, &result->shape);
}

/* As (batch, rows, columns). It is copied only where broadcasting leaves no single stride. */
static Array *read_matrices(Array *array, const NDShape *result, bool transposed) {
    const NDShape *own = array_shape(array);
    NDShape batch = batch_of(result);
    NDShape whole = *result;
    whole.dims[whole.ndim - 2] = own->dims[own->ndim - 2];
    whole.dims[whole.ndim - 1] = own->dims[own->ndim - 1];
    OWNED Array *repeated = array_read_broadcast(array, &whole);
    NDShape stored =
        ND_SHAPE(shape_size(&batch), whole.dims[whole.ndim - 2], whole.dims[whole.ndim - 1]);
    return repeated != NULL ? product_read_factor(repeated, &stored, transposed) : NULL;
}

static bool batched_write(const Call *call, Array *target) {
    const NDDotOptions *options = call->parameters;
    OWNED Array *a = read_matrices(call->inputs[0], array_shape(target), options->transpose_a);
    OWNED Array *b = a != NULL
                         ? read_matrices(call->inputs[1], array_shape(target), options->transpose_b)
                         : NULL;
    return b != NULL && product_write(target, a, b, NULL);
}

/* Each case is arranged to come out in the input's own order, as in product.c. */
static NDArray *batched_gradient(const Backward *step) {
    const NDDotOptions *options = step->parameters;
    NDArray *g = step->gradient;
    NDArray *other = step->inputs[1 - step->input];
    bool own = step->input == 0 ? options->transpose_a : options->transpose_b;
    bool flip = options->transpose_a == options->transpose_b;
    return own == (step->input == 1) ? nd_matmul(g, other, .transpose_a = own, .transpose_b = flip)
                                     : nd_matmul(other, g, .transpose_a = flip, .transpose_b = own);
}

OPTIONS_SCHEMA(matmul_schema, NDDotOptions,
               KEYWORD("transpose_a", BOOL, NDDotOptions, transpose_a, "False",
                       "Swap the last two axes of lhs."),
               KEYWORD("transpose_b", BOOL, NDDotOptions, transpose_b, "False",
                       "Swap the last two axes of rhs."));

/* Both operands have at least two axes. */
static const Operator batched_operator = {
    {"matmul", "", "", "lhs rhs", ""},
    &matmul_schema,
    .infer = batched_infer,
    .write = batched_write,
    .gradient = batched_gradient,
    .saves = {SAVES_SECOND, SAVES_FIRST},
};

/* Whether an operand, or its gradient, would outgrow the whole problem once it is broadcast. */
static bool repeats_too_much(const NDShape *a, const NDShape *b, const NDShape *result) {
    int64_t matrix =
        max_int64(shape_product(a, a->ndim - 2, a->ndim), shape_product(b, b->ndim - 2, b->ndim));
    double repeated = (double)shape_product(result, 0, result->ndim - 2) * (double)matrix;
    return repeated > (double)shape_size(a) + (double)shape_size(b) + (double)shape_size(result);
}

static NDArray *multiply_broadcast(NDArray *a, NDArray *b, const NDDotOptions *options) {
    NDShape a_shape = nd_shape(a);
    NDShape b_shape = nd_shape(b);
    NDShape result;
    if (call_status() != ND_OK || !product_shape(&a_shape, &b_shape, options, &result) ||
        !shape_check(&result)) {
        return NULL;
    }
    return repeats_too_much(&a_shape, &b_shape, &result)
               ? multiply_stacked(a, b, options, &result)
               : operator_call(&batched_operator, ND_LIST(a, b), options, NULL);
}

static NDArray *multiply_batches(const Composition *self, NDArray *a, NDArray *b,
                                 const NDDotOptions *options) {
    NDShape a_shape = nd_shape(self->inputs[0]);
    NDShape b_shape = nd_shape(self->inputs[1]);
    /* One large product beats many small ones, and spares the gradient a sum over the batch. */
    bool is_one_product = b_shape.ndim <= 2 && !options->transpose_a;
    NDArray *product = is_one_product ? (nd_dot)(a, b, options) : multiply_broadcast(a, b, options);
    if (call_status() == ND_ERROR_SHAPE) {
        fault_prefix("shapes %s and %s: ", SHAPE_TEXT(&a_shape), SHAPE_TEXT(&b_shape));
    }
    return product;
}

static NDArray *matmul_compose(const Composition *self) {
    NDDotOptions options = *(const NDDotOptions *)self->parameters;
    NDArray *a = self->inputs[0];
    NDArray *b = self->inputs[1];
    bool a_is_vector = nd_shape(a).ndim == 1;
    bool b_is_vector = nd_shape(b).ndim == 1;
    if (nd_shape(a).ndim == 0 || nd_shape(b).ndim == 0) {
        return REFUSE(ND_ERROR_SHAPE, "an operand has no axes; use nd_multiply");
    }
    options.transpose_a = options.transpose_a && !a_is_vector;
    options.transpose_b = options.transpose_b && !b_is_vector;
    options.out = a_is_vector || b_is_vector ? ND_ABSENT : self->out;
    NDArray *product = multiply_batches(self, a_is_vector ? view_with_new_axis(a, 0) : a,
                                        b_is_vector ? view_with_new_axis(b, 1) : b, &options);
    if (a_is_vector) {
        product = nd_squeeze(product, .axis = -2);
    }
    return b_is_vector ? nd_squeeze(product, .axis = -1) : product;
}

static NDArray *batch_dot_compose(const Composition *self) {
    NDShape a = nd_shape(self->inputs[0]);
    NDShape b = nd_shape(self->inputs[1]);
    NDShape a_batch = batch_of(&a);
    NDShape b_batch = batch_of(&b);
    if (a.ndim < 3 || !shape_equal(&a_batch, &b_batch)) {
        return REFUSE(ND_ERROR_SHAPE,
                      "shapes %s and %s are not equal batches of matrices; nd_matmul broadcasts",
                      SHAPE_TEXT(&a), SHAPE_TEXT(&b));
    }
    return matmul_compose(self);
}

COMPOSED_OPERATOR(matmul, "", "lhs rhs",
                  "NumPy's lhs @ rhs: products over the last two axes, with the others broadcast.",
                  .schema = &matmul_schema, .accepts = ACCEPTS_FLOATS);
COMPOSED_OPERATOR(batch_dot, "", "lhs rhs",
                  "Products over the last two axes, for equal batches of matrices.",
                  .schema = &matmul_schema, .accepts = ACCEPTS_FLOATS);

NDArray *(nd_matmul)(NDArray *a, NDArray *b, const NDDotOptions *options) {
    return operator_call(&matmul_operator, ND_LIST(a, b), options, NULL);
}

NDArray *(nd_batch_dot)(NDArray *a, NDArray *b, const NDDotOptions *options) {
    return operator_call(&batch_dot_operator, ND_LIST(a, b), options, NULL);
}

const Operator *const matmul_operators[] = {&matmul_operator, &batch_dot_operator, NULL};
