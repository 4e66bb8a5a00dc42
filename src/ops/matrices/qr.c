/* The QR and LQ factorisations. */
#include "ops/matrices/matrices.h"

static bool lq_infer(const Call *call, Signature *result) {
    (void)call;
    result->result_count = 2;
    return true;
}

/* Of a stack that is not tall: Q, which has its shape, and then L. */
static Array *lq_produce(const Call *call, const Signature *result) {
    TEMPORARIES;
    UNRECORDED;
    Array *stack = call->inputs[0];
    NDShape square = ND_SHAPE(count_of(stack), rows_of(stack), rows_of(stack));
    RowBasis basis =
        size_of(stack) > 0
            ? row_basis(stack, rows_of(stack))
            : (RowBasis){op_zeros(square, result->dtype, context_of(stack)), op_identity(stack)};
    return produce_several(call, (Array *[]){basis.rows, basis.lower}, 2);
}

/* With M the symmetric matrix that has the lower triangle of L' gL - gQ Q': L^-T (gQ + M Q). */
static void lq_backward(const Backward *step) {
    Array *q = step->results[0];
    Array *lower = step->results[1];
    Array *of_q = step->gradients[0];
    Array *of_lower = step->gradients[1];
    Array *inner = of_lower != NULL ? op_matmul(lower, triangle_of(of_lower, true, 0), true, false)
                                    : op_scalar(0);
    inner = of_q != NULL ? op_subtract(inner, op_matmul(of_q, q, false, true)) : inner;
    Array *b = product(mirror_lower(inner), q);
    step->shares[0] = solve_triangle(
        lower, of_q != NULL ? op_add(b, of_q) : b,
        (Triangle){true, true,
                   .complaint = "does not have full rank, so its factors have no gradient"});
}

PRIVATE_OPERATOR(lq, "qr", "a",
                 PRIMITIVE(.infer = lq_infer, .produce = lq_produce, .backward = lq_backward,
                           .saves = {SAVES_OUTPUT}));

/* The columns past a square follow from its factors. */
static RowBasis lq_of(Array *stack) {
    int64_t rows = rows_of(stack);
    int64_t side = min_int64(rows, columns_of(stack));
    Array *factors[2];
    op_apply_several(&lq_operator, view_slice(stack, 1, 0, side), factors, 2);
    if (rows > side) {
        Array *rest = op_matmul(view_slice(stack, 1, side, rows - side), factors[0], false, true);
        factors[1] = op_concat(INPUTS(factors[1], rest), 1);
    }
    return (RowBasis){factors[1], factors[0]};
}

static bool complement_infer(const Call *call, Signature *result) {
    result->shape.dims[2] = rows_of(call->inputs[0]) - columns_of(call->inputs[0]);
    return true;
}

static Array *complement_produce(const Call *call, const Signature *result) {
    TEMPORARIES;
    UNRECORDED;
    Array *stack = call->inputs[0];
    int64_t side = rows_of(stack);
    Array *rows = size_of(stack) > 0 ? row_basis(transposed(stack), side).rows
                                     : identities(stack, side, side);
    return array_retain(
        op_identity(transposed(view_slice(rows, 1, columns_of(stack), result->shape.dims[2]))));
}

/* Any basis would do, so the gradient is that of the one which turns least as the columns move. */
static void complement_backward(const Backward *step) {
    step->shares[0] = op_negative(
        product(step->results[0], op_matmul(step->gradients[0], step->inputs[0], true, false)));
}

PRIVATE_OPERATOR(complement, "complement", "columns",
                 PRIMITIVE(.infer = complement_infer, .produce = complement_produce,
                           .backward = complement_backward, .saves = {SAVES_FIRST | SAVES_OUTPUT}));

Array *complete_columns(Array *stack) {
    return rows_of(stack) > columns_of(stack)
               ? op_concat(INPUTS(stack, op_apply(&complement_operator, INPUTS(stack), NULL)), 2)
               : stack;
}

static Array *qr_compose(const Composition *self) {
    Matrices a;
    if (!matrices_read(self->data, &a)) {
        return NULL;
    }
    RowBasis basis = lq_of(transposed(a.stack));
    Array *q = transposed(basis.rows);
    Array *r = transposed(basis.lower);
    if (((const NDQrOptions *)self->parameters)->mode == ND_QR_COMPLETE && a.rows > a.columns) {
        q = complete_columns(q);
        NDShape below = ND_SHAPE(a.count, a.rows - a.columns, a.columns);
        r = op_concat(INPUTS(r, op_zeros(below, self->dtype, self->ctx)), 1);
    }
    return add_result(self, unstack(&a, r)) ? unstack(&a, q) : NULL;
}

static Array *gelqf_compose(const Composition *self) {
    Matrices a;
    if (!matrices_read(self->data, &a)) {
        return NULL;
    }
    RowBasis basis = lq_of(a.stack);
    return add_result(self, unstack(&a, basis.lower)) ? unstack(&a, basis.rows) : NULL;
}

OPTIONS_SCHEMA(qr_schema, NDQrOptions,
               KEYWORD(NDQrOptions, mode, "Whether Q is made square.",
                       CHOICES("reduced complete")));
MATRIX_OPERATOR(qr, "a",
                "Q, with orthonormal columns, and the upper triangle R, for which Q R is a.",
                SEVERAL_RESULTS, .schema = &qr_schema);
LINALG_OPERATOR(gelqf, "", "A",
                "Q, with orthonormal rows, and the lower triangle L, for which L Q is A.",
                SEVERAL_RESULTS, .schema = &several_schema);
PUBLIC_PAIR(NDQr, qr, NDQrOptions)
PUBLIC_PAIR(NDLq, linalg_gelqf, NDOutsOptions)
