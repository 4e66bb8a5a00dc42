/* Views, which share memory with their source; assignment; copies, casts and moves. */
#ifndef NDARRAY_VIEWS_H
#define NDARRAY_VIEWS_H

#include <ndarray/types.h>

typedef enum NDIndexKind {
    ND_INDEX_END = 0, /* ends a list of indices */
    ND_INDEX_AT = 1,
    ND_INDEX_SLICE = 2,
    ND_INDEX_NEW_AXIS = 3,
    ND_INDEX_ELLIPSIS = 4,
    ND_INDEX_ARRAY = 5,
    ND_INDEX_MASK = 6,
} NDIndexKind;

/* One item between Python's square brackets. Make it with the macros below. */
typedef struct NDIndex {
    NDIndexKind kind;
    int64_t start;
    int64_t stop;
    int64_t step;
    NDArray *array; /* NULL but for the last two kinds */
} NDIndex;

/* A slice's bound that is left open: ND_RANGE(2, ND_NONE) is 2: in Python. */
#define ND_NONE INT64_MIN

#define ND_AT(position) ((NDIndex){ND_INDEX_AT, ND_DETAIL_INTEGER(position), 0, 0, NULL})
#define ND_SLICE(start, stop, step)                                                                \
    ((NDIndex){ND_INDEX_SLICE, ND_DETAIL_INTEGER(start), ND_DETAIL_INTEGER(stop),                  \
               ND_DETAIL_INTEGER(step), NULL})
#define ND_RANGE(start, stop) ND_SLICE(start, stop, 1)
#define ND_ALL ND_RANGE(ND_NONE, ND_NONE)
#define ND_NEW_AXIS ((NDIndex){ND_INDEX_NEW_AXIS, 0, 0, 0, NULL})
#define ND_ELLIPSIS ((NDIndex){ND_INDEX_ELLIPSIS, 0, 0, 0, NULL})

/* An array of positions along one axis. As in NumPy, one of dtype bool is a mask, and so is the
 * result of a comparison. */
#define ND_TAKE(positions) ((NDIndex){ND_INDEX_ARRAY, 0, 0, 0, (positions)})

/* The elements where an array of any dtype is not 0, along as many axes as it has. */
#define ND_MASK(mask) ((NDIndex){ND_INDEX_MASK, 0, 0, 0, (mask)})

#define ND_MAX_INDICES 16

/* Private. Indices fill an array that has no braces of its own, so the macros check them against
 * these single fields. */
struct NDDetailIndices {
    int start;
    NDIndex i0, i1, i2, i3, i4, i5, i6, i7, i8, i9, i10, i11, i12, i13, i14, i15;
    NDIndex indices[ND_MAX_INDICES];
    const char *where;
    NDArray *out;
    bool accumulate;
};

typedef struct NDIndexOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDIndex indices[ND_MAX_INDICES]; /* filled in order by the macro's arguments */
} NDIndexOptions;
#define ND_DETAIL_DEFAULTS_NDIndexOptions .out = ND_ABSENT,

/* A view: nd_index(x, ND_AT(1), ND_RANGE(0, 2)) is x[1, 0:2]. One element has shape (1,).
 * With ND_TAKE or ND_MASK it is a copy, by NumPy's rules. A mask is waited for, to count it. */
ND_API NDArray *nd_index(NDArray *data, const NDIndexOptions *options);
#define nd_index(...) ND_DETAIL_INDEX_CALL(1, nd_index, NDIndexOptions, __VA_ARGS__)

typedef struct NDReshapeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool reverse;                     /* match the special codes from the right */
    ND_DETAIL_ADDED bool allow_fewer; /* a smaller shape then views the leading elements */
} NDReshapeOptions;
#define ND_DETAIL_DEFAULTS_NDReshapeOptions .out = ND_ABSENT,

/* The same elements in another shape: a view where the strides allow one, otherwise a copy. The
 * extents may be MXNet's codes: 0 keeps an extent, -1 is inferred, -2 keeps all the rest, -3 merges
 * two, and -4 splits one into the next two. */
