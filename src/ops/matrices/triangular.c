/* Solving triangular systems. */
#include "ops/matrices/matrices.h"

/* NULL, with no fault, if it is too large for one routine. */
static Array *substitute_at_once(Array *stack, Array *b, Triangle triangle) {
    int64_t side = rows_of(stack);
    int64_t columns = columns_of(b);
    RoutineKernel routine =
        matrix_routine(ROUTINE_SUBSTITUTE, stack, side * max_int64(side, columns));
    if (side > PANEL && !routine.by_lapack) {
        return NULL;
    }
    routine.parts = columns;
    routine.work = side * side * columns;
    routine.sizes[2] = (int32_t)columns;
    routine.sizes[3] = triangle.is_lower;
    routine.sizes[4] = triangle.is_transposed;
    routine.sizes[5] = triangle.has_unit_diagonal;
    Array *solution = blank_like(b, shape_of(b));
    return run_routine(&routine, INPUTS(stack, b), INPUTS(solution)) ? solution : NULL;
}

void solve_triangle_in_place(Array *stack, Array *b, Triangle triangle) {
    TEMPORARIES;
    Array *solution = substitute_at_once(stack, b, triangle);
    if (solution != NULL || call_status() != ND_OK) {
        op_assign(b, solution);
        return;
    }
    int64_t side = rows_of(stack);
    int64_t middle = divide_up(side / 2, PANEL) * PANEL;
    Range halves[2] = {{0, middle}, {middle, side}};
    bool goes_down = triangle.is_lower != triangle.is_transposed;
    Range first = halves[!goes_down];
    Range second = halves[goes_down];
    Range columns = {0, columns_of(b)};
    solve_triangle_in_place(block_of(stack, first, first), block_of(b, first, columns), triangle);
    subtract_product(block_of(b, second, columns),
                     block_of(triangle.is_transposed ? transposed(stack) : stack, second, first),
                     block_of(b, first, columns));
    solve_triangle_in_place(block_of(stack, second, second), block_of(b, second, columns),
                            triangle);
}

static Array *triangle_produce(const Call *call, const Signature *result) {
    TEMPORARIES;
    UNRECORDED;
    Triangle triangle = *(const Triangle *)call->parameters;
    Array *stack = call->inputs[1];
    Array *b = call->inputs[0];
    if (shape_size(&result->shape) == 0) {
        return recorded_copy(b, NULL);
    }
    if (triangle.complaint != NULL && !triangle.has_unit_diagonal) {
        b = insist_on_matrices(b, op_greater(op_abs(diagonal_of(stack)), op_scalar(0)),
                               triangle.complaint);
    }
    Array *solution = substitute_at_once(stack, b, triangle);
    if (solution == NULL && call_status() == ND_OK) {
        solution = op_identity(b);
        solve_triangle_in_place(stack, solution, triangle);
    }
    return call_status() == ND_OK ? array_retain(solution) : NULL;
}

static void triangle_backward(const Backward *step) {
    Triangle triangle = *(const Triangle *)step->parameters;
    Triangle adjoint = triangle;
    adjoint.is_transposed = !triangle.is_transposed;
    Array *of_b = solve_triangle(step->inputs[1], step->gradients[0], adjoint);
    SHARE(step, 0, of_b);
    if (backward_wants(step, 1)) {
        Array *x = step->results[0];
        Array *outer = triangle.is_transposed ? op_matmul(x, of_b, false, true)
                                              : op_matmul(of_b, x, false, true);
        int64_t offset =
            triangle.is_lower ? -triangle.has_unit_diagonal : triangle.has_unit_diagonal;
        step->shares[1] = triangle_of(op_negative(outer), triangle.is_lower, offset);
    }
}

PRIVATE_OPERATOR(triangle, "solve_triangular", "b a", .schema = PRIVATE_SCHEMA(Triangle),
                 PRIMITIVE(.produce = triangle_produce, .backward = triangle_backward,
                           .saves = {SAVES_SECOND, SAVES_SECOND | SAVES_OUTPUT}));

