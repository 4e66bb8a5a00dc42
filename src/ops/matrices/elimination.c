/* Gaussian elimination, and the solutions, inverses and determinants that come from it. The factors
 * have no history. Each primitive takes the matrix beside them, only to give it its gradient. */
#include "ops/matrices/matrices.h"
#include <float.h>

/* As ROUTINE_ELIMINATE gives them. */
typedef struct Factors {
    Array *both;
    Array *order; /* (count, columns, 1) */
    Array *sign;  /* (count, 1) */
} Factors;

static Factors eliminate_at_once(Array *stack, const RoutineKernel *routine) {
    Factors factors = {blank_like(stack, shape_of(stack)),
                       blank_positions(stack, ND_SHAPE(count_of(stack), columns_of(stack), 1)),
                       blank_like(stack, ND_SHAPE(count_of(stack), 1))};
    run_routine(routine, INPUTS(stack), INPUTS(factors.both, factors.order, factors.sign));
    return factors;
}

static void eliminate_panel(const Factors *factors, Range pivots) {
    TEMPORARIES;
    Array *both = factors->both;
    Range all = {0, rows_of(both)};
    Range onward = {pivots.first, all.end};
    Range rest = {pivots.end, all.end};
    Array *panel = block_of(both, pivots, onward);
    RoutineKernel routine =
        matrix_routine(ROUTINE_ELIMINATE, panel, rows_of(panel) * columns_of(panel));
    Factors own = eliminate_at_once(panel, &routine);
    Array *columns = transposed(block_of(both, all, onward));
    Array *order = block_of(factors->order, onward, (Range){0, 1});
    op_assign(columns, gather(columns, own.order));
    op_assign(order, gather(order, own.order));
    op_assign(panel, own.both);
    op_assign(factors->sign, op_multiply(factors->sign, own.sign));
    if (rest.first < rest.end) {
        Array *below = block_of(both, rest, pivots);
        solve_triangle_in_place(block_of(both, pivots, pivots), transposed(below),
                                (Triangle){.is_transposed = true, .has_unit_diagonal = true});
        subtract_product(block_of(both, rest, rest), below, block_of(both, pivots, rest));
    }
}

static Factors eliminate(Array *stack) {
    UNRECORDED;
    int64_t side = rows_of(stack);
    RoutineKernel routine = matrix_routine(ROUTINE_ELIMINATE, stack, side * side);
    if (size_of(stack) > 0 && (side <= PANEL || routine.by_lapack)) {
        return eliminate_at_once(stack, &routine);
    }
    NDShape shape = ND_SHAPE(count_of(stack), side, 1);
    Factors factors = {
        op_identity(stack), broadcast_exactly(counting_along(&shape, 1, context_of(stack)), &shape),
        op_full(ND_SHAPE(count_of(stack), 1), 1, dtype_of(stack), context_of(stack))};
    int64_t step = panel_rows(side);
    for (int64_t first = 0; first < side && size_of(stack) > 0 && call_status() == ND_OK;
         first += step) {
        eliminate_panel(&factors, (Range){first, min_int64(first + step, side)});
    }
    return factors;
}

/* Every solution goes through the order, so that is what fails. */
static Array *order_unless_singular(Array *both, Array *order) {
    if (size_of(both) <= 0) {
        return order;
    }
    int32_t side = (int32_t)rows_of(both);
    Array *flags = blank_like(both, ND_SHAPE(count_of(both), side));
    RoutineKernel routine = {ROUTINE_JUDGE_PIVOTS, .parts = side, .work = (int64_t)side * side,
                             .sizes = {side}};
    return run_routine(&routine, INPUTS(both), INPUTS(flags))
               ? insist_on_matrices(order, flags,
                                    "is singular to working precision, or is not finite")
               : NULL;
}

enum {
    RIGHT_SIDE,
    MATRIX,
    BOTH,
    ORDER,
    SAVES_SYSTEM = 1 << MATRIX | 1 << BOTH | 1 << ORDER
};

/* Its parameter says whether the matrix is transposed. */
static Array *solution_produce(const Call *call, const Signature *result) {
    (void)result;
    TEMPORARIES;
    UNRECORDED;
    Array *const *inputs = call->inputs;
    if (*(const bool *)call->parameters) {
        Array *b = gather(inputs[RIGHT_SIDE], inputs[ORDER]);
        b = solve_triangle(inputs[BOTH], b, (Triangle){false, true, true});
        return array_retain(solve_triangle(inputs[BOTH], b, (Triangle){true, true}));
    }
    Array *x = solve_triangle(inputs[BOTH], inputs[RIGHT_SIDE], (Triangle){true});
    x = solve_triangle(inputs[BOTH], x, (Triangle){false, false, true});
    return array_retain(scatter(x, inputs[ORDER], x, false, NULL));
}

static void solution_backward(const Backward *step) {
    bool is_transposed = *(const bool *)step->parameters;
    Array *const *inputs = step->inputs;
    Array *x = step->results[0];
    Array *of_b =
        op_apply(step->op, INPUTS(step->gradients[0], inputs[MATRIX], inputs[BOTH], inputs[ORDER]),
                 &(bool){!is_transposed});
    SHARE(step, RIGHT_SIDE, of_b);
    SHARE(step, MATRIX,
          is_transposed ? op_matmul(x, op_negative(of_b), false, true)
                        : op_matmul(op_negative(of_b), x, false, true));
}

