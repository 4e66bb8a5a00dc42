/* What the layers share. MXNet wants a layer's sizes as keywords. Here they come from the weights,
 * so those keywords are optional, and only checked. */
#ifndef OPS_NN_LAYER_H
#define OPS_NN_LAYER_H

#include "dispatch/composite.h"

#define SIZE_KEYWORD(name, Struct, member)                                                         \
    KEYWORD(name, INT64, Struct, member, "None", "If given, it must agree with the arrays.")
#define NO_BIAS_KEYWORD(Struct)                                                                    \
    KEYWORD("no_bias", BOOL, Struct, no_bias, "False", "Insist that there is no bias.")

/* A size of 0 was left out. */
bool check_stated_size(const char *name, int64_t stated, int64_t actual);

bool check_no_bias(bool no_bias, bool has_bias);

/* One number for each index of an axis, in a shape that broadcasts against the data. An array with
 * no axes serves for all. */
NDArray *per_channel(const char *name, NDArray *values, const NDShape *data, int axis);

/* Fails unless `probability` is from 0 to 1. */
bool check_probability(const char *name, double probability);

/* An `infer` for a composite that changes an input: it must not find out later that `out`, which
 * is like the first input, does not fit. */
bool infer_checking_out(const Call *call, Signature *result);

bool check_has_shape(const char *name, NDArray *array, NDShape expected);

/* Fails unless that input is an array of floats, of this shape, that may be written. */
bool check_state(const Call *call, int input, const char *name, const NDShape *shape);

/* The same for a moving average, which in 16 bits would stall, underflow or overflow. */
bool check_average(const Call *call, int input, const char *name, const NDShape *shape);

#endif
