/* What the files of reductions share. */
#ifndef OPS_MATH_REDUCE_H
#define OPS_MATH_REDUCE_H

#include "ops/math/math.h"

#define AXES_KEYWORD(Options)                                                                      \
    KEYWORD(Options, axes, "The axes to reduce; by default all.", NAMED("axis"))
#define KEEPDIMS_KEYWORD(Options) KEYWORD(Options, keepdims, "Keep reduced axes, with extent 1.")
#define REDUCE_KEYWORDS                                                                            \
    AXES_KEYWORD(NDReduceOptions), KEEPDIMS_KEYWORD(NDReduceOptions),                              \
        KEYWORD(NDReduceOptions, exclude, "Reduce the axes that are not listed.")
#define TOTAL_KEYWORDS                                                                             \
    REDUCE_KEYWORDS,                                                                               \
        KEYWORD(NDReduceOptions, dtype,                                                            \
                "The result's dtype. Integers sum to int64, and average to float32.", DTYPE)
#define ALONG_ROWS EXAMPLE("x, axis=1", "x, .axis = 1")

/* The parameters of mean_square and root_mean_square. */
typedef struct MeanSquare {
    NDReduceOptions options;
    int ddof;
} MeanSquare;

/* Of a checked call of one of the primitives in reduce.c. It may have bits beyond the last axis. */
AxisSet reduced_axes(const Call *call);

/* The dtype of a sum, product or mean of the call's input. Integers get `for_integers`, unless the
 * option or `out` chooses another. */
NDDType total_dtype(const Call *call, NDDType option, NDDType for_integers);

#endif
