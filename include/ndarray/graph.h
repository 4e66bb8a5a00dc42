/* Replaying a function's kernels without running its C code. */
#ifndef NDARRAY_GRAPH_H
#define NDARRAY_GRAPH_H

#include <ndarray/functions.h>

typedef struct NDGraph NDGraph;

typedef struct NDJitOptions {
    size_t size;
    const char *where;
    void *user_data; /* must last as long as the graph */
    size_t
        user_data_size; /* each call reads this many of its bytes; other bytes get another plan */
} NDJitOptions;
#define ND_DETAIL_DEFAULTS_NDJitOptions

/* A graph whose calls give what the function would. For each kind of input, it runs the function at
 * the first 4 calls, and at calls 8, 16 and so on. The other calls replay it, so they see the
 * latest values of arrays, learning rates and random draws, but not of C variables. */
ND_API NDGraph *nd_jit(NDFunction function, const NDJitOptions *options);
#define nd_jit(...) ND_DETAIL_CALL(1, nd_jit, NDJitOptions, __VA_ARGS__)

/* A number from nd_scalar becomes a float32 array. Several threads may call one graph at once. */
ND_API NDArray *nd_call(NDGraph *graph, NDList inputs, const NDCallOptions *options);
#define nd_call(...) ND_DETAIL_CALL(2, nd_call, NDCallOptions, __VA_ARGS__)

/* The same for a function that returns an nd_tuple of `count` arrays. */
ND_API NDStatus nd_call_all(NDGraph *graph, NDList inputs, NDArray **results, size_t count,
                            const NDCallOptions *options);
#define nd_call_all(...) ND_DETAIL_CALL(4, nd_call_all, NDCallOptions, __VA_ARGS__)

#endif
