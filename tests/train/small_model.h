/* A small model and its data, for comparing replicas with one device. */
#ifndef TESTS_TRAIN_SMALL_MODEL_H
#define TESTS_TRAIN_SMALL_MODEL_H

#include "support.h"

/* With a tied weight. The same seed gives the same model. */
NDDict *small_model(uint64_t seed);

/* Of 23 rows in batches of 11, so that batches do not divide evenly, and the last has one row. */
NDLoader *small_loader(void);

/* Recorded: the summed loss of some rows, over the rows of the whole batch. */
NDArray *small_loss(NDDict *model, NDArray *inputs, NDArray *targets, int64_t rows);

/* Each takes two epochs. The first returns the model of seed 1 as one device trains it. */
NDDict *train_small_alone(void);
void train_small_replicas(NDDict *model, NDReplicas *replicas, NDContexts contexts,
                          NDLoader *loader);

void check_dicts_agree(NDDict *actual, NDDict *expected, double tolerance);

#endif
