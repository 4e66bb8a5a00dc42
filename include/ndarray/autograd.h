/* Recording operators on a tape, and replaying it backward for gradients. */
#ifndef NDARRAY_AUTOGRAD_H
#define NDARRAY_AUTOGRAD_H

#include <ndarray/types.h>
#include <stdio.h>

/* A thread's two switches. Both are off at first. */
typedef struct NDMode {
    bool recording;
    bool training;
} NDMode;

/* Whether this thread's operators join the tape. */
ND_API bool nd_is_recording(void);

/* Whether dropout and batch norm behave as in training, on this thread. */
ND_API bool nd_is_training(void);

/* Sets both switches, and returns what to give to nd_mode_end. */
ND_API NDMode nd_mode_begin(bool recording, bool training);

/* Restores both switches. */
ND_API void nd_mode_end(NDMode previous);

static inline void nd_detail_mode_end(const NDMode *previous) {
    nd_mode_end(*previous);
}
#define ND_DETAIL_MODE(recording, training)                                                        \
    ND_DETAIL_GUARD(NDMode, nd_mode_begin(recording, training), nd_detail_mode_end)

/* Each of these lasts until the closing brace. */
#define ND_RECORD ND_DETAIL_MODE(true, true)
#define ND_PAUSE ND_DETAIL_MODE(false, false)
#define ND_TRAIN_MODE ND_DETAIL_MODE(nd_is_recording(), true)
#define ND_PREDICT_MODE ND_DETAIL_MODE(nd_is_recording(), false)

typedef enum NDGradReq {
    ND_GRAD_WRITE = 0, /* each backward replaces the gradient */
    ND_GRAD_ADD = 1,   /* each backward adds to it */
    ND_GRAD_NULL = 2,  /* it is never computed */
} NDGradReq;

typedef struct NDAttachGradOptions {
    size_t size;
    const char *where;
    NDGradReq grad_req;
    /* An array of your own to hold the gradient, as in MXNet's mark_variables. It keeps its values.
     */
    ND_DETAIL_ADDED NDArray *grad;
} NDAttachGradOptions;
#define ND_DETAIL_DEFAULTS_NDAttachGradOptions .grad = ND_ABSENT,

/* Makes a float array a leaf with a gradient of zeros, and cuts it from its history. Views taken
 * from it afterwards belong to the leaf. */
ND_API NDStatus nd_attach_grad(NDArray *array, const NDAttachGradOptions *options);
#define nd_attach_grad(...) ND_DETAIL_CALL(1, nd_attach_grad, NDAttachGradOptions, __VA_ARGS__)

/* A view of a leaf's gradient. It shows the result of each later backward, and can be written. */
ND_API NDArray *nd_grad(NDArray *array, const NDCallOptions *options);
#define nd_grad(...) ND_DETAIL_CALL(1, nd_grad, NDCallOptions, __VA_ARGS__)

/* How many backward passes have given a leaf its gradient, from which an optimizer of your own can
 * tell a stale one. It is 0 for any other array, and -1 on failure. */
ND_API int64_t nd_grad_count(NDArray *array, const NDCallOptions *options);
#define nd_grad_count(...) ND_DETAIL_CALL(1, nd_grad_count, NDCallOptions, __VA_ARGS__)

/* Whether a backward pass from the array would reach a part of the tape that an earlier one has
 * released, and so fail. */
ND_API bool nd_tape_is_released(NDArray *array, const NDCallOptions *options);
#define nd_tape_is_released(...) ND_DETAIL_CALL(1, nd_tape_is_released, NDCallOptions, __VA_ARGS__)

/* A view of the same memory that has no history. */
ND_API NDArray *nd_detach(NDArray *array, const NDCallOptions *options);
#define nd_detach(...) ND_DETAIL_CALL(1, nd_detach, NDCallOptions, __VA_ARGS__)

/* A copy that stays on the tape, and passes back a gradient of zero. See nd_detach too. */
ND_API NDArray *nd_stop_gradient(NDArray *data, const NDOptions *options);
#define nd_stop_gradient(...) ND_DETAIL_CALL(1, nd_stop_gradient, NDOptions, __VA_ARGS__)