ND_API NDArray *nd_reshape(NDArray *data, NDShape shape, const NDReshapeOptions *options);
#define nd_reshape(...) ND_DETAIL_CALL(2, nd_reshape, NDReshapeOptions, __VA_ARGS__)

/* A view with the axes in this order, or reversed if the list is empty. Unlike the result of
 * nd_transpose, it shares data's memory. */
ND_API NDArray *nd_permute(NDArray *data, NDAxes axes, const NDCallOptions *options);
#define nd_permute(...) ND_DETAIL_CALL(2, nd_permute, NDCallOptions, __VA_ARGS__)

/* target[...] = value. The value is broadcast, converted and moved to suit the target. */
ND_API NDStatus nd_assign(NDArray *target, NDArray *value, const NDCallOptions *options);
#define nd_assign(...) ND_DETAIL_CALL(2, nd_assign, NDCallOptions, __VA_ARGS__)

typedef struct NDIndexUpdateOptions {
    size_t size;
    const char *where;
    NDArray *out;
    bool accumulate; /* add the value, once for each time that an element is chosen */
    NDIndex indices[ND_MAX_INDICES]; /* filled in order; write keywords after them */
} NDIndexUpdateOptions;
#define ND_DETAIL_DEFAULTS_NDIndexUpdateOptions .out = ND_ABSENT, .accumulate = false,

/* target[indices] = value, for indices of every kind: nd_assign_at(x, nd_scalar(0), ND_MASK(m)).
 * Where an element is chosen twice, the last value wins. */
ND_API NDStatus nd_assign_at(NDArray *target, NDArray *value, const NDIndexUpdateOptions *options);
#define nd_assign_at(...) ND_DETAIL_INDEX_CALL(2, nd_assign_at, NDIndexUpdateOptions, __VA_ARGS__)

/* The same on a copy of data. */
ND_API NDArray *nd_index_update(NDArray *data, NDArray *value, const NDIndexUpdateOptions *options);
#define nd_index_update(...)                                                                       \
    ND_DETAIL_INDEX_CALL(2, nd_index_update, NDIndexUpdateOptions, __VA_ARGS__)

/* A copy: a later write to either array leaves the other alone. */
ND_API NDArray *nd_identity(NDArray *data, const NDOptions *options);
#define nd_identity(...) ND_DETAIL_CALL(1, nd_identity, NDOptions, __VA_ARGS__)

/* A copy in another dtype. Floats become integers by truncation, and NaN becomes 0. */
ND_API NDArray *nd_cast(NDArray *data, NDDType dtype, const NDOptions *options);
#define nd_cast(...) ND_DETAIL_CALL(2, nd_cast, NDOptions, __VA_ARGS__)

/* A copy on the given context. */
ND_API NDArray *nd_copyto(NDArray *data, NDContext ctx, const NDOptions *options);
#define nd_copyto(...) ND_DETAIL_CALL(2, nd_copyto, NDOptions, __VA_ARGS__)

/* A view of data if it is already on that context, otherwise a copy there. */
ND_API NDArray *nd_as_in_context(NDArray *data, NDContext ctx, const NDOptions *options);
#define nd_as_in_context(...) ND_DETAIL_CALL(2, nd_as_in_context, NDOptions, __VA_ARGS__)

/* Makes every later write to this memory an error, through any view. Copies are not frozen. */
ND_API NDStatus nd_freeze(NDArray *array, const NDCallOptions *options);
#define nd_freeze(...) ND_DETAIL_CALL(1, nd_freeze, NDCallOptions, __VA_ARGS__)

/* Whether nd_freeze was called on the array or on one that shares its memory. */
ND_API bool nd_is_frozen(NDArray *array, const NDCallOptions *options);
#define nd_is_frozen(...) ND_DETAIL_CALL(1, nd_is_frozen, NDCallOptions, __VA_ARGS__)

#endif
