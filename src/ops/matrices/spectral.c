/* Eigenvalues of symmetric matrices, and singular values. */
#include "ops/matrices/matrices.h"
#include <float.h>
#include <math.h>

/* For each matrix, (count, 1, 1): a power of two near its greatest element. Dividing by it rounds
 * nothing, and keeps every square in range. It fails unless the matrix is finite, since LAPACK may
 * never return from a NaN. */
static Array *unit_of(Array *stack) {
    Array *greatest = op_max(op_abs(stack), .axes = ND_AXES(1, 2), .keepdims = true);
    Array *exponent = op_floor(times(op_log(choose(greatest, greatest, op_scalar(1))), M_LOG2E));
    double most = dtype_of(stack) == ND_FLOAT64 ? DBL_MAX_EXP - 2 : FLT_MAX_EXP - 2;
    return insist_on_matrices(op_power(op_scalar(2), op_clip(exponent, -most, most)),
                              op_isfinite(greatest), "holds NaN or an infinity");
}

/* For each row, (count, rows, 1): the sign of its greatest element, or a failure if its matrix's
 * values were not found. Every device then gives the same vectors, and does so as MXNet does. */
static Array *signs_of(Array *rows, Array *values) {
    Array *is_positive = op_greater_equal(op_max(rows, .axis = 2, .keepdims = true),
                                          op_negative(op_min(rows, .axis = 2, .keepdims = true)));
    return insist_on_matrices(plus(times(is_positive, 2), -1), op_isfinite(values),
                              "has values that overflow, or that did not converge");
}

static Array *zeros_for(const Array *stack, NDShape shape) {
    return op_zeros(shape, dtype_of(stack), context_of(stack));
}

static bool spectrum_infer(const Call *call, Signature *result) {
    result->shape = shape_without_axis(&result->shape, 1);
    result->result_count = call->op->variant;
    return true;
}

/* The values, and the vectors as rows. */
static Array *eigen_produce(const Call *call, const Signature *result) {
    TEMPORARIES;
    UNRECORDED;
    Array *stack = call->inputs[0];
    if (size_of(stack) == 0) {
        return produce_several(call,
                               (Array *[]){zeros_for(stack, result->shape), op_identity(stack)}, 2);
    }
    Array *found[2];
    RoutineKernel routine =
        matrix_routine(ROUTINE_EIGH, stack, 8 * rows_of(stack) * rows_of(stack));
    Array *unit = unit_of(triangle_of(stack, true, 0));
    stack = op_divide(stack, unit);
    if (routine.by_lapack) {
        found[0] = blank_like(stack, result->shape);
        found[1] = blank_like(stack, shape_of(stack));
        run_routine(&routine, INPUTS(stack), (Inputs){found, 2});
    } else {
        eigh_by_jacobi(stack, found);
    }
    found[0] = op_multiply(found[0], view_at(unit, 2, 0));
    Array *signs = signs_of(found[1], found[0]);
    return produce_several(
        call, (Array *[]){depend_on(found[0], view_at(signs, 2, 0)), op_multiply(found[1], signs)},
        2);
}

/* At [i, j], values[i] + sign * values[j]. */
static Array *pairwise(Array *values, double sign) {
    return op_add(view_with_new_axis(values, 2), times(view_with_new_axis(values, 1), sign));
}

static Array *antisymmetric_part(Array *stack) {
    return times(op_subtract(stack, transposed(stack)), 0.5);
}

/* Two vectors whose gap is 0 may be turned into each other at will. They have a gradient only if
 * the loss uses neither. `is_used` is (count, side, 1). */
static Array *over_gaps(Array *numerators, Array *gaps, Array *is_used) {
    int64_t side = rows_of(gaps);
    Array *is_apart = op_logical_or(op_detach(gaps), identities(gaps, side, side));
    Array *quotients = op_divide(numerators, choose(gaps, gaps, op_scalar(1)));
    return insist_on_matrices(choose(gaps, quotients, op_scalar(0)),
                              op_logical_or(is_apart, op_logical_not(is_used)),
                              "has values that repeat, so its vectors have no gradient");
}

