/* Between matrices and the vectors of their diagonals and triangles. */
#include "ops/matrices/matrices.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static Array *sumlogdiag_compose(const Composition *self) {
    Matrices a;
    return matrices_read_square(self->data, &a)
               ? unstack(&a, op_sum(op_log(diagonal_of(a.stack)), .axis = 1))
               : NULL;
}

static Array *extractdiag_compose(const Composition *self) {
    Matrices a;
    int offset = ((const NDDiagonalOptions *)self->parameters)->offset;
    return matrices_read(self->data, &a) ? unstack(&a, view_diagonal(a.stack, 1, 2, offset)) : NULL;
}

/* Zeros with a square in place of the last axis. */
static Array *zero_matrices(const Composition *self, int64_t side) {
    NDShape shape;
    if (self->shape.ndim == 0) {
        return REFUSE(ND_ERROR_SHAPE, "the array has no axes");
    }
    return shape_splice(&self->shape, self->shape.ndim - 1, self->shape.ndim, &ND_SHAPE(side, side),
                        &shape)
               ? op_zeros(shape, self->dtype, self->ctx)
               : NULL;
}

static int64_t length_of(const Composition *self) {
    return self->shape.ndim > 0 ? self->shape.dims[self->shape.ndim - 1] : 0;
}

static Array *makediag_compose(const Composition *self) {
    int64_t offset = ((const NDDiagonalOptions *)self->parameters)->offset;
    int last = self->shape.ndim;
    Array *result = zero_matrices(self, length_of(self) + llabs(offset));
    return result != NULL && op_assign(view_diagonal(result, last - 1, last, offset), self->data)
               ? result
               : NULL;
}

/* Where a triangle's elements lie in a square, as (1, elements, 1). An offset chooses the side by
 * its sign. As in MXNet, a lower one goes row by row, and an upper one column by column. */
static Array *triangle_positions(const Composition *self, int64_t side) {
    const NDPackedOptions *options = self->parameters;
    int64_t distance = llabs((int64_t)options->offset);
    int64_t rows = max_int64(side - distance, 0);
    Array *is_inside =
        triangle_of(op_full(ND_SHAPE(side, side), 1, ND_BOOL, self->ctx), true, -distance);
    Array *order = sorting_order(reshape_exactly(is_inside, &ND_SHAPE(1, side * side, 1)), true);
    Array *lower = view_slice(order, 1, 0, rows * (rows + 1) / 2);
    if (options->offset != 0 ? options->offset < 0 : options->lower) {
        return lower;
    }
    return op_add(times(op_modulo(lower, op_scalar((double)side)), (double)side),
                  op_divide(lower, op_scalar((double)side)));
}

static Array *extracttrian_compose(const Composition *self) {
    Matrices a;
    if (!matrices_read_square(self->data, &a)) {
        return NULL;
    }
    Array *flat = reshape_exactly(a.stack, &ND_SHAPE(a.count, a.rows * a.rows, 1));
    return unstack(&a, view_at(gather(flat, triangle_positions(self, a.rows)), 2, 0));
}

static Array *maketrian_compose(const Composition *self) {
    int64_t length = length_of(self);
    int64_t rows = (int64_t)sqrt(2 * (double)length);
    if (rows * (rows + 1) / 2 != length) {
        return REFUSE(ND_ERROR_SHAPE, "no triangle has %" PRId64 " elements", length);
    }
    int64_t side = rows + llabs((int64_t)((const NDPackedOptions *)self->parameters)->offset);
    Array *zeros = zero_matrices(self, side);
    if (zeros == NULL) {
        return NULL;
    }
    Array *values = reshape_around(self->data, self->shape.ndim - 1);
    Array *flat = reshape_exactly(zeros, &ND_SHAPE(count_of(values), side * side, 1));
    return reshape_exactly(scatter(flat, triangle_positions(self, side), values, false, NULL),
                           array_shape(zeros));
}

OPTIONS_SCHEMA(diagonal_schema, NDDiagonalOptions,
               KEYWORD(NDDiagonalOptions, offset,
                       "Which diagonal: above the main one if positive."));
OPTIONS_SCHEMA(
    packed_schema, NDPackedOptions,
    KEYWORD(NDPackedOptions, offset,
            "The diagonal that bounds it. It lies above a positive one, and below a negative."),
    KEYWORD(NDPackedOptions, lower, "Which triangle, if the offset is 0."));
LINALG_OPERATOR(sumlogdiag, "", "A", "The sum of the logarithms of the diagonal.", 0,
                SQUARE_EXAMPLE);
LINALG_OPERATOR(extractdiag, "", "A", "A diagonal of each matrix.", 0, .schema = &diagonal_schema);
LINALG_OPERATOR(makediag, "", "A", "A matrix with each row as a diagonal.", 0,
                .schema = &diagonal_schema);
LINALG_OPERATOR(extracttrian, "", "A",
                "The elements of a triangle of each matrix: the lower row by row, or the upper "
                "column by column.",
                0, .schema = &packed_schema, SQUARE_EXAMPLE);
LINALG_OPERATOR(maketrian, "", "A", "A matrix with each row's elements as a triangle.", 0,
                .schema = &packed_schema);
PUBLIC_UNARY(linalg_sumlogdiag, NDOptions)
PUBLIC_UNARY(linalg_extractdiag, NDDiagonalOptions)
PUBLIC_UNARY(linalg_makediag, NDDiagonalOptions)
PUBLIC_UNARY(linalg_extracttrian, NDPackedOptions)
PUBLIC_UNARY(linalg_maketrian, NDPackedOptions)
