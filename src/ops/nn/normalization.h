/* What the normalisation layers share. */
#ifndef OPS_NN_NORMALIZATION_H
#define OPS_NN_NORMALIZATION_H

#include "ops/nn/layer.h"

enum {
    NORM_TRAITS = WIDENS | MIXES_INPUTS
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

/* gamma * (x - mean) / sqrt(variance + eps) + beta along an axis that is not negative, in float32
 * or float64. Gamma and beta broadcast against the data. */
Array *normalise(Array *data, Array *gamma, Array *beta, int axis, double eps);

bool check_has_channels(const Composition *self);

#define EPS_KEYWORD(Options) KEYWORD(Options, eps, "Is added under the root.")
#define STATISTICS_KEYWORD(Struct, spread)                                                         \
    KEYWORD(Struct, output_mean_var, "Also give the mean, and " spread ".")

#endif
