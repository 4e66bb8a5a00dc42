/* Eigenvalues and singular values where there is no LAPACK, by Jacobi's method on blocks of rows.
 *
 * An orthogonal V is kept beside W = V A. Each round pairs the blocks, diagonalises a small matrix
 * for each pair, and turns the pair's rows by a product. That matrix is W V' for eigenvalues, and W
 * W' for singular values. Stopping early would need a read of the device, so the number of sweeps
 * is fixed, and the result is checked. A round that finds nothing to do changes no bit. */
#include "ops/matrices/matrices.h"
#include <float.h>
#include <math.h>

enum {
    SWEEPS_WITHIN_A_PAIR = 2,
    SWEEPS_OF_A_LONE_PAIR = 30
};

typedef struct Tournament {
    int64_t side; /* of the matrix */
    int64_t pair_rows;
    int64_t pairs;
    bool is_gram;
    Array *state; /* (count, padded rows, 2 * side): W, and then V */
    Array *moves;
} Tournament;

/* In a round, blocks meet if their numbers add up to the round's, modulo the count. That order is
 * equivalent to going row by row, so it converges as fast. Two that would meet themselves meet each
 * other. */
static int64_t block_in_seat(int64_t blocks, int64_t round, int64_t seat) {
    if (round < 0) {
        return seat;
    }
    int64_t pair = seat / 2;
    int64_t second = round % 2 == 0 && pair == 0 ? round / 2 + blocks / 2 : (round + 1) / 2 + pair;
    return ((seat % 2 == 0 ? round / 2 - pair : second) + blocks) % blocks;
}

/* (rounds, seats, 1): where each seat's block sat in the round before. */
static Array *moves_of(int64_t blocks, NDContext ctx) {
    double *moves = allocate_zeroed((size_t)(blocks * (blocks + 1)), sizeof *moves);
    if (moves == NULL) {
        return NULL;
    }
    double *former_seats = moves + blocks * blocks;
    for (int64_t round = 0; round < blocks; round++) {
        for (int64_t seat = 0; seat < blocks; seat++) {
            former_seats[block_in_seat(blocks, round - 1, seat)] = (double)seat;
        }
        for (int64_t seat = 0; seat < blocks; seat++) {
            moves[round * blocks + seat] = former_seats[block_in_seat(blocks, round, seat)];
        }
    }
    Array *array = op_array(moves, ND_SHAPE(blocks, blocks, 1), ND_INT64, ctx);
    free(moves);
    return array;
}

static Array *rotations_for(const Tournament *self, Array *pairs) {
    Array *w = view_slice(pairs, 2, 0, self->side);
    Array *v = view_slice(pairs, 2, self->side, self->side);
    Array *small = op_matmul(w, self->is_gram ? w : v, false, true);
    int32_t side = (int32_t)self->pair_rows;
    int32_t sweeps = self->pairs > 1 ? SWEEPS_WITHIN_A_PAIR : SWEEPS_OF_A_LONE_PAIR;
    RoutineKernel routine = {ROUTINE_JACOBI, .work = 16L * side * side * side,
                             .sizes = {side, side, sweeps, self->is_gram}};
    Array *rotations = blank_like(small, shape_of(small));
    run_routine(&routine, INPUTS(small),
                INPUTS(rotations, blank_like(small, shape_of(small)),
                       blank_like(small, ND_SHAPE(count_of(small), side))));
    return rotations;
}

static void play_round(const Tournament *self, int64_t round) {
    TEMPORARIES;
    NDShape shape = shape_of(self->state);
    NDShape blocks = ND_SHAPE(shape.dims[0], 2 * self->pairs, self->pair_rows / 2 * shape.dims[2]);
    Array *pairs =
        gather(reshape_exactly(self->state, &blocks), view_slice(self->moves, 0, round, 1));
    pairs = reshape_exactly(pairs,
                            &ND_SHAPE(shape.dims[0] * self->pairs, self->pair_rows, shape.dims[2]));
    op_assign(self->state, reshape_exactly(product(rotations_for(self, pairs), pairs), &shape));
}

