/* Moving elements by position, for formulas (see dispatch/composite.h). Arrays are (outer, length,
 * inner). Positions are int64 and in range, and may have extent 1 along the outer and inner axes.
 */
#ifndef OPS_INDEX_INDEX_H
#define OPS_INDEX_INDEX_H

#include "ops/math/math.h"

/* Positions from indices of any dtype and shape. */
Array *resolve_indices(Array *indices, int64_t extent, IndexMode mode);

/* As int64. The result fails if one has a fraction, as an index does. */
Array *whole_numbers(Array *numbers);

/* resolve_indices under INDEX_RAISE, with a lasting message for the failure. */
Array *resolve_or_complain(Array *indices, int64_t extent, const char *complaint);

Array *resolve_with(Array *indices, const ResolveKernel *settings);

/* `value`, which fails with the lasting complaint unless all the flags are nonzero. */
Array *insist(Array *value, Array *flags, const char *complaint);

Array *gather(Array *data, Array *positions);

/* `base` with the values, which broadcast, put or added at the positions. `out` may be `base`. */
Array *scatter(Array *base, Array *positions, Array *values, bool adds, Array *out);

/* The parameters of the primitive that sorts. */
typedef struct Sorting {
    bool descends;
    int64_t count; /* of the positions in each row, or 0 for all */
} Sorting;

/* The positions of a stable sort. */
Array *sorting_order(Array *keys, bool descends);

/* The first `count` of those, which may cost far less. */
Array *leading_order(Array *keys, bool descends, int64_t count);

/* For each value, how many elements of its row come before it. Those must be the row's first. */
Array *count_leading(Array *ascending, Array *values, BinaryFunction *comes_before);

static inline Array *count_at_most(Array *ascending, Array *values) {
    return count_leading(ascending, values, op_lesser_equal);
}

/* These take arrays of any shape. */
Array *op_take(Array *data, Array *indices, int axis, NDIndexMode mode);

/* A matrix of how far each element lies to the right of the k-th diagonal. */
Array *distances_from_diagonal(int64_t rows, int64_t columns, int64_t k, NDContext ctx);

/* Of the last two axes, up to and including that diagonal. The rest is zeros. */
Array *triangle_of(Array *matrices, bool is_lower, int64_t k);

/* A vector of the row-major positions of the elements that are not 0. It waits for their count. */
Array *nonzero_positions(Array *array);

/* data[key] and target[key] = value, for a key with arrays. */
Array *gather_by_key(Array *data, const NDIndex *key);
bool scatter_by_key(Array *target, const NDIndex *key, Array *value, bool adds);

#endif
