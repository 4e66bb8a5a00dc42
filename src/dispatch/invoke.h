/* The public side of an operator: from handles and options to a call on arrays. */
#ifndef DISPATCH_INVOKE_H
#define DISPATCH_INVOKE_H

#include "dispatch/composite.h"

#define NO_INPUTS ((NDList){0, NULL})

/* The body of a public operator. `parameters` holds the positional parameters, and gets the
 * options; it may be NULL when there are none but the options. */
NDArray *operator_call(const Operator *op, NDList inputs, const void *options, void *parameters);

/* The same for any number of results. It fills `count` places, with NULL where it must. */
NDStatus operator_call_several(const Operator *op, NDList inputs, const void *options,
                               void *parameters, NDArray **results, size_t count);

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
