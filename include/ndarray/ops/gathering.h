/* Operators that take indices. Those may have any dtype, but must be whole numbers. By default an
 * index counts from the end if it is negative, and one that is out of range fails the result when
 * that is read. */
#ifndef NDARRAY_OPS_GATHERING_H
#define NDARRAY_OPS_GATHERING_H

#include <ndarray/types.h>

typedef enum NDIndexMode {
    ND_MODE_CLIP = 0,  /* to the nearest end */
    ND_MODE_WRAP = 1,  /* modulo the extent */
    ND_MODE_RAISE = 2, /* the result fails when it is read; negative indices too */
    ND_MODE_CHECK = 3, /* the same, but a negative index counts from the end */
} NDIndexMode;

typedef struct NDTakeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    NDIndexMode mode;
} NDTakeOptions;
#define ND_DETAIL_DEFAULTS_NDTakeOptions .out = ND_ABSENT, .mode = ND_MODE_CHECK,

/* The slices at these indices, whose shape takes the place of the axis. */
ND_API NDArray *nd_take(NDArray *data, NDArray *indices, const NDTakeOptions *options);
#define nd_take(...) ND_DETAIL_CALL(2, nd_take, NDTakeOptions, __VA_ARGS__)

typedef struct NDPickOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    NDIndexMode mode;
    bool keepdims;
} NDPickOptions;
#define ND_DETAIL_DEFAULTS_NDPickOptions .out = ND_ABSENT, .axis = -1, .mode = ND_MODE_CHECK,

/* One element along the axis for each index, which has data's shape without that axis. */
ND_API NDArray *nd_pick(NDArray *data, NDArray *index, const NDPickOptions *options);
#define nd_pick(...) ND_DETAIL_CALL(2, nd_pick, NDPickOptions, __VA_ARGS__)

/* NumPy's take_along_axis, and PyTorch's gather: the indices have data's shape but for the axis. */
ND_API NDArray *nd_take_along_axis(NDArray *data, NDArray *indices, int axis,
                                   const NDOptions *options);
#define nd_take_along_axis(...) ND_DETAIL_CALL(3, nd_take_along_axis, NDOptions, __VA_ARGS__)

typedef struct NDOneHotOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double on_value;
    double off_value;
    NDDType dtype; /* left out: that of `out`, else float32 */
} NDOneHotOptions;
#define ND_DETAIL_DEFAULTS_NDOneHotOptions .out = ND_ABSENT, .on_value = 1,

/* Appends an axis of `depth` elements. An index out of range gives off_value throughout. */
ND_API NDArray *nd_one_hot(NDArray *indices, int64_t depth, const NDOneHotOptions *options);
#define nd_one_hot(...) ND_DETAIL_CALL(2, nd_one_hot, NDOneHotOptions, __VA_ARGS__)

/* data[indices[0], indices[1], ...]: the first axis of the indices runs over coordinates. */
ND_API NDArray *nd_gather_nd(NDArray *data, NDArray *indices, const NDOptions *options);
#define nd_gather_nd(...) ND_DETAIL_CALL(2, nd_gather_nd, NDOptions, __VA_ARGS__)

/* Its inverse: zeros of the shape, with data at those coordinates. The last of duplicates wins. */
ND_API NDArray *nd_scatter_nd(NDArray *data, NDArray *indices, NDShape shape,
                              const NDOptions *options);
#define nd_scatter_nd(...) ND_DETAIL_CALL(3, nd_scatter_nd, NDOptions, __VA_ARGS__)

/* Row-major numbers from coordinates, which run along the first axis. */
ND_API NDArray *nd_ravel_multi_index(NDArray *data, NDShape shape, const NDOptions *options);
#define nd_ravel_multi_index(...) ND_DETAIL_CALL(2, nd_ravel_multi_index, NDOptions, __VA_ARGS__)

/* Coordinates, along a new first axis, from row-major numbers. */
ND_API NDArray *nd_unravel_index(NDArray *data, NDShape shape, const NDOptions *options);
#define nd_unravel_index(...) ND_DETAIL_CALL(2, nd_unravel_index, NDOptions, __VA_ARGS__)

/* MXNet's: a copy of the matrix lhs, with mhs[i] in column rhs[i] of each row i. */
ND_API NDArray *nd_fill_element_0index(NDArray *lhs, NDArray *mhs, NDArray *rhs,
                                       const NDOptions *options);
#define nd_fill_element_0index(...)                                                                \
    ND_DETAIL_CALL(3, nd_fill_element_0index, NDOptions, __VA_ARGS__)

#endif