/* Values that repeat converge quickly only if their rows lie together. The padding goes last. */
static void sort_rows(const Tournament *self) {
    TEMPORARIES;
    Array *w = view_slice(self->state, 2, 0, self->side);
    Array *v = view_slice(self->state, 2, self->side, self->side);
    Array *values = op_sum(op_multiply(w, self->is_gram ? w : v), .axis = 2, .keepdims = true);
    Array *keys = choose(op_any(v, .axis = 2, .keepdims = true), values, op_scalar(-INFINITY));
    op_assign(self->state, gather(self->state, sorting_order(keys, true)));
}

/* Graded and repeated values are the slowest. At a side of 512 they need about 16 sweeps in
 * float64. */
static int64_t sweeps_for(const Tournament *self, NDDType dtype) {
    if (self->pairs == 1) {
        return self->is_gram ? 4 : 1;
    }
    return (dtype == ND_FLOAT64 ? 14 : 8) + 2 * (int64_t)ceil(log2((double)self->pairs));
}

/* The V of a square stack whose elements are below 2. Rows of zeros pad it, and never turn. */
static Array *diagonalise(Array *stack, bool is_gram) {
    int64_t side = rows_of(stack);
    Tournament self = {side, min_int64(side + side % 2, PANEL), divide_up(side, PANEL), is_gram};
    self.state = op_zeros(ND_SHAPE(count_of(stack), self.pairs * self.pair_rows, 2 * side),
                          dtype_of(stack), context_of(stack));
    self.moves = moves_of(2 * self.pairs, context_of(stack));
    Range rows = {0, side};
    Array *v = block_of(self.state, rows, (Range){side, 2 * side});
    op_assign(block_of(self.state, rows, rows), stack);
    op_assign(v, identities(stack, side, side));
    for (int64_t sweep = 0; sweep < sweeps_for(&self, dtype_of(stack)); sweep++) {
        for (int64_t round = 0;
             round < (self.pairs > 1 ? 2 * self.pairs : 1) && call_status() == ND_OK; round++) {
            play_round(&self, round);
        }
        sort_rows(&self);
    }
    /* A step of Newton and Schulz takes out the rounding of so many products. */
    Array *excess = op_subtract(op_matmul(v, v, false, true), identities(stack, side, side));
    return op_subtract(v, times(product(excess, v), 0.5));
}

static Array *greatest_in_each(Array *stack) {
    return op_max(op_abs(stack), .axes = ND_AXES(1, 2), .keepdims = true);
}

/* The values are (count, side, 1), and become NaN unless the residuals are rounding errors. */
static Array *values_if_converged(Array *values, Array *residuals) {
    double epsilon = dtype_of(values) == ND_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    double tolerance = 16 * epsilon * sqrt((double)rows_of(values));
    Array *has_converged =
        op_lesser_equal(greatest_in_each(residuals), times(greatest_in_each(values), tolerance));
    return view_at(choose(has_converged, values, op_scalar(NAN)), 2, 0);
}

void eigh_by_jacobi(Array *stack, Array **results) {
    Array *a = mirror_lower(stack);
    Array *v = diagonalise(a, false);
    Array *w = product(v, a);
    Array *values = op_sum(op_multiply(w, v), .axis = 2, .keepdims = true);
    Array *order = sorting_order(values, false);
    results[0] = values_if_converged(gather(values, order), op_subtract(w, op_multiply(v, values)));
    results[1] = gather(v, order);
}

/* The rows of R, from A = Q R, are much nearer to orthogonal than those of A. At the end,
 * reflections make the right vectors orthonormal even where their values are 0. */
void svd_by_jacobi(Array *stack, Array **results) {
    int64_t side = columns_of(stack);
    RowBasis left = row_basis(transposed(stack), side);
    Array *v = diagonalise(transposed(left.lower), true);
    Array *w = op_matmul(v, left.lower, false, true);
    Array *values = op_norm(w, .axis = 2, .keepdims = true);
    Array *order = sorting_order(values, true);
    RowBasis right = row_basis(gather(w, order), side);
    Array *is_flipped = op_lesser(view_with_new_axis(diagonal_of(right.lower), 2), op_scalar(0));
    results[0] = values_if_converged(gather(values, order), triangle_of(right.lower, true, -1));
    results[1] = op_matmul(left.rows, gather(v, order), true, true);
    results[2] = choose(is_flipped, op_negative(right.rows), right.rows);
}
