/* What the layers share. MXNet wants a layer's sizes as keywords. Here they come from the weights,
 * so those keywords are optional, and only checked. */
#ifndef OPS_NN_LAYER_H
#define OPS_NN_LAYER_H

#include "ops/index/index.h"
#include "ops/random/random.h"

#define SIZE_KEYWORD(Struct, member)                                                               \
    KEYWORD(Struct, member, "If given, it must agree with the arrays.", IMPLIES("None"))
#define NO_BIAS_KEYWORD(Struct) KEYWORD(Struct, no_bias, "Insist that there is no bias.")

/* Layers that other layers are made of (see dispatch/composite.h). */
Array *op_dense(Array *data, Array *weight, Array *bias);
Array *op_softmax(Array *scores, int axis);
Array *op_log_softmax(Array *scores, int axis);
Array *op_softrelu(Array *x);
Array *op_dropout(Array *data, double probability);
Array *op_deconvolution(Array *data, Array *weight, const NDDeconvolutionOptions *options);

/* nd_cross_entropy, with no keyword but these. */
Array *plain_cross_entropy(Array *scores, Array *labels, int axis);
Array *smoothed_cross_entropy(Array *scores, Array *labels, int axis, double smoothing);

/* The same of op_dense's scores, along the last axis. The bias may be NULL. */
Array *dense_cross_entropy(Array *data, Array *weight, Array *bias, Array *labels,
                           double smoothing);

/* A size of 0 was left out. */
bool check_stated_size(const char *name, int64_t stated, int64_t actual);

bool check_no_bias(bool no_bias, bool has_bias);

/* One number for each index of an axis, in a shape that broadcasts against the data. An array with
 * no axes serves for all. */
Array *per_channel(const char *name, Array *values, const NDShape *data, int axis);

/* Fails unless `probability` is from 0 to 1. */
bool check_probability(const char *name, double probability);

bool check_has_shape(const char *name, Array *array, NDShape expected);

/* Fails unless that input is an array of floats, of this shape, that may be written. */
bool check_state(const Call *call, int input, const char *name, const NDShape *shape);

/* The same for a moving average, which in 16 bits would stall, underflow or overflow. */
bool check_average(const Call *call, int input, const char *name, const NDShape *shape);

#endif
