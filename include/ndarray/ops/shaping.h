/* Operators that rearrange elements. Their results are values of their own, never views. */
#ifndef NDARRAY_OPS_SHAPING_H
#define NDARRAY_OPS_SHAPING_H

#include <ndarray/types.h>

typedef struct NDTransposeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDAxes axes; /* the new order; left out, the axes are reversed */
} NDTransposeOptions;
#define ND_DETAIL_DEFAULTS_NDTransposeOptions .out = ND_ABSENT,

/* Permutes the axes. Nothing is copied until one of the two arrays is written to. */
ND_API NDArray *nd_transpose(NDArray *data, const NDTransposeOptions *options);
#define nd_transpose(...) ND_DETAIL_CALL(1, nd_transpose, NDTransposeOptions, __VA_ARGS__)

/* Repeats data along new leading axes and along axes of extent 1. */
ND_API NDArray *nd_broadcast_to(NDArray *data, NDShape shape, const NDOptions *options);
#define nd_broadcast_to(...) ND_DETAIL_CALL(2, nd_broadcast_to, NDOptions, __VA_ARGS__)

/* Joins arrays along an existing axis. */
ND_API NDArray *nd_concat(NDList arrays, int axis, const NDOptions *options);
#define nd_concat(...) ND_DETAIL_CALL(2, nd_concat, NDOptions, __VA_ARGS__)

/* Two axes: the first, and all the rest. */
ND_API NDArray *nd_flatten(NDArray *data, const NDOptions *options);
#define nd_flatten(...) ND_DETAIL_CALL(1, nd_flatten, NDOptions, __VA_ARGS__)

/* Inserts an axis of extent 1. */
ND_API NDArray *nd_expand_dims(NDArray *data, int axis, const NDOptions *options);
#define nd_expand_dims(...) ND_DETAIL_CALL(2, nd_expand_dims, NDOptions, __VA_ARGS__)

typedef struct NDSqueezeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis;
    NDAxes axes; /* with neither, every axis of extent 1 */
} NDSqueezeOptions;
#define ND_DETAIL_DEFAULTS_NDSqueezeOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* Removes axes of extent 1. A single element keeps shape (1,). */
ND_API NDArray *nd_squeeze(NDArray *data, const NDSqueezeOptions *options);
#define nd_squeeze(...) ND_DETAIL_CALL(1, nd_squeeze, NDSqueezeOptions, __VA_ARGS__)

/* A range of lhs's axes takes the extents of a range of rhs's; by default, all of both. */
typedef struct NDReshapeLikeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int lhs_begin;
    int lhs_end;
    int rhs_begin;
    int rhs_end;
} NDReshapeLikeOptions;
#define ND_DETAIL_DEFAULTS_NDReshapeLikeOptions                                                    \
    .out = ND_ABSENT, .lhs_end = ND_NO_AXIS, .rhs_end = ND_NO_AXIS,

/* The elements of lhs in the shape of rhs. */
ND_API NDArray *nd_reshape_like(NDArray *lhs, NDArray *rhs, const NDReshapeLikeOptions *options);
#define nd_reshape_like(...) ND_DETAIL_CALL(2, nd_reshape_like, NDReshapeLikeOptions, __VA_ARGS__)

/* Exchanges two axes. */
ND_API NDArray *nd_swapaxes(NDArray *data, int dim1, int dim2, const NDOptions *options);
#define nd_swapaxes(...) ND_DETAIL_CALL(3, nd_swapaxes, NDOptions, __VA_ARGS__)

/* Moves axes to new places; the others keep their order. */
ND_API NDArray *nd_moveaxis(NDArray *data, NDAxes source, NDAxes destination,
                            const NDOptions *options);
#define nd_moveaxis(...) ND_DETAIL_CALL(3, nd_moveaxis, NDOptions, __VA_ARGS__)

/* Reverses the order of the elements along these axes. */
ND_API NDArray *nd_reverse(NDArray *data, NDAxes axes, const NDOptions *options);
#define nd_reverse(...) ND_DETAIL_CALL(2, nd_reverse, NDOptions, __VA_ARGS__)