static Array *rows_in_use(Array *gradient) {
    return op_any(op_detach(gradient), .axis = 2, .keepdims = true);
}

static void eigen_backward(const Backward *step) {
    Array *rows = step->results[1];
    Array *of_values = step->gradients[0];
    Array *of_rows = step->gradients[1];
    Array *inner = of_values != NULL ? op_multiply(view_with_new_axis(of_values, 2), rows) : NULL;
    if (of_rows != NULL) {
        Array *turning = over_gaps(antisymmetric_part(op_matmul(of_rows, rows, false, true)),
                                   pairwise(step->results[0], -1), rows_in_use(of_rows));
        inner = inner != NULL ? op_add(inner, product(turning, rows)) : product(turning, rows);
    }
    step->shares[0] = symmetric_part(op_matmul(rows, inner, true, false));
}

PRIVATE_OPERATOR(eigen, "eigh", "a", .variant = 2,
                 PRIMITIVE(.infer = spectrum_infer, .produce = eigen_produce,
                           .backward = eigen_backward, .saves = {SAVES_OUTPUT}));

static Array *eigh_compose(const Composition *self) {
    Matrices a;
    Array *found[2];
    if (!matrices_read_square(self->data, &a)) {
        return NULL;
    }
    bool is_upper = ((const NDEighOptions *)self->parameters)->triangle == ND_TRIANGLE_UPPER;
    op_apply_several(&eigen_operator, is_upper ? transposed(a.stack) : a.stack, found, 2);
    return add_result(self, unstack(&a, transposed(found[1]))) ? unstack(&a, found[0]) : NULL;
}

static Array *syevd_compose(const Composition *self) {
    Matrices a;
    Array *found[2];
    return matrices_read_square(self->data, &a) &&
                   op_apply_several(&eigen_operator, a.stack, found, 2) &&
                   add_result(self, unstack(&a, found[0]))
               ? unstack(&a, found[1])
               : NULL;
}

/* Of a stack that is not wide: the values, U, and V's transpose. */
static Array *singular_produce(const Call *call, const Signature *result) {
    TEMPORARIES;
    UNRECORDED;
    Array *stack = call->inputs[0];
    NDShape square = ND_SHAPE(count_of(stack), columns_of(stack), columns_of(stack));
    if (size_of(stack) == 0) {
        Array *empty[] = {zeros_for(stack, result->shape), op_identity(stack),
                          zeros_for(stack, square)};
        return produce_several(call, empty, 3);
    }
    Array *found[3];
    RoutineKernel routine =
        matrix_routine(ROUTINE_SVD, stack, 16 * rows_of(stack) * columns_of(stack));
    Array *unit = unit_of(stack);
    stack = op_divide(stack, unit);
    if (routine.by_lapack) {
        found[0] = blank_like(stack, result->shape);
        found[1] = blank_like(stack, shape_of(stack));
        found[2] = blank_like(stack, square);
        run_routine(&routine, INPUTS(stack), (Inputs){found, 3});
    } else {
        svd_by_jacobi(stack, found);
    }
    found[0] = op_multiply(found[0], view_at(unit, 2, 0));
    Array *signs = signs_of(found[2], found[0]);
    Array *signed_results[] = {depend_on(found[0], view_at(signs, 2, 0)),
                               op_multiply(found[1], transposed(signs)),
                               op_multiply(found[2], signs)};
    return produce_several(call, signed_results, 3);
}

/* The part of U's gradient that leads out of its span. */
static Array *share_beyond_span(Array *u, Array *values, Array *of_u, Array *within) {
    Array *row = view_with_new_axis(values, 1);
    Array *is_fixed =
        op_logical_or(op_detach(row), op_logical_not(transposed(rows_in_use(transposed(of_u)))));
    Array *beyond =
        op_divide(op_subtract(of_u, product(u, within)), choose(row, row, op_scalar(1)));
    return insist_on_matrices(beyond, is_fixed,
                              "has a singular value of 0, whose vector has no gradient");
}

