/* A *routine* is a sequential algorithm that is written once, for both back ends: see
 * routine_math.h. Its kernel runs it for each *item*, which is an index of the operands' first
 * axis. Operands are dense within an item, and inputs may have any stride from item to item. They
 * are float32 or float64, but for positions and lengths, which are int64. */
#ifndef DEVICE_ROUTINE_H
#define DEVICE_ROUTINE_H

#include <stdbool.h>
#include <stdint.h>

/* BY_TEAM(name, function, file): a team of work-items shares an item.
 * IN_PARTS(name, function, file): an item has parts that do not depend on each other. */
#define ROUTINES(BY_TEAM, IN_PARTS)                                                                \
    BY_TEAM(CHOLESKY, cholesky, matrix_math)                                                       \
    BY_TEAM(ELIMINATE, eliminate, matrix_math)                                                     \
    IN_PARTS(JUDGE_PIVOTS, judge_pivots, matrix_math)                                              \
    IN_PARTS(SUBSTITUTE, substitute, matrix_math)                                                  \
    BY_TEAM(REFLECT, reflect, matrix_math)                                                         \
    IN_PARTS(EXPAND, expand, matrix_math)                                                          \
    BY_TEAM(JACOBI, jacobi, matrix_math)                                                           \
    IN_PARTS(RECUR, recur, sequence_math)                                                          \
    BY_TEAM(ALIGN_LABELS, align_labels, sequence_math)                                             \
    BY_TEAM(SUPPRESS, suppress, region_math)                                                       \
    IN_PARTS(FIND_IN_REGIONS, find_in_regions, region_math)                                        \
    IN_PARTS(SAMPLE_REGIONS, sample_regions, region_math)                                          \
    IN_PARTS(SPREAD_REGIONS, spread_regions, region_math)

#define ROUTINE_NAME(name, function, file) ROUTINE_##name,
typedef enum Routine {
    ROUTINES(ROUTINE_NAME, ROUTINE_NAME)
    /* Only LAPACK has these. The first gives a symmetric matrix's eigenvalues, ascending, and its
     * eigenvectors as rows. The second gives a tall matrix's singular values, U, and V's transpose.
     * Their sizes are the rows and the columns, and values are NaN if they were not found. */
    ROUTINE_EIGH,
    ROUTINE_SVD,
    ROUTINE_LIMIT
} Routine;
#undef ROUTINE_NAME

enum {
    MOST_ROUTINE_OPERANDS = 8,
    MOST_ROUTINE_SIZES = 12
};

typedef struct RoutineKernel {
    Routine routine;
    bool by_lapack; /* on the host, for a routine of matrices */
    int64_t parts;  /* of an item; 0 for a team's routine */
    int64_t work;   /* roughly the multiply-adds of an item */
    double number;
    int32_t sizes[MOST_ROUTINE_SIZES]; /* each routine says what these are */
} RoutineKernel;

#endif