Array *solve_triangle(Array *stack, Array *b, Triangle triangle) {
    return op_apply(&triangle_operator, INPUTS(b, stack), &triangle);
}

static Array *solve_broadcast(Array *a, Array *b, Triangle triangle) {
    System system;
    triangle.complaint = "is singular: its diagonal holds 0 or NaN";
    return system_read(a, b, &system)
               ? system_solution(&system, solve_triangle(system.a, system.b, triangle))
               : NULL;
}

static Array *solve_triangular_compose(const Composition *self) {
    const NDSolveTriangularOptions *options = self->parameters;
    return solve_broadcast(self->inputs[0], self->inputs[1],
                           (Triangle){options->lower, options->trans, options->unit_diagonal});
}

OPTIONS_SCHEMA(solve_triangular_schema, NDSolveTriangularOptions,
               KEYWORD(NDSolveTriangularOptions, trans, "Solve with the transpose of a."),
               KEYWORD(NDSolveTriangularOptions, lower,
                       "Read the lower triangle of a, and not the upper."),
               KEYWORD(NDSolveTriangularOptions, unit_diagonal, "Take a's diagonal to be ones."));
MATRIX_OPERATOR(solve_triangular, "a b", "The x of a x = b, from one triangle of a.", 0,
                .schema = &solve_triangular_schema,
                EXAMPLE("square, x, lower=True", "square, x, .lower = true"));
PUBLIC_BINARY(solve_triangular, NDSolveTriangularOptions)

static bool check_triangle_and_matrix(const Composition *self) {
    Matrices unused;
    return matrices_read_square(self->inputs[0], &unused) &&
           matrices_read(self->inputs[1], &unused);
}

static Array *scaled(Array *matrices, double alpha) {
    return alpha != 1 ? times(matrices, alpha) : matrices;
}

static Array *trsm_compose(const Composition *self) {
    const NDTriangularOptions *options = self->parameters;
    if (!check_triangle_and_matrix(self)) {
        return NULL;
    }
    Array *b = scaled(self->inputs[1], options->alpha);
    Triangle triangle = {options->lower, options->transpose != options->rightside};
    return options->rightside
               ? transposed(solve_broadcast(self->inputs[0], transposed(b), triangle))
               : solve_broadcast(self->inputs[0], b, triangle);
}

static Array *trmm_compose(const Composition *self) {
    const NDTriangularOptions *options = self->parameters;
    if (!check_triangle_and_matrix(self)) {
        return NULL;
    }
    Array *a = triangle_of(self->inputs[0], options->lower, 0);
    return scaled(options->rightside ? op_matmul(self->inputs[1], a, false, options->transpose)
                                     : op_matmul(a, self->inputs[1], options->transpose, false),
                  options->alpha);
}

OPTIONS_SCHEMA(triangular_schema, NDTriangularOptions,
               KEYWORD(NDTriangularOptions, transpose, "Use the transpose of A."),
               KEYWORD(NDTriangularOptions, rightside, "A multiplies from the right."),
               KEYWORD(NDTriangularOptions, lower, "Read the lower triangle of A, not the upper."),
               KEYWORD(NDTriangularOptions, alpha, "Multiplies the result."));
LINALG_OPERATOR(trsm, "", "A B", "The X of A X = alpha B, from one triangle of A.", 0,
                .schema = &triangular_schema, EXAMPLE("square, x", "square, x"));
LINALG_OPERATOR(trmm, "", "A B", "alpha A B, from one triangle of A.", 0,
                .schema = &triangular_schema, EXAMPLE("square, x", "square, x"));
PUBLIC_BINARY(linalg_trsm, NDTriangularOptions)
PUBLIC_BINARY(linalg_trmm, NDTriangularOptions)
