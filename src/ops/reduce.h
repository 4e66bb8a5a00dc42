/* The keywords that reductions share. */
#ifndef OPS_REDUCE_H
#define OPS_REDUCE_H

#include "ops/operator.h"

#define AXES_KEYWORD(Options)                                                                      \
    KEYWORD("axis", AXES, Options, axes, "None", "The axes to reduce; by default all.")
#define KEEPDIMS_KEYWORD(Options)                                                                  \
    KEYWORD("keepdims", BOOL, Options, keepdims, "False", "Keep reduced axes, with extent 1.")
#define REDUCE_KEYWORDS                                                                            \
    AXES_KEYWORD(NDReduceOptions), KEEPDIMS_KEYWORD(NDReduceOptions),                              \
        KEYWORD("exclude", BOOL, NDReduceOptions, exclude, "False",                                \
                "Reduce the axes that are not listed.")

#endif
