/* Differentiating C functions. Each callback runs on the caller's thread in a scope of its own. */
#ifndef NDARRAY_FUNCTIONS_H
#define NDARRAY_FUNCTIONS_H

#include <ndarray/types.h>

/* Returns NULL after a failed call. */
typedef NDArray *(*NDFunction)(NDArray *const *inputs, void *user_data);

typedef struct NDValueAndGradOptions {
    size_t size;
    const char *where;
    void *user_data;
} NDValueAndGradOptions;
#define ND_DETAIL_DEFAULTS_NDValueAndGradOptions

/* Returns the function's value, and fills `grads` with the gradient of its sum for each input (NULL
 * for one that is not a float). The inputs need not be leaves. While recording, both stay on the
 * tape, so calls nest for higher orders. */
ND_API NDArray *nd_value_and_grad(NDFunction function, NDList inputs, NDArray **grads,
                                  const NDValueAndGradOptions *options);
#define nd_value_and_grad(...)                                                                     \
    ND_DETAIL_CALL(3, nd_value_and_grad, NDValueAndGradOptions, __VA_ARGS__)

typedef struct NDCheckGradientOptions {
    size_t size;
    const char *where;
    void *user_data;
    double step; /* left at 0, these three suit the dtype: 1e-6, 1e-5 and 1e-7 for float64, */
    double rtol; /* and 1e-3, 1e-2 and 1e-3 for float32 */
    double atol;
} NDCheckGradientOptions;
#define ND_DETAIL_DEFAULTS_NDCheckGradientOptions

/* Compares the gradient of each float input with central differences. The error names the first
 * element that differs. It calls the function twice for each element, each time with the same
 * random draws. */
ND_API NDStatus nd_check_gradient(NDFunction function, NDList inputs,
                                  const NDCheckGradientOptions *options);
#define nd_check_gradient(...)                                                                     \
    ND_DETAIL_CALL(2, nd_check_gradient, NDCheckGradientOptions, __VA_ARGS__)

typedef struct NDCheckpointOptions {
    size_t size;
    const char *where;
    void *user_data;
    size_t user_data_size; /* if not 0, this many bytes are copied for backward to use */
} NDCheckpointOptions;
#define ND_DETAIL_DEFAULTS_NDCheckpointOptions

/* Calls the function, but keeps only its inputs: backward calls it again, with the same modes and
 * random draws, for the values that it needs. The function may use other arrays, such as weights,
 * and they get their gradients; it is an error if one of those has changed by then. */
ND_API NDArray *nd_autograd_checkpoint(NDFunction function, NDList inputs,
                                       const NDCheckpointOptions *options);
#define nd_autograd_checkpoint(...)                                                                \
    ND_DETAIL_CALL(2, nd_autograd_checkpoint, NDCheckpointOptions, __VA_ARGS__)

/* What the two halves of a custom function see. It and the handles that it comes with belong to
 * the library, and last until the callback returns. The struct may grow. */
typedef struct NDCustomCall {
    void *user_data;
    int input_count;
    int output_count;
    NDArray *const *inputs; /* in backward too, as they were */
    NDArray **outputs;      /* forward sets these; backward may read them */

    /* Only in backward. */
    NDArray *const *output_grads;
    const bool *needs_grad; /* for each input */
    NDArray **input_grads;  /* backward sets these; ND_ABSENT, their first value, is zero */
} NDCustomCall;

/* To fail, leave the NULL of a failed call as a result. */
typedef void (*NDCustomCallback)(NDCustomCall *call);

typedef struct NDCustomOptions {
    size_t size;
    const char *where;
    void *user_data;
    size_t user_data_size; /* if not 0, this many bytes are copied for backward to use */
    const char *name;      /* for errors and the printed tape */
    int output_count;
    NDArray **outputs; /* receives every output; needed where there are several */
    /* Called once with `user_data`, at the end of the call after which backward can no longer run.
     * It may use the library. If this call fails, it is never called. */
    ND_DETAIL_ADDED void (*release)(void *user_data);
} NDCustomOptions;
#define ND_DETAIL_DEFAULTS_NDCustomOptions .output_count = 1,

/* An operator of your own. forward runs unrecorded, and the first output is returned. A backward
 * that is written with operators gives higher orders too. */
ND_API NDArray *nd_autograd_function(NDCustomCallback forward, NDCustomCallback backward,
                                     NDList inputs, const NDCustomOptions *options);
#define nd_autograd_function(...)                                                                  \
    ND_DETAIL_CALL(3, nd_autograd_function, NDCustomOptions, __VA_ARGS__)

#endif