typedef struct NDBackwardOptions {
    size_t size;
    const char *where;
    NDArray *out_grad; /* the gradient of the head; left out, all ones */
    bool retain_graph; /* keep the tape, so that backward can run over it again */
    bool train_mode;   /* the training switch while gradients are computed */
} NDBackwardOptions;
#define ND_DETAIL_DEFAULTS_NDBackwardOptions .out_grad = ND_ABSENT, .train_mode = true,

/* Gives every leaf that `head` depends on its gradient, then releases the tape behind `head`. */
ND_API NDStatus nd_backward(NDArray *head, const NDBackwardOptions *options);
#define nd_backward(...) ND_DETAIL_CALL(1, nd_backward, NDBackwardOptions, __VA_ARGS__)

typedef struct NDHeadsOptions {
    size_t size;
    const char *where;
    NDList head_grads; /* empty, or one for each head; ND_ABSENT stands for all ones */
    bool retain_graph;
    bool train_mode;
} NDHeadsOptions;
#define ND_DETAIL_DEFAULTS_NDHeadsOptions .train_mode = true,

/* nd_backward for the sum of several heads. */
ND_API NDStatus nd_autograd_backward(NDList heads, const NDHeadsOptions *options);
#define nd_autograd_backward(...)                                                                  \
    ND_DETAIL_CALL(1, nd_autograd_backward, NDHeadsOptions, __VA_ARGS__)

typedef struct NDGradOptions {
    size_t size;
    const char *where;
    NDList head_grads; /* empty, or one for each head; ND_ABSENT stands for all ones */
    bool retain_graph;
    bool train_mode;
    bool create_graph; /* record the gradients, so that they have gradients too; retains the tape */
    bool allow_unused; /* a variable that no head depends on gets zeros, not an error */
} NDGradOptions;
#define ND_DETAIL_DEFAULTS_NDGradOptions .train_mode = true,

/* Fills `grads` with a new array for each variable, which may be a leaf, a recorded result or a
 * view of either. No leaf's own gradient changes. On failure they are all NULL. */
ND_API NDStatus nd_autograd_grad(NDList heads, NDList variables, NDArray **grads,
                                 const NDGradOptions *options);
#define nd_autograd_grad(...) ND_DETAIL_CALL(3, nd_autograd_grad, NDGradOptions, __VA_ARGS__)

/* The same for one head and one variable. */
ND_API NDArray *nd_gradient(NDArray *head, NDArray *variable, const NDGradOptions *options);
#define nd_gradient(...) ND_DETAIL_CALL(2, nd_gradient, NDGradOptions, __VA_ARGS__)

/* Whether this thread checks for anomalies: the innermost guard, else NDARRAY_ANOMALIES=1. */
ND_API bool nd_is_detecting_anomalies(void);

/* Sets that switch, and returns what to give to nd_anomalies_end. */
ND_API bool nd_anomalies_begin(bool detect);

/* Restores that switch. */
ND_API void nd_anomalies_end(bool previous);

static inline void nd_detail_anomalies_end(const bool *previous) {
    nd_anomalies_end(*previous);
}

/* Until the closing brace, an operator or a gradient that makes the first NaN or infinity fails
 * with ND_ERROR_NUMERIC and the line of its call. Each call then waits; `out` has been written. */
#define ND_DETECT_ANOMALIES ND_DETAIL_GUARD(bool, nd_anomalies_begin(true), nd_detail_anomalies_end)

typedef struct NDPrintTapeOptions {
    size_t size;
    const char *where;
    FILE *stream;  /* NULL: standard output */
    bool graphviz; /* in Graphviz's dot language */
} NDPrintTapeOptions;
#define ND_DETAIL_DEFAULTS_NDPrintTapeOptions

/* Prints what backward would replay, oldest first: each operator, its inputs, shape and line. */
ND_API NDStatus nd_print_tape(NDArray *head, const NDPrintTapeOptions *options);
#define nd_print_tape(...) ND_DETAIL_CALL(1, nd_print_tape, NDPrintTapeOptions, __VA_ARGS__)

#endif
