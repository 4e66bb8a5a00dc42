/* What MXNet's update operators share. */
#ifndef OPS_UPDATES_UPDATES_H
#define OPS_UPDATES_UPDATES_H

#include "ops/nn/layer.h"
#include "ops/updates/update_rules.h"

enum {
    WEIGHT,
    GRADIENT,
    FIRST_STATE,
    SECOND_STATE,
    THIRD_STATE
};

typedef struct UpdateParameters {
    NDUpdateOptions options;
    double lr;
    int64_t t;
    bool bias_correction;
    bool lazy_update; /* only sparse arrays would care */
} UpdateParameters;

#define STATE_ROLES                                                                                \
    ROLES([FIRST_STATE] = ND_ROLE_STATE, [SECOND_STATE] = ND_ROLE_STATE,                           \
          [THIRD_STATE] = ND_ROLE_STATE)

/* For a composite: FTML, LAMB or plain SGD, into its `out` if it has one. */
Array *apply_update(const Composition *self, UpdateMethod method, Inputs inputs,
                    const UpdateParameters *parameters);

#endif
