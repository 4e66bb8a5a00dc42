/* The pseudo-inverse, and least squares. Their gradients do not go through the singular vectors, so
 * values may repeat. */
#include "ops/matrices/matrices.h"
#include <float.h>
#include <math.h>

/* The pseudo-inverse is scaled_v times u's transpose. None of these has a history. */
typedef struct Truncated {
    Array *u;
    Array *values;
    Array *is_kept;
    Array *scaled_v;
} Truncated;

/* By default, values that are only the rounding errors of the greatest count as 0. */
static bool truncate_values(const Matrices *a, double rcond, Truncated *self) {
    UNRECORDED;
    if (rcond < 0 || isinf(rcond)) {
        return FAIL(ND_ERROR_ARGUMENT, "rcond is %g, but must be finite and not negative", rcond);
    }
    double epsilon = dtype_of(a->stack) == ND_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    double share =
        isnan(rcond) ? epsilon * fmin((double)max_int64(a->rows, a->columns), 1024) : rcond;
    Singular found = singular_decomposition(a->stack);
    Array *values = found.values;
    Array *greatest = view_slice(values, 1, 0, min_int64(rows_of(values), 1));
    Array *is_kept = op_greater(values, times(greatest, share));
    Array *scaled = op_divide(found.vt, view_with_new_axis(values, 2));
    *self = (Truncated){found.u, values, is_kept,
                        transposed(choose(view_with_new_axis(is_kept, 2), scaled, op_scalar(0)))};
    return call_status() == ND_OK;
}

/* While the rank stays the same: -P' g P' + (I - A P) g' P P' + P' P g' (I - P A). */
static void inverse_backward(const Backward *step) {
    Array *a = step->inputs[1];
    Array *p = step->results[0];
    Array *g = step->gradients[0];
    bool is_tall = rows_of(a) > columns_of(a);
    if (is_tall) { /* so that no product is as large as the longer side squared */
        a = transposed(a);
        p = transposed(p);
        g = transposed(g);
    }
    Array *left = op_matmul(op_matmul(g, p, true, false), p, false, true);
    left = op_subtract(left, product(product(a, p), left));
    Array *right = op_matmul(op_matmul(p, p, true, false), g, false, true);
    right = op_subtract(right, product(product(right, p), a));
    Array *share =
        op_subtract(op_add(left, right), op_matmul(op_matmul(p, g, true, false), p, false, true));
    step->shares[1] = is_tall ? transposed(share) : share;
}

static bool inverse_infer(const Call *call, Signature *result) {
    result->shape = *array_shape(call->inputs[0]);
    return true;
}

/* It takes its result, which is already known, and gives that a history. */
PRIVATE_OPERATOR(inverse, "pinv", "inverse a", ROLES(ND_ROLE_SHAPE),
                 PRIMITIVE(.infer = inverse_infer, .produce = copy_produce,
                           .backward = inverse_backward,
                           .saves = {0, SAVES_SECOND | SAVES_OUTPUT}));

static Array *pseudo_inverse(const Matrices *a, const Truncated *found) {
    Array *inverse = op_matmul(found->scaled_v, found->u, false, true);
    return unstack(a, op_apply(&inverse_operator, INPUTS(inverse, a->stack), NULL));
}

static Array *pinv_compose(const Composition *self) {
    Matrices a;
    Truncated found;
    return matrices_read(self->data, &a) &&
                   truncate_values(&a, ((const NDPinvOptions *)self->parameters)->rcond, &found)
               ? pseudo_inverse(&a, &found)
               : NULL;
}

/* Multiplying by the pseudo-inverse's factors in turn leaves a smaller residual than it would. */
static Array *least_squares(const Matrices *a, const Truncated *found, Array *b) {
    Array *x =
        product(unstack(a, found->scaled_v), op_matmul(unstack(a, found->u), b, true, false));
    bool learns_matrix = nd_is_recording() && tape_node_of(a->stack) != NULL;
    return learns_matrix ? with_gradient_of(x, product(pseudo_inverse(a, found), b)) : x;
}

/* A singular value's slope is the outer product of its vectors. */
static Array *recorded_values(const Matrices *a, const Truncated *found) {
    bool learns_matrix = nd_is_recording() && tape_node_of(a->stack) != NULL;
    return unstack(a, learns_matrix ? singular_decomposition(a->stack).values : found->values);
}

static Array *lstsq_compose(const Composition *self) {
    Matrices a;
    Matrices b;
    Truncated found;
    bool is_vector = shape_of(self->inputs[1]).ndim == 1;
    Array *columns = is_vector ? view_with_new_axis(self->inputs[1], 1) : self->inputs[1];
    if (!matrices_read(self->data, &a) || !matrices_read(columns, &b)) {
        return NULL;
    }
    if (a.rows != b.rows) {
        return REFUSE(ND_ERROR_SHAPE,
                      "matrices of shape %s do not fit a right-hand side of shape %s",
                      SHAPE_TEXT(&self->shape), SHAPE_TEXT(array_shape(self->inputs[1])));
    }
    if (!truncate_values(&a, ((const NDLstsqOptions *)self->parameters)->rcond, &found)) {
        return NULL;
    }
    Array *x = least_squares(&a, &found, columns);
    add_result(self, op_sum(op_square(op_subtract(product(self->data, x), columns)), .axis = -2));
    add_result(self, unstack(&a, op_sum(found.is_kept, .axis = 1, .dtype = ND_INT64)));
    add_result(self, recorded_values(&a, &found));
    return is_vector && x != NULL ? view_at(x, array_shape(x)->ndim - 1, 0) : x;
}

#define RCOND_KEYWORD(Options)                                                                     \
    KEYWORD(Options, rcond,                                                                        \
            "Singular values up to this share of the greatest count as 0. By default it is the "   \
            "dtype's epsilon times the longer side, or times 1024 if that is less.")

OPTIONS_SCHEMA(pinv_schema, NDPinvOptions, RCOND_KEYWORD(NDPinvOptions));
OPTIONS_SCHEMA(lstsq_schema, NDLstsqOptions, RCOND_KEYWORD(NDLstsqOptions));
MATRIX_OPERATOR(pinv, "a", "The pseudo-inverse.", 0, .schema = &pinv_schema);
MATRIX_OPERATOR(lstsq, "a b",
                "The shortest x that brings a x nearest to b, each column's sum of squared "
                "residuals, a's rank, and its singular values.",
                SEVERAL_RESULTS, .schema = &lstsq_schema, EXAMPLE("x, i", "x, i"));
PUBLIC_UNARY(pinv, NDPinvOptions)

NDLstsq(nd_lstsq)(NDArray *a, NDArray *b, const NDLstsqOptions *options) {
    NDArray *results[4];
    operator_call_several(&lstsq_operator, ND_LIST(a, b), options, NULL, results, 4);
    return (NDLstsq){results[0], results[1], results[2], results[3]};
}
