/* The formulas of SGD, Adam and the others, for the optimizers and for MXNet's update operators.
 * Each is one pass over a weight's memory. These need the library lock. */
#ifndef OPS_UPDATES_UPDATE_RULES_H
#define OPS_UPDATES_UPDATE_RULES_H

#include "ndarray/fusion/master.h"
#include <ndarray/ops/updates.h>

enum {
    MOST_STATES = 3
};

typedef enum UpdateMethod {
    UPDATE_SGD,     /* its state, if it has one, is the velocity */
    UPDATE_ADAM,    /* the mean, and the mean square */
    UPDATE_RMSPROP, /* the mean square, then the velocity and the mean if they are used */
    /* Only MXNet's operators have these. Their states are in the order of those arguments. */
    UPDATE_GRAVES,
    UPDATE_FTRL,
    UPDATE_FTML,
    UPDATE_SIGN,
    UPDATE_LAMB /* the weight is replaced by its direction */
} UpdateMethod;

typedef struct Hyperparameters {
    double learning_rate;
    double weight_decay;
    double beta1; /* or the momentum */
    double beta2; /* or RMSProp's alpha */
    double epsilon;
    bool is_variant; /* Nesterov's SGD, AdamW, centred RMSProp, or LAMB with bias correction */
    int64_t step;    /* of FTML or LAMB */
} Hyperparameters;

/* An array that an update changes, and its float32 master copy or NULL. */
typedef struct Updated {
    Array *array;
    Array *master;
} Updated;

typedef struct Update {
    UpdateMethod method;
    Hyperparameters values;

    /* NULL for PyTorch's formulas. In MXNet's, the gradient is rescaled and clipped, the velocity
     * includes the learning rate, Adam corrects no bias, and RMSProp's epsilon is under the root.
     */
    const NDUpdateOptions *mxnet;

    Array *gradient;
    Updated weight;
    Updated states[MOST_STATES];
    int state_count;
    Buffer *step_counter; /* for Adam's bias correction: how many updates have really run */
    Variable *verdict;    /* while it is poisoned, the kernel is skipped */
} Update;

/* Every array that it writes must have been through write_prepare. */
bool update_launch(const Update *update);

/* The same, for arrays that all suit a batch. The caller runs that under the verdict. */
void update_add_to_batch(Batch *batch, const Update *update);

#endif
