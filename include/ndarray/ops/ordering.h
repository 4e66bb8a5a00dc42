/* Sorting and counting. Sorts are stable in both directions, and NaN is greater than any number. */
#ifndef NDARRAY_OPS_ORDERING_H
#define NDARRAY_OPS_ORDERING_H

#include <ndarray/types.h>

typedef struct NDSortOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis; /* ND_NO_AXIS: along the flattened array */
    bool is_ascend;
} NDSortOptions;
#define ND_DETAIL_DEFAULTS_NDSortOptions .out = ND_ABSENT, .axis = -1, .is_ascend = true,

/* The elements in order. */
ND_API NDArray *nd_sort(NDArray *data, const NDSortOptions *options);
#define nd_sort(...) ND_DETAIL_CALL(1, nd_sort, NDSortOptions, __VA_ARGS__)

typedef struct NDArgsortOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    bool is_ascend;
    NDDType dtype; /* left out: that of `out`, else float32 */
} NDArgsortOptions;
#define ND_DETAIL_DEFAULTS_NDArgsortOptions .out = ND_ABSENT, .axis = -1, .is_ascend = true,

/* The positions that would put the elements in order. */
ND_API NDArray *nd_argsort(NDArray *data, const NDArgsortOptions *options);
#define nd_argsort(...) ND_DETAIL_CALL(1, nd_argsort, NDArgsortOptions, __VA_ARGS__)

typedef enum NDTopkResult {
    ND_TOPK_INDICES = 0,
    ND_TOPK_VALUE = 1,
    ND_TOPK_MASK = 2, /* data's shape and dtype: 1 at the chosen elements */
    ND_TOPK_BOTH = 3, /* the values, with the positions in `.indices` */
} NDTopkResult;

typedef struct NDTopkOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    int axis;
    NDTopkResult ret_typ;
    bool is_ascend;    /* take the least instead */
    NDDType dtype;     /* of the positions; left out, float32 */
    NDArray **indices; /* receives the second result of ND_TOPK_BOTH */
} NDTopkOptions;
#define ND_DETAIL_DEFAULTS_NDTopkOptions .out = ND_ABSENT, .axis = -1,

/* The k greatest elements along an axis, in order. A k of 0 or less takes all. */
ND_API NDArray *nd_topk(NDArray *data, int64_t k, const NDTopkOptions *options);
#define nd_topk(...) ND_DETAIL_CALL(2, nd_topk, NDTopkOptions, __VA_ARGS__)

typedef struct NDHistogramOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    int64_t bins;
    NDValues range; /* the outer edges; left out, the least and greatest element */
    NDArray *edges; /* ascending edges, in place of the two above */
} NDHistogramOptions;
#define ND_DETAIL_DEFAULTS_NDHistogramOptions .out = ND_ABSENT, .bins = 10, .edges = ND_ABSENT,

/* Both are NULL after a failure. */
typedef struct NDHistogram {
    NDArray *counts; /* int64 */
    NDArray *edges;  /* one more than there are counts */
} NDHistogram;

/* Counts the elements in each bin. A bin includes its left edge, and the last one both. */
ND_API NDHistogram nd_histogram(NDArray *data, const NDHistogramOptions *options);
#define nd_histogram(...) ND_DETAIL_CALL(1, nd_histogram, NDHistogramOptions, __VA_ARGS__)

typedef enum NDSide {
    ND_SIDE_LEFT = 0, /* a value goes before its equals */
    ND_SIDE_RIGHT = 1,
} NDSide;

typedef struct NDSearchsortedOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDSide side;
} NDSearchsortedOptions;
#define ND_DETAIL_DEFAULTS_NDSearchsortedOptions .out = ND_ABSENT,

/* Where each value would go in an ascending vector, as int64. With more axes, each row of `a`
 * serves one row of `v`. */
ND_API NDArray *nd_searchsorted(NDArray *a, NDArray *v, const NDSearchsortedOptions *options);
#define nd_searchsorted(...) ND_DETAIL_CALL(2, nd_searchsorted, NDSearchsortedOptions, __VA_ARGS__)

typedef struct NDUniqueOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    bool return_index;
    bool return_inverse;
    bool return_counts;
} NDUniqueOptions;
#define ND_DETAIL_DEFAULTS_NDUniqueOptions .out = ND_ABSENT,

/* The last three are int64, and NULL unless they were asked for. */
typedef struct NDUnique {
    NDArray *values;  /* ascending */
    NDArray *indices; /* where each first occurs */
    NDArray *inverse; /* which of them each element is */
    NDArray *counts;
} NDUnique;

/* The distinct elements, where all NaNs count as one. It waits to learn how many there are. */
ND_API NDUnique nd_unique(NDArray *ar, const NDUniqueOptions *options);
#define nd_unique(...) ND_DETAIL_CALL(1, nd_unique, NDUniqueOptions, __VA_ARGS__)

/* The coordinates of the elements that are not 0, as int64 with a row for each axis, which suits
 * nd_gather_nd. It waits to learn how many there are. */
ND_API NDArray *nd_nonzero(NDArray *a, const NDOptions *options);
#define nd_nonzero(...) ND_DETAIL_CALL(1, nd_nonzero, NDOptions, __VA_ARGS__)

/* What a quantile gives when it lies between two elements. */
typedef enum NDQuantileMethod {
    ND_QUANTILE_LINEAR = 0,
    ND_QUANTILE_LOWER = 1,
    ND_QUANTILE_HIGHER = 2,
    ND_QUANTILE_MIDPOINT = 3,
    ND_QUANTILE_NEAREST = 4,
} NDQuantileMethod;

typedef struct NDQuantileOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis; /* with neither this nor `axes`, over every element */
    NDAxes axes;
    bool keepdims;
    NDQuantileMethod method;
} NDQuantileOptions;
#define ND_DETAIL_DEFAULTS_NDQuantileOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* The values below which such shares of the elements lie, or NaN if any element is. Several shares
 * give the result a first axis. Integers give float32. */
ND_API NDArray *nd_quantile(NDArray *a, NDValues q, const NDQuantileOptions *options);
#define nd_quantile(...) ND_DETAIL_CALL(2, nd_quantile, NDQuantileOptions, __VA_ARGS__)

/* The quantile of 0.5. */
ND_API NDArray *nd_median(NDArray *a, const NDQuantileOptions *options);
#define nd_median(...) ND_DETAIL_CALL(1, nd_median, NDQuantileOptions, __VA_ARGS__)

#endif
