/* What an update rule gives the optimizer, which does the bookkeeping that all rules share. */
#ifndef TRAIN_OPTIMIZER_H
#define TRAIN_OPTIMIZER_H

#include "device/device.h"
#include <ndarray/optimizer.h>

enum {
    MOST_STATES = 2
};

typedef struct Hyperparameters {
    double learning_rate;
    double weight_decay;
    double beta1; /* SGD's momentum */
    double beta2;
    double epsilon;
} Hyperparameters;

/* One parameter's update, as registers of one program. A rule replaces the weight and the states.
 */
typedef struct Update {
    Program *program;
    NDDType dtype; /* at least float32, whatever the parameter's */
    Register weight;
    Register gradient;
    Register states[MOST_STATES];
    Schedule schedule; /* a rule that depends on the step's number sets `apply` and `settings` */
} Update;

typedef struct Rule {
    int state_count; /* arrays like the parameter, zero at first */
    void (*build)(const Hyperparameters *values, Update *update);
} Rule;

NDOptimizer *optimizer_create(NDDict *parameters, Rule rule, const Hyperparameters *values);

#endif
