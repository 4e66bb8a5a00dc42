/* The primitives that move elements by position, for composed operators to build on (see
 * compose.h). Arrays are (outer, length, inner). Positions are int64 and in range, and may have
 * extent 1 along the outer and inner axes. */
#ifndef OPS_INDEX_POSITIONS_H
#define OPS_INDEX_POSITIONS_H

#include "dispatch/composite.h"

/* Positions from indices of any dtype and shape. */
NDArray *resolve_indices(NDArray *indices, int64_t extent, IndexMode mode);

/* As int64. The result fails if one has a fraction, as an index does. */
NDArray *whole_numbers(NDArray *numbers);

/* resolve_indices under INDEX_RAISE, with a lasting message for the failure. */
NDArray *resolve_or_complain(NDArray *indices, int64_t extent, const char *complaint);

NDArray *gather(NDArray *data, NDArray *positions);

/* `base` with the values, which broadcast, put or added at the positions. `out` may be `base`. */
NDArray *scatter(NDArray *base, NDArray *positions, NDArray *values, bool adds, NDArray *out);

/* The positions of a stable sort. */
NDArray *sorting_order(NDArray *keys, bool descends);

/* The first `count` of those, which may cost far less. */
NDArray *leading_order(NDArray *keys, bool descends, int64_t count);

/* For each value, how many elements of its ascending row are not greater than it. */
NDArray *count_at_most(NDArray *ascending, NDArray *values);

#endif