/* (N, C, H, W) to (N, C / b / b, H * b, W * b). */
ND_API NDArray *nd_depth_to_space(NDArray *data, int64_t block_size, const NDOptions *options);
#define nd_depth_to_space(...) ND_DETAIL_CALL(2, nd_depth_to_space, NDOptions, __VA_ARGS__)

/* Its inverse. */
ND_API NDArray *nd_space_to_depth(NDArray *data, int64_t block_size, const NDOptions *options);
#define nd_space_to_depth(...) ND_DETAIL_CALL(2, nd_space_to_depth, NDOptions, __VA_ARGS__)

/* Repeats data along these axes of extent 1. */
ND_API NDArray *nd_broadcast_axis(NDArray *data, NDAxes axes, NDIntegers sizes,
                                  const NDOptions *options);
#define nd_broadcast_axis(...) ND_DETAIL_CALL(3, nd_broadcast_axis, NDOptions, __VA_ARGS__)

typedef struct NDBroadcastLikeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDAxes lhs_axes; /* given both, only these axes are repeated, */
    NDAxes rhs_axes; /* to the extents of these */
} NDBroadcastLikeOptions;
#define ND_DETAIL_DEFAULTS_NDBroadcastLikeOptions .out = ND_ABSENT,

/* Repeats lhs to the shape of rhs. */
ND_API NDArray *nd_broadcast_like(NDArray *lhs, NDArray *rhs,
                                  const NDBroadcastLikeOptions *options);
#define nd_broadcast_like(...)                                                                     \
    ND_DETAIL_CALL(2, nd_broadcast_like, NDBroadcastLikeOptions, __VA_ARGS__)

/* Repeats the whole array along each of the last axes. */
ND_API NDArray *nd_tile(NDArray *data, NDIntegers reps, const NDOptions *options);
#define nd_tile(...) ND_DETAIL_CALL(2, nd_tile, NDOptions, __VA_ARGS__)

typedef struct NDRepeatOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis; /* left out: along the flattened array */
} NDRepeatOptions;
#define ND_DETAIL_DEFAULTS_NDRepeatOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* Repeats each element. */
ND_API NDArray *nd_repeat(NDArray *data, int64_t repeats, const NDRepeatOptions *options);
#define nd_repeat(...) ND_DETAIL_CALL(2, nd_repeat, NDRepeatOptions, __VA_ARGS__)

typedef enum NDPadMode {
    ND_PAD_CONSTANT = 0,
    ND_PAD_EDGE = 1,    /* repeats the outermost elements */
    ND_PAD_REFLECT = 2, /* mirrors about them */
} NDPadMode;

typedef struct NDPadOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDPadMode mode;
    double constant_value;
} NDPadOptions;
#define ND_DETAIL_DEFAULTS_NDPadOptions .out = ND_ABSENT,

/* pad_width holds two numbers for each axis: how much goes before, and how much after. */
ND_API NDArray *nd_pad(NDArray *data, NDIntegers pad_width, const NDPadOptions *options);
#define nd_pad(...) ND_DETAIL_CALL(2, nd_pad, NDPadOptions, __VA_ARGS__)

/* Joins arrays of one shape along a new axis. */
ND_API NDArray *nd_stack(NDList arrays, int axis, const NDOptions *options);
#define nd_stack(...) ND_DETAIL_CALL(2, nd_stack, NDOptions, __VA_ARGS__)

typedef struct NDSplitOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    int axis;
    bool squeeze_axis; /* drop the axis, whose extent must be 1 in every part */
} NDSplitOptions;
#define ND_DETAIL_DEFAULTS_NDSplitOptions .out = ND_ABSENT, .axis = 1,

/* Cuts data into `count` equal parts along axis 1, as in MXNet. On failure they are all NULL. */
ND_API NDStatus nd_split(NDArray *data, int count, NDArray **parts, const NDSplitOptions *options);
#define nd_split(...) ND_DETAIL_CALL(3, nd_split, NDSplitOptions, __VA_ARGS__)