static Array *share_of_vectors(const Backward *step) {
    Array *values = step->results[0];
    Array *u = step->results[1];
    Array *vt = step->results[2];
    Array *of_u = step->gradients[1] != NULL ? step->gradients[1] : op_full_like(u, 0);
    Array *of_vt = step->gradients[2] != NULL ? step->gradients[2] : op_full_like(vt, 0);
    Array *within = op_matmul(u, of_u, true, false);
    Array *left = antisymmetric_part(within);
    Array *right = antisymmetric_part(op_matmul(vt, of_vt, false, true));
    Array *is_used = op_logical_or(rows_in_use(transposed(of_u)), rows_in_use(of_vt));
    Array *turning = op_subtract(over_gaps(op_subtract(left, right), pairwise(values, 1), is_used),
                                 over_gaps(op_add(left, right), pairwise(values, -1), is_used));
    Array *share = product(u, turning);
    return step->gradients[1] != NULL && rows_of(u) > columns_of(u)
               ? op_add(share, share_beyond_span(u, values, of_u, within))
               : share;
}

static void singular_backward(const Backward *step) {
    Array *of_values = step->gradients[0];
    Array *share =
        of_values != NULL ? op_multiply(step->results[1], view_with_new_axis(of_values, 1)) : NULL;
    if (step->gradients[1] != NULL || step->gradients[2] != NULL) {
        share = share != NULL ? op_add(share, share_of_vectors(step)) : share_of_vectors(step);
    }
    step->shares[0] = product(share, step->results[2]);
}

PRIVATE_OPERATOR(singular, "svd", "a", .variant = 3,
                 PRIMITIVE(.infer = spectrum_infer, .produce = singular_produce,
                           .backward = singular_backward, .saves = {SAVES_OUTPUT}));

Singular singular_decomposition(Array *stack) {
    bool is_wide = rows_of(stack) < columns_of(stack);
    Array *found[3];
    op_apply_several(&singular_operator, is_wide ? transposed(stack) : stack, found, 3);
    return is_wide ? (Singular){transposed(found[2]), found[0], transposed(found[1])}
                   : (Singular){found[1], found[0], found[2]};
}

static Array *svd_compose(const Composition *self) {
    Matrices a;
    if (!matrices_read(self->data, &a)) {
        return NULL;
    }
    Singular found = singular_decomposition(a.stack);
    if (((const NDSvdOptions *)self->parameters)->full_matrices) {
        found.u = complete_columns(found.u);
        found.vt = transposed(complete_columns(transposed(found.vt)));
    }
    return add_result(self, unstack(&a, found.values)) && add_result(self, unstack(&a, found.vt))
               ? unstack(&a, found.u)
               : NULL;
}

OPTIONS_SCHEMA(eigh_schema, NDEighOptions,
               KEYWORD(NDEighOptions, triangle, "The triangle that is read.", NAMED("UPLO"),
                       CHOICES("L U")));
OPTIONS_SCHEMA(svd_schema, NDSvdOptions,
               KEYWORD(NDSvdOptions, full_matrices, "Make U and V square."));
MATRIX_OPERATOR(eigh, "a",
                "A symmetric matrix's eigenvalues, ascending, and its eigenvectors as columns.",
                SEVERAL_RESULTS, .schema = &eigh_schema, SQUARE_EXAMPLE);
LINALG_OPERATOR(syevd, "", "A",
                "A symmetric matrix's eigenvectors as rows, and its eigenvalues, ascending.",
                SEVERAL_RESULTS, .schema = &several_schema, SQUARE_EXAMPLE);
MATRIX_OPERATOR(svd, "a",
                "U, the singular values s, descending, and V', for which U diag(s) V' is a.",
                SEVERAL_RESULTS, .schema = &svd_schema,
                EXAMPLE("x, full_matrices=False", "x, .full_matrices = false"));
PUBLIC_PAIR(NDEigh, eigh, NDEighOptions)
PUBLIC_PAIR(NDSyevd, linalg_syevd, NDOutsOptions)

NDSvd(nd_svd)(NDArray *a, const NDSvdOptions *options) {
    NDArray *results[3];
    operator_call_several(&svd_operator, ND_LIST(a), options, NULL, results, 3);
    return (NDSvd){results[0], results[1], results[2]};
}
