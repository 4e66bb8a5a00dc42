/* For operators that are written with other operators, and for gradients. Everything here works on
 * handles inside a public call and a scope, and passes a NULL on without a word. */
#ifndef DISPATCH_COMPOSITE_H
#define DISPATCH_COMPOSITE_H

#include "ops/families.h"

struct Composition {
    const Call *call;
    const void *parameters;
    NDArray *const *inputs;
    int input_count;
    NDArray *out; /* ND_ABSENT, or a target that the last operator may be given */

    /* Of the first input that is not an index, or failing that of the first. */
    NDArray *data;
    NDShape shape;
    NDDType dtype;
    NDContext ctx;
};

/* Runs the operator's `compose`. The result shares no memory with an input, and may be `out`. */
Array *compose_run(const Call *call);

/* Hands over one of several results. The last is returned instead. */
bool compose_yield(const Composition *self, NDArray *result);

#define COMPOSED_OPERATOR(name, aliases, inputs, help, ...)                                        \
    static const Operator name##_operator = {                                                      \
        {#name, "nd_" #name, aliases, inputs, help}, .compose = name##_compose, __VA_ARGS__}

/* A schema for a struct that starts with `options`, and whose other members default to 0. */
#define PARAMETERS_SCHEMA(name, Options, Struct, ...)                                              \
    SCHEMA(name, Options, Struct, (.options = {ND_DEFAULTS(Options)}), __VA_ARGS__)

/* Views that share their source's history. Axes are not negative, and bounds are in range. */
NDArray *view_through(NDArray *array, const Layout *layout);
NDArray *view_slice(NDArray *array, int axis, int64_t start, int64_t count);
NDArray *view_reversed(NDArray *array, int axis);
NDArray *view_permuted(NDArray *array, const int *order);

/* These two take what a user might: Python's bounds, and an axis that is negative or out of range.
 */
NDArray *view_range(NDArray *array, int axis, int64_t begin, int64_t end);
NDArray *view_with_new_axis(NDArray *array, int axis);

/* (all axes before this one, this one, all after): a view if the strides allow one. */
NDArray *reshape_around(NDArray *array, int axis);

/* Where the array's elements lie; 0-d for NULL. */
Layout layout_of(NDArray *array);

/* The array itself if it has that dtype already. */
NDArray *as_dtype(NDArray *array, NDDType dtype);

/* nd_where with plain broadcasting. */
NDArray *choose(NDArray *condition, NDArray *x, NDArray *y);

static inline NDArray *times(NDArray *x, double number) {
    return nd_multiply(x, nd_scalar(number));
}

static inline NDArray *plus(NDArray *x, double number) {
    return nd_add(x, nd_scalar(number));
}

static inline NDArray *one_minus(NDArray *x) {
    return nd_subtract(nd_scalar(1), x);
}

/* The shape of a vector that lies along one axis, and broadcasts against the given shape. */
NDShape line_along(const NDShape *shape, int axis);

/* 0, 1, 2... as int64 along one axis, in a shape that broadcasts against the given one. */
NDArray *counting_along(const NDShape *shape, int axis, NDContext ctx);

/* The dtype option if it was given, else that of `out`, else the fallback. */
NDDType chosen_dtype(const Composition *self, NDDType option, NDDType fallback);

/* Fails unless the dtype holds every position below `extent` exactly. */
bool check_positions_fit(NDDType dtype, int64_t extent);

/* Fails on a list that is too long, or that cannot be walked. */
bool integers_check(const char *name, NDIntegers list, size_t most);

/* An axis option, where ND_NO_AXIS flattens the array first. */
typedef struct Along {
    NDArray *data;
    NDShape shape;
    int axis;
} Along;

bool along_axis(const Composition *self, int axis, Along *along);

#endif
