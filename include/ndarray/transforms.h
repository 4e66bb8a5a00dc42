/* Transforms of C functions. They nest with each other, with nd_value_and_grad and with nd_jit.
 * Each calls its function once, on the caller's thread and in a scope of its own. */
#ifndef NDARRAY_TRANSFORMS_H
#define NDARRAY_TRANSFORMS_H

#include <ndarray/functions.h>

/* Several arrays as one handle, which the function of an nd_vmap, an nd_jvp or an nd_jit may
 * return. The transform then returns a tuple too. No operator takes one. */
ND_API NDArray *nd_tuple(NDList arrays, const NDCallOptions *options);
#define nd_tuple(...) ND_DETAIL_CALL(1, nd_tuple, NDCallOptions, __VA_ARGS__)

/* How many arrays a tuple has. An array gives 0. */
ND_API int64_t nd_tuple_size(NDArray *tuple, const NDCallOptions *options);
#define nd_tuple_size(...) ND_DETAIL_CALL(1, nd_tuple_size, NDCallOptions, __VA_ARGS__)

/* A new handle to one of its arrays. */
ND_API NDArray *nd_tuple_get(NDArray *tuple, int64_t position, const NDCallOptions *options);
#define nd_tuple_get(...) ND_DETAIL_CALL(2, nd_tuple_get, NDCallOptions, __VA_ARGS__)

typedef struct NDVmapOptions {
    size_t size;
    const char *where;
    void *user_data;
    /* For each input, the axis that has the examples, or ND_NO_AXIS if they all share it. By
     * default it is the first axis of every input. */
    NDIntegers in_axes;
    int out_axis;     /* where the results get the examples */
    int64_t examples; /* needed only if no input has an axis for them */
} NDVmapOptions;
#define ND_DETAIL_DEFAULTS_NDVmapOptions .examples = -1,

/* Gives what a loop over the examples would stack, from a function that is written for one. */
ND_API NDArray *nd_vmap(NDFunction function, NDList inputs, const NDVmapOptions *options);
#define nd_vmap(...) ND_DETAIL_CALL(2, nd_vmap, NDVmapOptions, __VA_ARGS__)

typedef struct NDJvpOptions {
    size_t size;
    const char *where;
    void *user_data;
} NDJvpOptions;
#define ND_DETAIL_DEFAULTS_NDJvpOptions

/* Returns the function's value, and sets `derivative` to its rate of change as the inputs move
 * along their tangents. ND_ABSENT is the tangent of an input that stays. */
ND_API NDArray *nd_jvp(NDFunction function, NDList inputs, NDList tangents, NDArray **derivative,
                       const NDJvpOptions *options);
#define nd_jvp(...) ND_DETAIL_CALL(4, nd_jvp, NDJvpOptions, __VA_ARGS__)

typedef struct NDJacobianOptions {
    size_t size;
    const char *where;
    void *user_data;
    int input; /* the position of the one to differentiate by */
} NDJacobianOptions;
#define ND_DETAIL_DEFAULTS_NDJacobianOptions

/* Its axes are the value's, and then the input's. */
ND_API NDArray *nd_jacobian(NDFunction function, NDList inputs, const NDJacobianOptions *options);
#define nd_jacobian(...) ND_DETAIL_CALL(2, nd_jacobian, NDJacobianOptions, __VA_ARGS__)

/* For a function whose value is one number. It has the input's axes twice. */
ND_API NDArray *nd_hessian(NDFunction function, NDList inputs, const NDJacobianOptions *options);
#define nd_hessian(...) ND_DETAIL_CALL(2, nd_hessian, NDJacobianOptions, __VA_ARGS__)

#endif
