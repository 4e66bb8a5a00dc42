/* Stopping a training run, and resuming it with the same bits. */
#ifndef NDARRAY_CHECKPOINT_H
#define NDARRAY_CHECKPOINT_H

#include <ndarray/loader.h>
#include <ndarray/optimizer.h>

/* These lists are borrowed for the length of a call. */
typedef struct NDOptimizers {
    size_t count;
    NDOptimizer *const *items;
} NDOptimizers;
#define ND_OPTIMIZERS(...) ND_DETAIL_LIST(NDOptimizers, NDOptimizer *, __VA_ARGS__)

typedef struct NDLoaders {
    size_t count;
    NDLoader *const *items;
} NDLoaders;
#define ND_LOADERS(...) ND_DETAIL_LIST(NDLoaders, NDLoader *, __VA_ARGS__)

/* One of the program's own variables: ND_NUMBER("epoch", &epoch). It may be an int, a long, a long
 * long, a float, a double or a bool. */
typedef struct NDNumber {
    const char *name;
    NDDType dtype;
    void *address;
} NDNumber;
/* clang-format off */
#ifdef __cplusplus
extern "C++" {
inline NDDType nd_detail_dtype_at(int *) { return ND_INT32; }
inline NDDType nd_detail_dtype_at(long *) { return sizeof(long) == 8 ? ND_INT64 : ND_INT32; }
inline NDDType nd_detail_dtype_at(long long *) { return ND_INT64; }
inline NDDType nd_detail_dtype_at(float *) { return ND_FLOAT32; }
inline NDDType nd_detail_dtype_at(double *) { return ND_FLOAT64; }
inline NDDType nd_detail_dtype_at(bool *) { return ND_BOOL; }
}
#define ND_NUMBER(name, address) (NDNumber{name, nd_detail_dtype_at(address), address})
#else
#define ND_NUMBER(name, address)                                                                   \
    ((NDNumber){name,                                                                              \
                _Generic((address), int *: ND_INT32, long long *: ND_INT64,                        \
                         long *: sizeof(long) == 8 ? ND_INT64 : ND_INT32, float *: ND_FLOAT32,     \
                         double *: ND_FLOAT64, bool *: ND_BOOL),                                   \
                address})
#endif
/* clang-format on */

typedef struct NDNumbers {
    size_t count;
    const NDNumber *items;
} NDNumbers;
#define ND_NUMBERS(...) ND_DETAIL_LIST(NDNumbers, NDNumber, __VA_ARGS__)

/* What a checkpoint holds besides the model and the random stream. */
typedef struct NDTrainingStateOptions {
    size_t size;
    const char *where;
    NDOptimizers optimizers; /* each one's state and learning rate */
    NDLoaders loaders;       /* each one's order and position */
    NDNumbers numbers;
    bool keep_random_stream;         /* a load leaves the stream as it is */
    ND_DETAIL_ADDED NDDict *average; /* of nd_moving_average */
} NDTrainingStateOptions;
#define ND_DETAIL_DEFAULTS_NDTrainingStateOptions .average = ND_NO_DICT,

/* Waits for the arrays, and replaces the file atomically, as nd_save does. The model must hold
 * every optimizer's parameters. Gradients are not saved. It fails if a parameter holds NaN or
 * positive infinity, so that a run that has diverged keeps its last checkpoint. */
ND_API NDStatus nd_save_checkpoint(const char *path, NDDict *model,
                                   const NDTrainingStateOptions *options);
#define nd_save_checkpoint(...)                                                                    \
    ND_DETAIL_CALL(2, nd_save_checkpoint, NDTrainingStateOptions, __VA_ARGS__)

/* Restores the model in place, the random stream, and whatever the keywords list, in the order in
 * which it was saved. The file may hold more of those. Gradients are zeroed. Nothing changes unless
 * everything fits. An empty model takes the saved arrays, on the default context, for its layers to
 * find, and so does an empty average. Any model takes those that nd_declare_new names. */
ND_API NDStatus nd_load_checkpoint(const char *path, NDDict *model,
                                   const NDTrainingStateOptions *options);
#define nd_load_checkpoint(...)                                                                    \
    ND_DETAIL_CALL(2, nd_load_checkpoint, NDTrainingStateOptions, __VA_ARGS__)

#endif
