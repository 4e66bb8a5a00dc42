/* Cholesky's factor, and the inverse from it. */
#include "ops/matrices/matrices.h"

/* NULL, with no fault, if it is too large for one routine. */
static Array *factorise_at_once(Array *stack) {
    int64_t side = rows_of(stack);
    RoutineKernel routine = matrix_routine(ROUTINE_CHOLESKY, stack, side * side);
    Array *factor = side <= PANEL || routine.by_lapack ? blank_like(stack, shape_of(stack)) : NULL;
    return factor != NULL && run_routine(&routine, INPUTS(stack), INPUTS(factor)) ? factor : NULL;
}

static void factorise_in_place(Array *stack) {
    TEMPORARIES;
    Array *factor = factorise_at_once(stack);
    if (factor != NULL || call_status() != ND_OK) {
        op_assign(stack, factor);
        return;
    }
    Range first = {0, divide_up(rows_of(stack) / 2, PANEL) * PANEL};
    Range second = {first.end, rows_of(stack)};
    Array *below = block_of(stack, second, first);
    factorise_in_place(block_of(stack, first, first));
    solve_triangle_in_place(block_of(stack, first, first), transposed(below), (Triangle){true});
    subtract_product(block_of(stack, second, second), below, transposed(below));
    op_assign(block_of(stack, first, second), op_scalar(0));
    factorise_in_place(block_of(stack, second, second));
}

static Array *factor_produce(const Call *call, const Signature *result) {
    TEMPORARIES;
    UNRECORDED;
    if (shape_size(&result->shape) == 0) {
        return recorded_copy(call->inputs[0], NULL);
    }
    Array *factor = factorise_at_once(call->inputs[0]);
    if (factor == NULL && call_status() == ND_OK) {
        factor = op_identity(call->inputs[0]);
        factorise_in_place(factor);
    }
    Array *diagonal = diagonal_of(factor);
    return array_retain(insist_on_matrices(
        factor, op_logical_and(op_greater(diagonal, op_scalar(0)), op_isfinite(diagonal)),
        "is not positive definite, or is not finite"));
}

/* The lower triangle of L' g, by bands of rows. That needs only the lower triangles of both, and so
 * about a third of the multiplications. What lies above it is of no use. */
static Array *lower_product(Array *factor, Array *g) {
    enum {
        MOST_BANDS = 6,
        FEWEST_ROWS = 128
    };
    int64_t side = rows_of(factor);
    int parts = (int)max_int64(min_int64(side / FEWEST_ROWS, MOST_BANDS), 1);
    Array *bands[MOST_BANDS];
    for (int band = 0; band < parts; band++) {
        Range own = {part_start(side, parts, band), part_start(side, parts, band + 1)};
        Range terms = {own.first, side};
        NDShape rest = ND_SHAPE(count_of(factor), own.end - own.first, side - own.end);
        Array *left = op_matmul(block_of(factor, terms, own),
                                block_of(g, terms, (Range){0, own.end}), true, false);
        bands[band] = op_concat(INPUTS(left, op_zeros(rest, dtype_of(g), context_of(g))), 2);
    }
    return op_concat((Inputs){bands, parts}, 1);
}

/* With S the symmetric matrix that has the lower triangle of L' g, it is L^-T S L^-1 / 2. */
static void factor_backward(const Backward *step) {
    Array *factor = step->results[0];
    Triangle adjoint = {.is_lower = true, .is_transposed = true};
    Array *inner = mirror_lower(lower_product(factor, triangle_of(step->gradients[0], true, 0)));
    Array *half = solve_triangle(factor, times(inner, 0.5), adjoint);
    step->shares[0] = symmetric_part(solve_triangle(factor, transposed(half), adjoint));
}

PRIVATE_OPERATOR(factor, "cholesky", "a",
                 PRIMITIVE(.produce = factor_produce, .backward = factor_backward,
                           .saves = {SAVES_OUTPUT}));

static Array *lower_factor(Array *array) {
    Matrices a;
    return matrices_read_square(array, &a)
               ? unstack(&a, op_apply(&factor_operator, INPUTS(a.stack), NULL))
               : NULL;
}

static Array *cholesky_compose(const Composition *self) {
    bool is_upper = ((const NDCholeskyOptions *)self->parameters)->upper && self->shape.ndim > 1;
    return is_upper ? transposed(lower_factor(transposed(self->data))) : lower_factor(self->data);
}

static Array *potrf_compose(const Composition *self) {
    return lower_factor(self->data);
}

static Array *potri_compose(const Composition *self) {
    Matrices factor;
    if (!matrices_read_square(self->data, &factor)) {
        return NULL;
    }
    Array *inverse =
        solve_triangle(factor.stack, identities(factor.stack, factor.rows, factor.rows),
                       (Triangle){true, .complaint = "is singular: its diagonal holds 0 or NaN"});
    return unstack(&factor, op_matmul(inverse, inverse, true, false));
}

OPTIONS_SCHEMA(cholesky_schema, NDCholeskyOptions,
               KEYWORD(NDCholeskyOptions, upper,
                       "Read the upper triangle, and give L's transpose."));
MATRIX_OPERATOR(
    cholesky, "a",
    "The lower triangle L for which L L' is a, which is symmetric and positive definite.", 0,
    .schema = &cholesky_schema, SQUARE_EXAMPLE);
LINALG_OPERATOR(potrf, "", "A", "Cholesky's lower factor.", 0, SQUARE_EXAMPLE);
LINALG_OPERATOR(potri, "", "A", "The inverse of A A', from that lower factor.", 0, SQUARE_EXAMPLE);
PUBLIC_UNARY(cholesky, NDCholeskyOptions)
PUBLIC_UNARY(linalg_potrf, NDOptions)
PUBLIC_UNARY(linalg_potri, NDOptions)
