/* The public side of an operator: from handles and options to a call on arrays. */
#ifndef DISPATCH_INVOKE_H
#define DISPATCH_INVOKE_H

#include "dispatch/composite.h"

#define NO_INPUTS ((NDList){0, NULL})

/* The body of a public operator. `parameters` holds the positional parameters, and gets the
 * options; it may be NULL when there are none but the options. */
NDArray *operator_call(const Operator *op, NDList inputs, const void *options, void *parameters);

/* Each defines nd_name, for an operator that takes one, two or three arrays and then its options.
 */
#define PUBLIC_UNARY(name, Options)                                                                \
    NDArray *(nd_##name)(NDArray * x, const Options *options) {                                    \
        return operator_call(&name##_operator, ND_LIST(x), options, NULL);                         \
    }
#define PUBLIC_BINARY(name, Options)                                                               \
    NDArray *(nd_##name)(NDArray * a, NDArray * b, const Options *options) {                       \
        return operator_call(&name##_operator, ND_LIST(a, b), options, NULL);                      \
    }
#define PUBLIC_TERNARY(name, Options)                                                              \
    NDArray *(nd_##name)(NDArray * a, NDArray * b, NDArray * c, const Options *options) {          \
        return operator_call(&name##_operator, ND_LIST(a, b, c), options, NULL);                   \
    }

/* Like operator_call, for any number of results. It fills `count` places, with NULL where it must.
 */
NDStatus operator_call_several(const Operator *op, NDList inputs, const void *options,
                               void *parameters, NDArray **results, size_t count);

/* Defines nd_name, for an operator of one array whose two results are the members of a struct. */
#define PUBLIC_PAIR(Result, name, Options)                                                         \
    Result(nd_##name)(NDArray * x, const Options *options) {                                       \
        NDArray *results[2];                                                                       \
        operator_call_several(&name##_operator, ND_LIST(x), options, NULL, results, 2);            \
        return (Result){results[0], results[1]};                                                   \
    }

/* Those two inside a public call, once the parameters are complete. `outs` is empty, or has a
 * target for each result. */
NDArray *operator_invoke(const Operator *op, NDList inputs, const void *parameters);
bool operator_invoke_several(const Operator *op, NDList inputs, const void *parameters, NDList outs,
                             ArrayList *results);

/* Room for any operator's parameters. */
typedef struct ParameterSpace {
    _Alignas(max_align_t) char bytes[1024];
} ParameterSpace;

#endif
