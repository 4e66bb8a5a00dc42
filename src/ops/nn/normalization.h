/* What the normalisation layers share. */
#ifndef OPS_NN_NORMALIZATION_H
#define OPS_NN_NORMALIZATION_H

#include "ops/nn/layer.h"

enum {
    NORM_TRAITS = WIDENS | MIXES_INPUTS
};

/* The statistics broadcast against the data. */
typedef struct Centred {
    NDArray *deviations;
    NDArray *mean;
    NDArray *variance;
    NDArray *root;   /* of the variance; it is finite even where that overflows */
    NDArray *spread; /* sqrt(variance + eps) */
} Centred;

/* Along the axis, or with `exclude` along all the others. */
Centred centre(NDArray *data, int axis, bool exclude, double eps);

bool check_has_channels(const Composition *self);

/* MXNet's output_mean_var asks for two more results. */
NDArray *with_statistics(const Composition *self, NDArray *result, NDArray *mean, NDArray *spread);

#define EPS_KEYWORD(Struct, default_text)                                                          \
    KEYWORD("eps", DOUBLE, Struct, options.eps, default_text, "Is added under the root.")
#define STATISTICS_KEYWORD(Struct, spread)                                                         \
    KEYWORD("output_mean_var", BOOL, Struct, gives_statistics, "False",                            \
            "Also give the mean, and " spread ".")

#endif
