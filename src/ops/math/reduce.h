/* The keywords that reductions share. */
#ifndef OPS_MATH_REDUCE_H
#define OPS_MATH_REDUCE_H

#include "dispatch/operator.h"

#define AXES_KEYWORD(Options)                                                                      \
    KEYWORD("axis", AXES, Options, axes, "None", "The axes to reduce; by default all.")
#define KEEPDIMS_KEYWORD(Options)                                                                  \
    KEYWORD("keepdims", BOOL, Options, keepdims, "False", "Keep reduced axes, with extent 1.")
#define REDUCE_KEYWORDS                                                                            \
    AXES_KEYWORD(NDReduceOptions), KEEPDIMS_KEYWORD(NDReduceOptions),                              \
        KEYWORD("exclude", BOOL, NDReduceOptions, exclude, "False",                                \
                "Reduce the axes that are not listed.")
#define TOTAL_KEYWORDS                                                                             \
    REDUCE_KEYWORDS, KEYWORD("dtype", DTYPE, NDReduceOptions, dtype, "None",                       \
                             "The result's dtype. Integers sum to int64, and average to float32.")

/* The dtype of a sum, product or mean of the call's input. Integers get `for_integers`, unless the
 * option or `out` chooses another. */
NDDType total_dtype(const Call *call, NDDType option, NDDType for_integers);

/* The sum of the squares of floats, over their count less `ddof`, and the root of that. Only the
 * result itself can overflow or underflow. */
NDArray *mean_square(NDArray *data, const NDReduceOptions *options, int ddof);
NDArray *root_mean_square(NDArray *data, const NDReduceOptions *options, int ddof);

#endif