PRIVATE_OPERATOR(solution, "solve", "b a factors order", .schema = PRIVATE_SCHEMA(bool),
                 ROLES([BOTH] = ND_ROLE_SHAPE, [ORDER] = ND_ROLE_INDEX),
                 PRIMITIVE(.produce = solution_produce, .backward = solution_backward,
                           .saves = {SAVES_SYSTEM, SAVES_SYSTEM | SAVES_OUTPUT}));

static Array *solve_stack(Array *stack, Array *b) {
    Factors factors = eliminate(stack);
    Array *order = order_unless_singular(factors.both, factors.order);
    return op_apply(&solution_operator, INPUTS(b, stack, factors.both, order), &(bool){false});
}

static Array *solve_compose(const Composition *self) {
    System system;
    return system_read(self->inputs[0], self->inputs[1], &system)
               ? system_solution(&system, solve_stack(system.a, system.b))
               : NULL;
}

static Array *inverse_compose(const Composition *self) {
    Matrices a;
    return matrices_read_square(self->data, &a)
               ? unstack(&a, solve_stack(a.stack, identities(a.stack, a.rows, a.rows)))
               : NULL;
}

/* The gradient of a singular matrix's determinant is the limit of its neighbours'. */
static Array *without_zero_pivots(Array *both) {
    UNRECORDED;
    Array *scale = op_max(op_abs(diagonal_of(both)), .axis = 1, .keepdims = true);
    double epsilon = dtype_of(both) == ND_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    Array *nudge = times(choose(scale, scale, op_scalar(epsilon)), epsilon * epsilon);
    return op_add(both, diagonal_matrices(choose(diagonal_of(both), op_scalar(0), nudge)));
}

enum {
    SIGN = RIGHT_SIDE
};

/* Its parameter says whether it gives the logarithm of the magnitude. */
static Array *determinant_produce(const Call *call, const Signature *result) {
    (void)result;
    TEMPORARIES;
    UNRECORDED;
    Array *pivots = diagonal_of(call->inputs[BOTH]);
    return array_retain(
        *(const bool *)call->parameters
            ? op_sum(op_log(op_abs(pivots)), .axis = 1, .keepdims = true)
            : op_multiply(op_prod(pivots, .axis = 1, .keepdims = true), call->inputs[SIGN]));
}

static bool determinant_infer(const Call *call, Signature *result) {
    result->shape = *array_shape(call->inputs[SIGN]);
    return true;
}

static void determinant_backward(const Backward *step) {
    Array *const *inputs = step->inputs;
    Array *stack = inputs[MATRIX];
    Array *both = inputs[BOTH];
    Array *order = inputs[ORDER];
    Array *weight = step->gradients[0];
    if (size_of(stack) == 0) {
        return;
    }
    if (*(const bool *)step->parameters) {
        order = order_unless_singular(both, order);
    } else {
        both = without_zero_pivots(both);
        weight = op_multiply(
            weight, op_apply(step->op, INPUTS(inputs[SIGN], stack, both, order), step->parameters));
    }
    Array *b = op_multiply(identities(stack, rows_of(stack), rows_of(stack)),
                           view_with_new_axis(weight, 2));
    step->shares[MATRIX] =
        op_apply(&solution_operator, INPUTS(b, stack, both, order), &(bool){true});
}

PRIVATE_OPERATOR(determinant, "det", "sign a factors order", .schema = PRIVATE_SCHEMA(bool),
                 ROLES([SIGN] = ND_ROLE_SHAPE, [BOTH] = ND_ROLE_SHAPE, [ORDER] = ND_ROLE_INDEX),
                 PRIMITIVE(.infer = determinant_infer, .produce = determinant_produce,
                           .backward = determinant_backward,
                           .saves = {[MATRIX] = SAVES_SYSTEM | 1 << SIGN}));

static Array *determinant_of(const Matrices *a, const Factors *factors, bool is_logarithm) {
    Array *value =
        op_apply(&determinant_operator,
                 INPUTS(factors->sign, a->stack, factors->both, factors->order), &is_logarithm);
    return unstack(a, view_at(value, 1, 0));
}

static Array *det_compose(const Composition *self) {
    Matrices a;
    if (!matrices_read_square(self->data, &a)) {
        return NULL;
    }
    Factors factors = eliminate(a.stack);
    return determinant_of(&a, &factors, false);
}

static Array *slogdet_compose(const Composition *self) {
    Matrices a;
    if (!matrices_read_square(self->data, &a)) {
        return NULL;
    }
    Factors factors = eliminate(a.stack);
    Array *signs = op_prod(op_sign(diagonal_of(factors.both)), .axis = 1);
    return add_result(self, determinant_of(&a, &factors, true))
               ? unstack(&a, op_multiply(signs, view_at(factors.sign, 1, 0)))
               : NULL;
}

MATRIX_OPERATOR(solve, "a b", "The x of a x = b. A b with one axis is a column.", 0,
                EXAMPLE("square, x", "square, x"));
LINALG_OPERATOR(inverse, " linalg.inv", "A", "The inverse.", 0, SQUARE_EXAMPLE);
LINALG_OPERATOR(det, "", "A", "The determinant.", 0, SQUARE_EXAMPLE);
LINALG_OPERATOR(slogdet, "", "A", "The determinant's sign, and the logarithm of its magnitude.",
                SEVERAL_RESULTS, .schema = &several_schema, SQUARE_EXAMPLE);
PUBLIC_BINARY(solve, NDOptions)
PUBLIC_UNARY(linalg_inverse, NDOptions)
PUBLIC_UNARY(linalg_det, NDOptions)
PUBLIC_PAIR(NDSlogdet, linalg_slogdet, NDOutsOptions)
