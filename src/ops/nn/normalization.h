/* What the normalisation layers share. */
#ifndef OPS_NN_NORMALIZATION_H
#define OPS_NN_NORMALIZATION_H

#include "ops/nn/layer.h"
#include <math.h>

enum {
    NORM_TRAITS = WIDENS | MIXES_INPUTS | AUTOCAST_WIDE
};

/* The statistics broadcast against the data. */
typedef struct Centred {
    Array *deviations;
    Array *mean;
    Array *variance;
    Array *root;   /* of the variance; it is finite even where that overflows */
    Array *spread; /* sqrt(variance + eps) */
} Centred;

/* Along the axis, or with `exclude` along all the others. */
Centred centre(Array *data, int axis, bool exclude, double eps);

/* The rest of the statistics, from the mean and the root of the variance. */
static inline Centred centred_from(Array *deviations, Array *mean, Array *root, double eps) {
    return (Centred){deviations, mean, op_square(root), root, op_hypot(root, op_scalar(sqrt(eps)))};
}

/* gamma * (x - mean) / sqrt(variance + eps) + beta along an axis that is not negative, in float32
 * or float64. Gamma and beta lie along that axis, or have no axes. */
Array *normalise(Array *data, Array *gamma, Array *beta, int axis, NormaliseKernel formula);

/* norm_passes.c: the kernels that NormKernel describes. The first says whether they may be used. */
bool has_norm_passes(const Array *data);

/* The statistics have no history, and take this shape. */
Centred centre_in_one_pass(Array *data, const NormKernel *norm, const NDShape *channels);

/* The rule of a primitive whose first inputs are the data, gamma and beta. Those two broadcast to
 * the shape of the channels. */
void norm_passes_backward(const Backward *step, const NormKernel *norm, const NDShape *channels);

/* The same two for KERNEL_ROW_GRADIENT, whose statistics are the first extra. */
bool has_row_gradient(const Array *data, int axis);
void row_gradient_backward(const Backward *step, const NormaliseKernel *formula,
                           const NDShape *channels);

bool check_has_channels(const Composition *self);

#define EPS_KEYWORD(Options) KEYWORD(Options, eps, "Is added under the root.")
#define STATISTICS_KEYWORD(Struct, spread)                                                         \
    KEYWORD(Struct, output_mean_var, "Also give the mean, and " spread ".")

#endif
