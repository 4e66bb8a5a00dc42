/* What is done to a model between reading it and running it. */
#ifndef MODELS_PASSES_PASSES_H
#define MODELS_PASSES_PASSES_H

#include "models/core/model.h"

/* Replaces the steps that an exporter spells out by our fused operators. */
bool fuse_patterns(Model *model);

/* Adds the path on which each batch norm is folded into the convolution before it. */
bool fold_norms(Model *model);

/* Decides what runs on the host and what is cached, moves the weights and the constants to the
 * device, and finds each value's last use. */
bool place_values(Model *model);

#endif
