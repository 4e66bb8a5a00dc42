/* What the rules for convolutions share. */
#ifndef MODELS_RULES_WINDOWS_H
#define MODELS_RULES_WINDOWS_H

#include "models/rules/rules.h"

#define WINDOW_ATTRIBUTES                                                                          \
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides "

/* The bias may be ND_ABSENT. */
NDArray *windows_convolve(const Node *node, NDArray *x, NDArray *weight, NDArray *bias);

#endif
