/* Factorisations and solvers, for formulas (see dispatch/composite.h). They work on *stacks*, which
 * are (count, rows, columns) in float32 or float64. */
#ifndef OPS_MATRICES_MATRICES_H
#define OPS_MATRICES_MATRICES_H

#include "ops/index/index.h"
#include "ops/linalg/linalg.h"
#include "ops/math/routine.h"

enum {
    /* The routines take matrices up to this side. Larger ones go to LAPACK, or else are cut into
     * panels of this many rows, with products in between. */
    PANEL = 32
};

/* Defines nd_name, which is also called as in NumPy's linalg module. */
#define MATRIX_OPERATOR(name, inputs, help, more_traits, ...)                                      \
    COMPOSITE(name, "linalg." #name, inputs, help, .accepts = ACCEPTS_FLOATS,                      \
              .traits = WIDENS | AUTOCAST_WIDE | (more_traits), __VA_ARGS__)

/* Defines nd_linalg_name, for one of MXNet's. */
#define LINALG_OPERATOR(name, aliases, inputs, help, more_traits, ...)                             \
    NAMED_OPERATOR(linalg_##name, "linalg." #name, "linalg_" #name aliases, inputs, help,          \
                   .accepts = ACCEPTS_FLOATS, .compose = name##_compose,                           \
                   .traits = WIDENS | AUTOCAST_WIDE | (more_traits), __VA_ARGS__)

#define SQUARE_EXAMPLE EXAMPLE("square", "square")

/* stacks.c */
typedef struct Matrices {
    Array *stack;
    NDShape batch;
    int64_t count;
    int64_t rows;
    int64_t columns;
} Matrices;

bool matrices_read(Array *array, Matrices *matrices);
bool matrices_read_square(Array *array, Matrices *matrices);

/* Gives an array with a first axis for the stack the batch's axes in its place. A lone number has
 * shape (1,). */
Array *unstack(const Matrices *matrices, Array *stack);

static inline int64_t count_of(const Array *stack) {
    return layout_of(stack).shape.dims[0];
}

static inline int64_t rows_of(const Array *stack) {
    return layout_of(stack).shape.dims[1];
}

static inline int64_t columns_of(const Array *stack) {
    return layout_of(stack).shape.dims[2];
}

/* Views. The first two are of the last two axes of any array. */
Array *transposed(Array *matrices);
Array *diagonal_of(Array *matrices);
Array *block_of(Array *stack, Range rows, Range columns);

static inline Array *product(Array *a, Array *b) {
    return op_matmul(a, b, false, false);
}

/* A stack like the model, with ones on its diagonal. */
Array *identities(const Array *model, int64_t rows, int64_t columns);
Array *diagonal_matrices(Array *diagonals);
Array *symmetric_part(Array *stack);

/* The symmetric matrices that have the stack's lower triangles. */
Array *mirror_lower(Array *stack);

/* target -= a times b, with no record. */
void subtract_product(Array *target, Array *a, Array *b);

/* `value`, which fails with the complaint, and the number of a matrix, unless all the flags for
 * each are nonzero. Both have a first axis for the stack. */
Array *insist_on_matrices(Array *value, Array *flags, const char *complaint);

/* A routine for a stack, with the first two sizes, and with LAPACK chosen if the stack's device has
 * that and so many elements are worth it. */
RoutineKernel matrix_routine(Routine routine, const Array *stack, int64_t elements);

/* How many rows of that length one team may take, without meeting a driver's watchdog. */
int64_t panel_rows(int64_t columns);

/* Applies a primitive with several results, which are temporaries. */
bool op_apply_several(const Operator *op, Array *stack, Array **results, int count);

/* For that primitive's `produce`: hands the results over, and returns the first. */
Array *produce_several(const Call *call, Array *const *results, int count);

/* Two stacks of one count, for solving a x = b. */
typedef struct System {
    Array *a;
    Array *b;
    NDShape shape;   /* of the solution */
    NDShape stacked; /* the same, as a stack */
} System;

/* They broadcast, and a `b` with one axis is a column. */
bool system_read(Array *a, Array *b, System *system);
Array *system_solution(const System *system, Array *x);

/* triangular.c */
typedef struct Triangle {
    bool is_lower;
    bool is_transposed;
    bool has_unit_diagonal;
    const char *complaint; /* of a zero on the diagonal; NULL if there can be none */
} Triangle;

Array *solve_triangle(Array *stack, Array *b, Triangle triangle);

/* The same with no record and no check, where `b` becomes the solution. */
void solve_triangle_in_place(Array *stack, Array *b, Triangle triangle);

/* householder.c, with no record: a stack that is not tall and not empty, as a lower triangle times
 * so many orthonormal rows. Any beyond its own number complete the basis. */
typedef struct RowBasis {
    Array *lower;
    Array *rows;
} RowBasis;

RowBasis row_basis(Array *stack, int64_t count);

/* qr.c: the orthonormal columns, followed by as many more as make them square. */
Array *complete_columns(Array *stack);

/* jacobi.c, with no record. The stacks are not empty, their greatest elements are about 1, and the
 * second is not wide. Their results are those of ROUTINE_EIGH and ROUTINE_SVD. */
void eigh_by_jacobi(Array *stack, Array **results);
void svd_by_jacobi(Array *stack, Array **results);

/* spectral.c: the thin decomposition. */
typedef struct Singular {
    Array *u;
    Array *values;
    Array *vt;
} Singular;

Singular singular_decomposition(Array *stack);

#endif