typedef struct NDSplitV2Options {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
    int axis;
    bool squeeze_axis;
} NDSplitV2Options;
#define ND_DETAIL_DEFAULTS_NDSplitV2Options .out = ND_ABSENT,

/* Cuts data along axis 0 before each index, so there is one more part than there are indices. */
ND_API NDStatus nd_split_v2(NDArray *data, NDIntegers indices, NDArray **parts,
                            const NDSplitV2Options *options);
#define nd_split_v2(...) ND_DETAIL_CALL(3, nd_split_v2, NDSplitV2Options, __VA_ARGS__)

typedef struct NDSliceOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDIntegers step;
} NDSliceOptions;
#define ND_DETAIL_DEFAULTS_NDSliceOptions .out = ND_ABSENT,

/* A copy of Python's slices along the first axes. Any of the numbers may be ND_NONE. */
ND_API NDArray *nd_slice(NDArray *data, NDIntegers begin, NDIntegers end,
                         const NDSliceOptions *options);
#define nd_slice(...) ND_DETAIL_CALL(3, nd_slice, NDSliceOptions, __VA_ARGS__)

/* A copy of one slice along one axis. */
ND_API NDArray *nd_slice_axis(NDArray *data, int axis, int64_t begin, int64_t end,
                              const NDOptions *options);
#define nd_slice_axis(...) ND_DETAIL_CALL(4, nd_slice_axis, NDOptions, __VA_ARGS__)

typedef struct NDSliceLikeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDAxes axes; /* left out: all */
} NDSliceLikeOptions;
#define ND_DETAIL_DEFAULTS_NDSliceLikeOptions .out = ND_ABSENT,

/* The leading elements of data, up to another array's extents. */
ND_API NDArray *nd_slice_like(NDArray *data, NDArray *shape_like,
                              const NDSliceLikeOptions *options);
#define nd_slice_like(...) ND_DETAIL_CALL(2, nd_slice_like, NDSliceLikeOptions, __VA_ARGS__)

typedef struct NDDiagOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int64_t k; /* which diagonal: above the main one if positive */
    int axis1;
    int axis2;
} NDDiagOptions;
#define ND_DETAIL_DEFAULTS_NDDiagOptions .out = ND_ABSENT, .axis2 = 1,

/* The diagonal of two axes, as the last axis; or, of a vector, the matrix with that diagonal. */
ND_API NDArray *nd_diag(NDArray *data, const NDDiagOptions *options);
#define nd_diag(...) ND_DETAIL_CALL(1, nd_diag, NDDiagOptions, __VA_ARGS__)

typedef struct NDTriangleOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int64_t k; /* the last diagonal that is kept: above the main one if positive */
} NDTriangleOptions;
#define ND_DETAIL_DEFAULTS_NDTriangleOptions .out = ND_ABSENT,

/* Zeroes what is above the diagonal of the last two axes. */
ND_API NDArray *nd_tril(NDArray *data, const NDTriangleOptions *options);
#define nd_tril(...) ND_DETAIL_CALL(1, nd_tril, NDTriangleOptions, __VA_ARGS__)

/* Zeroes what is below it. */
ND_API NDArray *nd_triu(NDArray *data, const NDTriangleOptions *options);
#define nd_triu(...) ND_DETAIL_CALL(1, nd_triu, NDTriangleOptions, __VA_ARGS__)

typedef struct NDRollOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int axis; /* with neither this nor `axes`, along the flattened array */
    NDAxes axes;
} NDRollOptions;
#define ND_DETAIL_DEFAULTS_NDRollOptions .out = ND_ABSENT, .axis = ND_NO_AXIS,

/* Moves the elements on, by one shift or by one for each axis. Those that leave at the end come in
 * at the start. */
ND_API NDArray *nd_roll(NDArray *a, NDIntegers shift, const NDRollOptions *options);
#define nd_roll(...) ND_DETAIL_CALL(2, nd_roll, NDRollOptions, __VA_ARGS__)

#endif
