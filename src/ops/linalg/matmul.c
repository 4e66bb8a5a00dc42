/* Products of many matrices at once. */
#include "ndarray/fusion/recipe.h"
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

/* Each case is arranged to come out in the input's own order, as in dot.c. */
static Array *batched_share(const Backward *step, int input) {
    const NDDotOptions *options = step->parameters;
    Array *g = step->gradients[0];
    Array *other = step->inputs[1 - input];
    bool own = input == 0 ? options->transpose_a : options->transpose_b;
    bool flip = options->transpose_a == options->transpose_b;
    return own == (input == 1) ? op_matmul(g, other, own, flip) : op_matmul(other, g, flip, own);
}

static void batched_backward(const Backward *step) {
    SHARE(step, 0, batched_share(step, 0));
    SHARE(step, 1, batched_share(step, 1));
}

OPTIONS_SCHEMA(matmul_schema, NDDotOptions,
               KEYWORD(NDDotOptions, transpose_a, "Swap the last two axes of lhs."),
               KEYWORD(NDDotOptions, transpose_b, "Swap the last two axes of rhs."));

/* Both operands have at least two axes. */
PRIVATE_OPERATOR(batched, "matmul", "lhs rhs", .schema = &matmul_schema,
                 PRIMITIVE(.infer = batched_infer, .write = batched_write,
                           .backward = batched_backward, .saves = {SAVES_SECOND, SAVES_FIRST}));

/* Whether an operand, or its gradient, would outgrow the whole problem once it is broadcast. */
static bool repeats_too_much(const NDShape *a, const NDShape *b, const NDShape *result) {
    int64_t matrix =
        max_int64(shape_product(a, a->ndim - 2, a->ndim), shape_product(b, b->ndim - 2, b->ndim));
    double repeated = (double)shape_product(result, 0, result->ndim - 2) * (double)matrix;
    return repeated > (double)shape_size(a) + (double)shape_size(b) + (double)shape_size(result);
}

static Array *multiply_broadcast(Array *out, Array *a, Array *b, const NDDotOptions *options) {
    NDShape a_shape = shape_of(a);
    NDShape b_shape = shape_of(b);
    NDShape result;
    if (call_status() != ND_OK || !product_shape(&a_shape, &b_shape, options, &result) ||
        !shape_check(&result)) {
        return NULL;
    }
    if (!repeats_too_much(&a_shape, &b_shape, &result)) {
        return op_apply_into(out, &batched_operator, INPUTS(a, b), options);
    }
    Stacking stacking = stack_operands(a, b, options, result.ndim);
    Array *product = op_apply(&batched_operator, INPUTS(stacking.left, stacking.right),
                              &(NDDotOptions){.transpose_b = true});
    return unstack_product(&stacking, product, &result);
}

static Array *multiply_batches(const Composition *self, Array *a, Array *b,
                               const NDDotOptions *options) {
    NDShape a_shape = shape_of(self->inputs[0]);
    NDShape b_shape = shape_of(self->inputs[1]);
    /* One large product beats many small ones, and spares the gradient a sum over the batch. */
    bool is_one_product = b_shape.ndim <= 2 && !options->transpose_a;
    Array *out = a_shape.ndim > 1 && b_shape.ndim > 1 ? self->out : NULL;
    Array *product = (is_one_product ? op_dot : multiply_broadcast)(out, a, b, options);
    if (call_status() == ND_ERROR_SHAPE) {
        fault_prefix("shapes %s and %s: ", SHAPE_TEXT(&a_shape), SHAPE_TEXT(&b_shape));
    }
    return product;
}

static Array *matmul_compose(const Composition *self) {
    NDDotOptions options = *(const NDDotOptions *)self->parameters;
    Array *a = self->inputs[0];
    Array *b = self->inputs[1];
    bool a_is_vector = shape_of(a).ndim == 1;
    bool b_is_vector = shape_of(b).ndim == 1;
    if (shape_of(a).ndim == 0 || shape_of(b).ndim == 0) {
        return REFUSE(ND_ERROR_SHAPE, "an operand has no axes; use nd_multiply");
    }
    options.transpose_a = options.transpose_a && !a_is_vector;
    options.transpose_b = options.transpose_b && !b_is_vector;
    Array *product = multiply_batches(self, a_is_vector ? view_with_new_axis(a, 0) : a,
                                      b_is_vector ? view_with_new_axis(b, 1) : b, &options);
    if (a_is_vector) {
        product = op_squeeze(product, -2);
    }
    return b_is_vector ? op_squeeze(product, -1) : product;
}

static Array *batch_dot_compose(const Composition *self) {
    NDShape a = shape_of(self->inputs[0]);
    NDShape b = shape_of(self->inputs[1]);
    NDShape a_batch = batch_of(&a);
    NDShape b_batch = batch_of(&b);
    if (a.ndim < 3 || !shape_equal(&a_batch, &b_batch)) {
        return REFUSE(ND_ERROR_SHAPE,
                      "shapes %s and %s are not equal batches of matrices; nd_matmul broadcasts",
                      SHAPE_TEXT(&a), SHAPE_TEXT(&b));
    }
    return matmul_compose(self);
}

COMPOSITE(matmul, "", "lhs rhs",
          "NumPy's lhs @ rhs: products over the last two axes, with the others broadcast.",
          .schema = &matmul_schema, .accepts = ACCEPTS_FLOATS, .traits = AUTOCAST_NARROW,
          EXAMPLE("i, x", "i, x"));
COMPOSITE(batch_dot, "", "lhs rhs",
          "Products over the last two axes, for equal batches of matrices.",
          .schema = &matmul_schema, .accepts = ACCEPTS_FLOATS, .traits = AUTOCAST_NARROW,
          EXAMPLE("x[None], x[None], transpose_b=True",
                  "nd_expand_dims(x, 0), nd_expand_dims(x, 0), .transpose_b = true"));

Array *op_matmul(Array *a, Array *b, bool transpose_a, bool transpose_b) {
    return op_apply(&matmul_operator, INPUTS(a, b),
                    &(NDDotOptions){.transpose_a = transpose_a, .transpose_b = transpose_b});
}

PUBLIC_BINARY(matmul, NDDotOptions)
PUBLIC_BINARY(batch_dot, NDDotOptions)
